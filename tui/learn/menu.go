package learn

import (
	"fmt"

	tea "charm.land/bubbletea/v2"

	"github.com/tpviz/tpviz/tui/canvas"
	"github.com/tpviz/tpviz/tui/theme"
	"github.com/tpviz/tpviz/tui/widget"
)

// menuPage lists the lessons, and the challenge after them.
type menuPage struct {
	*Workshop
	cursor, scrollOffset int
}

func (p *menuPage) handleKey(key string) (tea.Cmd, bool) {
	p.cursor = moveCursor(p.cursor, p.countEntries(), key)
	if key == "enter" {
		p.openEntry(p.cursor)
	}
	return nil, true
}

func (p *menuPage) draw(a canvas.Area) {
	a = drawPageFrame(a, p.options.Course.Title, widget.Label(p.formatScore()), "↑↓", "choose", "Enter", "start", "q", "quit")
	descriptionArea := a.CutBottom(3)
	p.scrollOffset = widget.ClampScrollOffset(p.scrollOffset, p.cursor, a.H, p.countEntries())
	nameWidth := len("challenge")
	for _, l := range p.lessons {
		nameWidth = max(nameWidth, canvas.Width(l.File.Name))
	}
	for i := p.scrollOffset; i < p.countEntries(); i++ {
		row := a.Row(i - p.scrollOffset)
		number, name, title, status := p.describeEntry(i)
		columns := row
		widget.DrawSpans(columns.CutRight(widget.MeasureSpans(status)), 0, 0, status)
		columns.CutLeft(6).DrawText(2, 0, number, theme.Muted)
		columns.CutLeft(min(nameWidth+2, a.W/3)).DrawTruncated(0, 0, name, theme.Strong)
		columns.DrawTruncated(0, 0, title, theme.Text)
		if i == p.cursor {
			widget.DrawSelection(row)
		}
	}
	separator := descriptionArea.CutTop(1)
	if hiddenCount := p.countEntries() - p.scrollOffset - a.H; hiddenCount > 0 {
		separator.DrawText(6, 0, fmt.Sprintf("↓ %d more", hiddenCount), theme.Muted)
	}
	widget.DrawParagraph(descriptionArea, p.describeSelection())
}

func (p *menuPage) describeEntry(index int) (number, name, title string, status widget.Span) {
	if index == len(p.lessons) {
		cases := p.options.Course.Cases
		if resolvedCount := len(cases) - len(p.listUnresolvedCases()); resolvedCount > 0 {
			status = widget.Styled(fmt.Sprintf("%d of %d fixed ", resolvedCount, len(cases)), theme.Good)
		}
		return "", "challenge", "Diagnose and fix a slow service", status
	}
	l := p.lessons[index]
	switch saved := p.options.Progress.GetLesson(l.Lesson); {
	case saved.IsCorrect(l.Lesson):
		status = widget.Styled("predicted ", theme.Good)
	case saved.IsCompleted:
		status = widget.Styled("done ", theme.Cool)
	case l.runner.SimulationReason() != "":
		status = widget.Styled("simulated ", theme.Violet)
	}
	return fmt.Sprintf("%2d", l.Number), l.File.Name, l.Title, status
}

// describeSelection shows a lesson's claim only after it is completed, because the claim answers its question.
func (p *menuPage) describeSelection() widget.Span {
	switch {
	case p.saveErr != nil:
		return widget.Styled("Progress is not saved: "+p.saveErr.Error(), theme.Bad)
	case p.cursor == len(p.lessons):
		return widget.Styled("A pool is unhealthy, and the findings are hidden. Name the cause, and fix it.", theme.Accent)
	case p.options.Progress.GetLesson(p.lessons[p.cursor].Lesson).IsCompleted:
		return widget.Styled(p.lessons[p.cursor].Claim, theme.Accent)
	}
	return widget.Styled(p.lessons[p.cursor].Question, theme.Accent)
}

func (p *menuPage) formatScore() string {
	doneCount, correctCount := 0, 0
	for _, l := range p.options.Course.Lessons {
		saved := p.options.Progress.GetLesson(l)
		if saved.IsCompleted {
			doneCount++
		}
		if saved.IsCorrect(l) {
			correctCount++
		}
	}
	if doneCount == 0 {
		return "predict, watch, explain"
	}
	return fmt.Sprintf("%d of %d done, %d predicted", doneCount, len(p.lessons), correctCount)
}
