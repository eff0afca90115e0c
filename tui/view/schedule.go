package view

import (
	"time"

	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/schedule"
	"github.com/tpviz/tpviz/internal/units"
	"github.com/tpviz/tpviz/tui/canvas"
	"github.com/tpviz/tpviz/tui/theme"
	"github.com/tpviz/tpviz/tui/widget"
)

// Schedule shows which thread had each CPU, and which threads were runnable or throttled meanwhile.
type Schedule struct {
	window      scheduleWindow
	threadsOnly bool

	rows         []scheduleRow
	selectedRow  int
	scrollOffset int

	painter schedulePainter
	sampled historyPanel // shown where there is no trace
}

// scheduleRow is a CPU or, if thread is not nil, a thread.
type scheduleRow struct {
	cpu    *schedule.CPUTracks
	thread *schedule.ThreadTracks
}

// Name implements View.
func (*Schedule) Name() string { return "Schedule" }

// KeyBindings implements KeyBinder.
func (v *Schedule) KeyBindings() []KeyBinding {
	w := &v.window
	return []KeyBinding{
		{[]string{"i", "o", "z"}, "i o", "zoom", "zoom in, out", func(key int) { w.zoom(min(key, 1)*2 - 1) }},
		{[]string{"left", "right"}, "←→", "cursor", "move the cursor", func(key int) { w.moveCursor(key*2 - 1) }},
		{[]string{"shift+left", "shift+right", "H", "J"}, "H J", "pan", "pan left, right; or Shift-←→", func(key int) { w.pan((key%2*2 - 1) * w.columnCount / 2) }},
		{[]string{"t"}, "t", "threads", "hide or show the CPU rows", func(int) { v.threadsOnly, v.selectedRow = !v.threadsOnly, 0 }},
	}
}

// Draw implements View.
func (v *Schedule) Draw(a canvas.Area, r *RenderContext) {
	v.rows = v.rows[:0]
	refusal, isRefused := r.findUnavailable("schedule")
	if !v.hasTrace(r) {
		v.drawSampled(a, r, refusal)
		return
	}
	inside := widget.DrawBox(a, "schedule", formatScheduleLegend(r)...)
	if isRefused {
		widget.AppendParagraph(&inside, formatRefusal(refusal)...)
	}
	nameWidth := min(max(inside.W/7, 11), 24)
	v.window.update(r, max(inside.W-nameWidth-2, 1))
	v.painter.begin(r.Schedule, &v.window)
	getPlot := func(rows canvas.Area) canvas.Area { return rows.Sub(nameWidth+1, 0, v.window.columnCount, rows.H) }

	status, axis, body := inside.CutBottom(1).Inset(1, 0), inside.CutTop(1), inside
	v.listRows(r, inside.H)
	v.drawLevels(&inside, r, nameWidth)
	v.scrollOffset = widget.ClampScrollOffset(v.scrollOffset, v.selectedRow, inside.H, len(v.rows))
	visibleRows := v.rows[v.scrollOffset:min(v.scrollOffset+inside.H, len(v.rows))]
	for y, row := range visibleRows {
		line := inside.Row(y)
		v.painter.drawRow(getPlot(line), row)
		row.drawName(line.Sub(1, 0, nameWidth-1, 1), r)
		r.AddHitRegion(getPlot(line).Rect, Target{TimeTarget, v.scrollOffset + y})
		if v.scrollOffset+y == v.selectedRow {
			widget.DrawSelection(line.Sub(0, 0, nameWidth, 1))
		}
	}
	v.drawMarks(getPlot(axis), getPlot(body), r, visibleRows)
	v.window.drawTicks(getPlot(axis))
	v.drawStatus(status, r)
	v.drawFootnote(a, r, len(v.rows)-v.scrollOffset-len(visibleRows))
}

// hasTrace reports whether the trace reaches the displayed sample, or the user has anchored the window in it.
func (v *Schedule) hasTrace(r *RenderContext) bool {
	if r.Schedule == nil {
		return false
	}
	maxLag := time.Second
	if r.Sample.Quota != nil { // a period's freezes are known only after it ends
		maxLag += 2 * r.Sample.Quota.Period
	}
	return v.window.isAnchored || r.Sample.At > r.Schedule.Start && r.Sample.At-r.Schedule.End <= maxLag
}

func formatRefusal(refusal sample.Unavailable) []widget.Span {
	return append([]widget.Span{widget.Styled("? ", theme.Warn)}, BlindSpot{"No exact schedule: " + refusal.Reason + ".", refusal.Remedy}.Format()...)
}

