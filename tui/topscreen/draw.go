package topscreen

import (
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/tpviz/tpviz/internal/top"
	"github.com/tpviz/tpviz/internal/units"
	"github.com/tpviz/tpviz/tui/canvas"
	"github.com/tpviz/tpviz/tui/theme"
	"github.com/tpviz/tpviz/tui/widget"
)

// The columns of the table.
const (
	pointerColumn = iota
	nameColumn
	programColumn
	processCountColumn
	cpusColumn
	quotaColumn
	quotaBarColumn
	throttledColumn
	lastThrottledColumn
	lifetimeColumn
	pressureColumn
)

func newTable(width int) widget.Table {
	table := widget.Table{
		pointerColumn:       {Width: 1},
		nameColumn:          {Title: "cgroup", Width: 20, Grow: 4},
		programColumn:       {Title: "program", Width: 9, Grow: 1, HidePriority: 3},
		processCountColumn:  {Title: "pids", Width: 5, AlignRight: true, HidePriority: 7},
		cpusColumn:          {Title: "CPUs", Width: 6, AlignRight: true},
		quotaColumn:         {Title: "quota", Width: 5, AlignRight: true, HidePriority: 1},
		quotaBarColumn:      {Title: "quota used", Width: 12, Grow: 1, HidePriority: 6},
		throttledColumn:     {Title: "throttled", Width: 9, AlignRight: true},
		lastThrottledColumn: {Title: "last", Width: 5, AlignRight: true, HidePriority: 5},
		lifetimeColumn:      {Title: "lifetime", Width: 8, AlignRight: true, HidePriority: 2},
		pressureColumn:      {Title: "pressure", Width: 8, AlignRight: true, HidePriority: 4},
	}
	table.Fit(width)
	return table
}

// Draw implements terminal.Page.
func (s *Screen) Draw(fullArea canvas.Area) {
	const minHeightWithFooter = 8
	a := fullArea
	s.drawHeader(a.CutTop(1))
	if a.H >= minHeightWithFooter {
		s.drawKeyHints(a.CutBottom(1).Inset(1, 0))
		s.drawSelectedGroup(a.CutBottom(3))
	}
	table := newTable(a.W - 1)
	table.DrawHeader(a.CutTop(1))
	s.scrollOffset, s.listRect = widget.ClampScrollOffset(s.scrollOffset, s.cursor, a.H, len(s.rows)), a.Rect
	for y := range min(a.H, len(s.rows)-s.scrollOffset) {
		drawGroup(table, a.Row(y), s.rows[s.scrollOffset+y])
		if s.scrollOffset+y == s.cursor {
			widget.DrawSelection(a.Row(y))
		}
	}
	if s.picker != nil {
		s.picker.Draw(fullArea)
	}
}

func (s *Screen) drawHeader(row canvas.Area) {
	throttledCount := 0
	for i := range s.snapshot.Groups {
		if s.snapshot.Groups[i].ThrottledPeriods > 0 {
			throttledCount++
		}
	}
	widget.AppendSpans(&row, 1, widget.Styled(" tpviz top ", theme.Accent|canvas.Bold), widget.Badge("LIVE", theme.Good))
	widget.AppendSpans(&row, 2, widget.Label(" cgroups "), widget.Value(strconv.Itoa(len(s.snapshot.Groups))))
	if s.snapshot.Window > 0 {
		widget.AppendSpans(&row, 2, widget.Label("throttled in the last "+s.formatWindow()+" "),
			widget.Styled(strconv.Itoa(throttledCount), widget.DimIfZero(float64(throttledCount), theme.Bad|canvas.Bold)))
	}
	widget.AppendSpans(&row, 2, widget.Label("cgroup v"+strconv.Itoa(s.snapshot.Version)))
}

func (s *Screen) formatWindow() string {
	return max(s.snapshot.Window.Round(time.Second), time.Second).String()
}

