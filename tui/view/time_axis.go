package view

import (
	"math"
	"slices"
	"sort"
	"time"

	"github.com/tpviz/tpviz/internal/analysis/metrics"
	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/units"
	"github.com/tpviz/tpviz/tui/canvas"
	"github.com/tpviz/tpviz/tui/theme"
	"github.com/tpviz/tpviz/tui/widget"
)

// ZoomLevelCount is the number of values of RenderContext.Zoom.
const ZoomLevelCount = 4

// Each plotted value aggregates at least this many history points (normally 0.5 s) to reduce noise.
const minPointsPerValue = 5

// timeAxis maps history points to plotted values, two per cell. Offsets count from the right (newest).
type timeAxis struct {
	render    *RenderContext
	cellCount int

	stride        int // points per value
	stretch       int // values per point
	skippedPoints int // newest points omitted

	// If period is nonzero, each cell covers that duration instead, and the last cell ends at end.
	period, end time.Duration
}

// newBoxAxis returns the axis for a chart in box at the current zoom level.
func (r *RenderContext) newBoxAxis(box canvas.Area) timeAxis {
	cells := max(box.W-2-widget.AxisWidth, 0)
	stride := 1 << r.Zoom
	if cells < narrowChartCells && r.Model.History.Len() > cells*widget.DotsPerCellX {
		stride *= 2
	}
	return r.newAxis(cells, stride)
}

// newAxis returns an axis with stride points per value. It stretches a short history, so that charts are not
// mostly empty at startup.
func (r *RenderContext) newAxis(cells, stride int) timeAxis {
	x := timeAxis{render: r, cellCount: cells, stride: stride, stretch: 1}
	for stride == 1 && x.stretch < maxStretch && r.Model.History.Len()*x.stretch <= cells {
		x.stretch *= 2
	}
	x.skippedPoints = r.countPartialCellPoints(max(stride*widget.DotsPerCellX/x.stretch, 1))
	return x
}

const (
	maxStretch       = 4
	narrowChartCells = 44
)

// getHistoryIndex returns the History.Ago index of the newest point of the value at offset.
func (x timeAxis) getHistoryIndex(offset int) int { return x.skippedPoints + offset*x.stride/x.stretch }

// countPartialCellPoints returns the number of newest points that do not fill a cell. Omitting them makes a chart
// scroll by whole cells, which prevents flicker.
func (r *RenderContext) countPartialCellPoints(perCell int) int {
	if r.Frozen {
		return 0
	}
	return r.pointCount % perCell
}

// countPointsAfter returns the number of history points that end after at.
func (r *RenderContext) countPointsAfter(at time.Duration) int {
	history := &r.Model.History
	return sort.Search(history.Len(), func(historyIndex int) bool { return history.Ago(historyIndex).At <= at })
}

// getPointRange returns the half-open range of History.Ago indexes of the value at offset.
func (x timeAxis) getPointRange(offset int) (from, to int) {
	history := &x.render.Model.History
	if x.period == 0 {
		from = x.getHistoryIndex(offset)
		return from, min(from+max(x.stride, minPointsPerValue), history.Len())
	}
	end := x.end - time.Duration(offset/widget.DotsPerCellX)*x.period
	from, to = x.render.countPointsAfter(end), x.render.countPointsAfter(end-x.period)
	if from == to && from > 0 && to < history.Len() { // one point spans the whole cell
		from--
	}
	return from, to
}

// computeMeans returns the mean of getValue over the points of each plotted value.
func (x timeAxis) computeMeans(getValue func(*metrics.Point) float64) []float64 {
	return x.aggregatePoints(getValue, false)
}

// computePeaks returns the maximum of getValue over the points of each plotted value.
func (x timeAxis) computePeaks(getValue func(*metrics.Point) float64) []float64 {
	return x.aggregatePoints(getValue, true)
}

// allocateSeries returns n zeros that are valid until the next BeginFrame.
func (r *RenderContext) allocateSeries(n int) []float64 {
	r.seriesBuffer = slices.Grow(r.seriesBuffer, n)[:len(r.seriesBuffer)+n]
	values := r.seriesBuffer[len(r.seriesBuffer)-n:]
	clear(values)
	return values
}

// computeMedians returns the median of getValue over the points of each plotted value.
func (x timeAxis) computeMedians(getValue func(*metrics.Point) float64) []float64 {
	values := x.render.allocateSeries(x.cellCount * widget.DotsPerCellX)
	window := make([]float64, 0, 32)
	for offset := range values {
		window = window[:0]
		for historyIndex, to := x.getPointRange(offset); historyIndex < to; historyIndex++ {
			if v := getValue(x.render.Model.History.Ago(historyIndex)); isKnown(v) {
				window = append(window, v)
			}
		}
		slices.Sort(window)
		values[len(values)-1-offset] = append(window, math.NaN())[len(window)/2]
	}
	return values
}

