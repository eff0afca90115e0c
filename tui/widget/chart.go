package widget

import (
	"math"
	"slices"

	"github.com/tpviz/tpviz/tui/canvas"
	"github.com/tpviz/tpviz/tui/theme"
)

// Shape is how a series is drawn.
type Shape uint8

// The shapes of a series.
const (
	Filled   Shape = iota // uses Gradient
	Polyline              // uses Style
	Stacked               // uses Glyph and Style, on top of the previous Stacked series
	Limit                 // a dotted line in Style, excluded from the scale's range
)

// Series is a time series with two values per cell, newest last. NaN is a gap.
type Series struct {
	Values   []float64
	Shape    Shape
	Gradient theme.Gradient
	Style    canvas.Style
	Glyph    rune
}

// Mark is a vertical marker line on a chart.
type Mark struct {
	Offset int // cells from the right edge
	Style  canvas.Style
}

// Chart plots series against a labelled vertical axis.
type Chart struct {
	Series []Series
	Marks  []Mark
	Format func(float64) string
	MinTop float64 // lower bound of the scale's maximum
	Log    bool
}

// AxisWidth is the width of a chart's vertical axis, in cells.
const AxisWidth = 6

// Draw draws the chart, with its axis at the left.
func (c Chart) Draw(a canvas.Area) {
	axis := a.CutLeft(AxisWidth)
	if a.Empty() {
		return
	}
	scale, limit := c.computeScale(a)
	drawStackedPlot(a, c.Series, scale)
	for _, s := range c.Series {
		switch s.Shape {
		case Filled:
			DrawFilledPlot(a, s.Values, scale, s.Gradient)
		case Polyline:
			DrawLinePlot(a, s.Values, scale, s.Style)
		case Limit:
			drawLimitLine(a, s.Values, scale, s.Style)
		case Stacked:
		}
	}
	for _, mark := range c.Marks {
		for y := range a.H {
			if x := a.W - 1 - mark.Offset; a.Glyph(x, y) == ' ' {
				a.Set(x, y, '┊', mark.Style)
			}
		}
	}
	c.drawAxis(axis, scale, limit)
}

func (c Chart) drawAxis(axis canvas.Area, scale Scale, limit alignedLimit) {
	line := axis.CutRight(1)
	line.Fill('│', theme.Faint)
	drawTick := func(y int, value float64, style canvas.Style) {
		axis.DrawRight(y, c.Format(value), style)
		line.Set(0, y, '┤', theme.Faint)
	}
	bottom := axis.H - 1
	if bottom > 0 {
		drawTick(bottom, scale.toValue(0), theme.Muted)
	}
	switch {
	case limit.rows > 0:
		if integerTop := math.Floor(scale.Top); integerTop > limit.value { // a scale aligned to a limit has no round maximum
			drawTick(int((1-scale.toFraction(integerTop))*float64(axis.H)), integerTop, theme.Muted)
		} else if limit.rows < bottom {
			drawTick(0, scale.Top, theme.Muted)
		}
		axis.Row(bottom-limit.rows).Fill(' ', 0)
		drawTick(bottom-limit.rows, limit.value, limit.style)
		return
	case c.Log && axis.H > 2: // a middle tick shows that the scale is logarithmic
		decades := math.Round(math.Log10(scale.Top / scale.Floor))
		middle := math.Ceil(decades/2) / decades
		drawTick(max(int((1-middle)*float64(axis.H)), 1), scale.toValue(middle), theme.Muted)
	case axis.H > 4:
		drawTick(axis.H/2, scale.toValue(0.5), theme.Muted)
	}
	drawTick(0, scale.Top, theme.Muted)
}

// alignedLimit is a limit value aligned to a row boundary, rows above the bottom.
type alignedLimit struct {
	value float64
	rows  int
	style canvas.Style
}

// computeScale rounds the visible maximum up. If a limit is in range, it aligns the limit to a row boundary
// instead, because one cell cannot show both the top of a stacked series and the limit line.
func (c Chart) computeScale(a canvas.Area) (Scale, alignedLimit) {
	low, top := c.computeExtent(a)
	if top <= 0 {
		top = 1
	}
	if c.Log {
		top = math.Pow(10, math.Ceil(math.Log10(top)))
		return Scale{Top: top, Floor: max(min(math.Pow(10, math.Floor(math.Log10(low))), top/100), top/1e6)}, alignedLimit{}
	}
	roundedTop := RoundUp(top)
	for _, s := range slices.Backward(c.Series) {
		if s.Shape != Limit || len(s.Values) == 0 {
			continue
		}
		if v := s.Values[len(s.Values)-1]; v <= roundedTop {
			rows := min(int(v/top*float64(a.H)), a.H-1)
			// Skip the alignment if it would compress the series too much.
			if snapped := v * float64(a.H) / float64(rows); rows > 0 && (rows == a.H-1 || snapped <= 1.5*top) {
				return Scale{Top: snapped}, alignedLimit{v, rows, s.Style}
			}
		}
	}
	return Scale{Top: roundedTop}, alignedLimit{}
}

// computeExtent returns the minimum and maximum of the visible positive values.
func (c Chart) computeExtent(a canvas.Area) (low, top float64) {
	low, top = math.Inf(1), c.MinTop
	for offset := 1; offset <= a.W*DotsPerCellX; offset++ {
		stackedSum := 0.0
		for i := range c.Series {
			s := &c.Series[i]
			if s.Shape == Limit || offset > len(s.Values) {
				continue
			}
			v := s.Values[len(s.Values)-offset]
			if !(v > 0) {
				continue
			}
			if s.Shape == Stacked {
				stackedSum += v
				v = stackedSum
			}
			low, top = min(low, v), max(top, v)
		}
	}
	return low, top
}

// RoundUp returns the smallest axis maximum at or above v whose half is also a round number.
func RoundUp(v float64) float64 {
	unit := math.Pow(10, math.Floor(math.Log10(v)))
	for _, step := range [...]float64{1, 1.2, 1.6, 2, 3, 4, 6, 8} {
		if step*unit >= v {
			return step * unit
		}
	}
	return 10 * unit
}
