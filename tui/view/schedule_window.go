package view

import (
	"cmp"
	"slices"
	"time"

	"github.com/tpviz/tpviz/internal/schedule"
	"github.com/tpviz/tpviz/internal/units"
	"github.com/tpviz/tpviz/tui/canvas"
	"github.com/tpviz/tpviz/tui/theme"
)

// columnWidths are the zoom levels: 1, 2 and 5 times each power of ten, from 100 ns to 500 ms.
var columnWidths = func() (widths []time.Duration) {
	for unit := 100 * time.Nanosecond; unit < time.Second; unit *= 10 {
		widths = append(widths, unit, 2*unit, 5*unit)
	}
	return widths
}()

// scheduleWindow maps columns to times. It follows the displayed sample until the cursor anchors it.
type scheduleWindow struct {
	end, columnWidth time.Duration
	columnCount      int
	isZoomed         bool // the user has chosen columnWidth

	isAnchored bool
	cursor     time.Duration
	sampleTime time.Duration     // of the last update
	bounds     schedule.Interval // of the trace
}

func (w *scheduleWindow) getLength() time.Duration {
	return w.columnWidth * time.Duration(w.columnCount)
}

func (w *scheduleWindow) getStart() time.Duration { return w.end - w.getLength() }

// getColumn returns the column that contains at, which must not precede the window.
func (w *scheduleWindow) getColumn(at time.Duration) int {
	return int((at - w.getStart()) / w.columnWidth)
}

// chooseColumnWidth returns the finest zoom level at which the window covers length.
func (w *scheduleWindow) chooseColumnWidth(length time.Duration) time.Duration {
	index, _ := slices.BinarySearch(columnWidths, (length-1)/time.Duration(w.columnCount)+1)
	return columnWidths[min(index, len(columnWidths)-1)]
}

func (w *scheduleWindow) update(r *RenderContext, columnCount int) {
	const defaultLength, slowMotionLength = 50 * time.Millisecond, 5 * time.Millisecond
	hasSeeked := r.Sample.At < w.sampleTime
	w.columnCount, w.bounds, w.sampleTime = columnCount, r.Schedule.Interval, r.Sample.At
	w.isAnchored = w.isAnchored && !hasSeeked
	quota := r.Sample.Quota
	switch {
	case w.isZoomed || w.isAnchored:
	case r.SlowMotion:
		w.columnWidth = w.chooseColumnWidth(slowMotionLength)
	case quota != nil:
		w.columnWidth = w.chooseColumnWidth(2 * quota.Period)
	default:
		w.columnWidth = w.chooseColumnWidth(defaultLength)
	}
	if w.isAnchored {
		w.revealCursor()
		return
	}
	w.end = min(r.Sample.At, r.Schedule.End)
	if r.IsFinal { // a run often ends idle
		w.end = min(w.end, cmp.Or(findLastBurstEnd(r.Schedule, w.columnWidth), w.end))
	}
	if quota == nil || r.SlowMotion {
		return
	}
	// Ending at a period boundary keeps the periods in the same columns from frame to frame.
	for _, mark := range slices.Backward(r.Schedule.ListMarks(w.end-min(quota.Period, w.getLength()), w.end+1)) {
		if mark.Kind != schedule.Steal {
			w.end = mark.At
			return
		}
	}
}

// findLastBurstEnd returns the last time that one of the source's threads stopped after running for minLength, or 0.
func findLastBurstEnd(history *schedule.History, minLength time.Duration) (end time.Duration) {
	const maxSkippedCount = 1000 // of each thread's segments
	for _, thread := range history.Threads {
		track := &thread.ByState[schedule.Running]
		for index := track.Len() - 1; !thread.IsOther && index >= max(track.Len()-maxSkippedCount, 0); index-- {
			if segment := track.At(index); segment.End-segment.Start >= minLength {
				end = max(end, segment.End)
				break
			}
		}
	}
	return end
}

// revealCursor limits the cursor to the trace, and scrolls by whole columns until the window contains it.
func (w *scheduleWindow) revealCursor() {
	w.cursor = max(min(w.cursor, w.bounds.End-1), w.bounds.Start)
	if w.cursor >= w.end {
		w.end += ((w.cursor-w.end)/w.columnWidth + 1) * w.columnWidth
	} else if start := w.getStart(); w.cursor < start {
		w.end -= ((start-w.cursor-1)/w.columnWidth + 1) * w.columnWidth
	}
}

// isDrawn reports whether update has run. Input before that has no effect.
func (w *scheduleWindow) isDrawn() bool { return w.columnCount > 0 }

func (w *scheduleWindow) placeCursor(column int) {
	if w.isDrawn() {
		w.cursor, w.isAnchored = w.getStart()+time.Duration(column)*w.columnWidth+w.columnWidth/2, true
		w.revealCursor()
	}
}

// moveCursor moves the cursor by delta columns. The first move places it in the middle.
func (w *scheduleWindow) moveCursor(delta int) {
	if w.isAnchored {
		w.placeCursor(w.getColumn(w.cursor) + delta)
	} else {
		w.placeCursor(w.columnCount / 2)
	}
}

func (w *scheduleWindow) pan(columnCount int) {
	w.moveCursor(0)
	if !w.isAnchored {
		return
	}
	shift := max(min(time.Duration(columnCount)*w.columnWidth, w.bounds.End-1-w.cursor), w.bounds.Start-w.cursor)
	w.end, w.cursor = w.end+shift, w.cursor+shift
}

// zoom moves by step zoom levels. The cursor stays in its column.
func (w *scheduleWindow) zoom(step int) {
	if !w.isDrawn() {
		return
	}
	index := slices.Index(columnWidths, w.columnWidth) + step
	columnsAfterCursor := time.Duration(w.columnCount - 1 - w.getColumn(w.cursor))
	w.columnWidth, w.isZoomed = columnWidths[min(max(index, 0), len(columnWidths)-1)], true
	if w.isAnchored {
		w.end = w.cursor + columnsAfterCursor*w.columnWidth + w.columnWidth/2
	}
}

// fitInterval centres the interval in a window about twice as long.
func (w *scheduleWindow) fitInterval(start, end time.Duration) {
	w.columnWidth, w.isZoomed = w.chooseColumnWidth((end-start)*3/2), true
	w.cursor = start + (end-start)/2
	w.end = w.cursor + w.getLength()/2
}

// drawTicks labels the time before the window's end, omitting labels that would cover a marker.
func (w *scheduleWindow) drawTicks(axis canvas.Area) {
	columnsPerTick := 20
	if slices.Index(columnWidths, w.columnWidth)%3 == 1 { // 2 times a power of ten
		columnsPerTick = 25
	}
	for offset := columnsPerTick; offset <= w.columnCount; offset += columnsPerTick {
		x, label := w.columnCount-offset, "-"+units.FormatDuration(time.Duration(offset)*w.columnWidth)
		if axis.Glyph(x, 0) == ' ' {
			axis.Set(x, 0, '│', theme.Faint)
		}
		isFree := true
		for i := range canvas.Width(label) {
			isFree = isFree && axis.Glyph(x+1+i, 0) == ' '
		}
		if isFree {
			axis.DrawText(x+1, 0, label, theme.Muted)
		}
	}
}