func drawGroup(table widget.Table, row canvas.Area, g *top.Group) {
	nameStyle := theme.Text
	if g.ThrottledPeriods > 0 {
		nameStyle = theme.Bad | canvas.Bold
	} else if len(g.SubtreePIDs) == 0 {
		nameStyle = theme.Quiet
	}
	table.DrawCell(row, nameColumn, g.Name, nameStyle)
	table.DrawCell(row, programColumn, g.Program, theme.Muted)
	if g.Unreadable {
		table.DrawCell(row, programColumn, "unreadable", theme.Warn)
	} else {
		table.DrawCell(row, processCountColumn, strconv.Itoa(len(g.SubtreePIDs)), theme.Muted)
	}
	table.DrawCell(row, cpusColumn, g.FormatCPUsUsed(), widget.DimIfZero(g.CPUsUsed-0.005, theme.Strong))
	table.DrawCell(row, quotaColumn, g.FormatQuota(), widget.DimIfZero(g.QuotaCPUs, theme.Text))
	if g.QuotaCPUs > 0 {
		widget.DrawBar(table.Cell(row, quotaBarColumn), g.CPUsUsed/g.QuotaCPUs, theme.LoadGradient)
	}
	table.DrawCell(row, throttledColumn, g.FormatThrottled(), widget.DimIfZero(g.ThrottledPeriods, theme.Bad|canvas.Bold))
	if seconds := float64(g.SinceThrottled); seconds == 0 {
		table.DrawCell(row, lastThrottledColumn, "now", theme.Bad)
	} else if seconds > 0 {
		table.DrawCell(row, lastThrottledColumn, formatAge(seconds), theme.Warn)
	}
	table.DrawCell(row, lifetimeColumn, g.FormatLifetime(), widget.DimIfZero(g.LifetimeThrottledPeriods, theme.Warn))
	table.DrawCell(row, pressureColumn, units.FormatPercent(g.Pressure), widget.DimIfZero(g.Pressure-0.005, theme.Text))
}

func formatAge(seconds float64) string {
	if seconds < 100 {
		return fmt.Sprintf("-%.0fs", math.Ceil(seconds-0.1))
	}
	return fmt.Sprintf("-%.0fm", seconds/60)
}

func (s *Screen) drawSelectedGroup(a canvas.Area) {
	a.CutTop(1).Fill('─', theme.Faint)
	a = a.Inset(1, 0)
	if len(s.rows) == 0 {
		a.DrawTruncated(0, 0, "no cgroup matches", theme.Muted)
		return
	}
	g := s.rows[s.cursor]
	a.DrawTruncated(0, 0, g.Path, theme.Strong)
	switch {
	case s.notice != "":
		a.DrawTruncated(0, 1, s.notice, theme.Warn)
	case g.Unreadable:
		a.DrawTruncated(0, 1, "its files cannot be read; sudo tpviz top may show it", theme.Warn)
	case math.IsNaN(g.QuotaCPUs):
		a.DrawTruncated(0, 1, "no quota of its own", theme.Muted)
	default:
		a.DrawTruncated(0, 1, fmt.Sprintf("periods throttled: %s in %s, %.0f/%.0f ever; quota %s per %s",
			g.FormatThrottled(), s.formatWindow(), g.LifetimeThrottledPeriods, g.LifetimePeriods,
			units.FormatDuration(time.Duration(g.QuotaCPUs*float64(g.Period))), units.FormatDuration(g.Period)), theme.Muted)
	}
}

func (s *Screen) drawKeyHints(row canvas.Area) {
	if s.isSearching {
		widget.AppendSpans(&row, 2, widget.Label("search "), widget.Value(s.filter), widget.Styled(" ", canvas.Reverse))
		widget.DrawKeyHints(row, "Enter", "attach", "Esc", "clear")
		return
	}
	widget.DrawKeyHints(row, "↑↓", "select", "Enter", "attach", "p", "processes", "/", "search", "q", "quit")
}
