package view

import (
	"cmp"
	"slices"

	"github.com/tpviz/tpviz/internal/analysis/metrics"
	"github.com/tpviz/tpviz/tui/canvas"
	"github.com/tpviz/tpviz/tui/theme"
	"github.com/tpviz/tpviz/tui/widget"
)

// Workers is a sortable table of the workers and their histories.
type Workers struct {
	sortColumn int
	reversed   bool
	userSorted bool // disables the default sort column

	selected     WorkerKey
	userSelected bool // if false, the selection stays on the first row
	selectedRow  int
	scrollOffset int
	rows         []workerRow
}

type workerRow struct {
	index        int // in Sample.Workers
	sortKey      float64
	severityRank int // orders rows with equal keys
}

// Name implements View.
func (*Workers) Name() string { return "Workers" }

// KeyBindings implements KeyBinder.
func (v *Workers) KeyBindings() []KeyBinding {
	return []KeyBinding{
		{[]string{"o"}, "o", "sort", "sort by the next column", func(int) {
			next := (v.sortColumn + 1) % len(workerColumns)
			if next == workerHistoryColumn {
				next++
			}
			v.Sort(next)
		}},
		{[]string{"O"}, "O", "", "reverse the order", func(int) { v.Sort(v.sortColumn) }},
	}
}

// Sort orders the table by column, or reverses the order if column is already the sort column.
func (v *Workers) Sort(column int) {
	if column != workerHistoryColumn {
		v.sortColumn, v.reversed, v.userSorted = column, column == v.sortColumn && !v.reversed, true
	}
}

func (v *Workers) sortRows(r *RenderContext) {
	if !v.userSorted && !r.HasTaskData() {
		v.sortColumn = utilizationColumn
	}
	v.rows = v.rows[:0]
	getValue := workerColumns[v.sortColumn].getValue
	for i := range r.Sample.Workers {
		row := workerRow{index: i}
		if getValue != nil {
			row.sortKey = getValue(&r.Sample.Workers[i], r.getWorkerValues(i))
			row.severityRank = slices.Index(statesBySeverity, r.statuses[i].State)
		}
		v.rows = append(v.rows, row)
	}
	slices.SortFunc(v.rows, func(a, b workerRow) int {
		return cmp.Or(cmp.Compare(b.sortKey, a.sortKey), cmp.Compare(a.severityRank, b.severityRank), cmp.Compare(a.index, b.index))
	})
	if v.reversed {
		slices.Reverse(v.rows)
	}
	if rowIndex := slices.IndexFunc(v.rows, func(row workerRow) bool { return getWorkerKey(&r.Sample.Workers[row.index]) == v.selected }); rowIndex >= 0 && v.userSelected {
		v.selectedRow = rowIndex
	}
	v.selectedRow = max(min(v.selectedRow, len(v.rows)-1), 0)
	if len(v.rows) > 0 {
		v.selected = getWorkerKey(&r.Sample.Workers[v.rows[v.selectedRow].index])
	}
}

// Draw implements View.
func (v *Workers) Draw(a canvas.Area, r *RenderContext) {
	const minRowCount, minChartHeight = 8, 7
	v.sortRows(r)
	switch opened := r.OpenedWorker != NoWorker; {
	case a.H >= 28:
		rows := (len(v.rows)/minRowCount + 1) * minRowCount // rounded up, for a stable layout
		below := a.CutBottom(max(a.H*2/5, detailHeight, a.H-rows-tableFrameHeight))
		if !opened && below.W >= 120 {
			chartDrawer(drawThreadsChart).draw(below.CutRight(below.W*2/5), r)
		}
		drawWorkerDetail(below, r, v.getDetailWorker(r))
	case opened:
		drawWorkerDetail(a, r, r.OpenedWorker)
		return
	default:
		if spareRows := a.H - max(len(v.rows), minRowCount) - tableFrameHeight; spareRows >= minChartHeight {
			chartDrawer(drawThreadsChart).draw(a.CutBottom(spareRows), r)
		}
	}
	v.drawTable(a, r)
}

func (v *Workers) getDetailWorker(r *RenderContext) WorkerKey {
	if r.OpenedWorker != NoWorker {
		return r.OpenedWorker
	}
	return v.selected
}

