package view

import (
	"math"
	"slices"
	"strconv"

	"github.com/tpviz/tpviz/internal/analysis/metrics"
	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/setting"
	"github.com/tpviz/tpviz/internal/units"
	"github.com/tpviz/tpviz/tui/canvas"
	"github.com/tpviz/tpviz/tui/theme"
	"github.com/tpviz/tpviz/tui/topologyview"
	"github.com/tpviz/tpviz/tui/widget"
)

const (
	coreColumn = iota
	cpuColumn
	busyColumn
	percentColumn
	historyColumn
	workersColumn
	queueColumn
	queuedColumn
	stoleColumn
	stolenColumn
	rateColumn
)

// minQueueScale is the smallest depth that fills a queue's bar.
const minQueueScale = 8.0

func (v *Cores) layoutColumns(r *RenderContext, width int) widget.Table {
	table := widget.Table{
		coreColumn:    {Title: "core", Width: 4, AlignRight: true, HidePriority: 2},
		cpuColumn:     {Title: "  cpu", Width: 6},
		busyColumn:    {Title: "busy", Width: 8, Grow: 3},
		percentColumn: {Width: 4, AlignRight: true},
		historyColumn: {Title: " history", Width: 18, Grow: 8, HidePriority: 9},
		workersColumn: {Title: " workers", Width: 13, Grow: 2},
		queueColumn:   {Title: "queue", Width: 6, Grow: 2, HidePriority: 1},
		queuedColumn:  {Width: 4, AlignRight: true},
		stoleColumn:   {Title: "stole", Width: 6, AlignRight: true, HidePriority: 4},
		stolenColumn:  {Title: "stolen", Width: 6, AlignRight: true, HidePriority: 5},
		rateColumn:    {Title: "tasks/s", Width: 7, AlignRight: true, HidePriority: 3},
	}
	hide := func(columns ...int) {
		for _, c := range columns {
			table[c].Width = 0
		}
	}
	if v.granularity != topologyview.ByCPU {
		hide(coreColumn)
		if v.scope.Len() > maxCPUsWithHistory { // its width goes to the utilization strips
			hide(historyColumn)
		}
		table[cpuColumn].Title, table[workersColumn].Width = "", 14
		for _, cpuRow := range v.rows {
			table[cpuColumn].Width = max(table[cpuColumn].Width, canvas.Width(cpuRow.Name))
			table[busyColumn].Width = max(table[busyColumn].Width, min(cpuRow.Len(), width/2))
		}
		table[queueColumn].HidePriority, table[queuedColumn].Title, table[queuedColumn].Width = 6, "queued", 6
		table[queueColumn].Title = ""
	}
	if !r.HasTaskData() {
		hide(queueColumn, queuedColumn, stoleColumn, stolenColumn, rateColumn)
		table[workersColumn].Title, table[workersColumn].Width = " threads last here", 18
	} else if r.SlowMotion && v.granularity == topologyview.ByCPU {
		hide(historyColumn, stolenColumn, rateColumn)
		table[busyColumn].Grow, table[workersColumn].Grow, table[queueColumn].Grow = 0, 1, 2
		table[workersColumn].Width, table[stoleColumn].Width = 14, 7
	}
	table.Fit(width)
	return table
}

func (v *Cores) drawTable(box canvas.Area, r *RenderContext, rowHeight int) {
	inside := widget.DrawBox(box, r.Tree.FindEnclosingGroup(v.scope).Label, widget.Label(v.formatNote(r)))
	table := v.layoutColumns(r, inside.W-2)
	table.DrawHeader(inside.CutTop(1).From(1))
	maxQueued, sharedDepth := minQueueScale, r.getSharedQueueDepth()
	totals := make([]metrics.CPU, len(v.rows))
	for i, cpuRow := range v.rows {
		totals[i] = r.sumCPUMetrics(cpuRow.Span)
		if totals[i].Queued > maxQueued {
			maxQueued = totals[i].Queued
		}
	}
	if r.usesSharedQueue() {
		maxQueued = widget.FindPeak([]float64{maxQueued, sharedDepth})
		drawSharedQueue(table, inside.CutTop(1).From(1), sharedDepth, widget.RoundUp(maxQueued))
	} else if sharedDepth > 0 { // tasks with a priority, or with no CPU
		widget.DrawFootnote(box, widget.Label("shared queue "), widget.Value(FormatInteger(sharedDepth)))
	}
	for i, cpuRow := range v.rows {
		rows := inside.CutTop(rowHeight)
		r.RecordCPURect(cpuRow.From, rows.Rect)
		body := rows.From(1)
		row := body.Row(rowHeight - 1)
		v.drawName(table, row, r, cpuRow)
		v.drawUtilization(table, body, r, cpuRow, totals[i].Busy)
		drawWorkCells(table, row, r, cpuRow, &totals[i], widget.RoundUp(maxQueued))
		if cpuRow.Contains(r.CPUIndex) {
			widget.DrawSelection(rows.Row(rowHeight - 1))
		}
	}
}

// sumCPUMetrics sums the metrics of span's CPUs. Busy is the mean.
func (r *RenderContext) sumCPUMetrics(span topologyview.Span) metrics.CPU {
	var sum metrics.CPU
	for cpuIndex := span.From; cpuIndex < span.To; cpuIndex++ {
		cpu := r.getCPUMetrics(cpuIndex)
		sum.Busy += cpu.Busy / float64(span.Len())
		sum.Queued, sum.Throughput = sum.Queued+cpu.Queued, sum.Throughput+cpu.Throughput
		sum.StealsIn, sum.StealsOut = sum.StealsIn+cpu.StealsIn, sum.StealsOut+cpu.StealsOut
	}
	return sum
}

