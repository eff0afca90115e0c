package schedule

import (
	"slices"
	"sort"
	"time"
)

// Segment is an interval of a Track.
type Segment struct {
	Start, End time.Duration
	ID         int32 // a TID on a CPU's track, a CPU's ID on a thread's, and a thread count on a level's
	TaskID     int32
}

type trackEntry struct {
	Segment
	totalBefore time.Duration // of the earlier entries
}

// Track is a sequence of disjoint segments, with prefix sums so that any range is measured in
// logarithmic time. A copy stays valid while the original grows.
type Track struct {
	entries []trackEntry // only ever appended to
	last    trackEntry   // not in entries, because it can still be extended; empty if the track is
	isLevel bool         // each segment counts ID times
}

// Len returns the number of segments.
func (t *Track) Len() int {
	if t.last.End == t.last.Start {
		return 0
	}
	return len(t.entries) + 1
}

// At returns the segment at index.
func (t *Track) At(index int) Segment { return t.getEntry(index).Segment }

func (t *Track) getEntry(index int) *trackEntry {
	if index == len(t.entries) {
		return &t.last
	}
	return &t.entries[index]
}

// Search returns the index of the first segment that ends after at, or Len.
func (t *Track) Search(at time.Duration) int { return t.searchFrom(0, at) }

// searchFrom gallops, since consecutive columns of a frame are usually a few segments apart.
func (t *Track) searchFrom(low int, at time.Duration) int {
	length, step := t.Len(), 1
	for low+step < length && t.entries[low+step-1].End <= at {
		low += step
		step *= 4
	}
	return low + sort.Search(min(step, length-low), func(i int) bool { return t.getEntry(low+i).End > at })
}

// Find returns the segment that contains at.
func (t *Track) Find(at time.Duration) (segment Segment, found bool) {
	if index := t.Search(at); index < t.Len() && t.At(index).Start <= at {
		return t.At(index), true
	}
	return Segment{}, false
}

// getTotalUntil returns the time covered before at, given index = Search(at).
func (t *Track) getTotalUntil(index int, at time.Duration) time.Duration {
	entry := t.getEntry(min(index, len(t.entries)))
	covered := max(min(at, entry.End)-entry.Start, 0)
	if t.isLevel {
		covered *= time.Duration(entry.ID)
	}
	return entry.totalBefore + covered
}

// Column summarizes one Track over one interval.
type Column struct {
	Total time.Duration // covered by segments; on a level's track, summed over threads

	// Longest is the index of the segment that covers most of the interval, if Total is positive.
	// Where there are many, it is the longest of a few that are evenly spread.
	Longest int
}

// Measure fills columns with consecutive intervals of columnWidth, from start on.
func (t *Track) Measure(start, columnWidth time.Duration, columns []Column) {
	const maxCandidateCount = 4
	first := t.Search(start)
	total := t.getTotalUntil(first, start)
	for i := range columns {
		end := start + columnWidth
		last := t.searchFrom(first, end)
		nextTotal := t.getTotalUntil(last, end)
		columns[i] = Column{Total: nextTotal - total, Longest: first}
		var longest time.Duration
		for index := first; index <= last && index < t.Len() && last > first; index += (last-first)/maxCandidateCount + 1 {
			entry := t.getEntry(index)
			if overlap := min(entry.End, end) - max(entry.Start, start); overlap > longest {
				longest, columns[i].Longest = overlap, index
			}
		}
		start, first, total = end, last, nextTotal
	}
}

// add appends segment, less any part that precedes the end of the track.
func (t *Track) add(segment Segment) {
	isEmpty := t.Len() == 0
	segment.Start = max(segment.Start, t.last.End)
	switch {
	case segment.End <= segment.Start:
	case isEmpty:
		t.last = trackEntry{Segment: segment}
	case segment.Start == t.last.End && segment.ID == t.last.ID && segment.TaskID == t.last.TaskID:
		t.last.End = segment.End
	default:
		t.entries = append(t.entries, t.last)
		t.last = trackEntry{segment, t.getTotalUntil(len(t.entries), t.last.End)}
	}
}

// dropBefore releases the segments that end by at.
func (t *Track) dropBefore(at time.Duration) {
	switch first := t.Search(at); {
	case first == t.Len():
		*t = Track{isLevel: t.isLevel}
	case first > 0:
		t.entries = slices.Clone(t.entries[first:])
	}
}
