package tui

import (
	"slices"
	"strings"
	"time"

	"github.com/tpviz/tpviz/internal/monitor"
	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/tui/canvas"
	"github.com/tpviz/tpviz/tui/theme"
	"github.com/tpviz/tpviz/tui/view"
	"github.com/tpviz/tpviz/tui/widget"
)

const noticeDuration = 4 * time.Second

// notice is feedback for a key. It replaces the event line until the next key, or for noticeDuration.
type notice struct {
	text     string
	failed   bool
	shownAt  time.Time
	sequence int // Seq of the last monitor.Notice shown
}

func (n *notice) show(text string, failed bool) {
	n.text, n.failed, n.shownAt = text, failed, time.Now()
}

// update shows latest if its Seq is new, and reports whether it was.
func (n *notice) update(latest monitor.Notice) bool {
	if time.Since(n.shownAt) > noticeDuration {
		n.text = ""
	}
	if latest.Seq == n.sequence {
		return false
	}
	n.sequence = latest.Seq
	n.show(latest.Text, latest.Failed)
	return true
}

// drawStatus draws the first available of: the value prompt, a notice, an error, the latest event.
func (d *Dashboard) drawStatus(row canvas.Area) {
	drawError := func(text string) {
		line, _, _ := strings.Cut(text, "\n")
		widget.DrawSpans(row, 0, 0, widget.Styled("✗ ", theme.Bad), widget.Styled(line, theme.Bad|canvas.Bold))
	}
	event, hasEvent := d.render.Model.Headline()
	switch v := d.snapshot; {
	case d.controls.typing:
		d.drawPrompt(row)
	case d.notice.text != "" && d.notice.failed:
		drawError(d.notice.text)
	case d.notice.text != "":
		widget.DrawSpans(row, 0, 0, widget.Styled("› ", theme.Accent), widget.Styled(d.notice.text, theme.Bright))
	case v.Err != nil:
		drawError(v.Err.Error())
	case v.Ended && !v.Rewound && !v.Replay:
		message := "The run has ended."
		if v.Info.Kind.Traits().Attached {
			message = "The process has exited."
		}
		widget.DrawSpans(row, 0, 0, widget.Value(message), widget.Label(" This is what was last seen: [ rewinds, w saves."))
	case v.RecordErr != nil && (!hasEvent || v.At-event.At > noticeDuration || event.Kind > sample.EventInjected):
		drawError("recording stopped: " + v.RecordErr.Error())
	case hasEvent:
		spans := d.render.FormatEvent(&event)
		if row.H > 1 {
			widget.DrawParagraph(row, spans...)
			return
		}
		meaning := widget.Label(d.render.FormatEventSuffix(&event))
		if widget.MeasureSpans(spans...)+len(meaning.Text) > row.W { // omit the timestamp
			spans = spans[1:]
		}
		row = row.From(widget.DrawSpans(row, 0, 0, spans...))
		widget.AppendSpans(&row, 0, meaning)
	}
}

// showsScrubBar reports whether the source is a replay, is rewound or has ended.
func (d *Dashboard) showsScrubBar() bool {
	return d.snapshot.Replay || d.snapshot.Rewound || d.snapshot.Ended
}

// drawScrubBar draws the playback position in the history, with marks for findings and changes.
func (d *Dashboard) drawScrubBar(row canvas.Area) {
	v := d.snapshot
	widget.AppendSpans(&row, 1, widget.Label(view.FormatClock(v.Oldest)))
	end := view.FormatClock(v.Newest)
	row.CutRight(len(end)+1).DrawRight(0, end, theme.Muted)
	getColumn := func(at time.Duration) int {
		return int(float64(row.W-1)*float64(at-v.Oldest)/float64(max(v.Newest-v.Oldest, 1)) + 0.5)
	}
	row.Fill('─', theme.Faint)
	row.Sub(0, 0, getColumn(v.At), 1).Fill('━', theme.Accent)
	for _, mark := range v.Marks {
		if mark.Kind == monitor.MarkChange {
			row.Set(getColumn(mark.At), 0, '▼', theme.Violet)
		} else if !d.options.HideFindings {
			row.Set(getColumn(mark.At), 0, '!', theme.Bad|canvas.Bold)
		}
	}
	row.Set(getColumn(v.At), 0, '●', theme.Strong)
	d.render.AddHitRegion(row.Rect, view.Target{Kind: view.ScrubTarget})
}

// drawKeyHints draws the hints that fit, by priority. Help and quit are always included.
func (d *Dashboard) drawKeyHints(row canvas.Area) {
	drawHint := func(row *canvas.Area, label, text string) {
		area := widget.AppendSpans(row, 2, widget.Styled(label, theme.Accent|canvas.Bold), widget.Label(" "), widget.Label(text))
		if len(label) == 1 {
			d.render.AddHitRegion(area.Rect, view.Target{Kind: view.KeyTarget, Index: int(label[0])})
		}
	}
	if d.controls.typing {
		widget.DrawKeyHints(row, "Enter", "apply", "Esc", "cancel")
		return
	}
	fixedHints := row.CutRight(len("  ? help  q quit")).From(2)
	drawHint(&fixedHints, "?", "help")
	drawHint(&fixedHints, "q", "quit")
	if openHint := d.getOpenHint(); openHint != "" {
		drawHint(&row, "Enter", openHint)
	}
	keys := d.listActiveBindings()
	slices.SortStableFunc(keys, func(a, b binding) int { return d.getHintPriority(&b) - d.getHintPriority(&a) })
	for _, b := range keys {
		if b.hint == "pause" && d.snapshot.Paused {
			b.hint = "resume"
		}
		if b.hint != "" && (b.hint != "now" || d.snapshot.Rewound && !d.snapshot.Replay) {
			drawHint(&row, b.label, b.hint)
		}
	}
}

func (d *Dashboard) getHintPriority(b *binding) int {
	switch {
	case b.group == playbackGroup && (d.showsScrubBar() || d.snapshot.Paused || d.snapshot.Speed != 1):
		return 3 + boolToInt(b.hint == "now" || b.hint == "pause")
	case b.group == d.views[d.tabIndex].Name():
		return 3
	case b.hint == "block":
		return 2
	case b.group == settingGroup && d.canChange(), b.hint == "hog", b.hint == "burst":
		return 1
	}
	return 0
}
