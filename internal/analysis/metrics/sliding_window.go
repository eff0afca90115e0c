package metrics

import (
	"slices"
	"time"

	"github.com/tpviz/tpviz/internal/sample"
)

// A slidingWindow retains this many samples per span, so it is up to 25% longer than its span.
const entriesPerSpan = 4

// slidingWindow retains the candidate start samples of a window that ends at the latest sample.
type slidingWindow struct {
	span           time.Duration
	maxSampleCount int // if above 0, the window is also no longer than this many samples
	sampleCount    int
	entries        []windowEntry
}

type windowEntry struct {
	*sample.Sample
	sampleNumber int
}

func (t *slidingWindow) add(s *sample.Sample) {
	if len(t.entries) > 0 && s.At == t.entries[len(t.entries)-1].At {
		return
	}
	t.sampleCount++
	isOlder := func(f windowEntry, divisor int) bool {
		return s.At-f.At >= t.span/time.Duration(divisor) || t.maxSampleCount > 0 && t.sampleCount-f.sampleNumber >= t.maxSampleCount/divisor
	}
	if len(t.entries) == 0 || isOlder(t.entries[len(t.entries)-1], entriesPerSpan) {
		t.entries = append(t.entries, windowEntry{s, t.sampleCount})
	}
	for len(t.entries) > 1 && isOlder(t.entries[1], 1) {
		t.entries = slices.Delete(t.entries, 0, 1)
	}
}

func (t *slidingWindow) getWindow(now *sample.Sample) Window {
	if len(t.entries) == 0 {
		return Window{From: now, To: now}
	}
	return Window{From: t.entries[0].Sample, To: now}
}

// StripDetail returns a copy of s without workers, steals and events, which is cheap to retain.
func StripDetail(s *sample.Sample) *sample.Sample {
	stripped := *s
	stripped.Workers, stripped.Steals, stripped.Events = nil, nil, nil
	return &stripped
}
