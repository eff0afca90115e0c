package monitor

import (
	"slices"
	"sort"
	"time"

	"github.com/tpviz/tpviz/internal/analysis/diagnose"
	"github.com/tpviz/tpviz/internal/sample"
)

const (
	// minEntryDistance is the number of samples between entries while the set of findings is unchanged.
	minEntryDistance = 10
	maxMarkCount     = 1 << 14
)

// timelineIndex holds the marks and findings from one sequential pass, so that the findings at a time do not
// depend on how it was reached.
type timelineIndex struct {
	marks         []Mark // shared with views, so elements are never overwritten
	entries       []indexEntry
	latest        []diagnose.Finding
	indexedUntil  time.Duration // the time of the last indexed sample
	complete      bool
	entryDistance int // above minEntryDistance for a very long recording
	skippedCount  int
}

type indexEntry struct {
	at       time.Duration
	findings []diagnose.Finding
}

func (index *timelineIndex) add(s *sample.Sample, active []diagnose.Finding) {
	for _, e := range s.Events {
		if e.Kind == sample.EventChanged || e.Kind == sample.EventInjected {
			index.marks = append(index.marks, Mark{At: s.At, Kind: MarkChange, Text: e.Text})
		}
	}
	hasChanged := len(active) != len(index.latest)
	for _, f := range active {
		if !slices.ContainsFunc(index.latest, func(old diagnose.Finding) bool { return old.ID == f.ID }) {
			index.marks, hasChanged = append(index.marks, Mark{At: s.At, Kind: MarkFinding, Text: f.Title}), true
		}
	}
	index.marks = index.marks[max(len(index.marks)-maxMarkCount, 0):]
	index.latest, index.indexedUntil = slices.Clone(active), s.At
	index.skippedCount++
	if hasChanged || len(active) > 0 && index.skippedCount >= max(index.entryDistance, minEntryDistance) {
		index.entries, index.skippedCount = append(index.entries, indexEntry{s.At, index.latest}), 0
	}
}

// dropBefore drops the marks and entries that no time from oldest on needs.
func (index *timelineIndex) dropBefore(oldest time.Duration) {
	for len(index.marks) > 0 && index.marks[0].At < oldest {
		index.marks = index.marks[1:]
	}
	for len(index.entries) > 1 && index.entries[1].at <= oldest {
		index.entries = index.entries[1:]
	}
}

// getFindings returns the findings that were active at a time. known is false if that time is not indexed yet.
func (index *timelineIndex) getFindings(at time.Duration) (active []diagnose.Finding, known bool) {
	if at >= index.indexedUntil {
		return index.latest, at == index.indexedUntil
	}
	if i := sort.Search(len(index.entries), func(i int) bool { return index.entries[i].at > at }); i > 0 {
		active = index.entries[i-1].findings
	}
	return active, true
}

// findAdjacentMark returns the time of the nearest mark after at, or before it if direction is negative.
func (index *timelineIndex) findAdjacentMark(at time.Duration, direction int) (time.Duration, bool) {
	i := sort.Search(len(index.marks), func(i int) bool { return index.marks[i].At > at })
	if direction < 0 {
		i = sort.Search(i, func(i int) bool { return index.marks[i].At >= at }) - 1
	}
	if i < 0 || i == len(index.marks) {
		return 0, false
	}
	return index.marks[i].At, true
}
