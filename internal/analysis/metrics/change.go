package metrics

import (
	"strings"
	"time"

	"github.com/tpviz/tpviz/internal/sample"
)

const (
	comparisonSpan      = 3 * time.Second
	changeMergeInterval = time.Second // closer changes, as from key repeat, are merged
)

// Marker is a change or an injection, for the timelines.
type Marker struct {
	At   time.Duration
	Kind sample.EventKind // EventChanged or EventInjected
	Text string
}

// Change holds the windows before and after a marker. They have neither workers nor steals.
type Change struct {
	Marker
	Before, After Window
}

type changeTracker struct {
	window slidingWindow
	last   Marker
	before Window // To is nil until there is a change
	start  *sample.Sample
}

// LastChange returns the latest change or injection, if there has been one.
func (m *Model) LastChange() (Change, bool) {
	t := &m.change
	if t.start == nil {
		return Change{}, false
	}
	return Change{Marker: t.last, Before: t.before, After: t.getWindowSinceChange(m.latest)}, true
}

func (t *changeTracker) getWindowSinceChange(now *sample.Sample) Window {
	w := t.window.getWindow(now)
	if t.start != nil && t.start.At > w.From.At {
		w.From = t.start
	}
	return w
}

// addMarker records a marker that arrived with s. The last sample that it cannot have affected is previous.
func (t *changeTracker) addMarker(marker Marker, previous, s *sample.Sample) {
	if t.start != nil && marker.Kind == t.last.Kind && marker.At-t.last.At < changeMergeInterval {
		marker.Text = mergeChangeTexts(t.last.Text, marker.Text)
	} else {
		t.before = t.getWindowSinceChange(StripDetail(previous))
	}
	t.last, t.start = marker, StripDetail(s)
}

// mergeChangeTexts merges "max-threads 8 → 9" and "max-threads 9 → 10" into "max-threads 8 → 10".
func mergeChangeTexts(first, second string) string {
	const arrow = " → "
	origin, middle, _ := strings.Cut(first, arrow)
	head, end, ok := strings.Cut(second, arrow)
	if ok && head == origin[:strings.LastIndexByte(origin, ' ')+1]+middle {
		return origin + arrow + end
	}
	return second
}
