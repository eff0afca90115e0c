package view

import (
	"github.com/tpviz/tpviz/internal/analysis/metrics"
	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/tui/canvas"
	"github.com/tpviz/tpviz/tui/theme"
	"github.com/tpviz/tpviz/tui/widget"
)

// waitList shows the workers of one poolRow, grouped by what they wait for.
type waitList struct {
	lines        []waitLine
	isExpanded   bool // each group is followed by its workers
	selectedLine int
	scrollOffset int
}

// waitLine is the heading of group, or one of its workers.
type waitLine struct {
	group       *workerGroup
	workerIndex int       // in Sample.Workers; -1 for a heading
	worker      WorkerKey // for a heading, its first worker
}

func (l *waitList) update(r *RenderContext, row *poolRow, isExpanded bool) {
	l.lines, l.isExpanded = l.lines[:0], isExpanded
	groups := r.groupWorkers(row)
	for i := range groups {
		group, first := &groups[i], NoWorker
		if len(group.workerIndexes) > 0 {
			first = getWorkerKey(&r.Sample.Workers[group.workerIndexes[0]])
		}
		l.lines = append(l.lines, waitLine{group, -1, first})
		if !isExpanded {
			continue
		}
		for _, index := range group.workerIndexes {
			l.lines = append(l.lines, waitLine{group, index, getWorkerKey(&r.Sample.Workers[index])})
		}
	}
	if !isExpanded {
		l.selectedLine = 0
	}
	l.selectedLine = max(min(l.selectedLine, len(l.lines)-1), 0)
}

func (l *waitList) selectLine(r *RenderContext, index int) {
	l.selectedLine = max(min(index, len(l.lines)-1), 0)
	if r.OpenedWorker != NoWorker {
		r.OpenedWorker = l.getSelectedWorker()
	}
}

func (l *waitList) getSelectedWorker() WorkerKey {
	if len(l.lines) == 0 {
		return NoWorker
	}
	return l.lines[l.selectedLine].worker
}

const (
	waitCountColumn = iota
	waitStateColumn
	waitTargetColumn
	waitTimeColumn
	waitOwnerColumn
)

func (l *waitList) draw(box canvas.Area, r *RenderContext, row *poolRow) {
	var notes []widget.Span
	for i, part := range row.description {
		if i > 0 {
			part = " · " + part
		}
		notes = append(notes, widget.Label(part))
	}
	inside := widget.DrawBox(box, row.name, notes...)
	if len(l.lines) == 0 {
		drawPlaceholder(inside, describeEmptyRow(row))
		return
	}
	table := widget.Table{
		waitCountColumn:  {Width: 4, AlignRight: true},
		waitStateColumn:  {Title: "state", Width: 11},
		waitTargetColumn: {Title: "waiting on", Width: 16, Grow: 1},
		waitTimeColumn:   {Title: "longest", Width: 7, AlignRight: true, HidePriority: 2},
		waitOwnerColumn:  {Title: " held by", Grow: 1, HidePriority: 1},
	}
	for _, line := range l.lines {
		if line.group.ownerTID > 0 {
			table[waitOwnerColumn].Width = 24
		}
		table[waitTargetColumn].Width = max(table[waitTargetColumn].Width, min(canvas.Width(line.group.describe()), inside.W/3))
	}
	if table[waitOwnerColumn].Width > 0 {
		table[waitTargetColumn].Grow = 0
	}
	table.Fit(inside.W - 2)
	table.DrawHeader(inside.CutTop(1).From(1))
	l.scrollOffset = widget.ClampScrollOffset(l.scrollOffset, l.selectedLine, inside.H, len(l.lines))
	for y := range min(inside.H, len(l.lines)-l.scrollOffset) {
		area, index := inside.Row(y), l.scrollOffset+y
		l.lines[index].draw(table, area.From(1), r)
		if l.isExpanded {
			r.AddHitRegion(area.Rect, Target{RowTarget, index})
			if index == l.selectedLine {
				widget.DrawSelection(area)
			}
		}
	}
	drawOverflowNote(box, len(l.lines)-l.scrollOffset-inside.H)
}

func describeEmptyRow(row *poolRow) string {
	switch row.key.kind {
	case listenerRow:
		return row.queued + " connections wait to be accepted; " + row.remark + "."
	case threadPoolRow:
		return "This pool has no threads now."
	default:
		return "No worker waits for it now."
	}
}

func (line waitLine) draw(table widget.Table, area canvas.Area, r *RenderContext) {
	group := line.group
	isAsleep := group.state == metrics.Blocked || group.state == metrics.Asleep
	if line.workerIndex >= 0 {
		w := &r.Sample.Workers[line.workerIndex]
		left, right := table.Cell(area, waitStateColumn), table.Cell(area, waitTargetColumn)
		area.Sub(left.X-area.X+2, 0, right.X+right.W-left.X-2, 1).DrawTruncated(0, 0, r.formatWorkerName(w), theme.Text)
		if isAsleep {
			table.DrawCell(area, waitTimeColumn, r.formatWaitTime(w.WaitStart), theme.Muted)
		}
		return
	}
	state := FormatState(group.state)
	if len(group.workerIndexes) == 0 {
		state.Text = string(stateStyles[group.state].glyph) + " tasks"
	}
	table.DrawCell(area, waitCountColumn, FormatInteger(float64(group.count)), theme.Strong)
	table.DrawCell(area, waitStateColumn, state.Text, state.Style)
	table.DrawCell(area, waitTargetColumn, group.describe(), theme.Bright)
	if isAsleep {
		table.DrawCell(area, waitTimeColumn, r.formatWaitTime(group.oldestStart), theme.Text)
	}
	widget.DrawSpans(table.Cell(area, waitOwnerColumn), 1, 0, r.describeOwner(group.ownerTID)...)
}

func (r *RenderContext) hasRunQueues(poolIndex int) bool {
	return poolIndex < len(r.Sample.Pools) && r.Sample.Pools[poolIndex].Executor != nil && len(r.Sample.Pools[poolIndex].Executor.LocalQueued) > 0
}

// drawRunQueues draws the global queue of a runtime's scheduler and its local queues, summed in ranges if they do not fit.
func drawRunQueues(box canvas.Area, pool *sample.Pool) {
	inside, local := widget.DrawBox(box, "run queues").Inset(1, 0), pool.Executor.LocalQueued
	names, depths := []string{"global"}, []float64{metrics.Value(pool.Queued)}
	stride := (len(local)-1)/max(inside.H-1, 1) + 1
	for first := 0; first < len(local); first += stride {
		last, depth := min(first+stride, len(local))-1, 0.0
		for _, count := range local[first : last+1] {
			depth += metrics.Value(count)
		}
		name := "P" + formatID(first)
		if last > first {
			name += "-" + formatID(last)
		}
		names, depths = append(names, name), append(depths, depth)
		depths[0] = max(depths[0]-depth, 0)
	}
	table := widget.Table{{Width: 8}, {Width: 2, Grow: 1}, {Width: 4, AlignRight: true}}
	table.Fit(inside.W)
	top := widget.RoundUp(max(widget.FindPeak(depths), minQueueScale))
	for y, name := range names {
		table.DrawCell(inside.Row(y), 0, name, theme.Bright)
		widget.DrawBar(table.Cell(inside.Row(y), 1), depths[y]/top, theme.WaitGradient)
		table.DrawCell(inside.Row(y), 2, FormatInteger(depths[y]), widget.DimIfZero(depths[y], theme.Strong))
	}
}
