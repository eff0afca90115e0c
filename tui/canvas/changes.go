package canvas

import "strconv"

// A cursor movement takes about as many bytes as rewriting this many unchanged cells.
const maxGapCells = 3

// AppendChanges appends to out the escape sequences that update a terminal from shown to c. If their sizes differ,
// it writes every cell.
func (c *Canvas) AppendChanges(out []byte, shown *Canvas, p *Palette) []byte {
	sameSize := shown.width == c.width && shown.height == c.height
	var currentStyle Style
	for y := range c.height {
		row := c.getRow(y)
		var previous []cell
		if sameSize {
			previous = shown.getRow(y)
		}
		for x := 0; x < len(row); x++ {
			if sameSize && row[x] == previous[x] {
				continue
			}
			from, to := x, x+1
			for x = to; x < len(row) && x <= to+maxGapCells; x++ {
				if !sameSize || row[x] != previous[x] || row[x].glyph == continuationGlyph {
					to = x + 1
				}
			}
			x = to
			if row[from].glyph == continuationGlyph {
				from--
			}
			out = strconv.AppendInt(append(out, "\x1b["...), int64(y+1), 10)
			out = strconv.AppendInt(append(out, ';'), int64(from+1), 10)
			out, currentStyle = p.appendCells(append(out, 'H'), row[from:to], currentStyle)
		}
	}
	return p.appendStyleChange(out, currentStyle, 0)
}
