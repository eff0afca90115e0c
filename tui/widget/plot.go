package widget

import (
	"math"

	"github.com/tpviz/tpviz/tui/canvas"
	"github.com/tpviz/tpviz/tui/theme"
)

// A braille cell is two dots wide and four high.
const (
	DotsPerCellX = 2
	dotsPerCellY = 4
	blankBraille = '⠀'
)

// dotsBelow[side][n] is the braille bit pattern of the lowest n dots in that column of a cell.
var dotsBelow = [DotsPerCellX][dotsPerCellY + 1]rune{{0, 0x40, 0x44, 0x46, 0x47}, {0, 0x80, 0xa0, 0xb0, 0xb8}}

// Scale maps values to heights.
type Scale struct {
	Top   float64
	Floor float64 // if positive, the scale is logarithmic with this minimum
}

func (s Scale) toFraction(v float64) float64 {
	if s.Floor > 0 {
		return math.Log(max(v, s.Floor)/s.Floor) / math.Log(s.Top/s.Floor)
	}
	return v / s.Top
}

func (s Scale) toValue(fraction float64) float64 {
	if s.Floor > 0 {
		return s.Floor * math.Pow(s.Top/s.Floor, fraction)
	}
	return s.Top * fraction
}

// getDotHeight returns the height in dots of the value at dot column column: at least 1, or 0 if it is unknown.
// values is right-aligned.
func (s Scale) getDotHeight(a canvas.Area, values []float64, column int) int {
	i := column + len(values) - a.W*DotsPerCellX
	if i < 0 || math.IsNaN(values[i]) {
		return 0
	}
	return max(int(min(s.toFraction(values[i]), 1)*float64(a.H*dotsPerCellY)+0.5), 1)
}

func getDotPattern(side, low, high, row int) rune {
	clip := func(n int) int { return min(max(n-row*dotsPerCellY, 0), dotsPerCellY) }
	return dotsBelow[side][clip(high)] &^ dotsBelow[side][clip(low)]
}

// DrawFilledPlot fills the area under values, two per cell, with a vertical gradient.
func DrawFilledPlot(a canvas.Area, values []float64, scale Scale, gradient theme.Gradient) {
	for x := range a.W {
		left, right := scale.getDotHeight(a, values, 2*x), scale.getDotHeight(a, values, 2*x+1)
		for row := 0; row*dotsPerCellY < max(left, right); row++ {
			topDot := float64(min(max(left, right), row*dotsPerCellY+dotsPerCellY)) - 1
			a.Set(x, a.H-1-row, blankBraille|getDotPattern(0, 0, left, row)|getDotPattern(1, 0, right, row), gradient.At(topDot/float64(a.H*dotsPerCellY)))
		}
	}
}

// DrawLinePlot draws values as a line, two per cell.
func DrawLinePlot(a canvas.Area, values []float64, scale Scale, style canvas.Style) {
	last := 0
	for x := range a.W {
		var low, high [DotsPerCellX]int
		bottom := a.H * dotsPerCellY
		for side := range DotsPerCellX {
			height := scale.getDotHeight(a, values, 2*x+side)
			if height > 0 {
				low[side], high[side] = height-1, height
				if last > 0 {
					low[side], high[side] = min(height-1, last), max(height, last-1)
				}
				bottom = min(bottom, low[side])
			}
			last = height
		}
		for row := bottom / dotsPerCellY; row*dotsPerCellY < max(high[0], high[1]); row++ {
			if dots := getDotPattern(0, low[0], high[0], row) | getDotPattern(1, low[1], high[1], row); dots != 0 {
				a.Set(x, a.H-1-row, blankBraille|dots, style)
			}
		}
	}
}

// getCellMean returns the mean of the two values of cell x, or NaN.
func getCellMean(a canvas.Area, values []float64, x int) float64 {
	i := (x-a.W)*DotsPerCellX + len(values) + 1
	switch {
	case i < 0:
		return math.NaN()
	case i == 0 || math.IsNaN(values[i-1]):
		return values[i]
	case math.IsNaN(values[i]):
		return values[i-1]
	}
	return (values[i-1] + values[i]) / 2
}

// drawStackedPlot stacks the Stacked layers, each with its own glyph for terminals without colour. Where two
// layers meet inside a cell, the lower is the foreground and the upper the background.
func drawStackedPlot(a canvas.Area, layers []Series, scale Scale) {
	eighths := len(barGlyphs)
	for x := range a.W {
		sum, reached := 0.0, 0 // in eighths of a cell
		var below canvas.Style
		for i := range layers {
			layer := &layers[i]
			v := getCellMean(a, layer.Values, x)
			if layer.Shape != Stacked || !(v > 0) {
				continue
			}
			sum += v
			top := max(int(min(scale.toFraction(sum), 1)*float64(a.H*eighths)+0.5), reached)
			row, part := reached/eighths, reached%eighths
			if part > 0 && top >= (row+1)*eighths {
				a.Set(x, a.H-1-row, barGlyphs[part-1], below|canvas.AsBackground(layer.Style))
				row++
			}
			for ; (row+1)*eighths <= top; row++ {
				a.Set(x, a.H-1-row, layer.Glyph, layer.Style|canvas.AsBackground(layer.Style))
			}
			if top%eighths > 0 {
				if start := reached - row*eighths; start <= 0 || top-reached > start { // the larger part determines the colour
					below = layer.Style
				}
				a.Set(x, a.H-1-row, barGlyphs[top%eighths-1], below)
			}
			reached = top
		}
	}
}

// drawLimitLine draws values as a dotted line just above their height, skipping those above the scale.
func drawLimitLine(a canvas.Area, values []float64, scale Scale, style canvas.Style) {
	for x := range a.W {
		fraction := scale.toFraction(getCellMean(a, values, x))
		if !(fraction <= 1) {
			continue
		}
		below := min(int(fraction*float64(a.H*dotsPerCellY)+0.5), a.H*dotsPerCellY-1)
		row := below / dotsPerCellY
		y, dots := a.H-1-row, blankBraille|getDotPattern(0, below, below+1, row)|getDotPattern(1, below, below+1, row)
		switch a.Glyph(x, y) {
		case ' ':
			a.Set(x, y, dots, style)
		case '░':
			a.Set(x, y, dots, style|canvas.AsBackground(theme.Surface))
		}
	}
}
