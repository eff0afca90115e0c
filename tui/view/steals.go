package view

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/tpviz/tpviz/internal/analysis/metrics"
	"github.com/tpviz/tpviz/internal/units"
	"github.com/tpviz/tpviz/topology"
	"github.com/tpviz/tpviz/tui/canvas"
	"github.com/tpviz/tpviz/tui/theme"
	"github.com/tpviz/tpviz/tui/topologyview"
	"github.com/tpviz/tpviz/tui/widget"
)

// Steals shows the matrix of steals by thief and victim CPU, and the steals by topological distance.
type Steals struct {
	cpuRows
	sinceStart bool
	matrix     []float64
}

// Name implements View.
func (*Steals) Name() string { return "Steals" }

// KeyBindings implements KeyBinder.
func (v *Steals) KeyBindings() []KeyBinding {
	return []KeyBinding{{[]string{"t"}, "t", "totals", "steals a second, or since the start", func(int) { v.sinceStart = !v.sinceStart }}}
}

// Draw implements View.
func (v *Steals) Draw(a canvas.Area, r *RenderContext) {
	if !r.HasTaskData() {
		drawPlaceholder(widget.DrawBox(a.CutTop(5), "steals"), "Steals are unknown: the kernel shows threads, not tasks. What it does show is how often threads move between CPUs, below.")
		if spareRows := a.H - len(r.Sample.Pools) - tableFrameHeight; spareRows >= minPanelHeight {
			chartDrawer(drawSwitchesChart).draw(a.CutBottom(spareRows), r)
		}
		drawPoolUsage(a, r)
		return
	}
	window, divisor, unit := r.Recent, r.Recent.Seconds(), "per second"
	if v.sinceStart {
		window, divisor, unit = r.Model.Whole(), 1, "in total"
	}
	side := a.CutRight(max(a.W/3, 32) * min(a.W/64, 1))
	drawDistances(side.CutTop(topology.DistanceCount+2), r.Model.Machine.Steals(window), divisor, unit)
	if spareRows := a.H - 4*v.getScope(r).Len() - tableFrameHeight; spareRows >= 8 { // a small matrix leaves space for charts below it
		below := a.CutBottom(spareRows)
		drawStealsChart(r.newBoxAxis(below), widget.GetStackedBox(below, 0, 1+min(spareRows/16, 1)))
		if spareRows >= 16 {
			drawQueueChart(r.newBoxAxis(below), widget.GetStackedBox(below, 1, 2))
			widget.DrawDividers(below, 2)
		}
		drawThroughputChart(r.newBoxAxis(side), side.CutBottom(side.H/2))
		drawWaitChart(r.newBoxAxis(side), side)
	} else {
		drawQueueChart(r.newBoxAxis(side), side.CutBottom(side.H/2*min(side.H/20, 1)))
		drawStealsChart(r.newBoxAxis(side), side)
	}
	inside := widget.DrawBox(a, "thief ↓ took from victim →", widget.Label(unit))
	v.aggregate(r, min(inside.H-1, (inside.W-12)/2))
	v.fillMatrix(r, window, divisor)
	if peak := widget.FindPeak(v.matrix); peak > 0 { // legend for cells too small for a value
		widget.DrawFootnote(a, widget.Styled("█", theme.StealGradient.At(maxGradientFraction)), widget.Label(" peak "+FormatInteger(peak)), widget.Label("  "), widget.Label(v.formatNote(r)))
	} else {
		widget.DrawFootnote(a, widget.Label(v.formatNote(r)))
	}
	v.drawMatrix(inside, r)
}

func drawDistances(box canvas.Area, steals metrics.Steals, divisor float64, unit string) {
	inside := widget.DrawBox(box, "by distance", widget.Label(unit)).Inset(1, 0)
	table := widget.Table{{Width: 12}, {Width: 3, Grow: 1}, {Width: 5, AlignRight: true}}
	table.Fit(inside.W)
	for d := topology.Sibling; d < topology.DistanceCount; d++ {
		row, n := inside.CutTop(1), steals.ByDistance[d]
		table.DrawCell(row, 0, d.String(), theme.Muted)
		widget.DrawBar(table.Cell(row, 1), n/steals.Total, theme.StealGradient)
		table.DrawCell(row, 2, FormatInteger(metrics.Ratio(n, divisor)), widget.DimIfZero(n, theme.Strong))
	}
	inside.DrawText(0, 0, "failed attempts", theme.Muted)
	table.DrawCell(inside, 2, FormatInteger(metrics.Ratio(steals.Failed, divisor)), widget.DimIfZero(steals.Failed, theme.Warn))
}

