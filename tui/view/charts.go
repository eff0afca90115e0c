package view

import (
	"math"

	"github.com/tpviz/tpviz/internal/analysis/metrics"
	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/units"
	"github.com/tpviz/tpviz/tui/canvas"
	"github.com/tpviz/tpviz/tui/theme"
	"github.com/tpviz/tpviz/tui/widget"
)

// chartDrawer draws the history of one metric in box.
type chartDrawer func(x timeAxis, box canvas.Area)

// listCharts returns the charts that the source has data for, in priority order.
func (r *RenderContext) listCharts() []chartDrawer {
	if r.HasTaskData() && len(r.Sample.Loads) > 0 {
		return []chartDrawer{drawWaitChart, drawThroughputChart, drawThreadsChart, drawQueueChart, drawLatencyChart, drawCPUChart}
	}
	if r.HasTaskData() {
		return []chartDrawer{drawQueueChart, drawThroughputChart, drawThreadsChart, drawCPUChart}
	}
	var charts []chartDrawer
	if r.isDeclared(r.PoolIndex) {
		pool := &r.Sample.Pools[r.PoolIndex]
		if pool.Queued != sample.Unknown || pool.Executor.QueueLimit != sample.Unknown {
			charts = append(charts, drawQueueChart)
		}
		charts = append(charts, drawThreadsChart)
		if pool.Tasks.Completed != sample.Unknown {
			charts = append(charts, drawCompletionChart)
		}
		charts = append(charts, drawCPUChart, drawRunQueueChart, drawSwitchesChart)
		if len(charts)%2 == 1 { // the grids have two columns
			charts = charts[:len(charts)-1]
		}
		return charts
	}
	return []chartDrawer{drawRunQueueChart, drawCPUChart, drawThreadsChart, drawSwitchesChart}
}

func (c chartDrawer) draw(box canvas.Area, r *RenderContext) { c(r.newBoxAxis(box), box) }

func newFilledSeries(values []float64, gradient theme.Gradient) widget.Series {
	return widget.Series{Values: values, Gradient: gradient}
}

func newLimitSeries(values []float64, style canvas.Style) widget.Series {
	return widget.Series{Values: values, Shape: widget.Limit, Style: style}
}

func newNumericChart(minTop float64, series ...widget.Series) widget.Chart {
	return widget.Chart{Series: series, Format: units.FormatNumber, MinTop: minTop}
}

// chooseNotes returns preferred if it fits in the top border of box beside title, and otherwise fallback.
func chooseNotes(box canvas.Area, title string, preferred, fallback []widget.Span) []widget.Span {
	const borderWidth = 8
	if widget.MeasureSpans(preferred...)+canvas.Width(title)+borderWidth <= box.W {
		return preferred
	}
	return fallback
}

// drawThroughputChart draws the completed tasks as an area, and goodput and rejections as lines. It omits the
// values rather than the legend.
func drawThroughputChart(x timeAxis, box canvas.Area) {
	r := x.render
	computeRates := func(getValue PointReader) []float64 { return x.computeMeans(r.RestrictToLoad(getValue)) }
	series := []widget.Series{newFilledSeries(computeRates(func(p *metrics.Point) float64 { return p.Throughput }), theme.ThroughputGradient)}
	var keys, keysAndValues []widget.Span
	addKey := func(key widget.Span, rate float64) {
		if len(keys) > 0 {
			key.Text = " " + key.Text
		}
		keys, keysAndValues = append(keys, key), append(keysAndValues, key, widget.Value(" "+units.FormatNumber(rate)))
	}
	addLine := func(name string, style canvas.Style, values []float64, rate float64) {
		series = append(series, widget.Series{Values: values, Shape: widget.Polyline, Style: style})
		addKey(widget.Styled("─ "+name, style), rate)
	}
	if metrics.HasClients(r.Sample) {
		addLine("goodput", theme.Warn, computeRates(func(p *metrics.Point) float64 { return p.Goodput }), r.Tasks.Goodput)
	}
	if rejected := computeRates(func(p *metrics.Point) float64 { return p.Rejected }); widget.FindPeak(rejected) > 0 {
		addLine("rejected", theme.Bad, rejected, r.Recent.Rate(r.Tasks.Tasks.Rejected))
	}
	if len(keys) == 0 {
		x.drawChart(box, qualifyTitle("throughput", r.GetLoadName()), newNumericChart(1, series...),
			widget.Styled(units.FormatNumber(r.Tasks.Throughput), theme.Cool|canvas.Bold), widget.Label(" tasks/s"))
		return
	}
	addKey(widget.Styled("⣿ done", theme.Cool), r.Tasks.Throughput)
	title := qualifyTitle("tasks/s", r.GetLoadName())
	x.drawChart(box, title, newNumericChart(1, series...), chooseNotes(box, title, keysAndValues, keys)...)
}

// drawCompletionChart draws the completions of the selected pool of an uninstrumented process.
func drawCompletionChart(x timeAxis, box canvas.Area) {
	r := x.render
	values := x.computeMeans(r.restrictToPool(func(p *metrics.Point) float64 { return p.Throughput }))
	x.drawChart(box, qualifyTitle("done/s", r.GetPoolName()), newNumericChart(1, newFilledSeries(values, theme.ThroughputGradient)),
		widget.Value(units.FormatNumber(r.Recent.Rate(r.Pool.Tasks.Completed))))
}

