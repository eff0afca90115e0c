package main

import (
	"image"
	"image/color"
	"math"
	"strings"
)

// drawShape draws box, block and braille characters geometrically, as terminals do, so that they
// join. It reports whether r is one of them.
func drawShape(mask *image.Alpha, r rune) bool {
	coverage := getCoverageFunc(r, float64(mask.Rect.Dx()), float64(mask.Rect.Dy()))
	if coverage == nil {
		return false
	}
	for y := range mask.Rect.Dy() {
		for x := range mask.Rect.Dx() {
			mask.SetAlpha(x, y, color.Alpha{uint8(255 * min(max(coverage(float64(x)+0.5, float64(y)+0.5), 0), 1))})
		}
	}
	return true
}

// getCoverageFunc returns the pixel coverage function of r in a w by h cell, or nil if r needs the font.
func getCoverageFunc(r rune, w, h float64) func(x, y float64) float64 {
	midX, midY := math.Floor(w/2)+0.5, math.Floor(h/2)+0.5
	switch {
	case r >= '▁' && r <= '█':
		return func(_, y float64) float64 { return y + 0.5 - math.Round(h*float64('█'-r)/8) }
	case r >= '▉' && r <= '▏':
		return func(x, _ float64) float64 { return math.Round(w*float64('▏'-r+1)/8) - x + 0.5 }
	case r == '▀':
		return func(_, y float64) float64 { return math.Round(h/2) - y + 0.5 }
	case r >= '░' && r <= '▓':
		return func(x, y float64) float64 { return float64(r-'░'+1)/4 + 0.24*(math.Mod(x+y, 2)*2-1) }
	case r >= '⠀' && r <= '⣿':
		return func(x, y float64) float64 {
			column, row := math.Floor(2*x/w), math.Floor(4*y/h)
			bit := [2][4]rune{{1, 2, 4, 0x40}, {8, 0x10, 0x20, 0x80}}[int(column)][int(row)]
			return boolToFloat(r&bit != 0) * (w/5.6 + 0.5 - math.Hypot(x-(column+0.5)*w/2, y-(row+0.5)*h/4))
		}
	case r >= '╭' && r <= '╰':
		right, down := boolToFloat(r == '╭' || r == '╰')*2-1, boolToFloat(r <= '╮')*2-1
		return func(x, y float64) float64 {
			radius := w/2 - 0.5
			dx, dy := radius-(x-midX)*right, radius-(y-midY)*down
			return 1 - math.Abs(math.Hypot(max(dx, 0), max(dy, 0))-radius)
		}
	}
	isOneOf := func(glyphs string) bool { return strings.ContainsRune(glyphs, r) }
	left, right, up, down := isOneOf("─━╌┐┘┤┬┴┼"), isOneOf("─━╌┌└├┬┴┼"), isOneOf("│┊└┘├┤┴┼"), isOneOf("│┊┌┐├┤┬┼")
	if !left && !right && !up && !down {
		return nil
	}
	return func(x, y float64) float64 {
		gap := r == '╌' && math.Mod(x, w/2) > w/3 || r == '┊' && math.Mod(y, h/4) > h/8
		horizontal := math.Abs(y-midY) <= boolToFloat(r == '━') && (left && x <= midX || right && x >= midX)
		vertical := x == midX && (up && y <= midY || down && y >= midY)
		return boolToFloat(!gap && (horizontal || vertical))
	}
}

func boolToFloat(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}
