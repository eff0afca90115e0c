package view

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	"github.com/tpviz/tpviz/internal/analysis/metrics"
	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/units"
	"github.com/tpviz/tpviz/tui/canvas"
	"github.com/tpviz/tpviz/tui/theme"
	"github.com/tpviz/tpviz/tui/widget"
)

const statusWidth = len("x throttled 100%")

// drawWorkerHistory draws a utilization bar per cell, newest at the right, or the state glyph where the
// worker used no CPU or was delayed by the kernel.
func (r *RenderContext) drawWorkerHistory(rows canvas.Area, worker int) {
	row := rows.Row(rows.H - 1)
	history, axis := r.Model.WorkerHistory(worker), r.newAxis(row.W, 1)
	for offset := range row.W {
		x, historyIndex := row.W-1-offset, axis.getHistoryIndex(offset*widget.DotsPerCellX)
		state, utilization, exists := history.At(historyIndex)
		if !exists {
			return
		}
		if _, before, ok := history.At(historyIndex + 1); ok {
			utilization = (utilization + before) / 2
		}
		color := theme.CPUGradient.At(utilization)
		if state == metrics.Blocked || state == metrics.Held {
			color = stateStyles[state].history
		}
		switch onCPU := utilization >= 0.02 || state == metrics.Running && isKnown(utilization); {
		case !onCPU, state == metrics.Runnable, state == metrics.Throttled:
			row.Set(x, 0, stateStyles[state].glyph, stateStyles[state].history)
		case rows.H > 1:
			widget.DrawVerticalBar(rows.Sub(x, 0, 1, rows.H), utilization*0.9, color)
		default:
			row.Set(x, 0, widget.GetLevelGlyph(utilization), color)
		}
	}
}

// getTaskAge returns the time since w started its current task, or 0.
func (r *RenderContext) getTaskAge(w *sample.Worker) time.Duration {
	if w.TaskStart < 0 || w.State == sample.Idle || w.State == sample.Held && w.Task == "" {
		return 0
	}
	return r.Sample.At - time.Duration(w.TaskStart)
}

// formatStatus returns the state of a worker, with its share of the recent time if the kernel delays it, or else
// the task's age if that exceeds sample.LongTaskThreshold.
func (r *RenderContext) formatStatus(workerIndex int) widget.Span {
	w, status := &r.Sample.Workers[workerIndex], r.statuses[workerIndex]
	span := FormatState(status.State)
	if status.State == metrics.Running && w.Filler {
		span.Text = "▶ filler"
	}
	if isKnown(status.Share) {
		span.Text += " " + units.FormatPercent(status.Share)
	} else if age := r.getTaskAge(w); age > sample.LongTaskThreshold {
		span.Text += " " + units.FormatNumber(age.Seconds()) + "s"
		span.Style |= canvas.Bold
	}
	return span
}

func (r *RenderContext) formatWorkerName(w *sample.Worker) string {
	switch {
	case !r.HasTaskData():
		return disambiguateThreadName(w.Name, w.TID)
	case len(r.Sample.Pools) > 1:
		return r.Sample.Pools[w.Pool].Name + " " + strconv.Itoa(w.ID)
	}
	return "worker " + strconv.Itoa(w.ID)
}

// historyPanel shows the histories of the highest-scoring workers that fit.
type historyPanel struct{ selected []rankedWorker }

type rankedWorker struct{ workerIndex, score int }

func (p *historyPanel) selectWorkers(r *RenderContext, maxCount int) {
	p.selected = p.selected[:0]
	hasManyWorkers, selected := len(r.Sample.Workers) > 4*maxCount && r.HasTaskData(), r.SelectedCPUID()
	i := -1
	for before, w := range r.Recent.Workers() {
		i++
		score := 0
		if metrics.DisplayCPU(w) == selected && r.HasTaskData() {
			score = 1
		}
		if r.getTaskAge(w) > sample.LongTaskThreshold {
			score += 4
		}
		if (score > 0 || !hasManyWorkers) && w.CPUTime > before.CPUTime {
			score += 2
		}
		if score > 0 || len(p.selected) < maxCount {
			p.selected = append(p.selected, rankedWorker{i, score})
		}
	}
	if len(p.selected) > maxCount {
		slices.SortStableFunc(p.selected, func(a, b rankedWorker) int { return cmp.Compare(b.score, a.score) })
		p.selected = p.selected[:maxCount]
		slices.SortFunc(p.selected, func(a, b rankedWorker) int { return cmp.Compare(a.workerIndex, b.workerIndex) })
	}
}

func (p *historyPanel) draw(box canvas.Area, r *RenderContext, title string) {
	otherCPUs := r.GetCompetingCPUs()
	showsOthers := otherCPUs > 0 && box.H > 3
	rowCount := max(box.H-2, 0)
	if showsOthers {
		rowCount--
	}
	p.selectWorkers(r, rowCount)
	note := "CPU use over time"
	if len(p.selected) < len(r.Sample.Workers) {
		note = strconv.Itoa(len(p.selected)) + " of " + strconv.Itoa(len(r.Sample.Workers)) + " · 6 shows all"
	}
	inside := widget.DrawBox(box, title, widget.Label(note)).Inset(1, 0)
	table := widget.Table{{Width: 10}, {Width: 6, HidePriority: 2}, {Width: 10, Grow: 1, HidePriority: 1}, {Width: statusWidth}}
	if inside.W < 56 {
		table[1].Width = 0
	}
	if len(r.Sample.Pools) > 1 || !r.HasTaskData() {
		table[0].Width = 12
	}
	table.Fit(inside.W)
	if showsOthers {
		r.drawCompetitors(inside.CutBottom(1), otherCPUs)
	}
	if r.HasShortLivedThreads() {
		widget.AppendParagraph(&inside, widget.Value(units.FormatNumber(r.Recent.Rate(r.Pool.Exited))), widget.Label(" threads a second start and exit, most of them between two samples."))
	}
	rowHeight := min(max(inside.H/max(len(p.selected), 3), 1), 3)
	for _, ranked := range p.selected {
		w, rows := &r.Sample.Workers[ranked.workerIndex], inside.CutTop(rowHeight)
		row := rows.Row(rowHeight - 1)
		status, name := r.formatStatus(ranked.workerIndex), theme.Muted
		if metrics.DisplayCPU(w) == r.SelectedCPUID() {
			name = theme.Bright
		}
		drawThreadName(table.Cell(row, 0), r.formatWorkerName(w), name)
		table.DrawCell(row, 1, "cpu "+formatID(metrics.DisplayCPU(w)), theme.Muted)
		r.drawWorkerHistory(table.Cell(rows, 2), ranked.workerIndex)
		table.DrawCell(row, 3, status.Text, status.Style)
	}
}
