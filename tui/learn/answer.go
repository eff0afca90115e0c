package learn

import (
	"fmt"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/tpviz/tpviz/internal/analysis/report"
	"github.com/tpviz/tpviz/internal/experiment/lesson"
	"github.com/tpviz/tpviz/tui/canvas"
	"github.com/tpviz/tpviz/tui/theme"
	"github.com/tpviz/tpviz/tui/widget"
)

// answerPage shows the results and the explanation, and then a summary: the claim, the charts and the
// matching settings. On a small screen they are two pages.
type answerPage struct {
	*Workshop
	state   *lessonState
	results lesson.Results

	isSplit, showsSummary         bool
	scrollOffset, maxScrollOffset int // in rows
}

func (w *Workshop) showAnswer(l *lessonState) {
	w.closeDashboard()
	if l.findUnmeasuredVariant() < 0 {
		l.explained = true
		w.saveErr = w.options.Progress.SaveResults(l.Lesson, l.collectResults())
	}
	w.page = &answerPage{Workshop: w, state: l, results: l.collectResults(), isSplit: true}
}

func (p *answerPage) handleKey(key string) (tea.Cmd, bool) {
	l := p.state
	p.scrollOffset = moveCursor(p.scrollOffset, p.maxScrollOffset+1, key)
	switch {
	case key == "enter" && l.findUnmeasuredVariant() >= 0:
		return p.startExperiment(l, l.findUnmeasuredVariant(), false), true
	case key == "enter" && p.isSplit && !p.showsSummary, key == "right", key == "left":
		p.showsSummary, p.scrollOffset = key != "left", 0
	case key == "enter":
		p.openEntry(l.index + 1)
	case key == "e":
		return p.startExperiment(l, 0, true), true
	case key == "r":
		p.openEntry(l.index)
	case key == "esc":
		p.showPage(p.menu)
	}
	return nil, true
}

func (p *answerPage) listKeyHints() []string {
	hints := []string{"Enter", "next lesson"}
	switch next := p.state.index + 1; {
	case p.state.findUnmeasuredVariant() >= 0:
		hints[1] = "run the rest"
	case p.isSplit && !p.showsSummary:
		hints[1] = "summary and charts"
	case next == p.countEntries():
		hints[1] = "finish"
	case next == len(p.lessons):
		hints[1] = "the challenge"
	}
	if p.isSplit && p.showsSummary {
		hints = append(hints, "←", "back")
	}
	return append(hints, "e", "explore", "r", "redo", "m", "menu", "q", "quit")
}

func (p *answerPage) draw(fullArea canvas.Area) {
	l, frame := p.state, fullArea.Center(maxAnswerWidth, maxAnswerHeight)
	width := frame.W - 2*pageMargin
	textWidth := min(width, maxAnswerTextWidth)
	resultRows, claimRows, runtimeRows := p.buildResultRows(textWidth), p.buildClaimRows(textWidth), p.buildRuntimeRows(width)
	p.isSplit = len(resultRows)+1+len(claimRows)+getMinChartsHeight(l)+len(runtimeRows) > frame.H-frameRowCount
	a := drawFrame(frame, l.formatHeading(), p.formatSourceKind(), p.listKeyHints()...)
	if p.isSplit && !p.showsSummary {
		p.drawScrollingRows(a, resultRows)
		return
	}
	if !p.isSplit {
		claimRows = slices.Concat(resultRows, []rowDrawer{drawBlankRow}, claimRows)
	}
	chartsHeight := min(a.H-len(claimRows)-len(runtimeRows), 2+maxChartHeight*len(l.Charts))
	if chartsHeight < 2+minChartHeight {
		chartsHeight = 0
	}
	drawCharts(a.Sub(0, len(claimRows), a.W, chartsHeight), l)
	p.drawScrollingRows(a, slices.Concat(claimRows, slices.Repeat([]rowDrawer{drawBlankRow}, chartsHeight), runtimeRows))
}

func (p *answerPage) drawScrollingRows(a canvas.Area, rows []rowDrawer) {
	p.maxScrollOffset = max(len(rows)-a.H, 0)
	if p.maxScrollOffset > 0 {
		p.maxScrollOffset++
		more := "↓ more"
		if p.scrollOffset >= p.maxScrollOffset {
			more = "↑ more"
		}
		a.CutBottom(1).DrawRight(0, more, theme.Accent|canvas.Bold)
	}
	p.scrollOffset = min(p.scrollOffset, p.maxScrollOffset)
	for y, draw := range rows[min(p.scrollOffset, len(rows)):] {
		draw(a.Row(y))
	}
}

