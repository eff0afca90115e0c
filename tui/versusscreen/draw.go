package versusscreen

import (
	"fmt"
	"strconv"

	"github.com/tpviz/tpviz/internal/analysis/metrics"
	"github.com/tpviz/tpviz/internal/experiment/versus"
	"github.com/tpviz/tpviz/internal/units"
	"github.com/tpviz/tpviz/tui/canvas"
	"github.com/tpviz/tpviz/tui/theme"
	"github.com/tpviz/tpviz/tui/widget"
)

var sideColors = [2]canvas.Style{theme.Cool, theme.Violet}

func getSideName(side int) string { return string(rune('A' + side)) }

// Draw implements terminal.Page.
func (s *Screen) Draw(a canvas.Area) {
	const minHeightWithFooter = 12
	s.drawHeader(a.CutTop(1))
	findingRowCount := 0
	if a.H >= minHeightWithFooter {
		s.drawKeyHints(a.CutBottom(1).Inset(1, 0))
		s.drawStatus(a.CutBottom(1).Inset(1, 0))
		findingRowCount = min(a.H/7, 5)
	}
	width := a.W / 2
	for side := range s.frame.Sides {
		column := a.CutLeft(width)
		s.drawTotals(column.CutTop(2).Inset(1, 0), side)
		drawFindings(column.CutBottom(findingRowCount).Inset(1, 0), s.frame.Sides[side])
		s.drawCharts(column, side)
	}
}

func (s *Screen) drawHeader(row canvas.Area) {
	info := s.frame.Sides[0].Model.Info
	widget.AppendSpans(&row, 1, widget.Styled(" tpviz", theme.Accent|canvas.Bold))
	row.CutLeft(min(canvas.Width(info.Name)+1, row.W/3)).DrawTruncated(0, 0, info.Name, theme.Strong)
	widget.AppendSpans(&row, 1, widget.Badge("SIMULATED", theme.Violet))
	widget.AppendSpans(&row, 2, widget.Value(fmt.Sprintf("%.3fs", s.frame.At.Seconds())))
	if s.hasEnded() {
		widget.AppendSpans(&row, 2, widget.Badge("ENDED", theme.Bad))
	} else if s.options.Paused {
		widget.AppendSpans(&row, 2, widget.Badge("PAUSED", theme.Warn))
	}
	if s.options.Speed != 1 {
		widget.AppendSpans(&row, 2, widget.Styled("×"+strconv.FormatFloat(s.options.Speed, 'g', 3, 64), theme.Warn|canvas.Bold))
	}
	widget.AppendSpans(&row, 2, widget.Label(info.Machine))
}

// drawTotals draws the side's label, and its task counts since the start.
func (s *Screen) drawTotals(a canvas.Area, side int) {
	widget.DrawSpans(a, 0, 0, widget.Badge(getSideName(side), sideColors[side]), widget.Value(" "+s.options.Labels[side]))
	tasks, row := s.frame.Sides[side].Model.Whole().TaskStats().Tasks, a.Row(1)
	widget.AppendSpans(&row, 2, widget.Label("arrived "), widget.Value(units.FormatNumber(tasks.Submitted)))
	widget.AppendSpans(&row, 2, widget.Label("done "), widget.Value(units.FormatNumber(tasks.Completed)))
	if lost := tasks.Rejected + tasks.Failed + tasks.Cancelled; lost > 0 {
		widget.AppendSpans(&row, 2, widget.Label("lost "), widget.Styled(units.FormatNumber(lost), theme.Bad|canvas.Bold))
	}
	widget.AppendSpans(&row, 2, widget.Label("pending "), widget.Value(units.FormatNumber(tasks.Pending())))
}

func drawFindings(a canvas.Area, side versus.Side) {
	if side.Ended {
		widget.AppendParagraph(&a, widget.Label("this run has ended"))
	} else if len(side.Findings) == 0 {
		widget.AppendParagraph(&a, widget.Label("no findings"))
	}
	for _, finding := range side.Findings {
		widget.AppendParagraph(&a, widget.Styled("! "+finding.Title+" ", theme.Bad|canvas.Bold), widget.Label(finding.Evidence))
	}
}

func (s *Screen) drawStatus(row canvas.Area) {
	if markers := &s.frame.Sides[0].Model.Markers; s.notice == "" && markers.Len() > 0 {
		marker := markers.Ago(0)
		widget.DrawSpans(row, 0, 0, widget.Styled("┊ "+metrics.Seconds(marker.At.Seconds()).String()+" ", theme.Violet), widget.Label(marker.Text))
	}
	row.DrawTruncated(0, 0, s.notice, theme.Bad)
}

func (s *Screen) drawKeyHints(row canvas.Area) {
	hints := []string{"q", "quit", "Space", "pause", "b", "block", "c", "hog", "u", "burst", "x", "crash", "< >", "speed", "r", "restart"}
	if pools := s.frame.Sides[0].Model.Latest().Pools; len(pools) > 1 {
		hints = append([]string{"p", "inject into " + pools[s.poolIndex%len(pools)].Name}, hints...)
	}
	widget.DrawKeyHints(row, append(hints, ".", "step", "B", "block all", "l", "block in lock")...)
}
