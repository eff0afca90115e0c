package tui

import (
	"math"
	"strconv"
	"strings"

	"github.com/tpviz/tpviz/internal/analysis/report"
	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/setting"
	"github.com/tpviz/tpviz/internal/units"
	"github.com/tpviz/tpviz/tui/canvas"
	"github.com/tpviz/tpviz/tui/theme"
	"github.com/tpviz/tpviz/tui/topologyview"
	"github.com/tpviz/tpviz/tui/view"
	"github.com/tpviz/tpviz/tui/widget"
)

// drawHeader draws the name and kind of the source. A narrow row truncates the name, never the kind.
func (d *Dashboard) drawHeader(row canvas.Area) {
	v, gap := d.snapshot, widget.Label(" ")
	requiredSpans := []widget.Span{d.formatSourceKind(), gap, widget.Value(d.render.FormatClock(v.At))}
	for _, span := range []widget.Span{d.formatPlaybackState(), d.formatPinning(), d.formatRecordingState()} {
		if span.Text != "" {
			requiredSpans = append(requiredSpans, gap, gap, span)
		}
	}
	overheadSpans := []widget.Span{widget.Label("own cpu "), widget.Styled(d.overhead.String()+" ", theme.Text)}
	spareWidth := row.W - widget.MeasureSpans(requiredSpans...)
	if width := widget.MeasureSpans(overheadSpans...); spareWidth >= width+10 {
		widget.DrawSpans(row.CutRight(width), 0, 0, overheadSpans...)
		spareWidth -= width + 1
	}
	if spareWidth >= canvas.Width(v.Info.Name)+9 {
		spareWidth -= widget.AppendSpans(&row, 0, widget.Styled(" tpviz ", theme.Accent|canvas.Bold)).W
	}
	row.CutLeft(min(canvas.Width(v.Info.Name)+3, spareWidth)).Inset(1, 0).DrawTruncated(0, 0, v.Info.Name, theme.Strong)
	row = row.From(widget.DrawSpans(row, 0, 0, requiredSpans...) + 2)

	tree := d.render.Tree
	cpus := topologyview.FormatCount(len(tree.Order), "CPU")
	if allowed := d.render.CountAllowedCPUs(); allowed < len(tree.Order) {
		cpus = strconv.Itoa(allowed) + " of " + cpus
	}
	row.CutRight(1)
	counts := widget.Label(topologyview.FormatCount(tree.CoreCount(), "core") + " / " + cpus)
	if widget.MeasureSpans(counts) > row.W {
		counts.Text = cpus
	}
	widget.AppendSpans(&row, 2, counts)
	if v.Info.Machine != "" {
		widget.AppendSpans(&row, 2, widget.Label(v.Info.Machine))
	} else if v.Info.PID != 0 {
		widget.AppendSpans(&row, 2, widget.Label("pid "+strconv.Itoa(v.Info.PID)))
	}
}

func (d *Dashboard) formatSourceKind() widget.Span {
	traits := d.snapshot.Info.Kind.Traits()
	switch {
	case d.snapshot.Replay && traits.Simulated:
		return widget.Badge("REPLAY "+traits.Label, theme.Violet)
	case d.snapshot.Replay:
		return widget.Badge("REPLAY", theme.Accent)
	case traits.Simulated:
		return widget.Badge(traits.Label, theme.Violet)
	case traits.Attached:
		return widget.Badge(traits.Label, theme.Cool)
	}
	return widget.Badge(traits.Label, theme.Good)
}

// formatPlaybackState returns the ended, paused, rewound or speed label, or an empty span at normal speed.
func (d *Dashboard) formatPlaybackState() widget.Span {
	v := d.snapshot
	speed := ""
	switch {
	case math.IsInf(v.Speed, 1):
		speed = " max speed"
	case v.Speed > 1:
		speed = " ×" + units.FormatNumber(v.Speed)
	case v.Speed < 1:
		speed = " ×1/" + view.FormatInteger(1/v.Speed)
	}
	switch {
	case v.Ended && !v.Rewound:
		return widget.Badge("ENDED", theme.Bad)
	case v.Paused:
		return widget.Badge("PAUSED"+speed, theme.Warn)
	case v.Rewound && !v.Replay:
		return widget.Badge("REWOUND"+speed, theme.Warn)
	case speed != "":
		return widget.Styled(speed[1:], theme.Warn|canvas.Bold)
	}
	return widget.Span{}
}

