package widget

import (
	"github.com/tpviz/tpviz/tui/canvas"
	"github.com/tpviz/tpviz/tui/theme"
)

// Column is one column of a table.
type Column struct {
	Title        string
	Width        int // minimum; 0 hides the column
	Grow         int // weight in the distribution of spare width
	AlignRight   bool
	HidePriority int // in a narrow table, the highest is hidden first; 0 is never hidden

	x int
}

// Table lays out columns from left to right.
type Table []Column

// Fit distributes width among the columns, hiding columns by HidePriority until the rest fit.
func (t Table) Fit(width int) {
	var spareWidth, totalGrow int
	for {
		spareWidth, totalGrow = width+1, 0
		hideIndex := -1
		for i, c := range t {
			if c.Width > 0 {
				spareWidth, totalGrow = spareWidth-c.Width-1, totalGrow+c.Grow
				if c.HidePriority > 0 && (hideIndex < 0 || c.HidePriority >= t[hideIndex].HidePriority) {
					hideIndex = i
				}
			}
		}
		if spareWidth >= 0 || hideIndex < 0 {
			break
		}
		t[hideIndex].Width = 0
	}
	x := 0
	for i := range t {
		c := &t[i]
		if c.Width == 0 {
			continue
		}
		if c.Grow > 0 && spareWidth > 0 {
			extra := spareWidth * c.Grow / totalGrow
			c.Width, spareWidth, totalGrow = c.Width+extra, spareWidth-extra, totalGrow-c.Grow
		}
		c.x, x = x, x+c.Width+1
	}
}

// Cell returns the area of column within rows.
func (t Table) Cell(rows canvas.Area, column int) canvas.Area {
	return rows.Sub(t[column].x, 0, t[column].Width, rows.H)
}

// DrawCell draws text in column of row.
func (t Table) DrawCell(row canvas.Area, column int, text string, style canvas.Style) {
	if cell := t.Cell(row, column); t[column].AlignRight {
		cell.DrawRight(0, text, style)
	} else {
		cell.DrawTruncated(0, 0, text, style)
	}
}

// DrawHeader draws the column titles.
func (t Table) DrawHeader(row canvas.Area) {
	for i, c := range t {
		t.DrawCell(row, i, c.Title, theme.Muted)
	}
}

// DrawSelection highlights rows and draws a pointer in their first column, which must be empty.
func DrawSelection(rows canvas.Area) {
	rows.Set(0, 0, '▸', theme.Accent|canvas.Bold)
	rows.SetDefaultBackground(theme.Surface)
}

// ClampScrollOffset returns the offset nearest to first at which selected is among the visible rows.
func ClampScrollOffset(first, selected, visible, total int) int {
	first = max(min(first, selected), selected-visible+1)
	return max(min(first, total-visible), 0)
}
