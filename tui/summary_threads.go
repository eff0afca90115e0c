package tui

import (
	"slices"

	"github.com/tpviz/tpviz/internal/analysis/metrics"
	"github.com/tpviz/tpviz/internal/units"
	"github.com/tpviz/tpviz/tui/canvas"
	"github.com/tpviz/tpviz/tui/theme"
	"github.com/tpviz/tpviz/tui/view"
	"github.com/tpviz/tpviz/tui/widget"
)

// summaryItem is one labelled value of a summary row.
type summaryItem struct {
	hidePriority int // in a narrow row, the highest is hidden first
	spans        []widget.Span
}

func newSummaryItem(hidePriority int, label widget.Span, value string, width int) summaryItem {
	return summaryItem{hidePriority, []widget.Span{label, padValue(value, width, theme.Strong)}}
}

// drawSummaryItems draws as many items as fit in row.
func drawSummaryItems(row canvas.Area, items []summaryItem) {
	gap := 1 + boolToInt(row.W >= 90) + boolToInt(row.W >= 120)
	measureItems := func() int {
		width := -gap
		for _, item := range items {
			width += widget.MeasureSpans(item.spans...) + gap
		}
		return width
	}
	for len(items) > 1 && measureItems() > row.W {
		lowest := 0
		for i, item := range items {
			if item.hidePriority >= items[lowest].hidePriority {
				lowest = i
			}
		}
		items = slices.Delete(items, lowest, lowest+1)
	}
	gap += boolToInt(gap == 1 && measureItems()+len(items) <= row.W)
	for _, item := range items {
		row = row.From(widget.DrawSpans(row, 0, 0, item.spans...) + gap)
	}
}

// drawThreadCounts draws the worker counts of the latest sample. It is also the legend of the state glyphs.
func (d *Dashboard) drawThreadCounts(row canvas.Area) {
	r := d.render
	summary := r.GetHeaderSummary()
	threadCount := float64(summary.Counts.Total())
	digits := len(view.FormatInteger(threadCount))
	newStateItem := func(state metrics.ThreadState, hidePriority int) summaryItem {
		return newSummaryItem(hidePriority, view.FormatState(state), view.FormatInteger(float64(summary.Counts[state])), min(digits, 2))
	}
	threads := view.FormatInteger(threadCount)
	if r.HasTaskData() {
		threads = view.FormatWithLimit(r.Pool.Threads, r.Pool.MaxThreads)
		if name := r.GetPoolName(); name != "" {
			widget.AppendSpans(&row, 1, widget.Styled(name+":", theme.Cool|canvas.Bold))
		}
	}
	items := []summaryItem{newSummaryItem(0, widget.Label("threads"), threads, 0)}
	if r.HasShortLivedThreads() {
		items = append(items, newSummaryItem(1, widget.Label("created/s"), units.FormatNumber(r.Recent.Rate(r.Pool.Created)), 4))
	}
	items = append(items, d.listActiveItems(summary)...)
	if summary.Counts[metrics.Stopped] > 0 {
		items = append(items, newStateItem(metrics.Stopped, 1))
	}
	blocked := newStateItem(metrics.Blocked, 3)
	if summary.Counts[metrics.Blocked] == 0 && r.IsUnavailable("wait-reasons") {
		blocked = newSummaryItem(3, view.FormatState(metrics.Blocked), units.Unknown, 0)
	}
	items = append(items, blocked)
	if r.HasTaskData() {
		items = append(items, newStateItem(metrics.Held, 4), newStateItem(metrics.Idle, 5),
			newSummaryItem(1, widget.Label("queued now"), view.FormatInteger(r.Pool.Queued), 2))
	} else {
		if summary.Counts[metrics.Idle] > 0 || r.GetPoolName() != "" { // without an executor, idle threads are mostly Asleep
			items = append(items, newStateItem(metrics.Idle, 4))
		}
		items = append(items, newStateItem(metrics.Asleep, 5))
	}
	if r.Pool.Overdue > 0 {
		items = append(items, newSummaryItem(6, widget.Styled("not admitted", theme.Warn), view.FormatInteger(r.Pool.Overdue), 4))
	}
	if quota := r.Sample.Quota; quota != nil {
		items = append(items, newSummaryItem(7, widget.Label("quota"), view.FormatQuota(quota.CPUs), 0))
	}
	if memory := r.Recent.Process().Memory; memory > 0 {
		items = append(items, newSummaryItem(8, widget.Label("memory"), units.FormatBytes(int64(memory)), 0))
	}
	drawSummaryItems(row, items)
}

// listActiveItems describes the workers that could use a CPU. If the kernel delays them, they are "active",
// followed by the shares of their recent time in each state, or in slow motion by the exact counts.
func (d *Dashboard) listActiveItems(summary *view.WorkerSummary) []summaryItem {
	const minListedShare, minRunnableThreads, minThrottledThreads = 0.1, 0.5, 0.1
	r, counts := d.render, &summary.Counts
	activeCount := float64(counts[metrics.Running] + counts[metrics.Runnable] + counts[metrics.Throttled])
	active, width := view.FormatInteger(activeCount), 0
	if r.HasTaskData() {
		active, width = view.FormatWithLimit(activeCount, r.Pool.ActiveLimit), len(view.FormatWithLimit(r.Pool.ActiveLimit, r.Pool.ActiveLimit))
	}
	values, format, minValue := summary.Demand.Normalize(), units.FormatPercent, minListedShare
	isDelayed := values.Running <= 1-metrics.MinDelayShare && (summary.Demand.Runnable >= minRunnableThreads || summary.Demand.Throttled >= minThrottledThreads)
	if r.SlowMotion {
		values = metrics.CPUDemand{Running: float64(counts[metrics.Running]), Runnable: float64(counts[metrics.Runnable]), Throttled: float64(counts[metrics.Throttled])}
		format, isDelayed = view.FormatInteger, values.Running < activeCount
	}
	if !isDelayed {
		return []summaryItem{newSummaryItem(2, view.FormatState(metrics.Running), active, width)}
	}
	items := []summaryItem{newSummaryItem(3, widget.Label("active"), active, width), newSummaryItem(2, view.FormatState(metrics.Running), format(values.Running), 0)}
	if values.Runnable >= minValue {
		items = append(items, newSummaryItem(1, view.FormatState(metrics.Runnable), format(values.Runnable), 0))
	}
	if values.Throttled >= minValue {
		items = append(items, newSummaryItem(1, view.FormatState(metrics.Throttled), format(values.Throttled), 0))
	}
	return items
}