func (v *Steals) fillMatrix(r *RenderContext, window metrics.Window, divisor float64) {
	n := len(v.rows)
	rowByCPU := slices.Repeat([]int{-1}, len(r.Tree.Order)) // by index in Topology.CPUs
	for i, cpuRow := range v.rows {
		for _, cpu := range r.Tree.Order[cpuRow.From:cpuRow.To] {
			rowByCPU[cpu] = i
		}
	}
	v.matrix = slices.Grow(v.matrix[:0], n*n)[:n*n]
	clear(v.matrix)
	for steal := range window.Steals() {
		thief, victim := rowByCPU[r.Model.Machine.Index(int(steal.Thief))], rowByCPU[r.Model.Machine.Index(int(steal.Victim))]
		if thief >= 0 && victim >= 0 {
			v.matrix[thief*n+victim] += metrics.Ratio(float64(steal.Tasks), divisor)
		}
	}
}

func (v *Steals) drawMatrix(a canvas.Area, r *RenderContext) {
	n, nameWidth := len(v.rows), 0
	if n == 0 {
		return
	}
	prefix := ""
	if v.granularity == topologyview.ByCPU {
		prefix = "cpu "
	}
	for _, cpuRow := range v.rows {
		nameWidth = max(nameWidth, len(prefix)+canvas.Width(cpuRow.Name)+3)
	}
	width := min(max((a.W-nameWidth)/n, 1), 16)
	height := max(min((a.H-1)/n, width/2, 4), 1)
	a = a.Center(nameWidth+n*width, n*height+1)
	header, peak := a.CutTop(1).From(nameWidth), widget.FindPeak(v.matrix)
	nextLabelX := 0
	for thief, cpuRow := range v.rows {
		label := strings.TrimLeft(cpuRow.Name[strings.LastIndexByte(cpuRow.Name, ' ')+1:], "#")
		label, _, _ = strings.Cut(strings.ReplaceAll(label, ",", "-"), "-")
		if width > len(prefix)+canvas.Width(cpuRow.Name) {
			label = prefix + cpuRow.Name
		}
		if x := thief*width + max(width-1-len(label), 0)/2; x >= nextLabelX {
			nextLabelX = header.DrawText(x, 0, label, theme.Muted) + 1
		}
		rows := a.CutTop(height)
		r.RecordCPURect(cpuRow.From, rows.Rect)
		name := rows.CutLeft(nameWidth).Row((height - 1) / 2)
		name.DrawText(2, 0, prefix+cpuRow.Name, theme.Muted)
		if cpuRow.Contains(r.CPUIndex) {
			widget.DrawSelection(name.CutLeft(nameWidth - 1))
		}
		for victim := range n {
			cell := rows.Sub(victim*width, 0, max(width-min(width/3, 1), 1), height-min(height/3, 1))
			drawHeatmapCell(cell, v.matrix[thief*n+victim], peak, thief == victim && cpuRow.Len() == 1)
		}
	}
}

const maxGradientFraction = 0.8

// drawHeatmapCell colours cell by value relative to peak, and prints value if it fits.
func drawHeatmapCell(cell canvas.Area, value, peak float64, isSameCPU bool) {
	middle := (cell.H - 1) / 2
	if !(value > 0) {
		if !isSameCPU {
			cell.Set((cell.W-1)/2, middle, '·', theme.Faint)
		}
		return
	}
	share := math.Sqrt(value / peak)
	color := theme.StealGradient.At(share * maxGradientFraction)
	text := units.FormatNumber(value)
	if value >= 1 && value < 10 {
		text = strconv.Itoa(int(value + 0.5))
	}
	if len(text) > cell.W && value >= 1000 {
		text = units.FormatNumber(math.Round(value/1000) * 1000)
	}
	if cell.W < max(len(text), 3) {
		cell.Fill([]rune("░▒▓█")[int(share*3.99)], color)
		return
	}
	cell.Fill(' ', canvas.AsBackground(color))
	cell.DrawCentered(middle, text, theme.BadgeStyle(color))
}
