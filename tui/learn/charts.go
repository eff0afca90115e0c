package learn

import (
	"math"
	"sort"
	"time"

	"github.com/tpviz/tpviz/internal/analysis/report"
	"github.com/tpviz/tpviz/internal/experiment/lesson"
	"github.com/tpviz/tpviz/tui/canvas"
	"github.com/tpviz/tpviz/tui/theme"
	"github.com/tpviz/tpviz/tui/widget"
)

const (
	minChartHeight = 4 // a title and three rows
	maxChartHeight = 12
	chartAxisWidth = 9
)

// getMinChartsHeight returns the height at which drawCharts shows all of a lesson's charts.
func getMinChartsHeight(l *lessonState) int { return 2 + minChartHeight*len(l.Charts) }

// drawCharts draws a row for each charted metric that fits, and a column for each variant. All
// columns have the same time axis, and a row has one vertical scale.
func drawCharts(a canvas.Area, l *lessonState) {
	var runs [][]lesson.Point
	var end time.Duration
	for i := range l.runs {
		points := l.runs[i].Load().ListPoints()
		runs = append(runs, points)
		if len(points) > 0 {
			end = max(end, points[len(points)-1].End)
		}
	}
	chartCount := min(len(l.Charts), (a.H-2)/minChartHeight)
	if chartCount <= 0 || end == 0 {
		return
	}
	columnWidth := (a.W - chartAxisWidth + 1) / len(runs)
	getColumn := func(row canvas.Area, variant int) canvas.Area {
		return row.Sub(chartAxisWidth+variant*columnWidth, 0, columnWidth-1, row.H)
	}
	heading := a.CutTop(1)
	for i, name := range l.File.VariantNames() {
		getColumn(heading, i).DrawTruncated(0, 0, name, theme.Accent|canvas.Bold)
	}
	chartHeight := min((a.H-1)/chartCount, maxChartHeight)
	for chartIndex, metric := range l.listChartMetrics()[:chartCount] {
		row := a.CutTop(chartHeight)
		row.CutTop(1).DrawTruncated(0, 0, metric.Label, theme.Warn|canvas.Bold)
		series := make([][]float64, len(runs))
		peak := 0.0
		for i, points := range runs {
			series[i] = resamplePoints(points, chartIndex, end, getColumn(row, i).W*widget.DotsPerCellX)
			peak = max(peak, widget.FindPeak(series[i]))
		}
		scale := widget.Scale{Top: 1}
		if peak > 0 {
			scale.Top = widget.RoundUp(peak)
		}
		axis := row.Sub(0, 0, chartAxisWidth-1, row.H)
		axis.DrawRight(row.H-1, "0", theme.Muted)
		axis.DrawRight(0, metric.Format(scale.Top), theme.Muted)
		for i := range runs {
			row.Sub(chartAxisWidth+i*columnWidth-1, 0, 1, row.H).Fill('│', theme.Faint)
			widget.DrawFilledPlot(getColumn(row, i), series[i], scale, theme.ThroughputGradient)
		}
	}
	for i := range runs {
		getColumn(a.Row(0), i).DrawRight(0, report.Seconds.Format(end.Seconds()), theme.Muted)
	}
}

// resamplePoints returns count values of one chart, evenly spaced up to end. Those after the run's
// last point are NaN.
func resamplePoints(points []lesson.Point, chartIndex int, end time.Duration, count int) []float64 {
	values := make([]float64, max(count, 0))
	for i := range values {
		at := time.Duration((float64(i) + 0.5) / float64(count) * float64(end))
		values[i] = math.NaN()
		if index := sort.Search(len(points), func(index int) bool { return points[index].End >= at }); index < len(points) {
			values[i] = points[index].Values[chartIndex]
		}
	}
	return values
}
