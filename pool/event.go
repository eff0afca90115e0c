package pool

import "time"

// Event is a state change of a worker.
type Event struct {
	Number int64 // counts from 1; a gap means that events were overwritten
	At     time.Time
	Kind   EventKind
	Worker int
	CPU    int // the ID of the worker's home
	Other  int // a second worker, for the kinds that name one
	Took   time.Duration
}

// EventKind is the type of an Event.
type EventKind uint8

// The kinds of event. An undeclared block is timed from when the worker was first seen asleep.
const (
	WorkerStarted  EventKind = iota
	WorkerRetired            // after idling, or to fit MaxThreads
	WorkerDied               // killed by its task; Other replaced it, or is -1
	WorkerBlocked            // and no filler was released at once
	FillerReleased           // Other fills in for Worker, which blocked Took ago
	WorkerResumed            // after being blocked for Took
	WorkerHeld               // at a safe point
)

const maxEventCount = 1024

type eventLog struct {
	ring  []Event // with At on the scheduler's clock, which is cheaper to read than the wall clock
	count int64
}

func (p *Pool) recordEvent(e Event, w *worker) {
	history := &p.events
	e.Number, e.At, e.Worker, e.CPU = history.count+1, p.scheduler.epoch.Add(p.scheduler.getLockTime()), w.ID, p.layout.IDs()[w.Home()]
	if len(history.ring) < maxEventCount {
		history.ring = append(history.ring, e)
	} else {
		history.ring[history.count%maxEventCount] = e
	}
	history.count++
}

// Events returns the events numbered above after, out of the last 1,024.
func (p *Pool) Events(after int64) []Event {
	p.scheduler.lock()
	defer p.scheduler.unlock()
	var events []Event
	now := time.Now()
	for i := max(after, p.events.count-maxEventCount, 0); i < p.events.count; i++ {
		e := p.events.ring[i%maxEventCount]
		e.At = now.Add(e.At.Sub(now)) // the wall clock may have been set since the epoch
		events = append(events, e)
	}
	return events
}
