package schedule

import (
	"cmp"
	"slices"
	"time"
)

// MaxSpans is the number of spans and marks that a History keeps. It drops its oldest quarter at a time.
const MaxSpans = 1 << 20

// History indexes consecutive batches. It is immutable, and nil is the empty one.
type History struct {
	Interval // from the oldest batch kept to the newest

	CPUs    []*CPUTracks    // ordered by ID; only those with a span
	Threads []*ThreadTracks // ordered by TID
	Marks   []Mark          // ordered by time

	Levels [StateCount]Track // how many of the source's threads are in each state
	Traced Track             // anything outside it is unknown, not idle
	Lost   Track             // the parts of Traced in which spans are missing

	LostCount                       int64
	SeesOtherProcesses, SeesWakeups bool

	batches   []batchSize
	spanCount int
}

type batchSize struct {
	end       time.Duration
	spanCount int
}

// CPUTracks is one CPU. The ID of each segment is a TID.
type CPUTracks struct {
	ID        int32
	Running   Track // the source's threads
	Others    Track // any other thread that is known to run here
	Throttled Track // some thread of the source is frozen here
}

// ThreadTracks is one thread. The ID of each segment is a CPU's.
type ThreadTracks struct {
	Thread
	ByState [StateCount]Track
}

func compareCPU(cpu *CPUTracks, id int32) int           { return cmp.Compare(cpu.ID, id) }
func compareThread(thread *ThreadTracks, tid int32) int { return cmp.Compare(thread.TID, tid) }

// FindCPU returns nil for a CPU without spans.
func (h *History) FindCPU(id int32) *CPUTracks {
	if index, found := slices.BinarySearchFunc(h.CPUs, id, compareCPU); found {
		return h.CPUs[index]
	}
	return nil
}

// FindThread returns nil for a thread without spans.
func (h *History) FindThread(tid int32) *ThreadTracks {
	if index, found := slices.BinarySearchFunc(h.Threads, tid, compareThread); found {
		return h.Threads[index]
	}
	return nil
}

// ListMarks returns the marks from start up to end.
func (h *History) ListMarks(start, end time.Duration) []Mark {
	search := func(at time.Duration) int {
		index, _ := slices.BinarySearchFunc(h.Marks, at, func(mark Mark, at time.Duration) int { return cmp.Compare(mark.At, at) })
		return index
	}
	return h.Marks[search(start):search(max(start, end))]
}

// Add returns h followed by batch, which must not start before h ends. The result shares memory
// with h, which stays valid but must not be added to again.
func (h *History) Add(batch *Batch) *History {
	next := &History{Start: batch.Start}
	if h != nil {
		*next = *h
	}
	next.End, next.SeesOtherProcesses, next.SeesWakeups = batch.End, batch.SeesOtherProcesses, batch.SeesWakeups
	next.Marks = append(next.Marks, batch.Marks...)
	next.Traced.add(Segment{Start: batch.Start, End: batch.End})
	next.LostCount += batch.LostCount
	for _, lost := range batch.Lost {
		next.Lost.add(Segment{Start: lost.Start, End: lost.End})
	}
	next.addSpans(batch)
	size := batchSize{batch.End, len(batch.Spans) + len(batch.Marks) + 1}
	next.batches, next.spanCount = append(next.batches, size), next.spanCount+size.spanCount
	if next.spanCount > MaxSpans {
		next.dropOldest()
	}
	return next
}

// addSpans copies each CPU and thread before it changes them.
func (h *History) addSpans(batch *Batch) {
	h.CPUs, h.Threads = slices.Clone(h.CPUs), slices.Clone(h.Threads)
	threads, cpus := make(map[int32]*ThreadTracks, len(batch.Threads)), map[int32]*CPUTracks{}
	for _, thread := range batch.Threads {
		threads[thread.TID] = copyOrInsert(&h.Threads, thread.TID, compareThread)
		threads[thread.TID].Thread = thread
	}
	var starts, ends [StateCount][]time.Duration
	for _, span := range batch.Spans {
		thread := threads[span.TID]
		if cpus[span.CPU] == nil {
			cpus[span.CPU] = copyOrInsert(&h.CPUs, span.CPU, compareCPU)
			cpus[span.CPU].ID = span.CPU
		}
		cpu, onCPU := cpus[span.CPU], Segment{span.Start, span.End, span.TID, span.TaskID}
		thread.ByState[span.State].add(Segment{span.Start, span.End, span.CPU, span.TaskID})
		switch {
		case thread.IsOther:
			cpu.Others.add(onCPU)
			continue
		case span.State == Running:
			cpu.Running.add(onCPU)
		case span.State == Throttled:
			cpu.Throttled.add(Segment{Start: span.Start, End: span.End, TaskID: NoTask})
		}
		starts[span.State], ends[span.State] = append(starts[span.State], span.Start), append(ends[span.State], span.End)
	}
	for state := range h.Levels {
		h.Levels[state].addLevels(starts[state], ends[state])
	}
}

// copyOrInsert replaces the row of rows with id by a copy, or inserts an empty one, and returns it.
func copyOrInsert[T any](rows *[]*T, id int32, compare func(*T, int32) int) *T {
	row := new(T)
	index, found := slices.BinarySearchFunc(*rows, id, compare)
	if found {
		*row = *(*rows)[index]
		(*rows)[index] = row
	} else {
		*rows = slices.Insert(*rows, index, row)
	}
	return row
}

// addLevels appends the number of intervals that overlap at each time. starts is sorted.
func (t *Track) addLevels(starts, ends []time.Duration) {
	t.isLevel = true
	slices.Sort(ends)
	var level int32
	var previous time.Duration
	for len(ends) > 0 {
		at, step := ends[0], int32(-1)
		if len(starts) > 0 && starts[0] < at {
			at, step, starts = starts[0], 1, starts[1:]
		} else {
			ends = ends[1:]
		}
		if level > 0 {
			t.add(Segment{Start: previous, End: at, ID: level})
		}
		previous, level = at, level+step
	}
}

func (h *History) dropOldest() {
	for len(h.batches) > 1 && h.spanCount > MaxSpans*3/4 {
		h.Start, h.spanCount, h.batches = h.batches[0].end, h.spanCount-h.batches[0].spanCount, h.batches[1:]
	}
	h.Marks = slices.Clone(h.ListMarks(h.Start, h.End+1))
	tracks := []*Track{&h.Traced, &h.Lost, &h.Levels[Running], &h.Levels[Runnable], &h.Levels[Throttled]}
	for i, cpu := range h.CPUs {
		h.CPUs[i] = new(*cpu)
		tracks = append(tracks, &h.CPUs[i].Running, &h.CPUs[i].Others, &h.CPUs[i].Throttled)
	}
	for i, thread := range h.Threads {
		h.Threads[i] = new(*thread)
		byState := &h.Threads[i].ByState
		tracks = append(tracks, &byState[Running], &byState[Runnable], &byState[Throttled])
	}
	for _, track := range tracks {
		track.dropBefore(h.Start)
	}
	h.Threads = slices.DeleteFunc(h.Threads, func(thread *ThreadTracks) bool {
		return thread.ByState[Running].Len()+thread.ByState[Runnable].Len()+thread.ByState[Throttled].Len() == 0
	})
}
