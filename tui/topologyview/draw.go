package topologyview

import (
	"math"
	"strings"

	"github.com/tpviz/tpviz/internal/units"
	"github.com/tpviz/tpviz/tui/canvas"
	"github.com/tpviz/tpviz/tui/theme"
	"github.com/tpviz/tpviz/tui/widget"
)

// Load supplies per-CPU utilization to a Drawing. Each cpuIndex is a display index of the Tree.
type Load interface {
	Busy(cpuIndex int) float64
	// History returns up to n values of Busy, the newest last. They are valid until the next call.
	History(cpuIndex, n int) []float64
	// RecordCPURect receives the rectangle of a drawn CPU, for hit testing.
	RecordCPURect(cpuIndex int, rect canvas.Rect)
	Selected() int
}

// Draw draws the boxes. If load is nil, it draws only the topology.
func (d *Drawing) Draw(a canvas.Area, load Load) {
	if d.detail == detailRows {
		d.drawRows(widget.DrawBox(a, d.Scope.Label), load)
		return
	}
	for _, box := range d.boxes {
		title := box.item.Label
		if canvas.Width(title)+4 > box.W {
			title = box.item.Name
		}
		widget.DrawFrame(a.Sub(box.X, box.Y, box.W, box.H), title, theme.Faint, theme.Strong)
	}
	for _, c := range d.cores {
		area := a.Sub(c.X, c.Y, c.W, c.H)
		switch threads := c.item.Len(); d.detail {
		case detailCaches, detailBoxes:
			d.drawBoxedCore(area, c.item, load)
		case detailMeters, detailIDs:
			area = area.Center(area.W, threads)
			for i := range threads {
				d.drawBareCPU(area.Row(i), c.item.From+i, load)
			}
		default:
			cellsPerCPU := min(max((area.W-min(threads-1, 1))/threads, 1), 2)
			d.tree.DrawStrip(area.Center(threads*cellsPerCPU, 1), c.item.Span, load)
		}
	}
}

func (d *Drawing) drawBoxedCore(a canvas.Area, c *core, load Load) {
	border := theme.Faint
	if busy := computeMeanBusy(load, c.Span); busy > 0.05 && d.tree.CPU(c.From).Allowed {
		border = theme.LoadGradient.At(busy)
	}
	inside := widget.DrawFrame(a, c.name, border, theme.Muted)
	if inside.W > 18 {
		inside = inside.Inset(1, 0)
	}
	if d.detail == detailCaches {
		if line := strings.Join(c.caches, "  "); canvas.Width(line) <= inside.W && line != "" {
			inside.CutBottom(1).DrawText(0, 0, line, theme.Muted)
		} else {
			lines := inside.CutBottom(len(c.caches))
			for y, cache := range c.caches {
				lines.DrawTruncated(0, y, cache, theme.Muted)
			}
		}
	}
	rowsPerCPU := inside.H / c.Len()
	for cpuIndex := c.From; cpuIndex < c.To; cpuIndex++ {
		rows := inside.CutTop(rowsPerCPU)
		d.drawMeter(rows.CutTop(1), cpuIndex, load)
		if load != nil && !rows.Empty() {
			load.RecordCPURect(cpuIndex, rows.Rect)
			widget.DrawFilledPlot(rows, load.History(cpuIndex, rows.W*widget.DotsPerCellX), widget.Scale{Top: 1}, theme.LoadGradient)
		}
	}
}

func (d *Drawing) drawBareCPU(row canvas.Area, cpuIndex int, load Load) {
	if d.detail == detailMeters {
		row.Set(0, 0, d.tree.GetSiblingBracket(cpuIndex), theme.Faint)
		d.drawMeter(row.Sub(1, 0, row.W-2, 1), cpuIndex, load)
		return
	}
	row = row.Center(d.tree.idWidth+2, 1)
	row.CutLeft(d.tree.idWidth).DrawRight(0, d.tree.ids[cpuIndex], d.getIDStyle(cpuIndex, load))
	if load != nil || !d.tree.CPU(cpuIndex).Allowed {
		d.tree.DrawStrip(row.CutLeft(1), Span{cpuIndex, cpuIndex + 1}, load)
	}
}