func (p *answerPage) buildClaimRows(width int) []rowDrawer {
	return append(wrapSpans(width, widget.Styled(p.state.Claim, theme.Accent|canvas.Bold)), drawBlankRow)
}

// buildRuntimeRows lists the settings that match the lesson in other runtimes.
func (p *answerPage) buildRuntimeRows(width int) []rowDrawer {
	const nameWidth = 7
	if len(p.state.Runtimes) == 0 {
		return nil
	}
	rows := slices.Concat([]rowDrawer{drawBlankRow}, wrapSpans(width, widget.Label("In your runtime")))
	for _, note := range p.state.Runtimes {
		for i, drawText := range wrapSpans(width-nameWidth, widget.Styled(note.Text, theme.Text)) {
			rows = append(rows, func(a canvas.Area) {
				if i == 0 {
					a.DrawText(0, 0, note.Runtime, theme.Strong)
				}
				drawText(a.From(nameWidth))
			})
		}
	}
	return rows
}

func (p *answerPage) formatSourceKind() widget.Span {
	switch {
	case p.wasSimulated():
		return widget.Styled("SIMULATED", theme.Violet|canvas.Bold)
	case slices.ContainsFunc(p.results, func(r *report.Report) bool { return r != nil }):
		return widget.Styled("measured on this machine", theme.Good)
	}
	return widget.Span{}
}

func (p *answerPage) wasSimulated() bool {
	return slices.ContainsFunc(p.results, func(r *report.Report) bool { return r != nil && r.Source.Traits().Simulated })
}

func (p *answerPage) buildResultRows(width int) []rowDrawer {
	l := p.state
	rows := append(buildResultsTable(l.Lesson, p.results, width), drawBlankRow)
	rows = append(rows, wrapSpans(width, p.formatPredictionResult()...)...)
	if warning := p.formatWarning(); warning != "" {
		rows = append(rows, wrapSpans(width, widget.Styled(warning, theme.Warn))...)
	}
	var paragraph []widget.Span
	flush := func() {
		rows, paragraph = slices.Concat(rows, []rowDrawer{drawBlankRow}, wrapSpans(width, paragraph...)), nil
	}
	for _, segment := range l.Explanation {
		for i, text := range strings.Split(segment.Text, "\n") {
			if i > 0 {
				flush()
			}
			paragraph = append(paragraph, widget.Styled(text, theme.Text))
		}
		if segment.Metric.Name != "" {
			paragraph = append(paragraph, widget.Styled(l.FormatMetric(segment.Metric, p.results[segment.Variant]), theme.Cool|canvas.Bold))
		}
	}
	flush()
	return rows
}

func (p *answerPage) formatPredictionResult() []widget.Span {
	l := p.state
	answer := widget.Value(l.Choices[l.Answer] + ".")
	switch l.prediction {
	case noPrediction:
		return []widget.Span{widget.Label(l.Question + " "), answer}
	case l.Answer:
		return []widget.Span{widget.Styled("You predicted it: ", theme.Good|canvas.Bold), answer}
	}
	return []widget.Span{widget.Styled(fmt.Sprintf("You said %q. ", l.Choices[l.prediction]), theme.Bad), widget.Label("The answer: "), answer}
}

// formatWarning returns a warning if a result is missing or fails an expectation, and otherwise "".
func (p *answerPage) formatWarning() string {
	l := p.state
	if l.findUnmeasuredVariant() >= 0 {
		return "Values shown as ? are from variants that you have not run."
	}
	checks := l.CheckExpectations(p.results)
	i := slices.IndexFunc(checks, lesson.CheckResult.Failed)
	if i < 0 {
		return ""
	}
	return fmt.Sprintf("Your runs differ from the text below. Expected: %s %s. Measured: %s. %s",
		l.LookupMetric(l.Expect[i].Metric).Label, checks[i].Expected, checks[i].Measured, p.formatMismatchCause())
}

func (p *answerPage) formatMismatchCause() string {
	for i := range p.state.runs {
		if p.state.runs[i].Load().WasModified() {
			return "You changed things during a run: r starts again."
		}
	}
	if p.wasSimulated() {
		return "This simulated machine does not show the effect."
	}
	return "Other programs may be using the CPUs: r starts again, and --sim laptop avoids them."
}
