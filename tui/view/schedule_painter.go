package view

import (
	"slices"
	"strconv"
	"time"

	"github.com/tpviz/tpviz/internal/analysis/metrics"
	"github.com/tpviz/tpviz/internal/schedule"
	"github.com/tpviz/tpviz/tui/canvas"
	"github.com/tpviz/tpviz/tui/theme"
	"github.com/tpviz/tpviz/tui/widget"
)

// cellKind is what covers most of one column of a row. The first three have the values of schedule.State.
type cellKind uint8

const (
	runningCell cellKind = iota
	runnableCell
	throttledCell
	otherCell // a thread that is not the source's
	trackKindCount

	emptyCell
	lostCell
	untracedCell
)

var cellStyles = [...]struct {
	name  string
	glyph rune
	color canvas.Style
}{
	runningCell:   {"running", stateStyles[metrics.Running].fill, stateStyles[metrics.Running].area},
	runnableCell:  {"runnable", stateStyles[metrics.Runnable].fill, stateStyles[metrics.Runnable].area},
	throttledCell: {"throttled", stateStyles[metrics.Throttled].fill, stateStyles[metrics.Throttled].area},
	otherCell:     {"other", '░', theme.WarnArea},
	lostCell:      {"records lost", '?', theme.Warn},
	untracedCell:  {"not traced", '·', theme.Faint},
}

// threadColors distinguishes adjacent threads within the colour of the running state.
var threadColors = [...]canvas.Style{theme.CPUGradient.At(1), theme.CPUGradient.At(0), theme.LoadGradient.At(0.4), theme.LoadGradient.At(0)}

// getTracks returns the row's track of each kind, or nil.
func (row scheduleRow) getTracks() [trackKindCount]*schedule.Track {
	if row.thread != nil {
		byState := &row.thread.ByState
		return [trackKindCount]*schedule.Track{&byState[schedule.Running], &byState[schedule.Runnable], &byState[schedule.Throttled]}
	}
	return [trackKindCount]*schedule.Track{runningCell: &row.cpu.Running, throttledCell: &row.cpu.Throttled, otherCell: &row.cpu.Others}
}

// scheduleCell is one column of a row. Adjacent equal cells share a label.
type scheduleCell struct {
	kind       cellKind
	level      rune  // replaces the kind's glyph if the column is partly covered
	id, taskID int32 // of the Segment; id is mixedID if no single one dominates
}

const mixedID = -1

// schedulePainter draws rows. It reuses its buffers between frames.
type schedulePainter struct {
	history *schedule.History
	window  *scheduleWindow

	columns  [trackKindCount][]schedule.Column
	coverage []cellKind // emptyCell, lostCell or untracedCell for each column
}

func (p *schedulePainter) measure(track *schedule.Track, kind cellKind) []schedule.Column {
	columns := slices.Grow(p.columns[kind][:0], p.window.columnCount)[:p.window.columnCount]
	p.columns[kind] = columns
	if track == nil || !hasSegmentIn(track, p.window.getStart(), p.window.end) {
		clear(columns)
	} else {
		track.Measure(p.window.getStart(), p.window.columnWidth, columns)
	}
	return columns
}

func (p *schedulePainter) begin(history *schedule.History, window *scheduleWindow) {
	p.history, p.window, p.coverage = history, window, p.coverage[:0]
	traced, lost := p.measure(&history.Traced, runningCell), p.measure(&history.Lost, runnableCell)
	for x := range traced {
		kind := emptyCell
		if lost[x].Total > 0 {
			kind = lostCell
		} else if traced[x].Total == 0 {
			kind = untracedCell
		}
		p.coverage = append(p.coverage, kind)
	}
}

func (p *schedulePainter) drawRow(plot canvas.Area, row scheduleRow) {
	tracks := row.getTracks()
	for kind, track := range tracks {
		p.measure(track, cellKind(kind))
	}
	runStart, run := 0, p.classify(&tracks, 0)
	for x := 1; x < p.window.columnCount; x++ {
		if cell := p.classify(&tracks, x); cell != run {
			p.drawRun(plot.Sub(runStart, 0, x-runStart, 1), row, run)
			runStart, run = x, cell
		}
	}
	p.drawRun(plot.From(runStart), row, run)
}

