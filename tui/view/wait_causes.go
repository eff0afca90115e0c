package view

import (
	"cmp"
	"math"
	"slices"

	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/units"
	"github.com/tpviz/tpviz/tui/canvas"
	"github.com/tpviz/tpviz/tui/theme"
	"github.com/tpviz/tpviz/tui/widget"
)

// A smaller mean count is displayed as 0.
const minVisibleMean = 0.05

// WaitCausesHeight returns the height that DrawWaitCauses needs.
func (r *RenderContext) WaitCausesHeight() int {
	const kernelAndBorders = 6
	if r.HasTaskData() {
		return 1 + sample.CauseCount + kernelAndBorders
	}
	return kernelAndBorders
}

// DrawWaitCauses draws the queue wait by cause, followed by the kernel's run-queue and quota waits.
func DrawWaitCauses(box canvas.Area, r *RenderContext) {
	inside, waits := widget.DrawBox(box, "why is work waiting?", widget.Label("last 1s")).Inset(1, 0), r.Recent.Waits()
	table := widget.Table{{Width: 16}, {Width: 4, Grow: 1}, {Width: 4, AlignRight: true}}
	table.Fit(inside.W - 1)
	drawCause := func(cause, text string, share float64, gradient theme.Gradient) {
		row, name := inside.CutTop(1).From(1), theme.Muted
		if share >= 0.005 {
			name = theme.Bright
		}
		table.DrawCell(row, 0, cause, name)
		widget.DrawBar(table.Cell(row, 1), share, gradient)
		table.DrawCell(row, 2, text, widget.DimIfZero(share-0.005, theme.Strong))
	}
	if r.HasTaskData() {
		widget.DrawSpans(inside.CutTop(1), 0, 0, widget.Value(units.FormatNumber(waits.Queued)), widget.Styled(" tasks queued on average, for:", theme.Text))
		for cause, amount := range waits.Queue {
			share := amount / max(waits.Queued, minVisibleMean)
			drawCause(sample.Cause(cause).String(), units.FormatPercent(share), share, theme.WaitGradient)
		}
	}
	inside.CutTop(1).DrawTruncated(0, 0, "Threads delayed by the kernel, for:", theme.Text)
	cpus := float64(r.Model.Machine.AllowedCPUCount)
	roundToTenth := func(n float64) float64 { return math.Round(n*10) / 10 } // matches the printed precision
	drawCause("a busy CPU", units.FormatNumber(waits.RunQueue), roundToTenth(waits.RunQueue)/cpus, theme.StealGradient)
	if r.Sample.Quota != nil {
		drawCause("the quota", units.FormatNumber(waits.Quota), roundToTenth(waits.Quota)/cpus, theme.StealGradient)
	} else {
		row := inside.CutTop(1)
		row.DrawText(1, 0, "the quota", theme.Muted)
		row.DrawRight(0, "no visible limit", theme.Quiet)
	}
	if otherCPUs := r.GetCompetingCPUs(); otherCPUs > 0 {
		r.drawCompetitors(inside.Row(0), otherCPUs)
	}
}

// DrawWaitCausesLine is the one-row form of DrawWaitCauses. It lists the causes that fit, largest first.
func DrawWaitCausesLine(row canvas.Area, r *RenderContext) {
	waits := r.Recent.Waits()
	formatMean := func(n float64) widget.Span {
		if n >= 0.5 {
			return widget.Styled(units.FormatNumber(n), theme.Warn|canvas.Bold)
		}
		return widget.Label(units.FormatNumber(n))
	}
	widget.AppendSpans(&row, 1, widget.Label("1s mean:"))
	if !r.HasTaskData() {
		widget.AppendSpans(&row, 0, formatMean(waits.RunQueue), widget.Label(" threads wait for a CPU"))
		if r.Sample.Quota != nil {
			widget.AppendSpans(&row, 0, widget.Label(", "), formatMean(waits.Quota), widget.Label(" for the quota"))
		}
		if otherCPUs := r.GetCompetingCPUs(); otherCPUs > 0 {
			r.drawCompetitors(row.From(2), otherCPUs)
		}
		return
	}
	widget.AppendSpans(&row, 0, formatMean(waits.Queued), widget.Label(" tasks wait"))
	kernel := []widget.Span{widget.Label("threads wait: CPU "), formatMean(waits.RunQueue)}
	if r.Sample.Quota != nil {
		kernel = append(kernel, widget.Label(", quota "), formatMean(waits.Quota))
	}
	causes := make([]sample.Cause, sample.CauseCount)
	for i := range causes {
		causes[i] = sample.Cause(i)
	}
	slices.SortStableFunc(causes, func(a, b sample.Cause) int { return cmp.Compare(waits.Queue[b], waits.Queue[a]) })
	separator := ": "
	for _, cause := range causes {
		if share := waits.Queue[cause] / waits.Queued; waits.Queued >= minVisibleMean && share >= 0.05 {
			widget.AppendSpans(&row, 0, widget.Label(separator), widget.Styled(cause.String()+" ", theme.Text), widget.Value(units.FormatPercent(share)))
			separator = ", "
		}
		if width := widget.MeasureSpans(kernel...); kernel != nil && width < row.W { // after the largest cause
			widget.DrawSpans(row.CutRight(width+1), 1, 0, kernel...)
			kernel = nil
		}
	}
}

// GetCompetingCPUs returns the CPU usage of other processes on the allowed CPUs while threads wait for one.
// It returns 0 if either amount is negligible or unknown.
func (r *RenderContext) GetCompetingCPUs() float64 {
	const minRunQueue, minOtherCPUs = 0.1, 0.25
	process := r.Recent.Process()
	otherCPUs := -process.CPUs
	for i, cpu := range r.Model.Info.Topology.CPUs {
		if cpu.Allowed {
			otherCPUs += r.Recent.BusyShare(i)
		}
	}
	if process.RunQueue >= minRunQueue && otherCPUs >= minOtherCPUs {
		return otherCPUs
	}
	return 0
}

func (r *RenderContext) drawCompetitors(row canvas.Area, otherCPUs float64) {
	drawn := widget.AppendSpans(&row, 0, widget.Styled("other processes use ", theme.Warn), widget.Value(units.FormatNumber(otherCPUs)), widget.Label(" CPUs"))
	if service := r.Sample.Service; service != nil && len(service.Neighbors) > 0 && !drawn.Empty() {
		widget.AppendSpans(&row, 0, widget.Label(", most: "), widget.Styled(service.Neighbors[0].Name, theme.Bright))
	}
}
