package accounting

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tpviz/tpviz/internal/sample"
)

// AgeResolution is the most by which the age of an unfinished task is understated. Tasks are counted
// in cohorts of this width, so that neither a task nor a sample pays for the length of the queue.
const AgeResolution = 10 * time.Millisecond

// Ages tracks the unfinished tasks of one load. MarkDue and Read are for one goroutine at a time;
// the other methods are safe for concurrent use.
type Ages struct {
	arrived, started cohortList
	due              []dueMark
}

// Entry is one task in Ages. Start and Finish do nothing to the zero Entry.
type Entry struct{ arrival, start *cohort }

// cohort counts the unfinished tasks that arrived, or started, no later than end.
type cohort struct {
	end                time.Duration
	unfinished, queued atomic.Int64
}

type cohortList struct {
	newest  atomic.Pointer[cohort]
	mu      sync.Mutex
	cohorts []*cohort
}

// dueMark says that the arrivals after the first `after` and up to `count` were due by end.
type dueMark struct {
	end          time.Duration
	after, count int64
}

// Arrive adds a task with its scheduled arrival time.
func (a *Ages) Arrive(at time.Duration) Entry {
	c := a.arrived.add(at)
	c.queued.Add(1)
	return Entry{arrival: c}
}

// Start records that a task first ran at a time.
func (a *Ages) Start(e *Entry, at time.Duration) {
	if e.arrival != nil {
		e.arrival.queued.Add(-1)
		e.start = a.started.add(at)
	}
}

// Finish removes the task, whatever its outcome.
func (e Entry) Finish() {
	switch {
	case e.arrival == nil:
		return
	case e.start == nil:
		e.arrival.queued.Add(-1)
	default:
		e.start.unfinished.Add(-1)
	}
	e.arrival.unfinished.Add(-1)
}

// MarkDue records that the load's arrival with this ordinal, counted from 1, was due at a time.
// It gives an age to arrivals that a blocked submitter has yet to pass to Arrive.
func (a *Ages) MarkDue(ordinal int64, at time.Duration) {
	if last := len(a.due) - 1; last >= 0 && at <= a.due[last].end {
		a.due[last].count = ordinal
		return
	}
	a.due = append(a.due, dueMark{end: roundUp(at), after: ordinal - 1, count: ordinal})
}

// Read returns the ages at now, when the submitter has taken offeredCount of the load's arrivals.
func (a *Ages) Read(now time.Duration, offeredCount int64) *sample.Unfinished {
	var wait, run, latency sample.HistogramRecorder
	record := func(tally *sample.HistogramRecorder, end time.Duration, count int64) {
		if age := now - end; age >= AgeResolution && count > 0 {
			tally.RecordCount(age, count)
		}
	}
	a.arrived.visit(func(c *cohort) {
		record(&wait, c.end, c.queued.Load())
		record(&latency, c.end, c.unfinished.Load())
	})
	a.started.visit(func(c *cohort) { record(&run, c.end, c.unfinished.Load()) })
	a.due = slices.DeleteFunc(a.due, func(m dueMark) bool { return m.count <= offeredCount })
	for _, m := range a.due {
		overdueCount := m.count - max(m.after, offeredCount)
		record(&wait, m.end, overdueCount)
		record(&latency, m.end, overdueCount)
	}
	return &sample.Unfinished{Wait: wait.Histogram(), Run: run.Histogram(), Latency: latency.Histogram()}
}

func roundUp(at time.Duration) time.Duration {
	return (at + AgeResolution - 1) / AgeResolution * AgeResolution
}

// add counts a task in the newest cohort. A time out of order only understates that task's age.
func (l *cohortList) add(at time.Duration) *cohort {
	c := l.newest.Load()
	if c == nil || at > c.end {
		c = l.extend(at)
	}
	c.unfinished.Add(1)
	return c
}

func (l *cohortList) extend(at time.Duration) *cohort {
	l.mu.Lock()
	defer l.mu.Unlock()
	c := l.newest.Load()
	if c == nil || at > c.end {
		c = &cohort{end: roundUp(at)}
		l.cohorts = append(l.cohorts, c)
		l.newest.Store(c)
	}
	return c
}

// visit drops the empty cohorts, and passes the others to read.
func (l *cohortList) visit(read func(*cohort)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	newest := l.newest.Load()
	l.cohorts = slices.DeleteFunc(l.cohorts, func(c *cohort) bool { return c != newest && c.unfinished.Load() == 0 })
	for _, c := range l.cohorts {
		read(c)
	}
}
