package learn

import (
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/tpviz/tpviz/tui/canvas"
	"github.com/tpviz/tpviz/tui/theme"
	"github.com/tpviz/tpviz/tui/widget"
)

// The maximum size of a text page, for legibility.
const (
	maxPageWidth  = 100
	maxPageHeight = 32
)

// An answer page is larger, for its charts.
const (
	maxAnswerWidth     = 200
	maxAnswerHeight    = 64
	maxAnswerTextWidth = 130
)

// What drawFrame takes from an area.
const (
	pageMargin    = 1
	frameRowCount = 3
)

// drawPageFrame centers a text page in a, and draws its frame.
func drawPageFrame(a canvas.Area, heading string, note widget.Span, keys ...string) canvas.Area {
	return drawFrame(a.Center(maxPageWidth, maxPageHeight), heading, note, keys...)
}

// drawFrame draws a page's heading and key hints, and returns the content area.
func drawFrame(a canvas.Area, heading string, note widget.Span, keys ...string) canvas.Area {
	top := a.CutTop(1)
	widget.AppendSpans(&top, 1, widget.Badge("tpviz learn", theme.Accent))
	top = top.Sub(0, 0, top.W-1, 1)
	end := top.DrawTruncated(0, 0, heading, theme.Strong)
	if end+2+widget.MeasureSpans(note) <= top.W {
		top.DrawRight(0, note.Text, note.Style)
	}
	widget.DrawKeyHints(a.CutBottom(1).Inset(pageMargin, 0), keys...)
	a.CutTop(1)
	return a.Inset(pageMargin, 0)
}

// drawParagraphs draws each line of text as a paragraph and a blank row, and removes those rows from a.
func drawParagraphs(a *canvas.Area, text string, style canvas.Style) {
	for paragraph := range strings.Lines(text) {
		widget.AppendParagraph(a, widget.Styled(strings.TrimSpace(paragraph), style))
		a.CutTop(1)
	}
}

// rowDrawer draws one row of a page, which is the unit of scrolling.
type rowDrawer func(canvas.Area)

func drawBlankRow(canvas.Area) {}

// wrapSpans word-wraps spans to width.
func wrapSpans(width int, spans ...widget.Span) []rowDrawer {
	var rows []rowDrawer
	var line, word []widget.Span
	endLine := func() {
		done := line
		rows, line = append(rows, func(a canvas.Area) { widget.DrawSpans(a, 0, 0, done...) }), nil
	}
	endWord := func() {
		if len(line) > 0 && widget.MeasureSpans(line...)+widget.MeasureSpans(word...) > width {
			endLine()
		}
		line, word = append(append(line, word...), widget.Styled(" ", theme.Text)), nil
	}
	for _, span := range spans {
		for i, piece := range strings.Split(span.Text, " ") {
			if i > 0 {
				endWord()
			}
			word = append(word, widget.Styled(piece, span.Style))
		}
	}
	endWord()
	endLine()
	return rows
}

// moveCursor applies a navigation key to cursor and clamps the result to [0, n).
func moveCursor(cursor, n int, key string) int {
	delta := map[string]int{"up": -1, "k": -1, "down": 1, "j": 1, "pgup": -10, "pgdown": 10, "home": -n, "end": n}[key]
	return max(min(cursor+delta, n-1), 0)
}

// failurePage shows the error of a run that failed to start.
type failurePage struct {
	*Workshop
	err error
}

func (p *failurePage) handleKey(key string) (tea.Cmd, bool) {
	if key == "enter" || key == "esc" {
		p.showPage(p.menu)
	}
	return nil, true
}

func (p *failurePage) draw(a canvas.Area) {
	a = drawPageFrame(a, "This could not be started", widget.Span{}, "Enter", "menu", "q", "quit")
	drawParagraphs(&a, p.err.Error(), theme.Bad)
}
