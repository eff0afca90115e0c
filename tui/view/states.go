package view

import (
	"github.com/tpviz/tpviz/internal/analysis/metrics"
	"github.com/tpviz/tpviz/tui/canvas"
	"github.com/tpviz/tpviz/tui/theme"
	"github.com/tpviz/tpviz/tui/widget"
)

// stateStyles distinguishes states by glyph as well as colour: glyph for one worker, fill for a chart area.
var stateStyles = [metrics.ThreadStateCount]struct {
	glyph, fill         rune
	text, history, area canvas.Style
}{
	metrics.Running:   {'▶', '█', theme.Good, theme.GoodArea, theme.GoodArea},
	metrics.Runnable:  {'▷', '▚', theme.Cool, theme.Cool, theme.Cool},
	metrics.Throttled: {'╳', '╳', theme.Violet, theme.Violet, theme.Violet},
	metrics.Blocked:   {'■', '▓', theme.Bad, theme.BadArea, theme.BadArea},
	metrics.Stopped:   {'□', '▓', theme.Bad, theme.BadArea, theme.BadArea},
	metrics.Held:      {'◆', '▒', theme.Warn, theme.WarnArea, theme.WarnArea},
	metrics.Idle:      {'·', '░', theme.Muted, theme.Faint, theme.Surface},
	metrics.Asleep:    {'·', '░', theme.Muted, theme.Faint, theme.Surface},
}

var (
	// statesBySeverity lists first the states in which work waits.
	statesBySeverity = []metrics.ThreadState{
		metrics.Stopped, metrics.Blocked, metrics.Throttled, metrics.Runnable, metrics.Held, metrics.Running, metrics.Asleep, metrics.Idle,
	}
	// statesByActivity is the order of worker glyphs in a row.
	statesByActivity = []metrics.ThreadState{
		metrics.Running, metrics.Runnable, metrics.Throttled, metrics.Blocked, metrics.Stopped, metrics.Held, metrics.Idle, metrics.Asleep,
	}
)

// FormatState returns the glyph and name of state, in its colour.
func FormatState(state metrics.ThreadState) widget.Span {
	return widget.Styled(string(stateStyles[state].glyph)+" "+state.String(), stateStyles[state].text)
}

// drawWorkerGlyphs draws a glyph per worker or, if those do not fit, a glyph and a count per state. It returns
// the column after them.
func drawWorkerGlyphs(cell canvas.Area, counts *StateCounts) int {
	x, fitsEach := 0, counts.Total() <= min(cell.W, 12)
	for _, state := range statesByActivity {
		count, style := counts[state], stateStyles[state]
		if fitsEach {
			cell.Sub(x, 0, count, 1).Fill(style.glyph, style.text)
			x += count
		} else if count > 0 {
			cell.Set(x, 0, style.glyph, style.text)
			x = cell.DrawTruncated(x+1, 0, FormatInteger(float64(count)), style.text) + 1
		}
	}
	return x
}

// drawStateBar draws a glyph per worker. If those do not fit, each state gets one cell and a share of the rest.
func drawStateBar(cell canvas.Area, counts *StateCounts) {
	remainingCount, spareWidth := counts.Total(), min(cell.W, counts.Total())
	for _, count := range counts {
		remainingCount, spareWidth = remainingCount-min(count, 1), spareWidth-min(count, 1)
	}
	for _, state := range statesByActivity {
		if counts[state] == 0 {
			continue
		}
		extraCount := counts[state] - 1
		extraWidth := (max(spareWidth, 0)*extraCount + remainingCount/2) / max(remainingCount, 1)
		cell.CutLeft(1+extraWidth).Fill(stateStyles[state].glyph, stateStyles[state].text)
		remainingCount, spareWidth = remainingCount-extraCount, spareWidth-extraWidth
	}
}
