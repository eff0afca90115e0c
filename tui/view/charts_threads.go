package view

import (
	"slices"

	"github.com/tpviz/tpviz/internal/analysis/metrics"
	"github.com/tpviz/tpviz/internal/units"
	"github.com/tpviz/tpviz/tui/canvas"
	"github.com/tpviz/tpviz/tui/theme"
	"github.com/tpviz/tpviz/tui/widget"
)

// stateLayers is a stacked chart of the selected pool's thread states.
type stateLayers struct {
	series []widget.Series
	states []metrics.ThreadState
}

func (l *stateLayers) add(x timeAxis, state metrics.ThreadState, getValue PointReader) {
	l.series = append(l.series, x.newStateSeries(state, getValue))
	l.states = append(l.states, state)
}

func (x timeAxis) newStateSeries(state metrics.ThreadState, getValue PointReader) widget.Series {
	values := x.computeMeans(x.render.restrictToPool(getValue))
	return widget.Series{Values: values, Shape: widget.Stacked, Glyph: stateStyles[state].fill, Style: stateStyles[state].area}
}

// newActiveLayers divides the threads that could use a CPU by the shares of the process's CPU demand.
func (x timeAxis) newActiveLayers() stateLayers {
	var layers stateLayers
	layers.add(x, metrics.Running, func(p *metrics.Point) float64 { return p.Running * p.CPUDemand().Normalize().Running })
	layers.add(x, metrics.Runnable, func(p *metrics.Point) float64 { return p.Running * p.CPUDemand().Normalize().Runnable })
	layers.add(x, metrics.Throttled, func(p *metrics.Point) float64 { return p.Running * p.CPUDemand().Normalize().Throttled })
	return layers
}

// formatLegend returns the entries of the layers that are visible in the chart.
func (l *stateLayers) formatLegend() []widget.Span {
	var legend []widget.Span
	for i, layer := range l.series {
		if widget.FindPeak(layer.Values) >= 0.2 {
			legend = append(legend, widget.Label(" "), newSwatch(layer), widget.Label(" "+l.states[i].String()))
		}
	}
	return legend[min(len(legend), 1):]
}

func drawThreadsChart(x timeAxis, box canvas.Area) {
	r := x.render
	if r.HasShortLivedThreads() {
		drawCreationChart(x, box)
		return
	}
	layers := x.newActiveLayers()
	layers.add(x, metrics.Blocked, func(p *metrics.Point) float64 { return p.Blocked })
	if !r.isDeclared(r.PoolIndex) { // sleeping threads would dominate the scale
		x.drawChart(box, "threads", newNumericChart(2, layers.series...), layers.formatLegend()...)
		return
	}
	layers.add(x, metrics.Held, func(p *metrics.Point) float64 { return p.Held })
	layers.add(x, metrics.Idle, func(p *metrics.Point) float64 { return p.Idle })
	title, notes := qualifyTitle("threads", r.GetPoolName()), layers.formatLegend()
	var limitNotes []widget.Span
	if isKnown(r.Pool.MinThreads) {
		limitNotes = append(limitNotes, widget.Styled("╌ min "+FormatInteger(r.Pool.MinThreads)+" ", theme.Accent))
	}
	if isKnown(r.Pool.MaxThreads) {
		limitNotes = append(limitNotes, widget.Styled("╌ max "+FormatInteger(r.Pool.MaxThreads), theme.Bright))
	}
	notes = chooseNotes(box, title, slices.Concat(limitNotes, []widget.Span{widget.Label("  ")}, notes), limitNotes)
	minTop := 2.0
	if r.Pool.MaxThreads <= 2*r.Pool.Threads { // include a nearby limit in the scale
		minTop = r.Pool.MaxThreads
	}
	x.drawChart(box, title, newNumericChart(minTop, append(layers.series,
		newLimitSeries(x.sampleLimits(r.restrictToPool(func(p *metrics.Point) float64 { return p.MinThreads })), theme.Accent),
		newLimitSeries(x.sampleLimits(r.restrictToPool(func(p *metrics.Point) float64 { return p.MaxThreads })), theme.Bright),
	)...), notes...)
}

// HasShortLivedThreads reports whether the mean lifetime of the selected pool's threads is below about 50 ms,
// so that samples miss most of them.
func (r *RenderContext) HasShortLivedThreads() bool {
	const minExitRate = 20
	return r.Recent.Rate(r.Pool.Exited) >= minExitRate*max(r.Pool.Threads, 1)
}

func drawCreationChart(x timeAxis, box canvas.Area) {
	r := x.render
	values := x.computeMeans(r.restrictToPool(func(p *metrics.Point) float64 { return p.Created }))
	x.drawChart(box, qualifyTitle("threads created", r.GetPoolName()), newNumericChart(1, newFilledSeries(values, theme.WaitGradient)),
		widget.Value(units.FormatNumber(r.Recent.Rate(r.Pool.Created))), widget.Label("/s"))
}
