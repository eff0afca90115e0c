package versusscreen

import (
	"math"
	"slices"
	"time"

	"github.com/tpviz/tpviz/internal/analysis/metrics"
	"github.com/tpviz/tpviz/internal/units"
	"github.com/tpviz/tpviz/tui/canvas"
	"github.com/tpviz/tpviz/tui/theme"
	"github.com/tpviz/tpviz/tui/widget"
)

const minChartHeight = 5

type chartSpec struct {
	title     string
	isLatency bool // in seconds, on a logarithmic scale
	getValue  func(*metrics.Point) float64
	getLabel  func(metrics.Window) string
}

// chartSpecs are in priority order.
var chartSpecs = []chartSpec{
	{"throughput", false, func(p *metrics.Point) float64 { return p.Throughput },
		func(w metrics.Window) string { return units.FormatNumber(w.TaskStats().Throughput) + "/s" }},
	{"p99 latency", true, func(p *metrics.Point) float64 { return float64(p.LatencyP99) },
		func(w metrics.Window) string { return w.TaskStats().Latency.Format(metrics.P99) }},
	{"queued", false, func(p *metrics.Point) float64 { return p.Queued },
		func(w metrics.Window) string { return units.FormatNumber(w.Pools().Queued) }},
	{"threads", false, func(p *metrics.Point) float64 { return p.Threads },
		func(w metrics.Window) string { return units.FormatNumber(w.Pools().Threads) }},
	{"CPUs used", false, func(p *metrics.Point) float64 { return p.CPUs },
		func(w metrics.Window) string { return units.FormatNumber(w.Process().CPUs) }},
}

var goodputChart = chartSpec{"goodput", false, func(p *metrics.Point) float64 { return p.Goodput },
	func(w metrics.Window) string { return units.FormatNumber(w.TaskStats().Goodput) + "/s" }}

// listCharts puts goodput first once a request has timed out on either side.
func (s *Screen) listCharts() []chartSpec {
	for _, side := range s.frame.Sides {
		if side.Model.Whole().TaskStats().Requests.TimedOut > 0 {
			return append([]chartSpec{goodputChart}, chartSpecs...)
		}
	}
	return chartSpecs
}

// drawCharts draws each metric of side as an area, and the other side's as a line. Both columns
// therefore plot the same values, which gives them the same scale.
func (s *Screen) drawCharts(a canvas.Area, side int) {
	specs := s.listCharts()
	chartCount := min(max((a.H-1)/minChartHeight, 1), len(specs))
	valueCount := max(a.W-2-widget.AxisWidth, 1) * widget.DotsPerCellX
	span := s.computeTimeSpan(valueCount)
	own, other := s.frame.Sides[side].Model, s.frame.Sides[1-side].Model
	var marks []widget.Mark
	for i := range own.Markers.Len() {
		offset := float64(s.frame.At-own.Markers.At(i).At) / float64(span) * float64(valueCount) / widget.DotsPerCellX
		marks = append(marks, widget.Mark{Offset: int(offset), Style: theme.Violet})
	}
	for i, spec := range specs[:chartCount] {
		chart := widget.Chart{Format: units.FormatNumber, MinTop: 1, Marks: marks, Series: []widget.Series{
			{Values: resample(other, spec, s.frame.At, span, valueCount), Shape: widget.Polyline, Style: theme.Quiet},
			{Values: resample(own, spec, s.frame.At, span, valueCount), Gradient: []theme.Gradient{theme.ThroughputGradient, theme.StealGradient}[side]},
		}}
		if spec.isLatency {
			chart.Log, chart.MinTop, chart.Format = true, 1e-3, func(v float64) string { return metrics.Seconds(v).String() }
		}
		chart.Draw(widget.DrawBox(widget.GetStackedBox(a, i, chartCount), spec.title, widget.Styled(spec.getLabel(own.Recent()), sideColors[side]|canvas.Bold)))
	}
	widget.DrawDividers(a, chartCount)
	widget.DrawFootnote(a, widget.Label("last "+units.FormatDuration(span)), widget.Styled("  line: "+getSideName(1-side), theme.Quiet))
}

// computeTimeSpan returns the width of the time axis. It doubles as the run grows, from four plotted
// values per step to four steps per value.
func (s *Screen) computeTimeSpan(valueCount int) time.Duration {
	step := max(time.Duration(s.options.Speed*float64(s.options.Refresh)), time.Microsecond)
	const maxRatio = 4
	unstretched := step * time.Duration(valueCount)
	span := unstretched / maxRatio
	for span < unstretched*maxRatio && span < s.frame.At {
		span *= 2
	}
	return span
}

// resample returns count values of spec for the span of time before end. Each is the time-weighted
// mean of the points that it overlaps or, since percentiles cannot be averaged, their highest latency.
func resample(model *metrics.Model, spec chartSpec, end, span time.Duration, count int) []float64 {
	values, weights := slices.Repeat([]float64{math.NaN()}, count), make([]float64, count)
	width := span / time.Duration(count)
	start := end.Truncate(width) - span // aligned, so that a value does not change as the chart scrolls
	for i := range model.History.Len() {
		point := model.History.At(i)
		value, from, to := spec.getValue(point), point.At-point.Span-start, point.At-start
		for index := max(int(from/width), 0); index < count && time.Duration(index)*width < to && !math.IsNaN(value); index++ {
			weight := float64(min(to, time.Duration(index+1)*width) - max(from, time.Duration(index)*width))
			weights[index] += weight
			switch {
			case math.IsNaN(values[index]):
				values[index] = value
			case spec.isLatency:
				values[index] = max(values[index], value)
			default:
				values[index] += (value - values[index]) * weight / weights[index]
			}
		}
	}
	return values
}
