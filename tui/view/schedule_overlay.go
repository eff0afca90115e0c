package view

import (
	"slices"
	"time"

	"github.com/tpviz/tpviz/internal/analysis/metrics"
	"github.com/tpviz/tpviz/internal/schedule"
	"github.com/tpviz/tpviz/internal/units"
	"github.com/tpviz/tpviz/tui/canvas"
	"github.com/tpviz/tpviz/tui/theme"
	"github.com/tpviz/tpviz/tui/widget"
)

var threadStates = [schedule.StateCount]metrics.ThreadState{metrics.Running, metrics.Runnable, metrics.Throttled}

// listLevelStates returns the states that the source can be in.
func listLevelStates(r *RenderContext) []schedule.State {
	if r.Sample.Quota == nil && r.Schedule.Levels[schedule.Throttled].Len() == 0 {
		return []schedule.State{schedule.Running, schedule.Runnable}
	}
	return []schedule.State{schedule.Running, schedule.Runnable, schedule.Throttled}
}

func formatScheduleLegend(r *RenderContext) []widget.Span {
	var legend []widget.Span
	appendEntry := func(kind cellKind) {
		style := cellStyles[kind]
		legend = append(legend, widget.Label("  "), widget.Styled(string(style.glyph)+" "+style.name, style.color))
	}
	for _, state := range listLevelStates(r) {
		appendEntry(cellKind(state))
	}
	if r.Schedule.SeesOtherProcesses || slices.ContainsFunc(r.Schedule.CPUs, func(cpu *schedule.CPUTracks) bool { return cpu.Others.Len() > 0 }) {
		appendEntry(otherCell)
	}
	return legend[1:]
}

// drawLevels charts the number of threads in each state in rows that it removes from the bottom of a.
func (v *Schedule) drawLevels(a *canvas.Area, r *RenderContext, nameWidth int) {
	const minRowCount, maxHeight = 4, 4
	states := listLevelStates(r)
	// The CPU rows also show running and throttling, so those charts are omitted if every CPU then fits.
	spareRowCount := a.H - r.Model.Machine.AllowedCPUCount
	if !v.threadsOnly && spareRowCount > 0 && spareRowCount < len(states) {
		states = states[1 : 1+spareRowCount]
	}
	if a.H < minRowCount+len(states) {
		return
	}
	height := min(max((a.H-len(v.rows))/len(states), a.H/16, 1), maxHeight)
	for _, state := range slices.Backward(states) {
		rows, columns := a.CutBottom(height), v.painter.measure(&r.Schedule.Levels[state], runningCell)
		peak := float64(slices.MaxFunc(columns, func(a, b schedule.Column) int { return int(a.Total - b.Total) }).Total)
		style, width := stateStyles[threadStates[state]], float64(v.window.columnWidth)
		rows.Sub(1, rows.H-1, nameWidth-1, 1).DrawTruncated(0, 0, state.String(), style.text)
		if rows.H > 1 {
			rows.Sub(1, rows.H-2, nameWidth-1, 1).DrawTruncated(0, 0, "peak "+units.FormatNumber(peak/width), theme.Muted)
		}
		for x, column := range columns {
			if cell := rows.Sub(nameWidth+1+x, 0, 1, rows.H); v.painter.coverage[x] == emptyCell && column.Total > 0 {
				widget.DrawVerticalBar(cell, (1-0.125/float64(height))*float64(column.Total)/max(peak, width), style.area)
			}
		}
	}
}

// drawMarks draws the period boundaries, the steals and the cursor, where the zoom level resolves them.
func (v *Schedule) drawMarks(axis, body canvas.Area, r *RenderContext, visibleRows []scheduleRow) {
	const minPeriodColumnCount, minCellsPerSteal, maxStealColumnWidth = 4, 16, 200 * time.Microsecond
	drawLine := func(x int, marker, glyph rune, style canvas.Style) {
		axis.Set(x, 0, marker, style)
		for y := range body.H {
			if body.Glyph(x, y) == ' ' {
				body.Set(x, y, glyph, style)
			}
		}
	}
	w := &v.window
	marks := r.Schedule.ListMarks(w.getStart(), w.end)
	showsPeriods := r.Sample.Quota != nil && r.Sample.Quota.Period >= minPeriodColumnCount*w.columnWidth
	showsSteals := w.columnWidth <= maxStealColumnWidth && len(marks)*minCellsPerSteal <= w.columnCount*r.Model.Machine.AllowedCPUCount
	if !showsPeriods && !showsSteals {
		marks = nil
	}
	for i := range marks {
		switch mark := &marks[i]; {
		case mark.Kind != schedule.Steal && showsPeriods:
			drawLine(w.getColumn(mark.At), '▼', '┊', theme.Muted)
		case mark.Kind == schedule.Steal && showsSteals:
			y := slices.IndexFunc(visibleRows, func(row scheduleRow) bool { return row.cpu != nil && row.cpu.ID == mark.CPU })
			if x := w.getColumn(mark.At) - 1; !isLabelGlyph(body.Glyph(x, y)) { // the task's label starts in the next column
				body.Set(x, y, '»', theme.Accent|canvas.Bold)
			}
		}
	}
	if w.isAnchored {
		x, y, glyph := w.getColumn(w.cursor), v.selectedRow-v.scrollOffset, '┼'
		drawLine(x, '↓', '│', theme.Accent|canvas.Bold)
		if isLabelGlyph(body.Glyph(x, y)) {
			glyph = body.Glyph(x, y)
		}
		body.Set(x, y, glyph, theme.BadgeStyle(theme.Accent))
	}
}