// formatPinning returns the most severe pinning status of all pools.
func (d *Dashboard) formatPinning() widget.Span {
	var seen [sample.PinningUnsupported + 1]bool
	soft := false
	for _, pool := range d.render.Sample.Pools {
		seen[min(pool.Pinning, sample.PinningUnsupported)] = true
		soft = soft || pool.Settings != nil && pool.Settings[setting.Affinity] == setting.AffinitySoft
	}
	switch {
	case seen[sample.PinningFailed]:
		return widget.Styled("pinning failed", theme.Bad|canvas.Bold)
	case seen[sample.PinningUnsupported]:
		return widget.Styled("unpinned: unsupported", theme.Warn)
	case seen[sample.PinningOff] && seen[sample.Pinned]:
		return widget.Styled("partly pinned", theme.Warn)
	case seen[sample.PinningOff]:
		return widget.Styled("unpinned", theme.Warn)
	case seen[sample.Pinned] && soft:
		return widget.Styled("softly pinned", theme.Good)
	case seen[sample.Pinned]:
		return widget.Styled("pinned", theme.Good)
	}
	if !d.render.HasTaskData() {
		return d.formatRuntime()
	}
	return widget.Label("pinning " + units.Unknown)
}

// formatRuntime returns the name and version of an attached process's runtime, or an empty span.
func (d *Dashboard) formatRuntime() widget.Span {
	service := d.render.Sample.Service
	if service == nil {
		return widget.Span{}
	}
	return widget.Styled(strings.TrimSpace(service.RuntimeName+" "+service.RuntimeVersion), theme.Text)
}

func (d *Dashboard) formatRecordingState() widget.Span {
	switch {
	case d.snapshot.RecordErr != nil:
		return widget.Badge("REC FAILED", theme.Bad)
	case d.snapshot.Recording != "":
		return widget.Styled("● REC", theme.Bad)
	}
	return widget.Span{}
}

func (d *Dashboard) drawTabs(row canvas.Area) {
	d.drawHighlightedMetric(&row)
	nameWidth := 0
	for _, v := range d.views {
		nameWidth += len(v.Name())
	}
	fitsPadded := nameWidth+4*len(d.views) <= row.W
	isCompact := !fitsPadded && nameWidth+2*len(d.views) <= row.W
	for i, v := range d.views {
		number := strconv.Itoa(i + 1)
		spans := []widget.Span{widget.Styled(" "+number+" ", theme.Accent), widget.Label(v.Name() + " ")}
		switch {
		case isCompact && i == d.tabIndex:
			spans = []widget.Span{widget.Styled(number+v.Name(), theme.BadgeStyle(theme.Accent)), widget.Label(" ")}
		case isCompact:
			spans = []widget.Span{widget.Styled(number, theme.Accent), widget.Label(v.Name() + " ")}
		case i == d.tabIndex:
			spans = []widget.Span{widget.Badge(number+" "+v.Name(), theme.Accent)}
		case !fitsPadded:
			spans = spans[:1]
		}
		d.render.AddHitRegion(widget.AppendSpans(&row, 0, spans...).Rect, view.Target{Kind: view.TabTarget, Index: i})
	}
	if droppedText := d.formatDroppedEvents(); len(droppedText)+4 <= row.W {
		row.Inset(1, 0).DrawRight(0, droppedText, theme.Quiet)
	}
}

// formatDroppedEvents returns the count of events dropped by the source's rate limit, or "" if it is 0.
func (d *Dashboard) formatDroppedEvents() string {
	if dropped := d.render.Sample.EventsDropped; dropped > 0 {
		return units.FormatNumber(float64(dropped)) + " routine events not listed"
	}
	return ""
}

// drawHighlightedMetric draws Highlight.Metric at the right end of row and removes those columns.
func (d *Dashboard) drawHighlightedMetric(row *canvas.Area) {
	if name := d.options.Highlight.Metric; name != "" {
		if metric, err := report.LookupMetric(name); err == nil {
			recent := d.render.Recent
			badge := widget.Badge(metric.Label+" "+metric.FormatFrom(report.Between(d.snapshot.Info, recent.From, recent.To)), theme.Warn)
			widget.DrawSpans(row.CutRight(widget.MeasureSpans(badge)), 0, 0, badge)
		}
	}
}
