package view

import (
	"strconv"
	"time"

	"github.com/tpviz/tpviz/internal/analysis/metrics"
	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/units"
	"github.com/tpviz/tpviz/tui/canvas"
	"github.com/tpviz/tpviz/tui/theme"
	"github.com/tpviz/tpviz/tui/widget"
)

// Throttling shows the pool's active limit and the kernel's quota on one time axis with p99.
type Throttling struct{}

// Name implements View.
func (Throttling) Name() string { return "Throttling" }

// Draw implements View.
func (Throttling) Draw(a canvas.Area, r *RenderContext) {
	x := r.newBoxAxis(a)
	if q := r.Sample.Quota; q != nil && q.Period > 0 {
		drawQuotaDetails(a.CutBottom(min(a.H/8, 1)).Inset(1, 0), r)
		// Each cell is one period. Period ends fall in the middle of cells.
		x.period, x.end = q.Period<<r.Zoom, r.Sample.At
		if periods := &r.Model.Periods; periods.Len() > 0 {
			last := periods.Ago(0).End
			x.end = last + max(r.Sample.At-last-q.Period, 0)/q.Period*q.Period + q.Period/2
		}
	}
	x.drawMarkerLabels(a.CutTop(min(a.H/20, 1)))
	charts := []chartDrawer{drawActiveLimitChart, drawQuotaChart, drawP99Chart}
	if !r.HasTaskData() {
		charts[0], charts[2] = drawThreadsChart, drawRunQueueChart
	} else if a.H >= 28 {
		charts = append(charts, drawRunQueueChart)
	}
	for i, draw := range charts {
		draw(x, widget.GetStackedBox(a, i, len(charts)))
	}
	widget.DrawDividers(a, len(charts))
}

func drawActiveLimitChart(x timeAxis, box canvas.Area) {
	r := x.render
	limits := x.sampleLimits(r.restrictToPool(func(p *metrics.Point) float64 { return p.ActiveLimit }))
	layers := x.newActiveLayers()
	layers.add(x, metrics.Held, func(p *metrics.Point) float64 { return p.Held })
	notes := append([]widget.Span{widget.Styled("╌ limit "+FormatInteger(r.Pool.ActiveLimit), theme.Bright), widget.Label("  ")}, layers.formatLegend()...)
	if r.Pool.Overshoot > 0 {
		notes = append(notes, widget.Styled("  overshoot "+FormatInteger(r.Pool.Overshoot), theme.Bad))
	}
	chart := newNumericChart(widget.FindPeak(limits), append(layers.series, newLimitSeries(limits, theme.Bright))...)
	x.drawChart(box, qualifyTitle("active limit", r.GetPoolName()), chart, notes...)
}

func drawP99Chart(x timeAxis, box canvas.Area) {
	tasks := x.render.Tasks
	x.drawChart(box, qualifyTitle("p99", x.render.GetLoadName()), widget.Chart{Log: true, MinTop: 1e-3, Format: formatSeconds, Series: []widget.Series{
		newFilledSeries(x.computePeaks(x.render.RestrictToLoad(func(p *metrics.Point) float64 { return float64(p.RunP99) })), theme.StealGradient),
		{Values: x.computePeaks(x.render.RestrictToLoad(func(p *metrics.Point) float64 { return float64(p.LatencyP99) })), Shape: widget.Polyline, Style: theme.Warn},
	}}, widget.Styled("⣿ run time ", theme.Violet), widget.Value(tasks.Run.Format(metrics.P99)),
		widget.Styled("  ─ latency ", theme.Warn), widget.Value(tasks.Latency.Format(metrics.P99)),
		widget.Label("  queue wait "), widget.Value(tasks.Wait.Format(metrics.P99)))
}