// drawSampled draws each thread's state in the samples, and why there is no trace.
func (v *Schedule) drawSampled(a canvas.Area, r *RenderContext, refusal sample.Unavailable) {
	switch {
	case refusal.Reason != "":
	case r.Replay:
		refusal.Reason, refusal.Remedy = "this part of the recording has none", "record with --trace"
	default:
		refusal.Reason = "tracing runs only while this view is open, and has not covered this time"
	}
	text := a.Inset(1, 0)
	a.CutTop(widget.DrawParagraph(text, formatRefusal(refusal)...))
	v.sampled.draw(a, r, "sampled states")
}

// listRows lists the CPUs and then the recently active threads. If the allowed CPUs exceed maxCPUCount, it omits
// those that the source has not used.
func (v *Schedule) listRows(r *RenderContext, maxCPUCount int) {
	const minActivityWindow = 2 * time.Second // keeps the rows stable at a fine zoom
	if !v.threadsOnly {
		for _, cpu := range r.Model.Info.Topology.CPUs {
			tracks := r.Schedule.FindCPU(int32(cpu.ID))
			if tracks == nil {
				tracks = &schedule.CPUTracks{ID: int32(cpu.ID)}
			}
			if tracks.Running.Len() > 0 || cpu.Allowed && r.Model.Machine.AllowedCPUCount <= maxCPUCount {
				v.rows = append(v.rows, scheduleRow{cpu: tracks})
			}
		}
	}
	start := min(v.window.getStart(), v.window.end-minActivityWindow)
	for _, thread := range r.Schedule.Threads {
		track := &thread.ByState[schedule.Running]
		isActive := hasSegmentIn(track, start, v.window.end) || hasSegmentIn(&thread.ByState[schedule.Runnable], start, v.window.end)
		if isActive && !thread.IsOther {
			v.rows = append(v.rows, scheduleRow{thread: thread})
		}
	}
	v.selectedRow = max(min(v.selectedRow, len(v.rows)-1), 0)
}

func hasSegmentIn(track *schedule.Track, start, end time.Duration) bool {
	index := track.Search(start)
	return index < track.Len() && track.At(index).Start < end
}

func (row scheduleRow) drawName(cell canvas.Area, r *RenderContext) {
	if row.thread == nil {
		cell.DrawTruncated(0, 0, "cpu "+formatID(int(row.cpu.ID)), theme.Strong)
		return
	}
	drawThreadName(cell, formatThreadName(row.thread, r), theme.Text)
}

func formatThreadName(thread *schedule.ThreadTracks, r *RenderContext) string {
	if r.Model.Info.Kind.Traits().Simulated { // its TIDs are synthetic
		return thread.Name
	}
	return disambiguateThreadName(thread.Name, int(thread.TID))
}

func (v *Schedule) drawFootnote(box canvas.Area, r *RenderContext, hiddenRowCount int) {
	border := box.Row(box.H-1).Inset(2, 0)
	appendNote := func(text string, style canvas.Style) {
		widget.AppendSpans(&border, 1, widget.Styled(" "+text+" ", style))
	}
	if r.Schedule.LostCount > 0 {
		appendNote("? "+FormatInteger(float64(r.Schedule.LostCount))+" records lost", theme.Warn|canvas.Bold)
	}
	if hiddenRowCount > 0 {
		appendNote("↓ "+FormatInteger(float64(hiddenRowCount))+" more", theme.Muted)
	}
	appendNote("column "+units.FormatDuration(v.window.columnWidth), theme.Muted)
	if r.Sample.Quota != nil {
		appendNote("▼ quota period", theme.Muted)
	}
	appendNote("ends at "+formatPreciseClock(v.window.end), theme.Muted)
}

// PlaceCursor selects row and moves the cursor to xFraction of the window.
func (v *Schedule) PlaceCursor(row int, xFraction float64) {
	v.selectedRow = row
	v.window.placeCursor(int(xFraction*float64(v.window.columnCount-1) + 0.5))
}

// MoveSelection implements Navigable. Selecting a CPU's row also selects that CPU for injections.
func (v *Schedule) MoveSelection(r *RenderContext, rows int) {
	v.selectedRow = max(min(v.selectedRow+rows, len(v.rows)-1), 0)
	if len(v.rows) > 0 && v.rows[v.selectedRow].cpu != nil {
		r.CPUIndex = max(r.findDisplayIndex(int(v.rows[v.selectedRow].cpu.ID)), 0)
	}
}

// OpenHint implements Navigable.
func (v *Schedule) OpenHint(*RenderContext) string {
	if _, found := v.findCursorSegment(); found {
		return "fit span"
	}
	return ""
}

// Open implements Navigable. It zooms to the segment under the cursor.
func (v *Schedule) Open(*RenderContext) {
	if hit, found := v.findCursorSegment(); found {
		v.window.fitInterval(hit.Start, hit.End)
	}
}

// Back implements Navigable. It makes the window follow the displayed sample again.
func (v *Schedule) Back(*RenderContext) bool {
	wasAnchored := v.window.isAnchored
	v.window.isAnchored = false
	return wasAnchored
}
