package learn

import (
	"strconv"

	tea "charm.land/bubbletea/v2"

	"github.com/tpviz/tpviz/tui/canvas"
	"github.com/tpviz/tpviz/tui/theme"
	"github.com/tpviz/tpviz/tui/widget"
)

// questionPage describes the experiment and asks for a prediction.
type questionPage struct {
	*Workshop
	state  *lessonState
	cursor int
}

func (p *questionPage) handleKey(key string) (tea.Cmd, bool) {
	l := p.state
	p.cursor = moveCursor(p.cursor, len(l.Choices), key)
	if n, err := strconv.Atoi(key); err == nil && n >= 1 && n <= len(l.Choices) {
		p.cursor = n - 1
	}
	switch key {
	case "enter":
		l.prediction = p.cursor
		p.saveErr = p.options.Progress.SavePrediction(l.Lesson, p.cursor)
		l.clearRuns()
		return p.startExperiment(l, 0, false), true
	case "e":
		return p.startExperiment(l, 0, true), true
	case "a":
		if l.explained {
			p.showAnswer(l)
		}
	case "esc":
		p.showPage(p.menu)
	}
	return nil, true
}

func (p *questionPage) draw(a canvas.Area) {
	l := p.state
	keys := []string{"↑↓", "choose", "Enter", "predict and run", "e", "explore"}
	if l.explained {
		keys = append(keys, "a", "answer")
	}
	a = drawPageFrame(a, l.formatHeading(), widget.Label(l.File.Name), append(keys, "m", "menu", "q", "quit")...)
	drawParagraphs(&a, l.Setup, theme.Text)
	if reason := l.runner.SimulationReason(); reason != "" {
		drawParagraphs(&a, "This lesson is simulated: "+reason+".", theme.Violet)
	}
	drawParagraphs(&a, l.Question, theme.Accent|canvas.Bold)
	for i, choice := range l.Choices {
		rows := a.CutTop(widget.DrawParagraph(a.From(5), widget.Styled(choice, theme.Text)))
		rows.DrawText(2, 0, strconv.Itoa(i+1), theme.Accent|canvas.Bold)
		if i == p.cursor {
			widget.DrawSelection(rows)
		}
	}
	a.CutTop(1)
	if a.H > len(l.File.Variants) {
		drawVariants(a, l)
	}
}

// drawVariants lists the lesson's parameter, primary metric and variants.
func drawVariants(a canvas.Area, l *lessonState) {
	widget.DrawSpans(a.CutTop(1), 0, 0, widget.Label("What varies: "), widget.Styled(l.Parameter, theme.Accent|canvas.Bold),
		widget.Label(". What to watch: "), widget.Styled(l.LookupMetric(l.Watch[0]).Label, theme.Warn|canvas.Bold), widget.Label("."))
	for i, variant := range l.File.Variants {
		a.DrawText(2, i, variant.Name, theme.Text)
		a.DrawTruncated(getMaxWidth(l.File.VariantNames())+4, i, variant.Summary, theme.Muted)
	}
}

func getMaxWidth(texts []string) int {
	width := 0
	for _, text := range texts {
		width = max(width, canvas.Width(text))
	}
	return width
}
