package tui

import (
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/tpviz/tpviz/tui/canvas"
	"github.com/tpviz/tpviz/tui/widget"
)

// dialog is modal: it is drawn over the dashboard and receives all input until update returns done.
type dialog interface {
	update(tea.Msg) (cmd tea.Cmd, done bool)
	Draw(canvas.Area)
}

// textLayout appends content from top to bottom. rowCount includes clipped rows, so it can measure.
type textLayout struct {
	area     canvas.Area
	rowCount int
}

func (p *textLayout) getRemainingArea() canvas.Area {
	return p.area.Sub(0, p.rowCount, p.area.W, p.area.H)
}

func (p *textLayout) addParagraph(spans ...widget.Span) {
	p.rowCount += widget.DrawParagraph(p.getRemainingArea(), spans...)
}

func (p *textLayout) reserveRows(rows int) canvas.Area {
	block := p.getRemainingArea().Sub(0, 0, p.area.W, rows)
	p.rowCount += rows
	return block
}

func newTextWriter(text string) func(*textLayout) {
	return func(p *textLayout) {
		for line := range strings.Lines(text) {
			p.addParagraph(widget.Span{Text: strings.TrimRight(line, "\r\n")})
		}
	}
}

// textDialog is a dialog with scrollable text.
type textDialog struct {
	title    string
	closeKey string // the key that opens it also closes it
	write    func(*textLayout)

	scrollOffset int
	buffer       canvas.Canvas
}

func (r *textDialog) update(msg tea.Msg) (tea.Cmd, bool) {
	switch msg := msg.(type) {
	case tea.MouseWheelMsg:
		r.scrollOffset += widget.GetWheelDelta(msg)
	case tea.MouseClickMsg:
		return nil, true
	case tea.KeyPressMsg:
		key := msg.String()
		r.scrollOffset += map[string]int{"up": -1, "down": 1, "pgup": -pageRowCount, "pgdown": pageRowCount, "space": pageRowCount}[key]
		return nil, key == "esc" || key == "enter" || key == "q" || key == r.closeKey
	}
	return nil, false
}

func (r *textDialog) Draw(a canvas.Area) {
	const frame = 4
	width := min(a.W, 96)
	measurer := textLayout{area: r.buffer.Reset(width-frame, 0)}
	r.write(&measurer)
	hint := "Esc closes"
	if measurer.rowCount+2 > a.H {
		hint = "↑↓ more · " + hint
	}
	inside := widget.DrawDialog(a, width, min(measurer.rowCount+2, a.H), r.title, hint)
	r.scrollOffset = max(min(r.scrollOffset, measurer.rowCount-inside.H), 0)
	fullArea := textLayout{area: r.buffer.Reset(width-frame, measurer.rowCount)}
	r.write(&fullArea)
	inside.Copy(fullArea.area.Sub(0, r.scrollOffset, inside.W, inside.H))
}

func (d *Dashboard) newEventsDialog() dialog {
	// Copy the event log: that of a busy pool scrolls too fast to read.
	var lines [][]widget.Span
	if droppedText := d.formatDroppedEvents(); droppedText != "" {
		lines = append(lines, []widget.Span{widget.Label(droppedText + ": a busy pool has too many. The counts are still exact.")})
	}
	for historyIndex := range d.render.Model.Events.Len() {
		lines = append(lines, d.render.FormatEvent(d.render.Model.Events.Ago(historyIndex)))
	}
	if lines == nil {
		lines = [][]widget.Span{{widget.Label("Nothing has happened yet.")}}
	}
	return &textDialog{title: "events up to " + d.render.FormatClock(d.snapshot.At) + ", the newest first", closeKey: "e", write: func(p *textLayout) {
		for _, line := range lines {
			p.addParagraph(line...)
		}
	}}
}
