package learn

import (
	"fmt"
	"reflect"
	"slices"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/tpviz/tpviz/internal/analysis/report"
	"github.com/tpviz/tpviz/internal/experiment/lesson"
	"github.com/tpviz/tpviz/internal/monitor"
	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/units"
	"github.com/tpviz/tpviz/tui"
	"github.com/tpviz/tpviz/tui/canvas"
	"github.com/tpviz/tpviz/tui/theme"
	"github.com/tpviz/tpviz/tui/widget"
)

var goalText = fmt.Sprintf("under %v for %v", lesson.GoalLatency, lesson.GoalTime)

// briefingPage shows the instructions before a challenge round, or the summary after one.
type briefingPage struct {
	*Workshop
	resolved *challengePage // the completed round, or nil
}

func (p *briefingPage) handleKey(key string) (tea.Cmd, bool) {
	switch key {
	case "enter":
		return p.startChallenge(), true
	case "esc":
		p.showPage(p.menu)
	}
	return nil, true
}

func (p *briefingPage) draw(a canvas.Area) {
	if c := p.resolved; c != nil {
		a = drawPageFrame(a, "Fixed", widget.Span{}, "Enter", "next case", "m", "menu", "q", "quit")
		drawParagraphs(&a, c.Challenge.Cause+".", theme.Good|canvas.Bold)
		drawParagraphs(&a, c.Summary, theme.Text)
		drawParagraphs(&a, fmt.Sprintf("You named it on try %d, and were done after %v.", c.guessCount, c.lastSnapshot.Newest.Round(time.Second)), theme.Muted)
		return
	}
	a = drawPageFrame(a, "The challenge", widget.Span{}, "Enter", "start", "m", "menu", "q", "quit")
	drawParagraphs(&a, fmt.Sprintf("A service is slow, and you are on call. It is one of %d cases, chosen at random. "+
		"The dashboard's findings and its causes of waiting are hidden.", len(p.options.Course.Cases)), theme.Accent|canvas.Bold)
	drawParagraphs(&a, "1. Look through the views (Tab), the loads (f) and each pool (p). Compare the queue, the workers' states, the CPUs in use and the settings. When you know the cause, press d and name it.", theme.Text)
	drawParagraphs(&a, "2. Fix it: ←→ selects a setting, + or - changes it, and Enter types a value. The goal is a latency p99 "+goalText+
		". No task may be rejected unless the CPUs are saturated.", theme.Text)
}

// challengePage shows the dashboard of an unhealthy pool with its findings hidden.
type challengePage struct {
	*Workshop
	lesson.Case

	isPickerOpen bool
	cursor       int
	guessCount   int
	wrongGuesses map[int]bool
	isDiagnosed  bool

	lastSnapshot    *monitor.View
	recent          *report.Report // of the recent window; nil before the first sample
	healthyDuration time.Duration
}

func (w *Workshop) listUnresolvedCases() []lesson.Case {
	return slices.DeleteFunc(slices.Clone(w.options.Course.Cases), func(c lesson.Case) bool {
		_, isResolved := w.options.Progress.GetCase(c)
		return isResolved
	})
}

// takeNextCase follows a random permutation of all cases, so that one seed gives every learner the same
// order. It skips the resolved cases while others remain.
func (w *Workshop) takeNextCase() lesson.Case {
	hasUnresolved := len(w.listUnresolvedCases()) > 0
	for {
		if len(w.pendingCases) == 0 {
			w.pendingCases = slices.Clone(w.options.Course.Cases)
			w.random.Shuffle(len(w.pendingCases), reflect.Swapper(w.pendingCases))
		}
		next := w.pendingCases[0]
		w.pendingCases = w.pendingCases[1:]
		if _, isResolved := w.options.Progress.GetCase(next); !isResolved || !hasUnresolved {
			return next
		}
	}
}

func (w *Workshop) startChallenge() tea.Cmd {
	p := &challengePage{Workshop: w, Case: w.takeNextCase(), wrongGuesses: map[int]bool{}}
	runner := w.options.Host.NewRunner(p.File)
	return w.showDashboardPage(p, tui.Options{Scenario: "challenge", HideFindings: true}, func(string) (sample.Source, error) {
		source, err := runner.Open(p.Name, true)
		return lesson.Anonymous{Source: source}, err
	})
}

