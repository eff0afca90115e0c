package sample

import (
	"cmp"
	"slices"
)

// ExemptEventCount is how many events of an injected task's worker bypass the routine limit: it
// blocks, gets a filler, resumes and is held.
const ExemptEventCount = 4

// The limits on the events of one sample.
const (
	maxPriorityEvents = 4096 // reached only if the reader has stopped
	maxRoutineEvents  = 16   // above this, maxEventsPerKind applies
	maxEventsPerKind  = 3
	maxRareEvents     = 64 // of deaths, and of the decisions and steals of slow motion
	routineEventBurst = 64
)

// EventLimiter bounds the events of each sample. It keeps what a user did or caused, and only the
// latest of the routine events, which a busy pool produces by the thousand. It is not safe for
// concurrent use.
type EventLimiter struct {
	// AllowsBursts lets a sample exceed maxRoutineEvents by routineEventBurst if earlier ones stayed below it.
	AllowsBursts bool

	priority     []Event
	routine      [EventDied + 1]eventRing // by kind
	trace        eventRing
	burstUsed    int
	droppedCount Count
}

type eventRing struct {
	slots [maxRoutineEvents + routineEventBurst]Event
	count int // added since the last Take
}

// AddPriority adds an event that is exempt from the routine limit.
func (l *EventLimiter) AddPriority(event Event) {
	if len(l.priority) == maxPriorityEvents {
		l.droppedCount++
		return
	}
	l.priority = append(l.priority, event)
}

// Add adds an event that later ones of its kind may displace.
func (l *EventLimiter) Add(event Event) {
	ring := &l.trace
	if event.Kind <= EventDied {
		ring = &l.routine[event.Kind]
	}
	ring.slots[ring.count%len(ring.slots)] = event
	ring.count++
}

// CountDropped accounts for events that were lost before they could be added.
func (l *EventLimiter) CountDropped(eventCount Count) { l.droppedCount += eventCount }

// Take removes and returns the next sample's events in time order, and returns how many events
// were ever dropped.
func (l *EventLimiter) Take() (events []Event, droppedCount Count) {
	routineCount := 0
	for kind := range l.routine {
		routineCount += l.routine[kind].count
	}
	allowance := maxRoutineEvents
	if l.AllowsBursts {
		allowance += routineEventBurst - l.burstUsed
	}
	events = l.priority
	for kind := range l.routine {
		limit := allowance
		if EventKind(kind) == EventDied {
			limit = max(allowance, maxRareEvents)
		} else if routineCount > allowance {
			limit = maxEventsPerKind
		}
		events = l.drainRing(events, &l.routine[kind], limit)
	}
	l.burstUsed = min(max(l.burstUsed+len(events)-len(l.priority)-maxRoutineEvents, 0), routineEventBurst)
	l.priority = nil
	events = l.drainRing(events, &l.trace, maxRareEvents)
	SortEvents(events)
	return events, l.droppedCount
}

// drainRing empties ring, and appends at most limit of its latest events to events.
func (l *EventLimiter) drainRing(events []Event, ring *eventRing, limit int) []Event {
	first := max(0, ring.count-limit)
	for i := first; i < ring.count; i++ {
		events = append(events, ring.slots[i%len(ring.slots)])
	}
	l.droppedCount += Count(first)
	ring.count = 0
	return events
}

// SortEvents sorts events by time, keeping the order of simultaneous ones.
func SortEvents(events []Event) {
	slices.SortStableFunc(events, func(a, b Event) int { return cmp.Compare(a.At, b.At) })
}
