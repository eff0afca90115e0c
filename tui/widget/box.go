// Package widget draws reusable screen elements. Each draws into a canvas.Area of any size.
package widget

import (
	"github.com/tpviz/tpviz/tui/canvas"
	"github.com/tpviz/tpviz/tui/theme"
)

// DrawFrame draws a rounded border with title, and returns the inner area.
func DrawFrame(a canvas.Area, title string, border, titleStyle canvas.Style) canvas.Area {
	if a.W < 2 || a.H < 2 {
		return a.Sub(0, 0, 0, 0)
	}
	a.Row(0).Fill('─', border)
	a.Row(a.H-1).Fill('─', border)
	a.Sub(0, 0, 1, a.H).Fill('│', border)
	a.Sub(a.W-1, 0, 1, a.H).Fill('│', border)
	a.Set(0, 0, '╭', border)
	a.Set(a.W-1, 0, '╮', border)
	a.Set(0, a.H-1, '╰', border)
	a.Set(a.W-1, a.H-1, '╯', border)
	if title != "" {
		top := a.Row(0).Inset(1, 0)
		if canvas.Width(title)+4 <= top.W {
			top = top.From(1)
			top.Set(0, 0, ' ', border)
			top = top.From(1)
		}
		top.Set(top.DrawTruncated(0, 0, title, titleStyle), 0, ' ', border)
	}
	return a.Inset(1, 1)
}

// DrawBox draws a panel and returns the inner area. notes are right-aligned in the top border; trailing ones are
// omitted if they do not fit.
func DrawBox(a canvas.Area, title string, notes ...Span) canvas.Area {
	inside := DrawFrame(a, title, theme.Faint, theme.Strong)
	if !inside.Empty() {
		DrawNote(a.Row(0).From(canvas.Width(title)+3), notes...)
	}
	return inside
}

// DrawNote right-aligns the notes that fit in the row border.
func DrawNote(border canvas.Area, notes ...Span) {
	for len(notes) > 0 && (MeasureSpans(notes...)+5 > border.W || notes[len(notes)-1].isPrefix()) {
		notes = notes[:len(notes)-1]
	}
	if width := MeasureSpans(notes...); width > 0 {
		x := border.W - width - 4
		border.Set(x, 0, ' ', 0)
		border.Set(DrawSpans(border, x+1, 0, notes...), 0, ' ', 0)
	}
}

// DrawFootnote right-aligns the notes that fit in the bottom border of box.
func DrawFootnote(box canvas.Area, notes ...Span) {
	if box.H > 1 {
		DrawNote(box.Row(box.H-1), notes...)
	}
}

// GetStackedBox returns box i of n boxes stacked vertically in a with shared borders.
func GetStackedBox(a canvas.Area, i, n int) canvas.Area {
	top, bottom := i*(a.H-1)/n, (i+1)*(a.H-1)/n
	return a.Sub(0, top, a.W, bottom-top+1)
}

// DrawDividers draws the junctions between the n stacked boxes of a.
func DrawDividers(a canvas.Area, n int) {
	for i := 1; i < n; i++ {
		DrawDivider(GetStackedBox(a, i, n))
	}
}

// DrawDivider replaces the top corners of box with junctions to the box above.
func DrawDivider(box canvas.Area) {
	box.Set(0, 0, '├', theme.Faint)
	box.Set(box.W-1, 0, '┤', theme.Faint)
}

// DrawDialog dims a, centres a box of outer size width by height in it, and returns the padded inner area.
func DrawDialog(a canvas.Area, width, height int, title, hint string) canvas.Area {
	a.ResetStyle(theme.Faint)
	box := a.Center(width, height)
	box.Fill(' ', 0)
	inside := DrawFrame(box, title, theme.Accent, theme.Strong)
	DrawFootnote(box, Label(hint))
	return inside.Inset(1, 0)
}