// drawQuotaChart draws each period as a bar of the CPU time used in it.
func drawQuotaChart(x timeAxis, box canvas.Area) {
	r, used := x.render, x.computeMeans(func(p *metrics.Point) float64 { return p.CPUs })
	if x.period == 0 {
		hint := "no visible limit"
		if r.Model.Info.Kind.Traits().RunsRealLoad {
			hint += ": try --quota 1"
		}
		x.drawChart(box, "quota", newNumericChart(1, newFilledSeries(used, theme.CPUGradient)), widget.Label(hint), widget.Label("  CPUs used "), widget.Value(units.FormatNumber(r.Recent.Process().CPUs)))
		return
	}
	limits := x.sampleLimits(func(p *metrics.Point) float64 { return p.QuotaLimit })
	q, recent := r.Sample.Quota, r.Recent.Quota()
	unthrottled, throttled := x.computePeriodBars()
	x.drawChart(box, "quota", widget.Chart{Format: FormatQuota, MinTop: max(widget.FindPeak(limits), q.CPUs), Series: []widget.Series{
		{Values: unthrottled, Shape: widget.Stacked, Glyph: '█', Style: theme.GoodArea},
		{Values: throttled, Shape: widget.Stacked, Glyph: stateStyles[metrics.Throttled].fill, Style: stateStyles[metrics.Throttled].area},
		newLimitSeries(limits, theme.Bright),
	}}, widget.Styled("╌ "+formatQuotaWithUnit(q.CPUs), theme.Bright), widget.Label("  used "), widget.Value(FormatQuota(recent.Used)),
		widget.Styled("  ▼ throttled in ", widget.DimIfZero(recent.ThrottledPeriods, theme.Violet)),
		widget.Value(FormatInteger(recent.ThrottledPeriods)+" of "+FormatInteger(recent.Periods)), widget.Label(" periods"))
	plot := box.Inset(1, 1).From(widget.AxisWidth)
	for offset, period := range x.visitPeriods {
		if period.Used < 0 {
			plot.Set(plot.W-1-offset, plot.H-1, '?', theme.Muted)
		}
		if period.WasThrottled {
			plot.Set(plot.W-1-offset, 0, '▼', theme.Violet)
		}
	}
}

// visitPeriods yields the cell offset from the right and the data of each visible quota period, newest first.
func (x timeAxis) visitPeriods(yield func(int, *sample.Period) bool) {
	periods := &x.render.Model.Periods
	for historyIndex := range periods.Len() {
		period := periods.Ago(historyIndex)
		if offset := max(x.getCellOffset(period.End), 0); offset >= x.cellCount || !yield(offset, period) {
			return
		}
	}
}

// computePeriodBars returns the maximum CPU usage of each cell's periods. The value is in throttled if any of them
// was throttled, and otherwise in unthrottled.
func (x timeAxis) computePeriodBars() (unthrottled, throttled []float64) {
	r, n := x.render, x.cellCount*widget.DotsPerCellX
	unthrottled, throttled = r.allocateSeries(n), r.allocateSeries(n)
	for offset, period := range x.visitPeriods {
		i := n - (offset+1)*widget.DotsPerCellX
		bars := unthrottled
		if period.WasThrottled || throttled[i] > 0 {
			bars = throttled
		}
		used := max(float64(period.Used)/float64(r.Sample.Quota.Period), unthrottled[i], throttled[i])
		unthrottled[i], unthrottled[i+1] = 0, 0
		bars[i], bars[i+1] = used, used
	}
	return unthrottled, throttled
}

func formatQuotaWithUnit(cpus float64) string {
	if cpus == 1 {
		return "1 CPU"
	}
	return strconv.FormatFloat(cpus, 'g', 4, 64) + " CPUs"
}

func drawQuotaDetails(row canvas.Area, r *RenderContext) {
	q := r.Sample.Quota
	widget.AppendSpans(&row, 2, widget.Label("a bar is "), widget.Value(units.FormatDuration(q.Period<<r.Zoom)))
	if q.Burst > 0 {
		widget.AppendSpans(&row, 2, widget.Label("burst "), widget.Value(units.FormatDuration(time.Duration(q.Burst))))
	}
	widget.AppendSpans(&row, 2, widget.Label("pressure "), widget.Value(units.FormatPercent(r.Recent.Quota().Pressure)))
	owner := "cgroup "
	if q.Version > 0 {
		owner = "cgroup v" + strconv.Itoa(q.Version) + " "
	}
	if q.Inherited {
		owner = "ancestor " + owner
	}
	widget.DrawSpans(row, 0, 0, widget.Label(owner), widget.Styled(q.Group, theme.Text))
}
