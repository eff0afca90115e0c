package poolsampler

import (
	"sync"
	"time"

	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/pool"
)

const maxExemptionDuration = time.Minute

var eventKinds = [...]sample.EventKind{
	pool.WorkerStarted:  sample.EventStarted,
	pool.WorkerRetired:  sample.EventRetired,
	pool.WorkerDied:     sample.EventDied,
	pool.WorkerBlocked:  sample.EventBlocked,
	pool.FillerReleased: sample.EventFiller,
	pool.WorkerResumed:  sample.EventResumed,
	pool.WorkerHeld:     sample.EventHeld,
}

type workerKey struct{ pool, id int }

// rateLimitExemption covers the next events of a worker that runs an injected task.
type rateLimitExemption struct {
	startTime      time.Duration
	remainingCount int
}

// eventLog holds the events of the next sample.
type eventLog struct {
	mu         sync.Mutex
	limiter    sample.EventLimiter
	unsorted   []sample.Event // of all pools, not yet in time order
	exemptions map[workerKey]rateLimitExemption
}

// AddEvent adds an event to the next sample, bypassing the rate limit.
func (s *Sampler) AddEvent(kind sample.EventKind, poolIndex, cpu int, text string) {
	event := sample.NewEvent(s.clock(), kind, poolIndex, cpu, text)
	s.log.mu.Lock()
	defer s.log.mu.Unlock()
	s.log.limiter.AddPriority(event)
}

// ExemptWorker exempts a worker's next sample.ExemptEventCount events from the rate limit. An injected task
// calls it when it starts.
func (s *Sampler) ExemptWorker(poolIndex, worker int) {
	now := s.clock()
	s.log.mu.Lock()
	defer s.log.mu.Unlock()
	if s.log.exemptions == nil {
		s.log.exemptions = map[workerKey]rateLimitExemption{}
	}
	s.log.exemptions[workerKey{poolIndex, worker}] = rateLimitExemption{startTime: now, remainingCount: sample.ExemptEventCount}
}

func (l *eventLog) collect(poolIndex int, m *member, origin time.Time) {
	events := m.Pool.Events(m.lastEvent)
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, e := range events {
		l.limiter.CountDropped(sample.Count(e.Number - m.lastEvent - 1))
		m.lastEvent = e.Number
		event, key := convertEvent(e, poolIndex, origin), workerKey{poolIndex, e.Worker}
		if exemption := l.exemptions[key]; exemption.remainingCount > 0 && event.At >= exemption.startTime {
			exemption.remainingCount--
			l.exemptions[key] = exemption
			l.limiter.AddPriority(event)
		} else {
			l.unsorted = append(l.unsorted, event)
		}
	}
}

func convertEvent(e pool.Event, poolIndex int, origin time.Time) sample.Event {
	event := sample.Event{
		At: e.At.Sub(origin), Kind: eventKinds[e.Kind], Pool: poolIndex, CPU: e.CPU, Worker: e.Worker,
		OtherID: sample.Unknown, Duration: sample.Unknown,
	}
	if e.Kind == pool.FillerReleased || e.Kind == pool.WorkerDied {
		event.OtherID = e.Other
	}
	if e.Kind == pool.FillerReleased || e.Kind == pool.WorkerResumed {
		event.Duration = sample.Nanos(e.Took)
	}
	return event
}

// take returns the pending events with times clamped to [from, to], and the cumulative dropped count.
func (l *eventLog) take(from, to time.Duration) ([]sample.Event, sample.Count) {
	l.mu.Lock()
	defer l.mu.Unlock()
	sample.SortEvents(l.unsorted)
	for _, event := range l.unsorted {
		l.limiter.Add(event)
	}
	events, droppedCount := l.limiter.Take()
	for i := range events {
		events[i].At = min(max(events[i].At, from), to)
	}
	for key, exemption := range l.exemptions {
		if exemption.remainingCount == 0 || to-exemption.startTime > maxExemptionDuration {
			delete(l.exemptions, key)
		}
	}
	l.unsorted = l.unsorted[:0]
	return events, droppedCount
}
