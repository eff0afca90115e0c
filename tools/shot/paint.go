package main

import (
	"image"
	"image/color"
	"image/draw"
	"math"
	"unicode/utf8"

	"charm.land/cvt"
	uv "github.com/charmbracelet/ultraviolet"
	"github.com/charmbracelet/x/ansi"
	"github.com/go-fonts/dejavu/dejavusansmono"
	"github.com/go-fonts/dejavu/dejavusansmonobold"
	"golang.org/x/image/font"
	"golang.org/x/image/font/opentype"
	"golang.org/x/image/math/fixed"
)

type screen [][]uv.Cell

func copyScreen(e *cvt.Emulator) screen {
	rows := make(screen, e.Height())
	for y := range rows {
		rows[y] = make([]uv.Cell, e.Width())
		for x := range rows[y] {
			if cell := e.CellAt(x, y); cell != nil {
				rows[y][x] = *cell
			}
		}
	}
	return rows
}

// basicColors are the 16 colours of GNOME's Tango palette.
var basicColors = [16]uint32{
	0x2e3436, 0xcc0000, 0x4e9a06, 0xc4a000, 0x3465a4, 0x75507b, 0x06989a, 0xd3d7cf,
	0x555753, 0xef2929, 0x8ae234, 0xfce94f, 0x729fcf, 0xad7fa8, 0x34e2e2, 0xeeeeec,
}

func unpackRGB(v uint32) color.RGBA { return color.RGBA{uint8(v >> 16), uint8(v >> 8), uint8(v), 0xff} }

type glyph struct {
	r    rune
	bold bool
}

type painter struct {
	foreground, background color.Color
	cell                   image.Point
	faces                  map[bool]font.Face // key: bold
	masks                  map[glyph]*image.Alpha
}

func newPainter(size float64, light bool) (*painter, error) {
	p := &painter{
		foreground: unpackRGB(0xcdd3e4), background: unpackRGB(0x12141d),
		cell:  image.Pt(int(math.Round(size*0.6)), int(math.Round(size*1.25))),
		faces: map[bool]font.Face{}, masks: map[glyph]*image.Alpha{},
	}
	if light {
		p.foreground, p.background = unpackRGB(0x2a2f3d), unpackRGB(0xfbfbfd)
	}
	for bold, file := range map[bool][]byte{false: dejavusansmono.TTF, true: dejavusansmonobold.TTF} {
		parsed, err := opentype.Parse(file)
		if err != nil {
			return nil, err
		}
		if p.faces[bold], err = opentype.NewFace(parsed, &opentype.FaceOptions{Size: size, DPI: 72}); err != nil {
			return nil, err
		}
	}
	return p, nil
}

func (p *painter) paint(rows screen) *image.RGBA {
	margin := p.cell.X
	canvas := image.NewRGBA(image.Rect(0, 0, len(rows[0])*p.cell.X+2*margin, len(rows)*p.cell.Y+2*margin))
	draw.Draw(canvas, canvas.Rect, image.NewUniform(p.background), image.Point{}, draw.Src)
	for y, row := range rows {
		for x, cell := range row {
			p.paintCell(canvas, image.Rectangle{Max: p.cell}.Add(image.Pt(margin+x*p.cell.X, margin+y*p.cell.Y)), cell)
		}
	}
	return canvas
}

func (p *painter) paintCell(canvas *image.RGBA, rect image.Rectangle, cell uv.Cell) {
	foreground, background := resolveColor(cell.Style.Fg, p.foreground), resolveColor(cell.Style.Bg, p.background)
	if cell.Style.Attrs&uv.AttrReverse != 0 {
		foreground, background = background, foreground
	}
	if cell.Style.Attrs&uv.AttrFaint != 0 {
		translucent := color.NRGBAModel.Convert(foreground).(color.NRGBA)
		translucent.A = 0x80
		foreground = translucent
	}
	draw.Draw(canvas, rect, image.NewUniform(background), image.Point{}, draw.Src)
	if r, size := utf8.DecodeRuneInString(cell.Content); size > 0 && r != ' ' {
		mask := p.getMask(glyph{r, cell.Style.Attrs&uv.AttrBold != 0})
		draw.DrawMask(canvas, rect, image.NewUniform(foreground), image.Point{}, mask, image.Point{}, draw.Over)
	}
	if cell.Style.Underline != 0 {
		rect.Min.Y, rect.Max.Y = rect.Max.Y-2, rect.Max.Y-1
		draw.Draw(canvas, rect, image.NewUniform(foreground), image.Point{}, draw.Over)
	}
}

func resolveColor(c, fallback color.Color) color.Color {
	switch c := c.(type) {
	case nil:
		return fallback
	case ansi.BasicColor:
		return unpackRGB(basicColors[c])
	}
	return c
}

func (p *painter) getMask(g glyph) *image.Alpha {
	if mask, known := p.masks[g]; known {
		return mask
	}
	mask := image.NewAlpha(image.Rectangle{Max: p.cell})
	if !drawShape(mask, g.r) {
		drawer := font.Drawer{Dst: mask, Src: image.Opaque, Face: p.faces[g.bold], Dot: fixed.P(0, p.cell.Y*77/100)}
		drawer.DrawString(string(g.r))
	}
	p.masks[g] = mask
	return mask
}
