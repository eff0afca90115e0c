package view

import (
	"github.com/tpviz/tpviz/tui/canvas"
	"github.com/tpviz/tpviz/tui/widget"
)

// Cores shows a row per CPU, with charts and worker histories if space allows.
type Cores struct {
	cpuRows
	histories historyPanel
}

// Name implements View.
func (*Cores) Name() string { return "Cores" }

const (
	tableFrameHeight   = 3 // two borders and the header
	minPanelHeight     = 5
	maxCPUsWithHistory = 128
)

// Draw implements View. The layout ignores the worker count, so it is stable as workers start and exit.
func (v *Cores) Draw(a canvas.Area, r *RenderContext) {
	charts, cpus := r.listCharts(), v.getScope(r).Len()
	reservedRows := 0 // for the panels below the table
	if isTall := a.H >= 28; isTall && (cpus+tableFrameHeight <= a.H-8-minPanelHeight || cpus+tableFrameHeight > a.H) {
		top := a.CutTop(min(max(a.H/4, 8), max(a.H-cpus-tableFrameHeight-minPanelHeight, 8)))
		charts[1].draw(top.CutLeft(top.W/2), r)
		charts[0].draw(top, r)
		charts, reservedRows = charts[2:], minPanelHeight
	}
	if len(r.Sample.Pools) > 1 && !r.HasTaskData() && a.H >= 12 { // reserve space for the pool table of an external process
		reservedRows = minPanelHeight + 1
	}
	frameHeight := tableFrameHeight
	if r.usesSharedQueue() {
		frameHeight++
	}
	v.aggregate(r, a.H-frameHeight-reservedRows)
	rowHeight := min(max((a.H/2-tableFrameHeight)/max(len(v.rows), 1), 1), 4)
	if a.H < 20 || v.layoutColumns(r, a.W-4)[historyColumn].Width == 0 { // only the history column uses multi-line rows
		rowHeight = 1
	}
	height := len(v.rows)*rowHeight + frameHeight
	if spareRows := a.H - height; spareRows < 2 {
		v.drawTable(a, r, rowHeight)
		return
	} else if spareRows < minPanelHeight { // sharing a border gains one history row
		v.drawTable(a.Sub(0, 0, a.W, height), r, rowHeight)
		a.CutTop(height - 1)
		v.histories.draw(a, r, "workers")
		widget.DrawDivider(a)
		return
	}
	v.drawTable(a.CutTop(height), r, rowHeight)

	switch {
	case r.SlowMotion:
		v.histories.draw(a.CutLeft(a.W*2/5), r, "workers")
		DrawEvents(a, r)
	case !r.HasTaskData():
		if r.hasRunQueues(r.PoolIndex) {
			drawRunQueues(a.CutRight(a.W/3), &r.Sample.Pools[r.PoolIndex])
		} else if a.W >= 120 {
			v.histories.draw(a.CutRight(a.W/2), r, "workers")
		}
		if spareRows := a.H - len(r.Sample.Pools) - tableFrameHeight; spareRows >= 6 {
			charts[0].draw(a.CutBottom(spareRows), r)
		}
		drawPoolUsage(a, r)
	default:
		if a.W >= 76 {
			charts[0].draw(a.CutRight(a.W*2/5), r)
		}
		v.histories.draw(a, r, "workers")
	}
}