func (v *Cores) drawName(table widget.Table, row canvas.Area, r *RenderContext, cpuRow topologyview.Row) {
	if v.granularity != topologyview.ByCPU {
		table.DrawCell(row, cpuColumn, cpuRow.Name, theme.Bright)
		return
	}
	cpu, cell := r.Tree.CPU(cpuRow.From), table.Cell(row, cpuColumn)
	if r.Tree.Core(cpuRow.From).From == cpuRow.From {
		name := strconv.Itoa(cpu.Core)
		if cpu.Kind != "" {
			name = string(cpu.Kind[0]-'a'+'A') + name
		}
		table.DrawCell(row, coreColumn, name, theme.Muted)
	}
	cell.Set(0, 0, r.Tree.GetSiblingBracket(cpuRow.From), theme.Faint)
	if cpu.Allowed {
		cell.Sub(1, 0, 4, 1).DrawRight(0, cpuRow.Name, theme.Strong)
	} else {
		cell.Sub(1, 0, 5, 1).DrawRight(0, cpuRow.Name+"×", theme.Quiet)
	}
}

func (v *Cores) drawUtilization(table widget.Table, rows canvas.Area, r *RenderContext, cpuRow topologyview.Row, busy float64) {
	row := rows.Row(rows.H - 1)
	if cell := table.Cell(row, busyColumn); v.granularity == topologyview.ByCPU {
		widget.DrawBar(cell, busy, theme.LoadGradient)
	} else {
		maxCPUCount := slices.MaxFunc(v.rows, func(a, b topologyview.Row) int { return a.Len() - b.Len() }).Len()
		r.Tree.DrawStrip(cell.CutLeft(topologyview.ComputeStripWidth(cpuRow.Len(), maxCPUCount, cell.W)), cpuRow.Span, loadWithoutSelection{r})
	}
	table.DrawCell(row, percentColumn, units.FormatPercent(busy), widget.DimIfZero(busy-0.005, theme.LoadGradient.At(busy)))
	historyArea := table.Cell(rows, historyColumn).From(1)
	if historyArea.Empty() {
		return
	}
	historyArea.CutTop(min(historyArea.H/4, 1))
	mean := r.allocateSeries(len(r.History(cpuRow.From, historyArea.W*widget.DotsPerCellX)))
	for cpuIndex := cpuRow.From; cpuIndex < cpuRow.To; cpuIndex++ {
		for i, v := range r.History(cpuIndex, len(mean)) {
			mean[i] += v / float64(cpuRow.Len())
		}
	}
	widget.DrawFilledPlot(historyArea, mean, widget.Scale{Top: 1}, theme.LoadGradient)
}

// loadWithoutSelection hides the selection from DrawStrip, because the table row already marks it.
type loadWithoutSelection struct{ *RenderContext }

func (loadWithoutSelection) Selected() int { return -1 }

func drawWorkCells(table widget.Table, row canvas.Area, r *RenderContext, cpuRow topologyview.Row, total *metrics.CPU, maxQueued float64) {
	workers, queue := table.Cell(row, workersColumn).From(1), table.Cell(row, queueColumn)
	table.DrawCell(row, queuedColumn, FormatInteger(total.Queued), widget.DimIfZero(total.Queued, theme.Strong))
	if r.SlowMotion && cpuRow.Len() == 1 {
		drawTasks(workers, queue, table.Cell(row, stoleColumn), r, cpuRow.From)
		return
	}
	var counts StateCounts
	for _, cpuCounts := range r.cpuStateCounts[cpuRow.From:cpuRow.To] {
		for state, count := range cpuCounts {
			counts[state] += count
		}
	}
	glyphWidth := drawWorkerGlyphs(workers, &counts)
	if cpuRow.Len() == 1 {
		drawLongTasks(workers.From(glyphWidth+1), r, cpuRow.From)
	}
	if !math.IsNaN(total.Queued) {
		widget.DrawBar(queue, total.Queued/maxQueued, theme.WaitGradient)
	}
	table.DrawCell(row, stoleColumn, FormatInteger(total.StealsIn), widget.DimIfZero(total.StealsIn, theme.Violet))
	table.DrawCell(row, stolenColumn, FormatInteger(total.StealsOut), widget.DimIfZero(total.StealsOut, theme.Violet))
	table.DrawCell(row, rateColumn, FormatInteger(total.Throughput), widget.DimIfZero(total.Throughput, theme.Cool))
}

// usesSharedQueue reports whether a pool has one queue for all CPUs.
func (r *RenderContext) usesSharedQueue() bool {
	return slices.ContainsFunc(r.Sample.Pools, func(p sample.Pool) bool {
		return p.Design.Spec().SingleQueue || p.Settings != nil && p.Settings[setting.Queues] == setting.QueuesShared
	})
}

// getSharedQueueDepth returns the number of queued tasks that are in no CPU's queue, or NaN.
func (r *RenderContext) getSharedQueueDepth() float64 {
	depth := r.Recent.Pools().Queued
	for i := range r.cpus {
		depth -= r.cpus[i].Queued
	}
	return max(depth, 0)
}

func drawSharedQueue(table widget.Table, row canvas.Area, depth, maxQueued float64) {
	queue := table.Cell(row, queueColumn)
	if queue.Empty() {
		queue = table.Cell(row, queuedColumn).Sub(0, 0, 0, 1)
	}
	row.Sub(0, 0, queue.X-row.X-1, 1).DrawRight(0, "shared queue", theme.Bright)
	widget.DrawBar(queue, depth/maxQueued, theme.WaitGradient)
	table.DrawCell(row, queuedColumn, FormatInteger(depth), widget.DimIfZero(depth, theme.Strong))
}
