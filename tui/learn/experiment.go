package learn

import (
	"cmp"
	"fmt"
	"math"
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/setting"
	"github.com/tpviz/tpviz/tui"
	"github.com/tpviz/tpviz/tui/canvas"
	"github.com/tpviz/tpviz/tui/theme"
	"github.com/tpviz/tpviz/tui/widget"
)

// experimentPage shows the dashboard above the lesson's variants and their results.
type experimentPage struct {
	*Workshop
	state     *lessonState
	exploring bool // the run is endless and records no result
}

func (w *Workshop) startExperiment(l *lessonState, variantIndex int, exploring bool) tea.Cmd {
	options := tui.Options{Scenario: l.File.Name, Variant: l.File.Variants[variantIndex].Name, View: l.View}
	options.HideFindings = l.Speed > 0 // a run of milliseconds is too short to diagnose
	if id, isSetting := setting.Lookup(l.Parameter); isSetting {
		options.Highlight.Control = id.String()
	}
	_, options.Highlight.Load, _ = strings.Cut(l.Watch[0].Name, ":")
	open := l.startRun
	if exploring {
		options.Highlight.Metric = l.Watch[0].Name
		open = func(variant string) (sample.Source, error) { return l.runner.Open(variant, true) }
	}
	return w.showDashboardPage(&experimentPage{Workshop: w, state: l, exploring: exploring}, options, open)
}

func (p *experimentPage) getVariantIndex() int { return p.state.findVariant(p.dashboard.Variant()) }

func (p *experimentPage) hasResult() bool {
	return !p.exploring && p.state.collectResults()[p.getVariantIndex()] != nil
}

func (p *experimentPage) switchVariant(variantIndex int) tea.Cmd {
	file := p.state.File
	return p.dashboard.Restart(file.Name, file.Variants[variantIndex%len(file.Variants)].Name)
}

func (p *experimentPage) handleKey(key string) (tea.Cmd, bool) {
	l := p.state
	switch {
	case key == "v":
		return p.switchVariant(p.getVariantIndex() + 1), true
	case key == "enter" && p.hasResult() && l.findUnmeasuredVariant() >= 0:
		return p.switchVariant(l.findUnmeasuredVariant()), true
	case key == "enter" && p.hasResult(), key == "a":
		p.showAnswer(l)
		return nil, true
	}
	// Consume Enter during a measured run: it would open a value prompt, which would capture the next Enter.
	return nil, key == "enter" && !p.exploring
}

func (p *experimentPage) draw(a canvas.Area) {
	keys, panel := a.CutBottom(1).Inset(1, 0), a.CutBottom(3).Inset(1, 0)
	p.dashboard.Draw(a)
	l := p.state
	var hints []string
	switch next := l.findUnmeasuredVariant(); {
	case p.exploring:
		hints = []string{"v", "next variant", "←→ +-", "settings", "?", "help", "a", "answer"}
	case !p.hasResult():
		hints = []string{"Tab", "views", "v", "skip", "r", "redo", "?", "help"}
	case next >= 0:
		widget.AppendSpans(&keys, 2, widget.Badge("Enter: run "+l.File.Variants[next].Name, theme.Good))
		hints = []string{"Tab", "views", "r", "redo"}
	default:
		widget.AppendSpans(&keys, 2, widget.Badge("Enter: see why", theme.Good))
		hints = []string{"Tab", "views", "r", "redo"}
	}
	widget.DrawKeyHints(keys, append(hints, "m", "menu", "q", "quit")...)
	p.drawVariantResults(panel)
	panel.SetDefaultBackground(theme.Surface)
}

func (p *experimentPage) formatCountdown() string {
	remaining := p.state.File.Duration - p.dashboard.Monitor().View().Newest
	if remaining <= 0 {
		return "draining"
	}
	return fmt.Sprintf("in %.0fs", math.Ceil(remaining.Seconds()/cmp.Or(p.state.Speed, 1)))
}

// drawVariantResults draws a column per variant with its name and primary metric.
func (p *experimentPage) drawVariantResults(a canvas.Area) {
	l, variantIndex := p.state, p.getVariantIndex()
	noteRows, label := 1, l.LookupMetric(l.Watch[0]).Label
	if p.exploring {
		noteRows, label = 2, ""
	}
	note := a.CutBottom(noteRows)
	labels := a.CutLeft(min(getMaxWidth([]string{l.Parameter, label})+2, a.W/3))
	labels.DrawTruncated(0, 0, l.Parameter, theme.Accent|canvas.Bold)
	labels.DrawTruncated(0, 1, label, theme.Warn|canvas.Bold)
	width := min(a.W/len(l.runs), getMaxWidth(l.File.VariantNames())+4)
	for i, result := range l.collectResults() {
		cell, style := a.CutLeft(width), theme.Muted
		if i == variantIndex {
			style = theme.BadgeStyle(theme.Accent)
		}
		cell.Row(0).DrawCentered(0, " "+l.File.Variants[i].Name+" ", style)
		switch {
		case p.exploring:
		case result != nil:
			cell.DrawCentered(1, l.FormatMetric(l.Watch[0], result), theme.Warn|canvas.Bold)
		case i == variantIndex:
			cell.DrawCentered(1, p.formatCountdown(), theme.Muted)
		}
	}
	switch reason := l.runner.SimulationReason(); {
	case p.exploring && l.Explore != "":
		widget.DrawParagraph(note, widget.Styled("Try: ", theme.Good), widget.Styled(l.Explore, theme.Text))
	case !p.exploring && l.runs[variantIndex].Load().WasModified():
		note.DrawTruncated(0, 0, "Your changes count in this result; r runs it again untouched.", theme.Warn)
	case reason != "" && l.Speed == 0 && variantIndex == 0 && !p.hasResult():
		note.DrawTruncated(0, 0, "Simulated: "+reason, theme.Violet)
	default:
		note.DrawTruncated(0, 0, l.File.Variants[variantIndex].Summary, theme.Text)
	}
}
