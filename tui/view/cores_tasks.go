package view

import (
	"strconv"

	"github.com/tpviz/tpviz/internal/analysis/metrics"
	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/tui/canvas"
	"github.com/tpviz/tpviz/tui/theme"
	"github.com/tpviz/tpviz/tui/widget"
)

// newTaskBadge returns id in a colour derived from it.
func newTaskBadge(id int64) widget.Span {
	colors := [...]canvas.Style{theme.Cool, theme.Violet, theme.Warn, theme.Accent, theme.Good}
	return widget.Styled(strconv.FormatInt(id, 10), theme.BadgeStyle(colors[id%int64(len(colors))]))
}

// drawTasks draws the running and queued tasks of a CPU, and the victim of its latest steal.
func drawTasks(workers, queue, stole canvas.Area, r *RenderContext, cpuIndex int) {
	id := r.Tree.CPU(cpuIndex).ID
	for _, state := range statesByActivity {
		for i := range r.Sample.Workers {
			if w := &r.Sample.Workers[i]; r.statuses[i].State == state && metrics.DisplayCPU(w) == id {
				glyph := widget.Styled(string(stateStyles[state].glyph), stateStyles[state].text)
				gap, spans := 1, []widget.Span{glyph, newTaskBadge(max(w.TaskID, 0))}
				if w.TaskID < 0 || state == metrics.Idle || widget.MeasureSpans(spans...) > workers.W {
					gap, spans = 0, spans[:1]
				}
				widget.AppendSpans(&workers, gap, spans...)
			}
		}
	}
	for _, task := range r.Sample.CPUs[r.Tree.Order[cpuIndex]].Front {
		widget.AppendSpans(&queue, 1, newTaskBadge(max(task.ID, 0)))
	}
	const maxEventCount = 8
	for historyIndex := range min(r.Model.Events.Len(), maxEventCount) {
		if e := r.Model.Events.Ago(historyIndex); e.Kind == sample.EventStole && e.CPU == id {
			stole.DrawRight(0, "← cpu "+formatID(e.OtherID), theme.Violet|canvas.Bold)
			return
		}
	}
}

// drawLongTasks draws the badge of each task on a CPU that is older than sample.LongTaskThreshold.
func drawLongTasks(cell canvas.Area, r *RenderContext, cpuIndex int) {
	id := r.Tree.CPU(cpuIndex).ID
	for _, index := range r.longTaskWorkers {
		if w := &r.Sample.Workers[index]; metrics.DisplayCPU(w) == id {
			widget.AppendSpans(&cell, 1, newTaskBadge(w.TaskID))
		}
	}
}
