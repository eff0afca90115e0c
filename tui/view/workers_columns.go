package view

import (
	"slices"

	"github.com/tpviz/tpviz/internal/analysis/metrics"
	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/units"
	"github.com/tpviz/tpviz/tui/canvas"
	"github.com/tpviz/tpviz/tui/theme"
	"github.com/tpviz/tpviz/tui/widget"
)

type workerValues struct {
	metrics.Worker
	status *metrics.ThreadStatus
}

func (r *RenderContext) getWorkerValues(index int) workerValues {
	return workerValues{r.Recent.Worker(index), &r.statuses[index]}
}

type workerColumn struct {
	widget.Column
	needsTaskData bool
	getValue      func(*sample.Worker, workerValues) float64
	format        func(float64) string // nil if drawWorkerRow formats the column itself
	color         canvas.Style
}

const (
	nameColumn = iota
	workerCPUColumn
	stateColumn
	taskColumn
	workerHistoryColumn
	utilizationColumn
)

// Columns with getValue sort in descending order of its result.
var workerColumns = []workerColumn{
	nameColumn: {Column: widget.Column{Title: "worker", Width: 10}},
	workerCPUColumn: {Column: widget.Column{Title: "cpu", Width: 4, AlignRight: true, HidePriority: 2},
		getValue: func(w *sample.Worker, _ workerValues) float64 { return -float64(metrics.DisplayCPU(w)) }},
	stateColumn: {Column: widget.Column{Title: "state", Width: statusWidth},
		getValue: func(_ *sample.Worker, m workerValues) float64 {
			return -float64(slices.Index(statesByActivity, m.status.State))
		}},
	taskColumn: {Column: widget.Column{Title: "task", Width: 14, HidePriority: 6},
		getValue: func(_ *sample.Worker, m workerValues) float64 { return float64(m.TaskAge) }},
	workerHistoryColumn: {Column: widget.Column{Title: "history", Width: 18, Grow: 1, HidePriority: 1}},
	utilizationColumn: {widget.Column{Title: "use", Width: 5, AlignRight: true}, false,
		func(_ *sample.Worker, m workerValues) float64 { return m.Utilization }, units.FormatPercent, theme.Good},
	{widget.Column{Title: "delay", Width: 6, AlignRight: true, HidePriority: 3}, false,
		func(_ *sample.Worker, m workerValues) float64 {
			return m.status.Demand.Runnable + m.status.Demand.Throttled
		}, units.FormatPercent, theme.Warn},
	{widget.Column{Title: "tasks/s", Width: 8, AlignRight: true, HidePriority: 4}, true,
		func(_ *sample.Worker, m workerValues) float64 { return m.Throughput }, FormatInteger, theme.Cool},
	{widget.Column{Title: "switch/s", Width: 9, AlignRight: true, HidePriority: 5}, false,
		func(_ *sample.Worker, m workerValues) float64 { return m.Voluntary + m.Preempted }, FormatInteger, theme.Text},
	{widget.Column{Title: "migr/s", Width: 8, AlignRight: true, HidePriority: 8}, false,
		func(_ *sample.Worker, m workerValues) float64 { return m.Migrations }, FormatInteger, theme.Text},
	{widget.Column{Title: "age", Width: 5, AlignRight: true, HidePriority: 7}, false,
		func(_ *sample.Worker, m workerValues) float64 { return float64(m.Age) }, formatSeconds, theme.Muted},
}
