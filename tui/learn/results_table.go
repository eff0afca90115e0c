package learn

import (
	"slices"

	"github.com/tpviz/tpviz/internal/experiment/lesson"
	"github.com/tpviz/tpviz/tui/canvas"
	"github.com/tpviz/tpviz/tui/theme"
	"github.com/tpviz/tpviz/tui/widget"
)

// buildResultsTable returns a table with a column per variant and bars under the primary metric.
func buildResultsTable(l *lesson.Lesson, results lesson.Results, width int) []rowDrawer {
	const maxColumnWidth = 18
	cells := l.FormatTable(results)
	cells[0][0] = l.Parameter
	widths, spareWidth := make([]int, len(cells[0])), width
	for x := range widths {
		for _, texts := range cells {
			widths[x] = max(widths[x], canvas.Width(texts[x])+1)
		}
		spareWidth -= widths[x]
	}
	// Bars are comparable only at equal widths.
	barWidth := maxColumnWidth
	for x := 1; x < len(widths); x++ {
		widths[x] = max(min(widths[x]+spareWidth/len(results), max(widths[x], maxColumnWidth)), 1)
		barWidth = min(barWidth, widths[x]-1)
	}
	newTableRow := func(label string, style canvas.Style, draw func(cell canvas.Area, variant int)) rowDrawer {
		return func(a canvas.Area) {
			a.CutLeft(widths[0]).DrawTruncated(0, 0, label, style)
			for i := range results {
				draw(a.CutLeft(widths[i+1]).From(1), i)
			}
		}
	}
	var rows []rowDrawer
	for y, texts := range cells {
		labelStyle, style := theme.Muted, theme.Text
		switch y {
		case 0:
			labelStyle, style = theme.Accent|canvas.Bold, theme.Accent|canvas.Bold
		case 1:
			labelStyle, style = theme.Warn|canvas.Bold, theme.Warn|canvas.Bold
		}
		rows = append(rows, newTableRow(texts[0], labelStyle, func(cell canvas.Area, i int) { cell.DrawTruncated(0, 0, texts[i+1], style) }))
	}
	var values []float64
	for _, r := range results {
		values = append(values, l.ReadMetric(l.Watch[0], r))
	}
	bars := newTableRow("", theme.Text, func(cell canvas.Area, i int) {
		widget.DrawBar(cell.CutLeft(barWidth), values[i]/widget.FindPeak(values), theme.ThroughputGradient)
	})
	return slices.Insert(rows, 2, bars)
}
