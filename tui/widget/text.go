package widget

import (
	"strings"

	"github.com/tpviz/tpviz/tui/canvas"
	"github.com/tpviz/tpviz/tui/theme"
)

// Span is text in one style.
type Span struct {
	Text  string
	Style canvas.Style
}

// Label returns text in the style of a value's name.
func Label(text string) Span { return Span{text, theme.Muted} }

// Value returns text in the style of a value.
func Value(text string) Span { return Span{text, theme.Strong} }

// Styled returns text in style.
func Styled(text string, style canvas.Style) Span { return Span{text, style} }

// Badge returns text with a space on each side, on the background color.
func Badge(text string, color canvas.Style) Span {
	return Span{" " + text + " ", theme.BadgeStyle(color)}
}

// DimIfZero returns style if v is positive, and otherwise theme.Quiet.
func DimIfZero(v float64, style canvas.Style) canvas.Style {
	if v > 0 {
		return style
	}
	return theme.Quiet
}

// isPrefix reports whether s is empty or ends in a space, and so needs a following span.
func (s Span) isPrefix() bool { return s.Text == "" || strings.HasSuffix(s.Text, " ") }

// DrawSpans draws spans from (x, y) and returns the column after them.
func DrawSpans(a canvas.Area, x, y int, spans ...Span) int {
	for _, s := range spans {
		x = a.DrawTruncated(x, y, s.Text, s.Style)
	}
	return x
}

// MeasureSpans returns the total width of spans in cells.
func MeasureSpans(spans ...Span) int {
	width := 0
	for _, s := range spans {
		width += canvas.Width(s.Text)
	}
	return width
}

// AppendSpans draws spans at the start of row and removes their width plus gap from it. It returns the drawn area,
// which is empty if spans do not fit.
func AppendSpans(row *canvas.Area, gap int, spans ...Span) canvas.Area {
	width := MeasureSpans(spans...)
	if width > row.W {
		return row.Sub(0, 0, 0, 0)
	}
	area := row.CutLeft(width)
	DrawSpans(area, 0, 0, spans...)
	row.CutLeft(gap)
	return area
}

// DrawParagraph draws spans word-wrapped and returns the row count that they need, which can exceed a.H. An area
// of height 0 only measures them.
func DrawParagraph(a canvas.Area, spans ...Span) int {
	x, y := 0, 0
	for _, s := range spans {
		for word := range strings.SplitAfterSeq(s.Text, " ") {
			if x > 0 && x+canvas.Width(strings.TrimSuffix(word, " ")) > a.W {
				if y == a.H-1 {
					a.Set(min(x-1, a.W-1), y, '…', s.Style)
				}
				x, y = 0, y+1
			}
			x = a.DrawText(x, y, word, s.Style)
		}
	}
	return y + 1
}

// AppendParagraph draws a paragraph at the top of a and removes its rows from a.
func AppendParagraph(a *canvas.Area, spans ...Span) { a.CutTop(DrawParagraph(*a, spans...)) }

// DrawKeyHints draws the hints that fit. pairs alternates key labels and descriptions.
func DrawKeyHints(row canvas.Area, pairs ...string) {
	for i := 0; i+1 < len(pairs); i += 2 {
		AppendSpans(&row, 2, Span{pairs[i], theme.Accent | canvas.Bold}, Label(" "), Label(pairs[i+1]))
	}
}
