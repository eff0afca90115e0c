package metrics

import (
	"slices"
	"time"

	"github.com/tpviz/tpviz/internal/sample"
)

const (
	headlineDuration        = 2500 * time.Millisecond
	routineHeadlineDuration = time.Second
	injectionClockTolerance = 20 * time.Millisecond // between an injection's event and its task's start
)

// headline selects the event for the status line. A busy pool has hundreds per second, so it prefers those of the
// worker that runs the injected task.
type headline struct {
	event    Event
	hasEvent bool
	deadline time.Duration // routine events are ignored before this time

	isSearching   bool // for the worker that runs the displayed injection
	isTracking    bool
	trackedWorker sample.Worker
}

// Headline returns the event for the status line, and false if there has been none.
func (m *Model) Headline() (Event, bool) { return m.headline.event, m.headline.hasEvent }

// offer replaces the headline by e, which arrived with s, if e has priority.
func (h *headline) offer(e Event, s *sample.Sample) {
	duration := headlineDuration
	switch e.Kind {
	case sample.EventInjected:
		h.event, h.isSearching, h.isTracking = e, true, false
		h.trackInjection(s)
	case sample.EventChanged, sample.EventNote, sample.EventDied:
		h.isSearching = false
	case sample.EventDecision, sample.EventStole:
		duration = 0
	default:
		if h.isTracking && e.Pool == h.trackedWorker.Pool && e.Worker == h.trackedWorker.ID && e.At >= time.Duration(h.trackedWorker.TaskStart) {
			h.isTracking = e.Kind != sample.EventResumed
			break
		}
		if e.At < h.deadline {
			return
		}
		h.isSearching, h.isTracking, duration = false, false, routineHeadlineDuration
	}
	h.event, h.hasEvent, h.deadline = e, true, e.At+duration
}

// trackInjection finds the injected task's worker, and extends the headline's deadline while it runs that task.
func (h *headline) trackInjection(s *sample.Sample) {
	if !h.isSearching && !h.isTracking {
		return
	}
	for i := range s.Workers {
		w := &s.Workers[i]
		if h.isSearching && h.runsInjection(w, s) && (!h.isTracking || h.isBetterMatch(w)) {
			h.trackedWorker, h.isTracking = *w, true
		}
		if h.isTracking && sample.CompareWorkers(w, &h.trackedWorker) == 0 && w.TaskStart == h.trackedWorker.TaskStart {
			h.deadline = max(h.deadline, s.At+routineHeadlineDuration)
		}
	}
	h.isSearching = h.isSearching && !h.isTracking
}

// isBetterMatch reports whether w is more likely than trackedWorker to run the injection. An injection goes to the
// front of its CPU's queue, so it starts before the rest of an earlier burst.
func (h *headline) isBetterMatch(w *sample.Worker) bool {
	return DisplayCPU(w) == h.event.CPU && (DisplayCPU(&h.trackedWorker) != h.event.CPU || w.TaskStart < h.trackedWorker.TaskStart)
}

func (h *headline) runsInjection(w *sample.Worker, s *sample.Sample) bool {
	return w.Task != "" && time.Duration(w.TaskStart) >= h.event.At-injectionClockTolerance &&
		slices.ContainsFunc(s.Loads, func(l sample.Load) bool { return l.Injected && l.Name == w.Task })
}
