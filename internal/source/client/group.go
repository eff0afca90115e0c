// Package client models the senders of a scenario's requests: timeouts, retries with backoff, and
// closed loops. The live source and the simulator both drive it.
//
// A request makes attempts until one completes within the timeout, or no retry is left. Each attempt
// is a task. The model has no clock or goroutine: its events happen when Advance passes their time,
// so clients keep their schedule while a full queue blocks the submitter.
package client

import (
	"sync/atomic"
	"time"

	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/source/accounting"
	"github.com/tpviz/tpviz/internal/timerheap"
	"github.com/tpviz/tpviz/scenarios"
)

// maxEventsPerAdvance bounds the duration of one call to Advance.
const maxEventsPerAdvance = 4096

// Group holds the clients of one pool's loads. It is not safe for concurrent use.
type Group struct {
	loads         []*load // parallel to the scenario's; nil for a load of another group or without clients
	stream        *scenarios.Stream
	cycleDuration time.Duration // 0 unless the run is endless

	timers       timerheap.Heap[*request]
	due          []Attempt // sent, but not yet taken by Pop; oldest first
	pendingCount int       // requests without an outcome
	isAborted    bool

	// storedCount is len(timers) plus len(due), summed over all groups. It is bounded by
	// scenarios.MaxInFlight, which bounds memory in a retry storm.
	storedCount *atomic.Int64
}

type load struct {
	*scenarios.Load
	index     int
	ages      *accounting.Ages
	successes *accounting.Completions
	requests  sample.Requests

	// Attempts that are in Group.due, were rejected at the limit, or were cancelled by Abort.
	dueCount, rejectedCount, cancelledCount sample.Count
}

// Attempt is a task to submit. The source passes its Handle to Finish when the task ends.
type Attempt struct {
	scenarios.Arrival
	AgeEntry accounting.Entry
	Handle   Handle
}

// Handle identifies an attempt. The zero Handle belongs to a task without a client.
type Handle struct {
	request *request
	number  int
}

// NewGroups returns the group of each pool, which is nil if none of its loads has clients. getAges
// returns the tracker of unfinished tasks for the load at an index.
func NewGroups(s *scenarios.Scenario, endless bool, getAges func(int) *accounting.Ages) []*Group {
	groups, storedCount := make([]*Group, len(s.Pools)), new(atomic.Int64)
	for index := range s.Loads {
		spec := &s.Loads[index]
		if !spec.HasClients() {
			continue
		}
		if groups[spec.Pool] == nil {
			groups[spec.Pool] = &Group{loads: make([]*load, len(s.Loads)), stream: s.RequestStream(spec.Pool, endless), storedCount: storedCount}
		}
		g := groups[spec.Pool]
		if endless {
			g.cycleDuration = s.Duration
		}
		l := &load{Load: spec, index: index, ages: getAges(index), successes: accounting.NewCompletions(s, spec, spec.Pool, endless)}
		g.loads[index] = l
		random := scenarios.Random(s.Seed).Split(uint64(index))
		for client := range spec.Client.Count {
			g.scheduleNextRequest(&request{load: l, random: random.Split(uint64(client))}, spec.Start, spec.Start)
		}
	}
	return groups
}

// Advance processes the events up to now in time order. It returns false if it stopped early, and
// needs another call.
func (g *Group) Advance(now time.Duration) (isDone bool) {
	for range maxEventsPerAdvance {
		at := g.NextEventTime()
		switch {
		case at > now:
			return true
		case at == g.stream.Peek():
			arrival, _ := g.stream.Next()
			g.send(&request{load: g.loads[arrival.Load], random: arrival.Task.Split()}, arrival)
		default:
			g.onTimer(g.timers[0].Value)
		}
	}
	return false
}

// NextEventTime returns the time of the next arrival, timeout or retry, or scenarios.Never.
func (g *Group) NextEventTime() time.Duration {
	switch {
	case g.isAborted:
		return scenarios.Never
	case len(g.timers) == 0:
		return g.stream.Peek()
	}
	return min(g.stream.Peek(), g.timers[0].Deadline)
}

// Peek returns the time of the attempt that Pop would return, or otherwise NextEventTime.
func (g *Group) Peek() time.Duration {
	if len(g.due) > 0 {
		return g.due[0].At
	}
	return g.NextEventTime()
}

// Pop removes the oldest attempt that Advance has sent. It returns false if there is none.
func (g *Group) Pop() (Attempt, bool) {
	if len(g.due) == 0 {
		return Attempt{}, false
	}
	attempt := g.due[0]
	g.due[0], g.due = Attempt{}, g.due[1:]
	g.storedCount.Add(-1)
	g.loads[attempt.Load].dueCount--
	return attempt, true
}

// IsFinished reports whether Pop will never return another attempt.
func (g *Group) IsFinished() bool { return g.pendingCount == 0 && g.Peek() == scenarios.Never }

// Abort fails every pending request, cancels the attempts that were not taken, and sends no more.
func (g *Group) Abort() {
	g.isAborted, g.pendingCount, g.due, g.timers = true, 0, nil, nil
	for _, l := range g.loads {
		if l != nil {
			l.requests.Failed = l.requests.Sent - l.requests.Succeeded
			l.cancelledCount, l.dueCount = l.cancelledCount+l.dueCount, 0
		}
	}
}

// CompleteSample adds the requests of the group's loads to s, and the attempts that Pop did not
// return. The source must already have counted the outcomes of its tasks in s.
func (g *Group) CompleteSample(s *sample.Sample) {
	for _, l := range g.loads {
		if l == nil {
			continue
		}
		row := &s.Loads[l.index]
		row.Requests = new(l.requests)
		row.Requests.Successes = l.successes.Read()
		row.Overdue, row.Tasks.Submitted = l.dueCount, l.requests.Sent+l.requests.Retried
		row.Tasks.Rejected += l.rejectedCount
		row.Tasks.Cancelled += l.cancelledCount
		s.Limits.PendingRejections += l.rejectedCount
	}
}

func (g *Group) startTimer(r *request, at time.Duration) {
	r.timer.Deadline, r.timer.Value = at, r
	g.timers.Add(&r.timer)
	g.storedCount.Add(1)
}

func (g *Group) stopTimer(r *request) {
	wasStarted := g.timers.Remove(&r.timer)
	if wasStarted {
		g.storedCount.Add(-1)
	}
}
