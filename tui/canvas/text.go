package canvas

import (
	"unicode"

	"github.com/charmbracelet/x/ansi"
)

// measureRune returns the glyph to draw for r and its width in cells.
func measureRune(r rune) (rune, int) {
	switch {
	case r >= ' ' && r <= '~', r >= '─' && r <= '◯', r == '·', r == 'µ', r >= '←' && r <= '↓':
		return r, 1
	case !unicode.IsGraphic(r), r >= '🇦' && r <= '🇿', r >= '🏻' && r <= '🏿':
		// Terminals disagree on the width of flags and skin tones.
		return unicode.ReplacementChar, 1
	case unicode.IsMark(r):
		return r, 0
	}
	return r, ansi.StringWidth(string(r))
}

// Width returns the display width of text in cells.
func Width(text string) int {
	total := 0
	for _, r := range text {
		_, width := measureRune(r)
		total += width
	}
	return total
}

// DrawText draws untrusted text on one line and returns the column after it.
func (a Area) DrawText(x, y int, text string, style Style) int {
	for _, r := range text {
		glyph, width := measureRune(r)
		switch {
		case width == 1:
			a.Set(x, y, glyph, style)
		case width == 2 && x >= 0 && x+1 < a.W:
			a.Set(x+1, y, ' ', style)
			a.Set(x, y, glyph, style)
			if uint(y) < uint(a.H) {
				a.canvas.getRow(a.Y + y)[a.X+x+1].glyph = continuationGlyph
			}
		}
		x += width
	}
	return x
}

// DrawTruncated is DrawText with an ellipsis if text is clipped.
func (a Area) DrawTruncated(x, y int, text string, style Style) int {
	end := a.DrawText(x, y, text, style)
	if end > a.W && x < a.W {
		a.Set(a.W-1, y, '…', style)
	}
	return end
}

// DrawRight draws text right-aligned on row y and returns its first column.
func (a Area) DrawRight(y int, text string, style Style) int {
	x := max(a.W-Width(text), 0)
	a.DrawTruncated(x, y, text, style)
	return x
}

// DrawCentered draws text centred on row y.
func (a Area) DrawCentered(y int, text string, style Style) {
	a.DrawTruncated(max((a.W-Width(text))/2, 0), y, text, style)
}