func (v *Workers) drawTable(box canvas.Area, r *RenderContext) {
	order := workerColumns[v.sortColumn].Title + map[bool]string{false: " ▼", true: " ▲"}[v.reversed]
	inside := widget.DrawBox(box, "workers", widget.Label(FormatInteger(float64(min(v.selectedRow+1, len(v.rows))))+" of "+FormatInteger(float64(len(v.rows)))), widget.Label(" · by "+order))
	table := make(widget.Table, len(workerColumns))
	for i, c := range workerColumns {
		table[i] = c.Column
		if c.needsTaskData && !r.HasTaskData() {
			table[i].Width = 0
		} else if i == v.sortColumn {
			table[i].HidePriority = 0
		}
	}
	if !r.HasTaskData() {
		table[nameColumn].Title, table[nameColumn].Width, table[workerHistoryColumn].Width = "thread", min(max(inside.W/5, 15), 30), 10
		table[taskColumn].Title, table[taskColumn].Grow, table[taskColumn].HidePriority = "waiting on", 1, 1
	} else if len(r.Sample.Pools) > 1 {
		table[nameColumn].Width = 14
	}
	table.Fit(inside.W - 2)
	header := inside.CutTop(1).From(1)
	table.DrawHeader(header)
	table.DrawCell(header, v.sortColumn, table[v.sortColumn].Title, theme.Accent|canvas.Underline)
	for i := range table {
		r.AddHitRegion(table.Cell(header, i).Rect, Target{ColumnTarget, i})
	}
	v.scrollOffset = widget.ClampScrollOffset(v.scrollOffset, v.selectedRow, inside.H, len(v.rows))
	for y := range min(inside.H, len(v.rows)-v.scrollOffset) {
		row := inside.Row(y)
		drawWorkerRow(table, row.From(1), r, v.rows[v.scrollOffset+y].index)
		r.AddHitRegion(row.Rect, Target{RowTarget, v.scrollOffset + y})
		if v.scrollOffset+y == v.selectedRow {
			widget.DrawSelection(row)
		}
	}
}

func drawWorkerRow(table widget.Table, row canvas.Area, r *RenderContext, index int) {
	w, workerMetrics := &r.Sample.Workers[index], r.getWorkerValues(index)
	status := r.formatStatus(index)
	drawThreadName(table.Cell(row, nameColumn), r.formatWorkerName(w), theme.Bright)
	table.DrawCell(row, workerCPUColumn, formatID(metrics.DisplayCPU(w)), theme.Muted)
	table.DrawCell(row, stateColumn, status.Text, status.Style)
	if r.HasTaskData() {
		table.DrawCell(row, taskColumn, r.getTaskName(w), theme.Text)
	} else {
		table.DrawCell(row, taskColumn, r.getWaitKey(index).describe(), theme.Text)
	}
	r.drawWorkerHistory(table.Cell(row, workerHistoryColumn), index)
	for i, c := range workerColumns {
		if c.format != nil && table[i].Width > 0 {
			v := c.getValue(w, workerMetrics)
			table.DrawCell(row, i, c.format(v), widget.DimIfZero(v-0.005, c.color))
		}
	}
}

// Select selects row and the CPU of its worker.
func (v *Workers) Select(r *RenderContext, row int) {
	v.sortRows(r)
	if len(v.rows) == 0 {
		return
	}
	v.selectedRow, v.userSelected = min(max(row, 0), len(v.rows)-1), true
	w := &r.Sample.Workers[v.rows[v.selectedRow].index]
	v.selected = getWorkerKey(w)
	if cpuIndex := r.findDisplayIndex(metrics.DisplayCPU(w)); cpuIndex >= 0 {
		r.CPUIndex = cpuIndex
	}
	if r.OpenedWorker != NoWorker {
		r.OpenedWorker = v.selected
	}
}

// MoveSelection implements Navigable.
func (v *Workers) MoveSelection(r *RenderContext, rows int) { v.Select(r, v.selectedRow+rows) }

// OpenHint implements Navigable.
func (v *Workers) OpenHint(r *RenderContext) string {
	if len(v.rows) == 0 || r.OpenedWorker != NoWorker {
		return ""
	}
	return "open"
}

// Open implements Navigable.
func (v *Workers) Open(r *RenderContext) { r.OpenedWorker, v.userSelected = v.selected, true }

// Back implements Navigable.
func (*Workers) Back(r *RenderContext) bool {
	previous := r.OpenedWorker
	r.OpenedWorker = NoWorker
	return previous != NoWorker
}
