package tui

import (
	"cmp"

	"github.com/tpviz/tpviz/internal/analysis/metrics"
	"github.com/tpviz/tpviz/internal/units"
	"github.com/tpviz/tpviz/tui/canvas"
	"github.com/tpviz/tpviz/tui/theme"
	"github.com/tpviz/tpviz/tui/view"
	"github.com/tpviz/tpviz/tui/widget"
)

// padValue left-aligns text in width cells, so that later spans do not shift when it changes.
func padValue(text string, width int, style canvas.Style) widget.Span {
	const spaces = "        "
	return widget.Styled(" "+text+spaces[:max(width-canvas.Width(text), 0)], style)
}

// drawRates draws the rates, with sparklines for the two primary metrics.
func (d *Dashboard) drawRates(row canvas.Area) {
	s := d.render
	if s.HasSeveralLoads() {
		widget.AppendSpans(&row, 1, widget.Styled(cmp.Or(s.GetLoadName(), "all loads")+":", theme.Cool|canvas.Bold))
	}
	width, process := min(max((row.W-62)/2, 0), 20), s.Recent.Process()
	drawTrend := func(gradient theme.Gradient, getValue func(*metrics.Point) float64) {
		s.DrawSparkline(row.CutLeft(width), gradient, s.RestrictToLoad(getValue))
		row.CutLeft(3)
	}
	if !s.HasTaskData() {
		widget.AppendSpans(&row, 1, widget.Label("CPUs used"), padValue(units.FormatNumber(process.CPUs), 3, theme.Strong))
		drawTrend(theme.CPUGradient, func(p *metrics.Point) float64 { return p.CPUs })
		widget.AppendSpans(&row, 1, widget.Label("waiting for a CPU"), padValue(units.FormatNumber(process.RunQueue), 3, theme.Strong))
		drawTrend(theme.WaitGradient, func(p *metrics.Point) float64 { return p.RunQueue })
		if share := s.GetGCPauseShare(); share >= 0 {
			widget.AppendSpans(&row, 2, widget.Label("GC pauses"), padValue(units.FormatPercent(share), 4, theme.Strong))
		}
		widget.AppendSpans(&row, 1, widget.Label("switches/s"), padValue(units.FormatNumber(s.Recent.Rate(process.Switches)), 4, theme.Strong))
		return
	}
	widget.AppendSpans(&row, 1, widget.Label("tasks/s"), padValue(units.FormatNumber(s.Tasks.Throughput), 4, theme.Cool|canvas.Bold))
	hasClients := metrics.HasClients(s.Sample)
	if hasClients {
		widget.AppendSpans(&row, 1, widget.Label("goodput"), padValue(units.FormatNumber(s.Tasks.Goodput), 4, theme.Good|canvas.Bold))
		width = max(width-len("goodput 1234 ")/2-1, 0)
	}
	drawTrend(theme.ThroughputGradient, func(p *metrics.Point) float64 {
		if hasClients {
			return p.Goodput
		}
		return p.Throughput
	})
	widget.AppendSpans(&row, 1, widget.Label("wait p50"), padValue(s.Tasks.Wait.Format(metrics.P50), 5, theme.Strong),
		widget.Label(" p99"), padValue(s.Tasks.Wait.Format(metrics.P99), 5, theme.Warn|canvas.Bold))
	drawTrend(theme.WaitGradient, func(p *metrics.Point) float64 { return float64(p.WaitP99) })
	if rejected := s.Recent.Rate(s.Tasks.Tasks.Rejected); rejected > 0 {
		widget.AppendSpans(&row, 3, widget.Label("rejected/s"), padValue(units.FormatNumber(rejected), 4, theme.Bad|canvas.Bold))
	}
	widget.AppendSpans(&row, 3, widget.Label("steals/s"), padValue(view.FormatInteger(s.Recent.Rate(s.Recent.StealCount())), 4, theme.Violet|canvas.Bold))
	widget.AppendSpans(&row, 3, widget.Label("latency p99"), padValue(s.Tasks.Latency.Format(metrics.P99), 5, theme.Strong))
	widget.AppendSpans(&row, 3, widget.Label("CPUs used"), padValue(units.FormatNumber(process.CPUs), 3, theme.Strong))
	widget.AppendSpans(&row, 3, widget.Label("completed"), padValue(units.FormatNumber(s.Model.Whole().Pools().Tasks.Completed), 4, theme.Strong))
}