func (d *Drawing) drawMeter(row canvas.Area, cpuIndex int, load Load) {
	if load != nil {
		load.RecordCPURect(cpuIndex, row.Rect)
	}
	if load == nil || row.W > 20 {
		row = row.From(row.DrawText(0, 0, "cpu ", theme.Muted))
	}
	row.CutLeft(d.tree.idWidth).DrawRight(0, d.tree.ids[cpuIndex], d.getIDStyle(cpuIndex, load))
	switch {
	case !d.tree.CPU(cpuIndex).Allowed:
		row.Set(1, 0, '×', theme.Quiet)
	case load != nil:
		busy := load.Busy(cpuIndex)
		row.CutRight(4).DrawRight(0, units.FormatPercent(busy), widget.DimIfZero(busy-0.005, theme.LoadGradient.At(busy)))
		widget.DrawBar(row.Inset(1, 0), busy, theme.LoadGradient)
	}
}

func (d *Drawing) getIDStyle(cpuIndex int, load Load) canvas.Style {
	switch {
	case load != nil && load.Selected() == cpuIndex:
		return theme.BadgeStyle(theme.Accent)
	case !d.tree.CPU(cpuIndex).Allowed:
		return theme.Quiet
	}
	return theme.Bright
}

// GetSiblingBracket returns the bracket glyph that connects a CPU's row to those of its SMT siblings.
func (t *Tree) GetSiblingBracket(cpuIndex int) rune {
	switch c := t.Core(cpuIndex); {
	case c.Len() == 1:
		return ' '
	case cpuIndex == c.From:
		return '╭'
	case cpuIndex == c.To-1:
		return '╰'
	}
	return '├'
}

// DrawStrip draws the utilization of span's CPUs across row. If CPUs outnumber cells, it averages neighbours.
func (t *Tree) DrawStrip(row canvas.Area, span Span, load Load) {
	wide := span.Len() > 1 && row.W >= 3*span.Len()
	for x := range row.W {
		part := Span{From: span.From + x*span.Len()/row.W}
		part.To = max(span.From+(x+1)*span.Len()/row.W, part.From+1)
		switch {
		case wide && span.From+(x+1)*span.Len()/row.W > part.From: // separator between CPUs
		case !t.CPU(part.From).Allowed && !t.CPU(part.To-1).Allowed:
			row.Set(x, 0, '×', theme.Quiet)
		case load == nil:
			row.Set(x, 0, '•', theme.Bright)
		default:
			widget.DrawLevel(row, x, 0, computeMeanBusy(load, part), theme.LoadGradient)
		}
		if load != nil {
			cell := row.Sub(x, 0, 1, 1)
			load.RecordCPURect(part.From, cell.Rect)
			if part.Contains(load.Selected()) {
				cell.SetDefaultBackground(theme.Accent)
			}
		}
	}
}

func (d *Drawing) drawRows(a canvas.Area, load Load) {
	nameWidth, maxCPUCount := 0, 1
	for _, cpuRow := range d.rows {
		nameWidth, maxCPUCount = max(nameWidth, canvas.Width(cpuRow.Name)+2), max(maxCPUCount, cpuRow.Len())
	}
	for y, cpuRow := range d.rows {
		row := a.Row(y)
		if nameWidth < row.W/2 {
			row.CutLeft(nameWidth).DrawText(1, 0, cpuRow.Name, theme.Muted)
		}
		d.tree.DrawStrip(row.CutLeft(ComputeStripWidth(cpuRow.Len(), maxCPUCount, row.W)), cpuRow.Span, load)
	}
}

// ComputeStripWidth returns the width of a strip of cpus, scaled so that maxCPUCount fit in available.
func ComputeStripWidth(cpus, maxCPUCount, available int) int {
	if available >= maxCPUCount {
		return cpus * (available / maxCPUCount)
	}
	return max(available*cpus/maxCPUCount, 1)
}

func computeMeanBusy(load Load, span Span) float64 {
	if load == nil {
		return math.NaN()
	}
	sum := 0.0
	for cpuIndex := span.From; cpuIndex < span.To; cpuIndex++ {
		sum += load.Busy(cpuIndex)
	}
	return sum / float64(span.Len())
}