// updateHealth updates healthyDuration, the time for which the pool has continuously met the goal.
func (p *challengePage) updateHealth() {
	v := p.dashboard.Monitor().View()
	if v.Model == nil || v.Rewound || p.lastSnapshot != nil && v.At == p.lastSnapshot.At {
		return
	}
	recent := v.Model.Recent()
	p.recent = report.Between(v.Info, recent.From, recent.To)
	if p.lastSnapshot != nil && v.At > p.lastSnapshot.At && lesson.MeetsGoal(p.recent) {
		p.healthyDuration += v.At - p.lastSnapshot.At
	} else {
		p.healthyDuration = 0
	}
	p.lastSnapshot = v
	p.finishIfResolved()
}

// finishIfResolved ends the round if the diagnosis is correct and the goal has been met for lesson.GoalTime.
func (p *challengePage) finishIfResolved() {
	if p.isDiagnosed && p.healthyDuration >= lesson.GoalTime {
		p.saveErr = p.options.Progress.SaveCase(p.Case, lesson.CaseProgress{GuessCount: p.guessCount, Seconds: int(p.lastSnapshot.Newest.Seconds())})
		p.showPage(&briefingPage{Workshop: p.Workshop, resolved: p})
	}
}

func (p *challengePage) handleKey(key string) (tea.Cmd, bool) {
	if !p.isPickerOpen {
		p.isPickerOpen = key == "d" && !p.isDiagnosed
		return nil, p.isPickerOpen
	}
	causes := p.options.Course.ListCauses()
	p.cursor = moveCursor(p.cursor, len(causes), key)
	switch key {
	case "enter":
		p.guessCount++
		p.isDiagnosed = causes[p.cursor] == p.Challenge.Cause
		p.wrongGuesses[p.cursor] = !p.isDiagnosed
		p.finishIfResolved()
		p.isPickerOpen = false
	case "esc":
		p.isPickerOpen = false
	}
	return nil, true
}

func (p *challengePage) draw(fullArea canvas.Area) {
	a := fullArea
	keys, panel := a.CutBottom(1).Inset(1, 0), a.CutBottom(2).Inset(1, 0)
	p.dashboard.Draw(a)
	hints := []string{"d", "diagnose", "Tab", "views", "←→ +-", "settings", "?", "help", "m", "menu", "q", "quit"}
	status := widget.Styled("press d when you know the cause", theme.Text)
	switch {
	case p.isDiagnosed:
		hints, status = hints[2:], widget.Styled("right: "+p.Challenge.Cause, theme.Good)
	case p.healthyDuration >= lesson.GoalTime:
		status = widget.Styled("it is healthy now; press d and name what was wrong ([ looks back)", theme.Warn)
	case p.guessCount > 0:
		status = widget.Styled("no. "+p.Challenge.Hint, theme.Bad)
	}
	widget.DrawKeyHints(keys, hints...)
	widget.DrawSpans(panel, 0, 0, widget.Styled("cause ", theme.Accent|canvas.Bold), status)
	end := widget.DrawSpans(panel, 0, 1, widget.Styled("fix   ", theme.Accent|canvas.Bold),
		widget.Styled(p.formatHealth(), theme.Warn|canvas.Bold),
		widget.Styled("goal: "+goalText+" ", theme.Text))
	widget.DrawBar(panel.Sub(end, 1, 10, 1), float64(p.healthyDuration)/float64(lesson.GoalTime), theme.ThroughputGradient)
	panel.SetDefaultBackground(theme.Surface)
	if p.isPickerOpen {
		p.drawCauses(fullArea)
	}
}

func (p *challengePage) formatHealth() string {
	latency, rejectedCount := units.Unknown, units.Unknown
	if p.recent != nil {
		latency, rejectedCount = report.Milliseconds.Format(float64(p.recent.Latency.P99)), report.Number.Format(float64(p.recent.Tasks.Rejected))
	}
	return fmt.Sprintf("p99 %-6s rejected %-5s ", latency, rejectedCount)
}

func (p *challengePage) drawCauses(fullArea canvas.Area) {
	causes := p.options.Course.ListCauses()
	a := widget.DrawDialog(fullArea, 78, len(causes)+2, "What is the cause?", "Enter names it, Esc goes back")
	scrollOffset := widget.ClampScrollOffset(0, p.cursor, a.H, len(causes))
	for i := scrollOffset; i < len(causes); i++ {
		row := a.Row(i - scrollOffset)
		if p.wrongGuesses[i] {
			widget.DrawSpans(row, 2, 0, widget.Styled("no: ", theme.Bad), widget.Label(causes[i]))
		} else {
			row.DrawTruncated(2, 0, causes[i], theme.Strong)
		}
		if i == p.cursor {
			widget.DrawSelection(row)
		}
	}
}
