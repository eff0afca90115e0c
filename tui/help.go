package tui

import (
	"github.com/tpviz/tpviz/internal/analysis/metrics"
	"github.com/tpviz/tpviz/tui/canvas"
	"github.com/tpviz/tpviz/tui/theme"
	"github.com/tpviz/tpviz/tui/view"
	"github.com/tpviz/tpviz/tui/widget"
)

const helpColumnWidth = 36

// newHelpDialog returns a dialog with the enabled key bindings and the glossary.
func (d *Dashboard) newHelpDialog() dialog {
	return &textDialog{title: "help", closeKey: "?", write: func(p *textLayout) {
		var lines [][]widget.Span
		var starts []int // index in lines of each group's heading
		keys := d.listActiveBindings()
		for i, b := range keys {
			if i == 0 || b.group != keys[i-1].group {
				starts = append(starts, len(lines))
				lines = append(lines, []widget.Span{widget.Value(b.group)})
			}
			lines = append(lines, []widget.Span{padValue(b.label, 6, theme.Accent|canvas.Bold), {Text: b.help}})
		}
		split := len(lines)
		for _, start := range starts {
			if p.area.W >= 2*helpColumnWidth && max(start, len(lines)-start) < max(split, len(lines)-split) {
				split = start
			}
		}
		block := p.reserveRows(max(split, len(lines)-split))
		for i, line := range lines {
			if i < split {
				widget.DrawSpans(block, 0, i, line...)
			} else {
				widget.DrawSpans(block, block.W/2, i-split, line...)
			}
		}
		p.addParagraph()
		d.writeGlossary(p)
	}}
}

func (d *Dashboard) writeGlossary(p *textLayout) {
	writeEntry := func(word widget.Span, meaning string) {
		widget.DrawSpans(p.getRemainingArea(), 0, 0, word)
		p.rowCount += widget.DrawParagraph(p.getRemainingArea().From(14), widget.Label(meaning))
	}
	writeEntry(view.FormatState(metrics.Running), "on a CPU")
	writeEntry(view.FormatState(metrics.Runnable), "waiting in the kernel's run queue; with a percentage, for that share of its active time in the last second")
	writeEntry(view.FormatState(metrics.Throttled), "descheduled until the quota's next period; likewise")
	writeEntry(widget.Value("active"), "running, runnable or throttled")
	writeEntry(view.FormatState(metrics.Blocked), "in a task and asleep: on I/O, a lock or another task")
	writeEntry(view.FormatState(metrics.Idle), "waiting for a task")
	if d.render.HasTaskData() {
		writeEntry(view.FormatState(metrics.Held), "parked although there is work: the active limit is reached")
		writeEntry(widget.Value("filler"), "a worker released because another one blocked")
		writeEntry(widget.Value("active limit"), "the pool's own limit on active workers")
		writeEntry(widget.Value("overshoot"), "active workers above it: a blocked one resumed")
		writeEntry(widget.Value("stole, stolen"), "tasks a second taken from other CPUs' queues, and by other CPUs")
	} else {
		writeEntry(view.FormatState(metrics.Asleep), "blocked or idle: neither the kernel nor the runtime tells which")
		writeEntry(view.FormatState(metrics.Stopped), "by a signal or a debugger")
	}
	writeEntry(widget.Value("quota"), "the kernel's limit on a cgroup's CPU time in each period")
	writeEntry(widget.Value("?"), "a value that this source cannot know")
}