// drawPercentileChart draws p50 as a filled area and p99 as a line, on a logarithmic scale.
func drawPercentileChart(x timeAxis, box canvas.Area, title string, summary metrics.DurationSummary, p50, p99 PointReader) {
	r := x.render
	title = qualifyTitle(title, r.GetLoadName())
	p99Key, p50Key := widget.Styled("─ p99", theme.Warn), widget.Styled(" ⣿ p50", theme.Violet)
	notes := []widget.Span{p99Key, p50Key}
	if box.W >= canvas.Width(title)+33 {
		notes = []widget.Span{p99Key, widget.Value(" " + summary.Format(metrics.P99)), p50Key, widget.Value(" " + summary.Format(metrics.P50))}
	}
	x.drawChart(box, title, widget.Chart{Log: true, MinTop: 1e-3, Format: formatSeconds, Series: []widget.Series{
		newFilledSeries(x.computeMedians(r.RestrictToLoad(p50)), theme.StealGradient),
		{Values: x.computePeaks(r.RestrictToLoad(p99)), Shape: widget.Polyline, Style: theme.Warn},
	}}, notes...)
}

func drawWaitChart(x timeAxis, box canvas.Area) {
	drawPercentileChart(x, box, "queue wait", x.render.Tasks.Wait,
		func(p *metrics.Point) float64 { return float64(p.WaitP50) }, func(p *metrics.Point) float64 { return float64(p.WaitP99) })
}

func drawLatencyChart(x timeAxis, box canvas.Area) {
	drawPercentileChart(x, box, "latency", x.render.Tasks.Latency,
		func(p *metrics.Point) float64 { return float64(p.LatencyP50) }, func(p *metrics.Point) float64 { return float64(p.LatencyP99) })
}

func drawQueueChart(x timeAxis, box canvas.Area) {
	r := x.render
	notes := []widget.Span{widget.Value(FormatInteger(r.Pool.Queued))}
	if r.Pool.QueueLimit < sample.UnboundedQueue {
		notes = append(notes, widget.Label(" of "+FormatInteger(r.Pool.QueueLimit)))
	}
	values := x.computeMeans(r.restrictToPool(func(p *metrics.Point) float64 { return p.Queued }))
	x.drawChart(box, qualifyTitle("queued", r.GetPoolName()), newNumericChart(4, newFilledSeries(values, theme.WaitGradient)), notes...)
}

func newListenerChart(address string) chartDrawer {
	return func(x timeAxis, box canvas.Area) {
		x.drawChart(box, qualifyTitle("accept queue", address), newNumericChart(4, newFilledSeries(x.computeMeans(newListenerReader(address)), theme.WaitGradient)))
	}
}

func drawCPUChart(x timeAxis, box canvas.Area) {
	r := x.render
	chart := newNumericChart(1,
		newFilledSeries(x.computeMeans(func(p *metrics.Point) float64 { return p.CPUs }), theme.CPUGradient),
		newLimitSeries(x.sampleLimits(func(p *metrics.Point) float64 { return p.QuotaLimit }), theme.Bad))
	var legend widget.Span
	if r.Sample.Quota != nil {
		chart.Format, legend = FormatQuota, widget.Styled("  ╌ quota", theme.Bad)
	}
	x.drawChart(box, "CPUs used", chart, widget.Value(units.FormatNumber(r.Recent.Process().CPUs)), widget.Label(" of "+FormatInteger(float64(r.CountAllowedCPUs()))), legend)
}

func drawRunQueueChart(x timeAxis, box canvas.Area) {
	x.drawChart(box, "waiting for a CPU", newNumericChart(1, newFilledSeries(x.computeMeans(func(p *metrics.Point) float64 { return p.RunQueue }), theme.WaitGradient)),
		widget.Value(units.FormatNumber(x.render.Recent.Process().RunQueue)), widget.Label(" threads"))
}

func drawSwitchesChart(x timeAxis, box canvas.Area) {
	recent := x.render.Recent
	x.drawChart(box, "context switches", newNumericChart(1, newFilledSeries(x.computeMeans(func(p *metrics.Point) float64 { return p.Switches }), theme.StealGradient)),
		widget.Value(units.FormatNumber(recent.Rate(recent.Process().Switches))), widget.Label("/s"))
}

func drawStealsChart(x timeAxis, box canvas.Area) {
	recent := x.render.Recent
	x.drawChart(box, "steals", newNumericChart(1, newFilledSeries(x.computeMeans(func(p *metrics.Point) float64 { return p.Steals }), theme.StealGradient)),
		widget.Value(units.FormatNumber(recent.Rate(recent.StealCount()))), widget.Label("/s"))
}

// DrawSparkline draws the recent history of getValue in row.
func (r *RenderContext) DrawSparkline(row canvas.Area, gradient theme.Gradient, getValue func(*metrics.Point) float64) {
	values := r.newAxis(row.W, 2).computeMeans(getValue)
	widget.DrawFilledPlot(row, values, widget.Scale{Top: max(widget.FindPeak(values), math.SmallestNonzeroFloat64)}, gradient)
}

func formatSeconds(v float64) string {
	if v == 0 {
		return "0"
	}
	return metrics.Seconds(v).String()
}

func isKnown(v float64) bool { return !math.IsNaN(v) }
