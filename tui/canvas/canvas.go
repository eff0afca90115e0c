// Package canvas is a grid of terminal cells that is drawn on and turned into text.
//
// It is reused from frame to frame and allocates nothing while drawing. All drawing is clipped,
// and no text can put a control character in a cell.
package canvas

import "unicode/utf8"

// Style is a foreground colour index, a background colour index and attributes, combined with |. The Palette maps
// indexes to colours; index 0 is the terminal's default.
type Style uint32

// The attributes of a style.
const (
	Bold Style = 1 << (16 + iota)
	Underline
	Reverse
)

// ColorCount is the number of colour indexes.
const ColorCount = 256

const (
	foregroundMask Style = ColorCount - 1
	backgroundMask       = foregroundMask << 8
)

// AsBackground returns the style with color as its background.
func AsBackground(color Style) Style { return color & foregroundMask << 8 }

// Palette holds the SGR parameters of each colour index, such as "38;5;12". Empty selects the default.
type Palette struct {
	Foreground, Background [ColorCount]string
	ASCII                  bool // replace non-ASCII glyphs
	NoEscapes              bool // write no escape sequences
}

type cell struct {
	glyph rune
	style Style
}

// continuationGlyph is the glyph of the cell under the right half of a wide character.
const continuationGlyph = 0

// Canvas is a frame being drawn. The zero value is empty and ready for Reset.
type Canvas struct {
	width, height int
	cells         []cell
}

// Reset clears and resizes the canvas, and returns its full area.
func (c *Canvas) Reset(width, height int) Area {
	c.width, c.height = max(width, 0), max(height, 0)
	size := c.width * c.height
	if cap(c.cells) < size {
		c.cells = make([]cell, size)
	}
	c.cells = c.cells[:size]
	if size > 0 {
		c.cells[0] = cell{glyph: ' '}
		for done := 1; done < size; done *= 2 {
			copy(c.cells[done:], c.cells[:done])
		}
	}
	return Area{canvas: c, W: c.width, H: c.height}
}

// Render returns the frame as printable lines. Each line ends in the default style.
func (c *Canvas) Render(p *Palette) string {
	var out []byte
	for y := range c.height {
		if y > 0 {
			out = append(out, '\n')
		}
		row := c.getRow(y)
		for len(row) > 0 && row[len(row)-1].isBlank() {
			row = row[:len(row)-1]
		}
		var currentStyle Style
		out, currentStyle = p.appendCells(out, row, 0)
		out = p.appendStyleChange(out, currentStyle, 0)
	}
	return string(out)
}

// String returns the frame without any styling.
func (c *Canvas) String() string { return c.Render(&Palette{NoEscapes: true}) }

func (c *Canvas) getRow(y int) []cell { return c.cells[y*c.width : (y+1)*c.width] }

func (c cell) isBlank() bool { return c.glyph == ' ' && c.style&^(foregroundMask|Bold) == 0 }

func (p *Palette) appendCells(out []byte, cells []cell, currentStyle Style) ([]byte, Style) {
	for i, c := range cells {
		if c.style != currentStyle && (!c.isBlank() || currentStyle&^(foregroundMask|Bold) != 0) {
			out, currentStyle = p.appendStyleChange(out, currentStyle, c.style), c.style
		}
		switch {
		case c.glyph == continuationGlyph:
			if p.ASCII && i > 0 {
				out = append(out, ' ')
			}
		case c.glyph < utf8.RuneSelf:
			out = append(out, byte(c.glyph))
		case p.ASCII:
			out = append(out, toASCII(c.glyph))
		case c.glyph>>12 == 2: // U+2000 to U+2FFF: box, block and braille glyphs
			out = append(out, 0xe2, 0x80|byte(c.glyph>>6)&0x3f, 0x80|byte(c.glyph)&0x3f)
		default:
			out = utf8.AppendRune(out, c.glyph)
		}
	}
	return out, currentStyle
}

// appendStyleChange writes the escape sequence that turns one style into another.
func (p *Palette) appendStyleChange(out []byte, from, to Style) []byte {
	if from == to || p.NoEscapes {
		return out
	}
	color := p.Foreground[to&foregroundMask]
	if from&^foregroundMask == to&^foregroundMask {
		if previous := p.Foreground[from&foregroundMask]; previous == color {
			return out
		} else if len(color) > 1 && len(previous) != 1 { // a single digit is an attribute, which needs a reset
			return append(append(append(out, "\x1b["...), color...), 'm')
		}
	}
	out = append(out, "\x1b[0"...)
	if to&Bold != 0 {
		out = append(out, ";1"...)
	}
	if to&Underline != 0 {
		out = append(out, ";4"...)
	}
	if to&Reverse != 0 {
		out = append(out, ";7"...)
	}
	if color != "" {
		out = append(append(out, ';'), color...)
	}
	if backgroundCode := p.Background[to&backgroundMask>>8]; backgroundCode != "" {
		out = append(append(out, ';'), backgroundCode...)
	}
	return append(out, 'm')
}
