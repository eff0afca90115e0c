package view

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tpviz/tpviz/internal/analysis/metrics"
	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/units"
	"github.com/tpviz/tpviz/tui/canvas"
	"github.com/tpviz/tpviz/tui/theme"
	"github.com/tpviz/tpviz/tui/widget"
)

const detailHeight = 14

// drawWorkerDetail draws the statistics, stack trace and utilization chart of the worker with key.
func drawWorkerDetail(box canvas.Area, r *RenderContext, key WorkerKey) {
	hint := widget.Label("↑↓ another · Esc closes")
	if r.OpenedWorker == NoWorker {
		hint.Text = "Enter shows its stack"
	}
	index := slices.IndexFunc(r.Sample.Workers, func(w sample.Worker) bool { return getWorkerKey(&w) == key })
	if index < 0 {
		drawPlaceholder(widget.DrawBox(box, "worker "+formatID(key.ID), hint), "This worker does not exist in this sample.")
		return
	}
	w, workerMetrics := &r.Sample.Workers[index], r.Recent.Worker(index)
	inside := widget.DrawBox(box, r.formatWorkerName(w), hint).Inset(1, 0)
	status := r.formatStatus(index)
	top := inside.CutTop(1)
	widget.DrawSpans(top.CutLeft(statusWidth+1), 0, 0, status)
	r.drawWorkerHistory(top, index)

	task := cmp.Or(r.getTaskName(w), "none")
	if isKnown(float64(workerMetrics.TaskAge)) {
		task += " for " + workerMetrics.TaskAge.String()
	}
	demand := r.statuses[index].Demand
	delay := [2]string{"run-queue wait", formatNanos(w.RunQueueWait) + ", now " + units.FormatPercent(demand.Runnable)}
	if r.Sample.Quota != nil {
		delay = [2]string{"runnable", units.FormatPercent(demand.Runnable) + ", throttled " + units.FormatPercent(demand.Throttled)}
	}
	details := [][2]string{
		{"task", task},
		{"thread", strings.TrimSpace(w.Name + " id " + formatID(w.TID))},
		{"age", workerMetrics.Age.String()},
		{"cpu", "home " + formatID(w.HomeCPU) + ", last " + formatID(w.LastCPU) + ", may use " + cmp.Or(w.AllowedCPUs, units.Unknown)},
		{"CPU time", formatNanos(w.CPUTime) + ", now " + units.FormatPercent(workerMetrics.Utilization)},
		{"switches", formatCount(w.Voluntary) + " vol., " + formatCount(w.Preempted) + " preempted"},
		delay,
		{"migrations", formatCount(w.Migrations)},
		{"tasks done", formatCount(w.Completed)},
		{"pool", r.Sample.Pools[w.Pool].Name},
	}
	grid := inside.CutTop(len(details) / 2)
	for i, detail := range details {
		cell := grid.Sub(i%2*(grid.W/2-1), i/2, grid.W/2+i%2*3-2, 1)
		cell.CutLeft(16-i%2*4).DrawTruncated(0, 0, detail[0], theme.Muted)
		cell.DrawTruncated(0, 0, detail[1], theme.Bright)
	}
	const minChartHeight, minStackHeight = 3, 2
	isBlocked := w.State == sample.Blocked || w.BlockedAt != "" || w.WaitReason != sample.WaitUnknown
	rows := 0
	if isBlocked || inside.H >= 2*minChartHeight+minStackHeight { // reserving the rows keeps the chart's height stable
		rows = minStackHeight + strings.Count(w.BlockedAt, "\n")
	}
	stack := inside.CutTop(rows)
	if isBlocked {
		drawBlockedStack(stack, r, index)
	}
	if inside.H >= minChartHeight {
		drawUtilizationChart(inside, r, index)
	}
}

// getTaskName returns "" only if w is known to have no task. An inspected process has no task names, and can hold
// a worker in the middle of a task.
func (r *RenderContext) getTaskName(w *sample.Worker) string {
	if w.State == sample.Idle || w.State == sample.Held && r.Model.Info.Kind.Traits().ObservesTaskNames {
		return w.Task
	}
	return cmp.Or(w.Task, units.Unknown)
}

func drawBlockedStack(a canvas.Area, r *RenderContext, workerIndex int) {
	w, key := &r.Sample.Workers[workerIndex], r.getWaitKey(workerIndex)
	text := key.state.String()
	if key.reason != sample.WaitUnknown {
		text += " on " + key.describe()
	}
	if key.state == metrics.Blocked && r.HasTaskData() {
		text += map[bool]string{true: " (declared)", false: " (detected)"}[w.Declared]
	} else if w.WaitStart >= 0 {
		text += " for " + r.formatWaitTime(w.WaitStart)
	}
	spans := []widget.Span{widget.Styled(text, stateStyles[key.state].text|canvas.Bold)}
	if owner := r.describeOwner(w.WaitOwnerTID); owner != nil {
		spans = append(append(spans, widget.Label(", held by ")), owner...)
	}
	if w.BlockedAt != "" {
		spans = append(spans, widget.Label(", in:"))
	}
	widget.DrawSpans(a.CutTop(1), 0, 0, spans...)
	for frame := range strings.Lines(w.BlockedAt) {
		a.CutTop(1).DrawTruncated(2, 0, strings.TrimSpace(frame), theme.Text)
	}
}

func drawUtilizationChart(a canvas.Area, r *RenderContext, worker int) {
	history := r.Model.WorkerHistory(worker)
	utilization := r.smoothHistory(max(a.W-widget.AxisWidth, 0)*widget.DotsPerCellX, func(historyIndex int) float64 {
		_, utilization, _ := history.At(historyIndex)
		return utilization
	})
	widget.Chart{Series: []widget.Series{newFilledSeries(utilization, theme.CPUGradient)}, Format: units.FormatPercent, MinTop: 1}.Draw(a)
}