// sampleLimits returns getValue of each plotted value's newest point, so that steps are not smoothed.
func (x timeAxis) sampleLimits(getValue func(*metrics.Point) float64) []float64 {
	values := x.render.allocateSeries(x.cellCount * widget.DotsPerCellX)
	for offset := range values {
		values[len(values)-1-offset] = math.NaN()
		if historyIndex, to := x.getPointRange(offset); historyIndex < to {
			values[len(values)-1-offset] = getValue(x.render.Model.History.Ago(historyIndex))
		}
	}
	return values
}

func (x timeAxis) aggregatePoints(getValue func(*metrics.Point) float64, usePeak bool) []float64 {
	r, n := x.render, x.cellCount*widget.DotsPerCellX
	values := r.allocateSeries(n)
	for offset := range n {
		sum, peak, knownCount := 0.0, 0.0, 0.0
		for historyIndex, to := x.getPointRange(offset); historyIndex < to; historyIndex++ {
			if v := getValue(r.Model.History.Ago(historyIndex)); !math.IsNaN(v) {
				sum, peak, knownCount = sum+v, max(peak, v), knownCount+1
			}
		}
		values[n-1-offset] = sum / knownCount
		if usePeak && knownCount > 0 {
			values[n-1-offset] = peak
		}
	}
	return values
}

// getCellOffset returns the distance of time at from the right edge, in cells.
func (x timeAxis) getCellOffset(at time.Duration) int {
	if x.period > 0 {
		return int((x.end - at) / x.period)
	}
	return max(x.render.countPointsAfter(at)-1-x.skippedPoints, 0) * x.stretch / (x.stride * widget.DotsPerCellX)
}

// visitMarkers calls visit for each visible change and injection, newest first.
func (x timeAxis) visitMarkers(visit func(widget.Mark, *metrics.Marker)) {
	markers := &x.render.Model.Markers
	for historyIndex := range markers.Len() {
		marker := markers.Ago(historyIndex)
		mark := widget.Mark{Offset: x.getCellOffset(marker.At), Style: theme.Accent}
		if mark.Offset >= x.cellCount || x.render.countPointsAfter(marker.At) >= metrics.HistoryLength {
			return
		}
		if marker.Kind == sample.EventInjected {
			mark.Style = theme.Violet
		}
		visit(mark, marker)
	}
}

// drawChart draws chart in box, with the markers, and time labels in the bottom border.
func (x timeAxis) drawChart(box canvas.Area, title string, chart widget.Chart, notes ...widget.Span) {
	x.visitMarkers(func(mark widget.Mark, _ *metrics.Marker) { chart.Marks = append(chart.Marks, mark) })
	inside := widget.DrawBox(box, title, notes...)
	chart.Draw(inside)
	if inside.Empty() {
		return
	}
	x.drawTimeLabels(box.Row(box.H-1).Sub(1+widget.AxisWidth, 0, x.cellCount, 1))
}

func (x timeAxis) drawTimeLabels(border canvas.Area) {
	border.DrawRight(0, " now", theme.Muted)
	history := &x.render.Model.History
	step := 25 // cells per label: whole seconds at 10 points per second
	if x.cellCount < narrowChartCells {
		step = 10
	} else if x.stretch > 1 || x.period > 0 {
		step = 20
	}
	newest, _ := x.getPointRange(0)
	for offset := step; offset < x.cellCount-1; offset += step {
		if historyIndex, to := x.getPointRange(offset * widget.DotsPerCellX); historyIndex < to {
			age := history.Ago(newest).At - history.Ago(historyIndex).At
			if age > 400*time.Millisecond { // prevents flicker from sampling jitter
				age = age.Round(time.Second / 2)
			}
			widget.DrawSpans(border, max(x.cellCount-offset-4, 0), 0, widget.Label(" -"), widget.Label(units.FormatDuration(age)), widget.Label(" "))
		}
	}
}

// drawMarkerLabels draws each marker's glyph in row, and its text to the right or else the left, if it fits.
func (x timeAxis) drawMarkerLabels(row canvas.Area) {
	const minLabelWidth = 10
	row = row.Sub(1+widget.AxisWidth, 0, x.cellCount, 1)
	nextLabelX := row.W + 1 // leftmost column used by newer markers
	var pendingLabel widget.Span
	drawPendingLabel := func(from int) {
		if width := min(canvas.Width(pendingLabel.Text), nextLabelX-1-from); width > 0 && width >= min(minLabelWidth, canvas.Width(pendingLabel.Text)) {
			row.Sub(nextLabelX-1-width, 0, width, 1).DrawTruncated(0, 0, pendingLabel.Text, pendingLabel.Style)
			nextLabelX -= width + 1
		}
	}
	x.visitMarkers(func(mark widget.Mark, marker *metrics.Marker) {
		markX := row.W - 1 - mark.Offset
		if markX >= nextLabelX {
			return
		}
		drawPendingLabel(markX + 3)
		row.Set(markX, 0, '▼', mark.Style)
		pendingLabel = widget.Styled(marker.Text, mark.Style)
		if markX+canvas.Width(marker.Text)+3 <= nextLabelX {
			row.DrawText(markX+2, 0, marker.Text, mark.Style)
			pendingLabel.Text = ""
		}
		nextLabelX = markX
	})
	drawPendingLabel(0)
}
