package schedule

import (
	"cmp"
	"slices"
	"time"
)

// maxPendingSpans bounds a Recorder that is rarely flushed. Further spans are counted as lost.
const maxPendingSpans = 1 << 20

// Recorder turns the state changes of threads into batches. It is not safe for concurrent use.
type Recorder struct {
	start   time.Duration // of the next batch
	open    map[int32]Span
	closed  []Span
	pending Batch // its marks and losses
}

// NewRecorder returns a recorder in which every thread is Sleeping at start.
func NewRecorder(start time.Duration) *Recorder {
	return &Recorder{start: start, open: map[int32]Span{}}
}

// Start returns the time up to which the schedule has been flushed.
func (r *Recorder) Start() time.Duration { return r.start }

// SetState records that thread tid has state from at on. Times of one thread must not decrease.
func (r *Recorder) SetState(at time.Duration, tid, cpuID int32, state State, taskID int32) {
	next := Span{Start: max(at, r.start), TID: tid, CPU: cpuID, TaskID: taskID, State: state}
	if previous, isOpen := r.open[tid]; isOpen {
		if previous.State == state && previous.CPU == cpuID && previous.TaskID == taskID {
			return
		}
		next.Start = max(next.Start, previous.Start)
		previous.End = next.Start
		r.addClosed(previous)
	}
	if state == Sleeping {
		delete(r.open, tid)
	} else {
		r.open[tid] = next
	}
}

func (r *Recorder) addClosed(span Span) {
	switch {
	case span.End == span.Start:
	case len(r.closed) < maxPendingSpans:
		r.closed = append(r.closed, span)
	default:
		r.AddLoss(Interval{span.Start, span.End}, 1)
	}
}

// AddMark records an instant.
func (r *Recorder) AddMark(mark Mark) {
	if len(r.pending.Marks) < maxPendingSpans {
		r.pending.Marks = append(r.pending.Marks, mark)
	}
}

// AddPeriodEnd marks the end of a quota period.
func (r *Recorder) AddPeriodEnd(at time.Duration, wasThrottled bool) {
	mark := Mark{At: at, Kind: PeriodEnd}
	if wasThrottled {
		mark.Kind = ThrottledPeriodEnd
	}
	r.AddMark(mark)
}

// AddLoss records that recordCount state changes within interval are missing.
func (r *Recorder) AddLoss(interval Interval, recordCount int64) {
	lost := r.pending.Lost
	r.pending.LostCount += recordCount
	if last := len(lost) - 1; last >= 0 && interval.Start <= lost[last].End {
		lost[last] = Interval{min(lost[last].Start, interval.Start), max(lost[last].End, interval.End)}
		return
	}
	r.pending.Lost = append(r.pending.Lost, interval)
}

// ListSpans returns the spans since Start, with those that are still open ending at now.
func (r *Recorder) ListSpans(now time.Duration) []Span {
	spans := slices.Clone(r.closed)
	for _, span := range r.open {
		span.End = now
		if span.End > span.Start {
			spans = append(spans, span)
		}
	}
	sortSpans(spans)
	return spans
}

func sortSpans(spans []Span) {
	slices.SortFunc(spans, func(a, b Span) int { return cmp.Or(cmp.Compare(a.Start, b.Start), cmp.Compare(a.TID, b.TID)) })
}

// Flush returns the schedule up to end, and keeps what follows it. describe names a thread.
func (r *Recorder) Flush(end time.Duration, describe func(tid int32) Thread) *Batch {
	end = max(end, r.start)
	batch := r.pending
	batch.Interval = Interval{r.start, end}
	threads := map[int32]Thread{}
	for _, span := range r.ListSpans(end) {
		if span.Start >= end {
			break
		}
		thread, isKnown := threads[span.TID]
		if !isKnown {
			thread = describe(span.TID)
			threads[span.TID] = thread
			batch.Threads = append(batch.Threads, thread)
		}
		if !thread.IsOther || span.State == Running {
			span.End = min(span.End, end)
			batch.Spans = append(batch.Spans, span)
		}
	}
	slices.SortStableFunc(batch.Marks, func(a, b Mark) int { return cmp.Compare(a.At, b.At) })

	r.closed = slices.DeleteFunc(r.closed, func(span Span) bool { return span.End <= end })
	for i := range r.closed {
		r.closed[i].Start = max(r.closed[i].Start, end)
	}
	for tid, span := range r.open {
		span.Start = max(span.Start, end)
		r.open[tid] = span
	}
	r.start, r.pending = end, Batch{}
	return &batch
}
