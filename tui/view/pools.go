package view

import (
	"slices"

	"github.com/tpviz/tpviz/tui/canvas"
	"github.com/tpviz/tpviz/tui/theme"
	"github.com/tpviz/tpviz/tui/widget"
)

// Pools has a row for each pool, accept queue, resource and lock, and shows what the workers of one wait for.
type Pools struct {
	rows         []poolRow
	selected     poolRowKey
	userSelected bool // if false, the selection stays on the first row
	selectedRow  int
	scrollOffset int

	isOpen bool // the selected row fills the view, and lists its workers
	waits  waitList
}

// Name implements View.
func (*Pools) Name() string { return "Pools" }

// updateRows rebuilds the rows. The selection follows its row, and the selected pool.
func (v *Pools) updateRows(r *RenderContext) {
	v.rows = r.appendPoolRows(v.rows[:0])
	isStale := v.selected.kind == threadPoolRow && v.selected.index != r.PoolIndex
	if !v.userSelected || isStale {
		v.selected = poolRowKey{kind: threadPoolRow, index: r.PoolIndex}
	}
	if index := slices.IndexFunc(v.rows, func(row poolRow) bool { return row.key == v.selected }); index >= 0 {
		v.selectedRow = index
	}
	v.selectedRow = max(min(v.selectedRow, len(v.rows)-1), 0)
}

// Draw implements View.
func (v *Pools) Draw(a canvas.Area, r *RenderContext) {
	const minChartHeight, minWaitListHeight = 7, 6
	v.updateRows(r)
	if len(v.rows) == 0 {
		drawPlaceholder(widget.DrawBox(a, "pools"), "No threads have been sampled.")
		return
	}
	row := &v.rows[v.selectedRow]
	v.waits.update(r, row, v.isOpen)
	if r.OpenedWorker != NoWorker {
		drawWorkerDetail(a, r, r.OpenedWorker)
		return
	}
	if v.isOpen {
		v.waits.draw(a, r, row)
		return
	}
	tableHeight := len(v.rows) + tableFrameHeight
	if a.H < minWaitListHeight+tableFrameHeight+2 {
		v.drawTable(a, r)
		return
	}
	v.drawTable(a.CutTop(min(tableHeight, max(a.H/2, min(a.H-minWaitListHeight, 10)))), r)
	if chartHeight := a.H - min(max(a.H/4, minWaitListHeight+1), 12); chartHeight >= minChartHeight {
		drawRowCharts(a.CutBottom(chartHeight), r, row)
	}
	if row.key.kind == threadPoolRow && r.hasRunQueues(row.key.index) {
		drawRunQueues(a.CutRight(a.W/3), &r.Sample.Pools[row.key.index])
	}
	v.waits.draw(a, r, row)
}

// drawRowCharts draws the charts that are relevant to row in a grid.
func drawRowCharts(a canvas.Area, r *RenderContext, row *poolRow) {
	charts := r.listCharts()
	switch {
	case row.key.kind == listenerRow:
		charts = []chartDrawer{newListenerChart(row.key.address), drawCPUChart}
	case r.HasTaskData():
		charts = []chartDrawer{drawQueueChart, drawThreadsChart, drawWaitChart, drawThroughputChart}
	}
	columnCount := min(max(a.W/38, 1), 2)
	rowCount := max(min(a.H/8, len(charts)/columnCount, 2), 1)
	for column := range columnCount {
		columnArea := a.CutLeft(a.W / (columnCount - column))
		for i := range rowCount {
			charts[i*columnCount+column].draw(widget.GetStackedBox(columnArea, i, rowCount), r)
		}
		widget.DrawDividers(columnArea, rowCount)
	}
}

const (
	poolNameColumn = iota
	poolThreadsColumn
	poolWorkersColumn
	poolQueuedColumn
	poolTrendColumn
	poolRateColumn
	poolCPUsColumn
	poolWaitsColumn
)

