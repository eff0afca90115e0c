package view

import (
	"github.com/tpviz/tpviz/internal/analysis/metrics"
	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/tui/canvas"
	"github.com/tpviz/tpviz/tui/theme"
	"github.com/tpviz/tpviz/tui/widget"
)

// FormatEvent returns the timestamp, glyph and description of e.
func (r *RenderContext) FormatEvent(e *metrics.Event) []widget.Span {
	glyph, text := widget.Styled("· ", theme.Muted), theme.Muted
	switch e.Kind {
	case sample.EventChanged:
		glyph, text = widget.Styled("▼ ", theme.Accent), theme.Bright
	case sample.EventInjected:
		glyph, text = widget.Styled("▼ ", theme.Violet), theme.Bright
	case sample.EventBlocked, sample.EventFiller:
		glyph, text = widget.Styled("■ ", theme.Bad), theme.Text
	case sample.EventDied:
		glyph, text = widget.Styled("✗ ", theme.Bad), theme.Bright
	case sample.EventHeld:
		glyph = widget.Styled("◆ ", theme.Warn)
	case sample.EventResumed, sample.EventStarted:
		glyph = widget.Styled("▶ ", theme.Good)
	case sample.EventStole:
		glyph, text = widget.Styled("← ", theme.Violet), theme.Text
	case sample.EventNote, sample.EventDecision:
		text = theme.Text
	case sample.EventRetired:
	}
	return []widget.Span{widget.Label(r.FormatClock(e.At) + " "), glyph, widget.Styled(r.describeEvent(e), text)}
}

// describeEvent identifies an uninstrumented thread by the name in e.Text, because its worker ID is not shown anywhere.
func (r *RenderContext) describeEvent(e *metrics.Event) string {
	verb, isLifecycle := map[sample.EventKind]string{sample.EventStarted: " started", sample.EventRetired: " exited"}[e.Kind]
	if isLifecycle && e.Text != "" && !r.HasTaskData() {
		return e.Text + verb
	}
	return e.Describe()
}

// FormatEventSuffix explains a filler event, or why a blocked worker got no filler. Otherwise it returns "".
func (r *RenderContext) FormatEventSuffix(e *metrics.Event) string {
	if e.Kind == sample.EventFiller {
		return " to use the CPU"
	}
	if e.Kind != sample.EventBlocked || e.Text != "" {
		return ""
	}
	switch waits := r.Recent.Waits().Queue; {
	case waits[sample.CauseMaxThreads] > 0:
		return ": max threads is reached"
	case waits[sample.CauseBlockedWorkers] > 0:
		return ": it keeps its permit"
	case waits[sample.CauseNotGrowing] > 0:
		return ": the pool may not grow"
	case waits[sample.CauseMaxThreads] == 0:
		return ": none was needed then"
	}
	return ""
}

// DrawEvents lists the events, newest first.
func DrawEvents(box canvas.Area, r *RenderContext) {
	r.HasDrawnEvents = true
	a := widget.DrawBox(box, "events").Inset(1, 0)
	if r.Model.Events.Len() == 0 {
		drawPlaceholder(a, "Nothing has happened yet.")
	}
	for historyIndex := 0; historyIndex < r.Model.Events.Len() && a.H > 0; historyIndex++ {
		event := r.Model.Events.Ago(historyIndex)
		if event.Kind == sample.EventStole { // the adjacent decision event includes it
			continue
		}
		spans := r.FormatEvent(event)
		if a.W < 60 && r.SlowMotion {
			spans = spans[1:]
		}
		indent := widget.DrawSpans(a, 0, 0, spans[:len(spans)-1]...)
		a.CutTop(widget.DrawParagraph(a.From(indent), spans[len(spans)-1]))
	}
}
