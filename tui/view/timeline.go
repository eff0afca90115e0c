package view

import (
	"github.com/tpviz/tpviz/internal/analysis/metrics"
	"github.com/tpviz/tpviz/internal/units"
	"github.com/tpviz/tpviz/tui/canvas"
	"github.com/tpviz/tpviz/tui/theme"
	"github.com/tpviz/tpviz/tui/widget"
)

// Timeline shows the main metrics over time, and their values before and after the last change.
type Timeline struct{}

// Name implements View.
func (Timeline) Name() string { return "Timeline" }

// Draw implements View.
func (Timeline) Draw(a canvas.Area, r *RenderContext) {
	charts := r.listCharts()
	var labels canvas.Area
	if r.HasTaskData() { // an external process has no changes to mark
		charts[0], charts[1] = charts[1], charts[0]
		drawLastChange(a.CutBottom(1).Inset(1, 0), r)
		labels = a.CutTop(min(a.H/10, 1))
	}
	columns := 2
	if a.H >= 26 && a.W < 130 || a.W < 60 {
		columns = 1
	}
	rows := max(min((a.H-1)/4, (len(charts)+columns-1)/columns), 1)
	if a.H < 19 {
		rows = min(rows, 2)
	}
	for column := range columns {
		width := a.W / (columns - column)
		columnArea := a.CutLeft(width)
		r.newBoxAxis(columnArea).drawMarkerLabels(labels.CutLeft(width))
		for row := range rows {
			charts[row*columns+column].draw(widget.GetStackedBox(columnArea, row, rows), r)
		}
		widget.DrawDividers(columnArea, rows)
	}
}

func drawLastChange(row canvas.Area, r *RenderContext) {
	change, ok := r.Model.LastChange()
	if !ok {
		if r.Changeable {
			row.DrawTruncated(0, 0, "Change a setting or inject a task to see the metrics from before and after it.", theme.Muted)
		}
		return
	}
	type comparison struct {
		name          string
		before, after float64
		format        func(float64) string
		lowerIsBetter bool
	}
	before, after := change.Before.TaskStats(), change.After.TaskStats()
	if r.loadIndex >= 0 && r.loadIndex < len(change.Before.To.Loads) {
		before, after = change.Before.LoadTaskStats(r.loadIndex), change.After.LoadTaskStats(r.loadIndex)
	}
	widget.AppendSpans(&row, 2, widget.Styled("▼ "+change.Text, theme.Accent|canvas.Bold))
	for _, c := range []comparison{
		{"tasks/s ", before.Throughput, after.Throughput, units.FormatNumber, false},
		{"wait p99 ", float64(before.Wait.P99), float64(after.Wait.P99), formatSeconds, true},
		{"latency p99 ", float64(before.Latency.P99), float64(after.Latency.P99), formatSeconds, true},
		{"queued ", change.Before.Pools().Queued, change.After.Pools().Queued, FormatInteger, true},
	} {
		style := theme.Strong
		if ratio := metrics.Ratio(c.after, c.before); ratio > 1.25 || ratio < 0.8 {
			style = theme.Bad | canvas.Bold
			if ratio < 1 == c.lowerIsBetter {
				style = theme.Good | canvas.Bold
			}
		}
		widget.AppendSpans(&row, 2, widget.Label(c.name), widget.Styled(c.format(c.before), theme.Text), widget.Label(" → "), widget.Styled(c.format(c.after), style))
	}
}