func isLabelGlyph(glyph rune) bool { return glyph > ' ' && glyph <= '~' }

// cursorSegment is a segment of the selected row.
type cursorSegment struct {
	schedule.Segment
	kind cellKind
}

// findCursorSegment returns the longest segment of the kind that covers most of the cursor's column.
func (v *Schedule) findCursorSegment() (hit cursorSegment, found bool) {
	w := &v.window
	if !w.isAnchored || v.selectedRow >= len(v.rows) {
		return hit, false
	}
	var best schedule.Column
	start := w.cursor - (w.cursor-w.getStart())%w.columnWidth
	for kind, track := range v.rows[v.selectedRow].getTracks() {
		if track == nil {
			continue
		}
		var columns [1]schedule.Column
		track.Measure(start, w.columnWidth, columns[:])
		if columns[0].Total > best.Total {
			best, hit = columns[0], cursorSegment{track.At(columns[0].Longest), cellKind(kind)}
		}
	}
	return hit, best.Total > 0
}

// drawStatus describes the cursor's segment or, without a cursor, the mean thread counts of the window.
func (v *Schedule) drawStatus(row canvas.Area, r *RenderContext) {
	w := &v.window
	if w.isAnchored && len(v.rows) > 0 {
		widget.DrawSpans(row, 0, 0, v.describeCursor(r)...)
		return
	}
	var traced, level [1]schedule.Column
	r.Schedule.Traced.Measure(w.getStart(), w.getLength(), traced[:])
	widget.AppendSpans(&row, 1, widget.Label("mean threads:"))
	for _, state := range listLevelStates(r) {
		r.Schedule.Levels[state].Measure(w.getStart(), w.getLength(), level[:])
		mean := metrics.Ratio(float64(level[0].Total), float64(traced[0].Total))
		widget.AppendSpans(&row, 2, FormatState(threadStates[state]), widget.Value(" "+units.FormatNumber(mean)))
	}
	if !r.Schedule.SeesOtherProcesses {
		widget.AppendSpans(&row, 2, widget.Label("other processes are not traced"))
	}
	if !r.Schedule.SeesWakeups {
		widget.AppendSpans(&row, 2, widget.Label("runnable only after preemption"))
	}
}

func (v *Schedule) describeCursor(r *RenderContext) []widget.Span {
	row, cursor := v.rows[v.selectedRow], v.window.cursor
	hit, found := v.findCursorSegment()
	if coverage := v.painter.coverage[v.window.getColumn(cursor)]; coverage != emptyCell {
		return []widget.Span{widget.Label(formatPreciseClock(cursor) + " "), widget.Styled(cellStyles[coverage].name, theme.Warn)}
	}
	if !found {
		return []widget.Span{widget.Label(formatPreciseClock(cursor) + " "), widget.Styled(describeEmptyCell(row, r.Schedule), theme.Text)}
	}
	thread, cpuID := row.thread, hit.ID
	if row.cpu != nil {
		thread, cpuID = r.Schedule.FindThread(hit.ID), row.cpu.ID
	}
	subject, state := "every thread", cellStyles[hit.kind]
	if thread != nil && (row.cpu == nil || hit.kind != throttledCell) {
		subject = formatThreadName(thread, r)
	}
	if hit.kind == otherCell {
		state.name = "running (other)"
	}
	length := units.FormatDuration(hit.End - hit.Start)
	if hit.End >= r.Schedule.End || hit.Start <= r.Schedule.Start {
		length = metrics.LowerBoundPrefix + length
	}
	spans := []widget.Span{
		widget.Label(formatPreciseClock(hit.Start) + " "), widget.Value(subject + " "), widget.Styled(state.name, state.color|canvas.Bold),
		widget.Label(" for "), widget.Value(length), widget.Label(" on cpu " + formatID(int(cpuID))),
	}
	if hit.TaskID != schedule.NoTask {
		spans = append(spans, widget.Label(", task "+formatID(int(hit.TaskID))))
	}
	for _, mark := range r.Schedule.ListMarks(hit.Start, hit.Start+1) {
		if mark.Kind == schedule.Steal && mark.CPU == cpuID {
			return append(spans, widget.Styled(", stolen from cpu "+formatID(int(mark.VictimCPU)), theme.Accent))
		}
	}
	return spans
}

func describeEmptyCell(row scheduleRow, history *schedule.History) string {
	switch {
	case row.thread != nil && history.SeesWakeups:
		return "sleeping"
	case row.thread != nil:
		return "sleeping, or woken and waiting for a CPU"
	case history.SeesOtherProcesses:
		return "idle"
	}
	return "idle, or running another process"
}
