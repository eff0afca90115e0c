package view

import (
	"slices"
	"strings"

	"github.com/tpviz/tpviz/internal/analysis/diagnose"
	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/tui/theme"
	"github.com/tpviz/tpviz/tui/widget"
)

// BlindSpot is something that findings depend on and that the source cannot observe.
type BlindSpot struct{ Description, Remedy string }

// Format returns the description, followed by the remedy if there is one.
func (s BlindSpot) Format() []widget.Span {
	spans := []widget.Span{widget.Styled(s.Description, theme.Text)}
	if s.Remedy != "" {
		spans = append(spans, widget.Styled(" → "+s.Remedy, theme.Cool))
	}
	return spans
}

// ListBlindSpots returns the unreadable signals, merged by reason, and then what no signal shows.
func (r *RenderContext) ListBlindSpots() []BlindSpot {
	var spots []BlindSpot
	for remaining := r.listUnavailable(); len(remaining) > 0; {
		first := remaining[0]
		var signals []string
		remaining = slices.DeleteFunc(remaining, func(other sample.Unavailable) bool {
			if other.Reason == first.Reason {
				signals = append(signals, other.Signal)
			}
			return other.Reason == first.Reason
		})
		spots = append(spots, BlindSpot{"Cannot read " + strings.Join(signals, ", ") + ": " + first.Reason + ".", first.Remedy})
	}
	if !r.HasTaskData() {
		for _, subject := range diagnose.DescribeCoverage(r.Sample).BlindSpots {
			spots = append(spots, BlindSpot{Description: "Not visible: " + subject + "."})
		}
	}
	return spots
}

// listUnavailable returns a copy of Sample.Unavailable without the schedule, which no finding reads.
func (r *RenderContext) listUnavailable() []sample.Unavailable {
	return slices.DeleteFunc(slices.Clone(r.Sample.Unavailable), func(u sample.Unavailable) bool { return u.Signal == "schedule" })
}

func (r *RenderContext) formatUnavailableSignals() string {
	var signals []string
	for _, unavailable := range r.listUnavailable() {
		signals = append(signals, unavailable.Signal)
	}
	return strings.Join(signals, ", ")
}

func (r *RenderContext) findUnavailable(signal string) (unavailable sample.Unavailable, found bool) {
	index := slices.IndexFunc(r.Sample.Unavailable, func(u sample.Unavailable) bool { return u.Signal == signal })
	if index < 0 {
		return unavailable, false
	}
	return r.Sample.Unavailable[index], true
}

// IsUnavailable reports whether the source failed to read signal.
func (r *RenderContext) IsUnavailable(signal string) bool {
	_, found := r.findUnavailable(signal)
	return found
}
