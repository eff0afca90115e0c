package canvas

// Rect is a rectangle of cells on the canvas.
type Rect struct{ X, Y, W, H int }

// Contains reports whether a cell of the canvas is inside r.
func (r Rect) Contains(x, y int) bool { return x >= r.X && x < r.X+r.W && y >= r.Y && y < r.Y+r.H }

// Area is a clipped region of a canvas. Its methods take coordinates relative to its top left corner.
type Area struct {
	Rect
	canvas *Canvas
}

// Empty reports whether a has no cells.
func (a Area) Empty() bool { return a.W == 0 || a.H == 0 }

// Sub returns the intersection of a with the given rectangle.
func (a Area) Sub(x, y, w, h int) Area {
	left, top := min(max(x, 0), a.W), min(max(y, 0), a.H)
	right, bottom := max(min(x+w, a.W), left), max(min(y+h, a.H), top)
	return Area{Rect{a.X + left, a.Y + top, right - left, bottom - top}, a.canvas}
}

// Row returns row y.
func (a Area) Row(y int) Area { return a.Sub(0, y, a.W, 1) }

// From returns the columns from x on.
func (a Area) From(x int) Area { return a.Sub(x, 0, a.W-x, a.H) }

// Inset returns a without a margin on every side.
func (a Area) Inset(x, y int) Area { return a.Sub(x, y, a.W-2*x, a.H-2*y) }

// Center returns a rectangle in the middle of a, no larger than a.
func (a Area) Center(w, h int) Area { return a.Sub((a.W-w)/2, (a.H-h)/2, w, h) }

// CutTop removes rows from the top of a and returns them.
func (a *Area) CutTop(rows int) Area {
	cut := a.Sub(0, 0, a.W, rows)
	*a = a.Sub(0, cut.H, a.W, a.H)
	return cut
}

// CutBottom removes rows from the bottom of a and returns them.
func (a *Area) CutBottom(rows int) Area {
	cut := a.Sub(0, a.H-rows, a.W, rows)
	a.H -= cut.H
	return cut
}

// CutLeft removes columns from the left of a and returns them.
func (a *Area) CutLeft(columns int) Area {
	cut := a.Sub(0, 0, columns, a.H)
	*a = a.From(cut.W)
	return cut
}

// CutRight removes columns from the right of a and returns them.
func (a *Area) CutRight(columns int) Area {
	cut := a.Sub(a.W-columns, 0, columns, a.H)
	a.W -= cut.W
	return cut
}

// Set draws a trusted glyph of width 1. Untrusted text must use DrawText.
func (a Area) Set(x, y int, glyph rune, style Style) {
	if uint(x) >= uint(a.W) || uint(y) >= uint(a.H) {
		return
	}
	cells := a.canvas.cells
	i := (a.Y+y)*a.canvas.width + a.X + x
	if cells[i].glyph == continuationGlyph {
		cells[i-1].glyph = ' '
	}
	if i+1 < len(cells) && cells[i+1].glyph == continuationGlyph {
		cells[i+1].glyph = ' '
	}
	cells[i] = cell{glyph, style}
}

// Glyph returns the glyph at (x, y), or 0 outside a.
func (a Area) Glyph(x, y int) rune {
	if uint(x) >= uint(a.W) || uint(y) >= uint(a.H) {
		return 0
	}
	return a.canvas.getRow(a.Y + y)[a.X+x].glyph
}

// Fill sets every cell.
func (a Area) Fill(glyph rune, style Style) {
	for y := range a.H * min(a.W, 1) {
		a.Set(0, y, glyph, style) // clears wide characters split by either edge
		a.Set(a.W-1, y, glyph, style)
		row := a.canvas.getRow(a.Y + y)[a.X : a.X+a.W]
		for x := range row {
			row[x] = cell{glyph, style}
		}
	}
}

// Copy draws the cells of from, an area of another canvas.
func (a Area) Copy(from Area) {
	for y := range min(a.H, from.H) {
		for x, c := range from.canvas.getRow(from.Y + y)[from.X : from.X+min(a.W, from.W)] {
			if c.glyph != continuationGlyph {
				a.DrawText(x, y, string(c.glyph), c.style)
			}
		}
	}
}

// SetDefaultBackground sets color as the background of every cell that has none.
func (a Area) SetDefaultBackground(color Style) {
	a.restyle(func(s Style) Style {
		if s&backgroundMask != 0 {
			return s
		}
		return s | AsBackground(color)
	})
}

// ResetStyle sets every cell's foreground to color, and clears its background and attributes.
func (a Area) ResetStyle(color Style) { a.restyle(func(Style) Style { return color }) }

func (a Area) restyle(change func(Style) Style) {
	for y := range a.H {
		row := a.canvas.getRow(a.Y + y)[a.X : a.X+a.W]
		for x := range row {
			row[x].style = change(row[x].style)
		}
	}
}