func (p *schedulePainter) classify(tracks *[trackKindCount]*schedule.Track, x int) scheduleCell {
	const minTaskColumnCount = 4 // shorter tasks of one thread merge into one run
	kind, width := runningCell, p.window.columnWidth
	var covered time.Duration
	for candidate := range trackKindCount {
		covered += p.columns[candidate][x].Total
		if p.columns[candidate][x].Total > p.columns[kind][x].Total {
			kind = candidate
		}
	}
	if p.coverage[x] != emptyCell || covered == 0 {
		return scheduleCell{kind: p.coverage[x]}
	}
	if p.isShortBurst(x) {
		kind, covered = runningCell, p.columns[runningCell][x].Total
	}
	column, cell := p.columns[kind][x], scheduleCell{kind: kind, id: mixedID, taskID: schedule.NoTask}
	if kind == runnableCell || kind == throttledCell {
		if 4*covered < width {
			cell.level = '▁'
		}
		return cell
	}
	if 8*covered < 7*width {
		cell.level = widget.GetLevelGlyph(float64(covered) / float64(width))
	}
	segment, start := tracks[kind].At(column.Longest), p.window.getStart()+time.Duration(x)*width
	if overlap := min(segment.End, start+width) - max(segment.Start, start); 3*overlap >= column.Total {
		cell.id = segment.ID
	}
	if segment.End-segment.Start >= minTaskColumnCount*width {
		cell.taskID = segment.TaskID
	}
	return cell
}

// isShortBurst reports whether running starts in column x and fills less than half of the next. Such a burst
// would otherwise be invisible between long spans of another state.
func (p *schedulePainter) isShortBurst(x int) bool {
	running := p.columns[runningCell]
	return running[x].Total > 0 && x > 0 && running[x-1].Total == 0 && x+1 < len(running) && 2*running[x+1].Total < p.window.columnWidth
}

func (p *schedulePainter) drawRun(area canvas.Area, row scheduleRow, cell scheduleCell) {
	if cell.kind == emptyCell {
		return
	}
	style := cellStyles[cell.kind]
	if cell.kind == runningCell && cell.id != mixedID {
		tid := cell.id
		if row.thread != nil {
			tid = row.thread.TID
		}
		style.color = threadColors[uint32(tid)%uint32(len(threadColors))]
	}
	if cell.level != 0 {
		area.Fill(cell.level, style.color)
		return
	}
	if cell.kind == runningCell {
		style.glyph = '▇' // leaves a gap between rows
	}
	area.Fill(style.glyph, style.color)
	switch {
	case cell.kind != runningCell && cell.kind != otherCell:
		if len(style.name)+6 <= area.W {
			area.DrawCentered(0, " "+style.name+" ", style.color|canvas.Bold)
		}
	case cell.id != mixedID && area.W > 1:
		area.DrawText(0, 0, p.chooseLabel(row, cell, area.W), theme.BadgeStyle(style.color))
	}
}

// chooseLabel returns the most detailed name of a running cell's thread or CPU that fits in width.
func (p *schedulePainter) chooseLabel(row scheduleRow, cell scheduleCell, width int) string {
	var name string
	if row.thread != nil {
		name = "cpu " + strconv.Itoa(int(cell.id))
	} else if thread := p.history.FindThread(cell.id); thread != nil {
		name = thread.Name
	}
	shortName := getTrailingDigits(name)
	if cell.taskID != schedule.NoTask && width > len(shortName)+2 {
		task := strconv.Itoa(int(cell.taskID))
		if canvas.Width(name)+len(" task ")+len(task) < width {
			return name + " task " + task
		}
		if len(shortName)+len(" #")+len(task) < width {
			return shortName + " #" + task
		}
	}
	switch {
	case canvas.Width(name) <= width:
		return name
	case len(shortName) < width && row.thread == nil && cell.kind == runningCell:
		return shortName
	}
	return ""
}
