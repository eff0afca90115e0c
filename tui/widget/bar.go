package widget

import (
	"math"

	"github.com/tpviz/tpviz/tui/canvas"
	"github.com/tpviz/tpviz/tui/theme"
)

var barGlyphs = []rune("▁▂▃▄▅▆▇█")

// DrawBar fills fraction of row with gradient. Above 0.004 it fills at least one cell; NaN fills none.
func DrawBar(row canvas.Area, fraction float64, gradient theme.Gradient) {
	filled := 0
	if fraction > 0.004 {
		filled = max(int(min(fraction, 1)*float64(row.W)+0.5), 1)
	}
	row.From(filled).Fill('▁', theme.Faint)
	for x := range filled {
		row.Set(x, 0, '▆', gradient.At((float64(x)+0.5)/float64(row.W)))
	}
}

// DrawLevel draws fraction as the height and colour of the cell at (x, y).
func DrawLevel(a canvas.Area, x, y int, fraction float64, gradient theme.Gradient) {
	switch {
	case math.IsNaN(fraction):
		a.Set(x, y, '·', theme.Faint)
	case fraction < 0.02:
		a.Set(x, y, '▁', theme.Faint)
	default:
		a.Set(x, y, GetLevelGlyph(fraction), gradient.At(fraction))
	}
}

// GetLevelGlyph returns the bar glyph for fraction. It never returns a full block, so adjacent rows stay distinct.
func GetLevelGlyph(fraction float64) rune { return barGlyphs[int(min(max(fraction, 0), 1)*6.49+0.5)] }

// DrawVerticalBar fills fraction of column from the bottom: at least 1/8 cell, unless fraction is negative or NaN.
func DrawVerticalBar(column canvas.Area, fraction float64, style canvas.Style) {
	if !(fraction >= 0) {
		return
	}
	eighths := max(int(min(fraction, 1)*float64(column.H*len(barGlyphs))+0.5), 1)
	for y := column.H - 1; eighths > 0; y, eighths = y-1, eighths-len(barGlyphs) {
		column.Set(0, y, barGlyphs[min(eighths, len(barGlyphs))-1], style)
	}
}

// FindPeak returns the maximum of 0 and values, ignoring NaN.
func FindPeak(values []float64) float64 {
	peak := 0.0
	for _, v := range values {
		if v > peak {
			peak = v
		}
	}
	return peak
}