func (v *Pools) drawTable(box canvas.Area, r *RenderContext) {
	var note widget.Span
	if signals := r.formatUnavailableSignals(); signals != "" {
		note = widget.Styled("? cannot read "+signals, theme.Warn)
	}
	inside := widget.DrawBox(box, "pools", note)
	nameWidth := 8
	for i := range v.rows {
		nameWidth = max(nameWidth, canvas.Width(v.rows[i].name))
	}
	table := widget.Table{
		poolNameColumn:    {Title: "pool", Width: min(nameWidth, max(inside.W/4, 8))},
		poolThreadsColumn: {Title: "threads", Width: 7, AlignRight: true, HidePriority: 2},
		poolWorkersColumn: {Title: "workers", Width: max(min(inside.W/8, 32), 8), HidePriority: 1},
		poolQueuedColumn:  {Title: "queued", Width: 6, AlignRight: true},
		poolTrendColumn:   {Width: max(inside.W/14, 4), HidePriority: 5},
		poolRateColumn:    {Title: "done/s", Width: 6, AlignRight: true, HidePriority: 3},
		poolCPUsColumn:    {Title: "CPUs", Width: 4, AlignRight: true, HidePriority: 4},
		poolWaitsColumn:   {Title: " waiting on", Width: 26, Grow: 1},
	}
	table.Fit(inside.W - 1)
	table.DrawHeader(inside.CutTop(1).From(1))
	v.scrollOffset = widget.ClampScrollOffset(v.scrollOffset, v.selectedRow, inside.H, len(v.rows))
	for y := range min(inside.H, len(v.rows)-v.scrollOffset) {
		line := inside.Row(y)
		v.rows[v.scrollOffset+y].draw(table, line.From(1), r)
		r.AddHitRegion(line.Rect, Target{RowTarget, v.scrollOffset + y})
		if v.scrollOffset+y == v.selectedRow {
			widget.DrawSelection(line)
		}
	}
	drawOverflowNote(box, len(v.rows)-v.scrollOffset-inside.H)
}

// drawOverflowNote shows in the bottom border how many rows are below box.
func drawOverflowNote(box canvas.Area, hiddenCount int) {
	if hiddenCount > 0 {
		widget.DrawFootnote(box, widget.Label("↓ "+FormatInteger(float64(hiddenCount))+" more"))
	}
}

// Select implements RowSelector.
func (v *Pools) Select(r *RenderContext, rowIndex int) {
	if v.isOpen {
		v.waits.selectLine(r, rowIndex)
		return
	}
	if len(v.rows) == 0 {
		return
	}
	v.selectedRow, v.userSelected = min(max(rowIndex, 0), len(v.rows)-1), true
	v.selected = v.rows[v.selectedRow].key
	if v.selected.kind == threadPoolRow {
		r.SelectPool(v.selected.index)
	}
}

// MoveSelection implements Navigable.
func (v *Pools) MoveSelection(r *RenderContext, rows int) {
	if v.isOpen {
		v.Select(r, v.waits.selectedLine+rows)
	} else {
		v.Select(r, v.selectedRow+rows)
	}
}

// OpenHint implements Navigable.
func (v *Pools) OpenHint(r *RenderContext) string {
	if r.OpenedWorker != NoWorker || len(v.waits.lines) == 0 {
		return ""
	}
	return "open"
}

// Open implements Navigable. It opens the selected row, and then the selected worker.
func (v *Pools) Open(r *RenderContext) {
	if v.isOpen {
		r.OpenedWorker = v.waits.getSelectedWorker()
		return
	}
	v.Select(r, v.selectedRow)
	v.isOpen, v.waits.selectedLine = true, 0
}

// Back implements Navigable.
func (v *Pools) Back(r *RenderContext) bool {
	switch {
	case r.OpenedWorker != NoWorker:
		r.OpenedWorker = NoWorker
	case v.isOpen:
		v.isOpen = false
	default:
		return false
	}
	return true
}
