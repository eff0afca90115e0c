package tui

import (
	"github.com/tpviz/tpviz/tui/canvas"
	"github.com/tpviz/tpviz/tui/view"
)

// At or above this screen size, the findings, settings and events move to a sidebar.
const (
	minSidebarScreenWidth  = 140
	minSidebarScreenHeight = 34
)

// Draw implements terminal.Page. Each row has a minimum screen height below which it is omitted.
func (d *Dashboard) Draw(fullArea canvas.Area) {
	d.render.BeginFrame()
	a, height := fullArea, fullArea.H
	if d.options.Embedded {
		height++ // the parent page draws the key hint row
	}
	wide := a.W >= minSidebarScreenWidth && height >= minSidebarScreenHeight
	cutTopRow := func(minHeight int) canvas.Area { return a.CutTop(boolToInt(height >= minHeight)).Inset(1, 0) }
	cutBottomRow := func(minHeight int) canvas.Area { return a.CutBottom(boolToInt(height >= minHeight)).Inset(1, 0) }

	d.drawHeader(a.CutTop(1))
	d.drawTabs(cutTopRow(12))
	d.drawThreadCounts(cutTopRow(3))
	d.drawRates(cutTopRow(14))
	if !d.options.Embedded {
		d.drawKeyHints(cutBottomRow(5))
	}
	var sidebar canvas.Area
	if wide {
		if d.showsScrubBar() {
			d.drawScrubBar(cutBottomRow(0))
		}
		d.drawStatus(cutBottomRow(0))
		sidebar = a.CutRight(min(max(a.W/4, 42), 52))
	} else {
		if len(d.listControls()) > 0 {
			d.drawControlRow(cutBottomRow(9))
		}
		if !d.options.HideFindings {
			rows := boolToInt(height >= 15) + boolToInt(height >= 22 && !d.render.SlowMotion)
			rows += boolToInt(height >= 30 || height >= 24 && (len(d.snapshot.Findings) > 0 || len(d.render.Sample.Unavailable) > 0) && !d.render.SlowMotion)
			d.drawFindingRows(a.CutBottom(rows).Inset(1, 0))
		}
		if d.showsScrubBar() {
			d.drawScrubBar(cutBottomRow(16))
		} else if !d.options.HideFindings && !d.isTracing { // the Schedule view has its own means
			view.DrawWaitCausesLine(cutBottomRow(22), d.render)
		}
		d.drawStatus(a.CutBottom(boolToInt(height >= 7)+boolToInt(height >= 14 && d.render.SlowMotion)).Inset(1, 0))
	}
	d.views[d.tabIndex].Draw(a, d.render)
	if wide {
		d.drawSidebar(sidebar)
	}
	if d.dialog != nil {
		fullArea.CutTop(boolToInt(fullArea.H > 12)) // keep the header visible
		d.dialog.Draw(fullArea)
	}
}

func boolToInt(condition bool) int {
	if condition {
		return 1
	}
	return 0
}

func (d *Dashboard) drawSidebar(a canvas.Area) {
	if controls := d.listControls(); len(controls) > 0 {
		d.drawControlList(a.CutBottom(min(len(controls), max(a.H-31, 6)) + 2))
	}
	if !d.options.HideFindings {
		d.drawFindingsPanel(&a, a.H-d.render.WaitCausesHeight())
		view.DrawWaitCauses(a.CutTop(d.render.WaitCausesHeight()), d.render)
	}
	if loads := d.render.LoadsHeight(); a.H >= loads {
		if a.H < loads+4 || d.render.HasDrawnEvents {
			loads = a.H
		}
		view.DrawLoads(a.CutTop(loads), d.render)
	}
	if !d.render.HasDrawnEvents {
		view.DrawEvents(a, d.render)
	}
}
