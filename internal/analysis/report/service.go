package report

import (
	"slices"

	"github.com/tpviz/tpviz/internal/analysis/diagnose"
	"github.com/tpviz/tpviz/internal/analysis/metrics"
	"github.com/tpviz/tpviz/internal/sample"
)

// Runtime is the language runtime of an uninstrumented process.
type Runtime struct {
	Name     string                   `json:"name"` // empty if unknown
	Version  string                   `json:"version"`
	Settings map[string]NullableFloat `json:"settings"`

	GCPauseCount     NullableFloat `json:"gc_pauses"`
	GCPauseSeconds   NullableFloat `json:"gc_pause_seconds"`
	SafepointSeconds NullableFloat `json:"safepoint_seconds"` // includes GCPauseSeconds
}

// Executor is the configuration of a pool that a runtime declares.
type Executor struct {
	Kind       string                   `json:"kind"`
	MaxThreads NullableFloat            `json:"max_threads"`
	QueueLimit NullableFloat            `json:"queue_limit"` // null if unknown or unbounded
	Settings   map[string]NullableFloat `json:"settings"`    // the thread limits, by the runtime's names
}

// Wait is a group of workers, or of goroutines, that waited for the same thing.
type Wait struct {
	Reason      string        `json:"reason"`
	Target      string        `json:"target"`
	OwnerTID    NullableFloat `json:"owner_tid"`
	ThreadCount int64         `json:"thread_count"`
}

// Listener is a listening socket. Queued counts the connections that have not been accepted.
type Listener struct {
	Address      string        `json:"address"`
	Queued       Gauge         `json:"queued"`
	Unread       Gauge         `json:"unread"`
	OldestWaitMS Gauge         `json:"oldest_wait_ms"`
	BacklogLimit NullableFloat `json:"backlog_limit"`

	IsWaitLowerBound bool `json:"oldest_wait_is_lower_bound"`
}

// Resource is a counting semaphore, such as a connection pool.
type Resource struct {
	Name     string        `json:"name"`
	Permits  NullableFloat `json:"permits"`
	InUse    Gauge         `json:"in_use"`
	Waiters  Gauge         `json:"waiters"`
	Acquired NullableFloat `json:"acquired"`
	HoldMS   NullableFloat `json:"hold_ms"` // mean
	WaitMS   NullableFloat `json:"wait_ms"` // mean
}

// Unavailable is a signal that could not be read at some time in the run.
type Unavailable struct {
	Signal string `json:"signal"`
	Reason string `json:"reason"`
	Remedy string `json:"remedy"`
}

// maxListenerCount bounds the listeners of a process that keeps opening new ports.
const maxListenerCount = 256

// serviceTracker accumulates the listeners, resources and unavailable signals of a run.
type serviceTracker struct {
	listeners   []listenerGauges
	resources   []struct{ inUse, waiters gaugeAccumulator }
	unavailable []Unavailable
}

type listenerGauges struct {
	latest                     sample.Listener
	queued, unread, oldestWait gaugeAccumulator
	isWaitLowerBound           bool // in any sample
}

func (t *serviceTracker) add(s *sample.Sample, weight intervalWeight) {
	for _, u := range s.Unavailable {
		if !slices.ContainsFunc(t.unavailable, func(known Unavailable) bool { return known.Signal == u.Signal }) {
			t.unavailable = append(t.unavailable, Unavailable(u))
		}
	}
	t.resources = extendTo(t.resources, len(s.Resources))
	for i, resource := range s.Resources {
		t.resources[i].inUse.add(metrics.Value(resource.InUse), weight)
		t.resources[i].waiters.add(metrics.Value(resource.Waiters), weight)
	}
	if s.Service == nil {
		return
	}
	for _, listener := range s.Service.Listeners {
		index := slices.IndexFunc(t.listeners, func(known listenerGauges) bool { return known.latest.Address == listener.Address })
		if index < 0 && len(t.listeners) < maxListenerCount {
			index = len(t.listeners)
			t.listeners = extendTo(t.listeners, index+1)
		}
		if index >= 0 {
			t.listeners[index].latest = listener
			t.listeners[index].queued.add(metrics.Value(listener.Queued), weight)
			t.listeners[index].oldestWait.add(metrics.Value(listener.OldestWait)/1e6, weight)
			t.listeners[index].isWaitLowerBound = t.listeners[index].isWaitLowerBound || listener.IsWaitLowerBound
			t.listeners[index].unread.add(metrics.Value(listener.Unread), weight)
		}
	}
}

// fill sets the fields of r that t tracks, and those that only an uninstrumented process has.
func (t *serviceTracker) fill(r *Report, w metrics.Window) {
	r.Listeners, r.Resources, r.Unavailable = []Listener{}, []Resource{}, append([]Unavailable{}, t.unavailable...)
	for _, l := range t.listeners {
		r.Listeners = append(r.Listeners, Listener{l.latest.Address, l.queued.getGauge(), l.unread.getGauge(), l.oldestWait.getGauge(), convertCount(l.latest.BacklogLimit), l.isWaitLowerBound})
	}
	for i, resource := range w.To.Resources {
		lock := buildLock(w.Resource(i))
		r.Resources = append(r.Resources, Resource{
			Name: resource.Name, Permits: convertCount(resource.Permits), InUse: t.resources[i].inUse.getGauge(), Waiters: t.resources[i].waiters.getGauge(),
			Acquired: lock.Acquired, HoldMS: lock.HoldMS, WaitMS: lock.WaitMS,
		})
	}
	if r.Source.Traits().Attached && !r.Source.Traits().ObservesTasks {
		coverage := diagnose.DescribeCoverage(w.To)
		r.Checked, r.BlindSpots = coverage.Checked, coverage.BlindSpots
	}
	if service := w.To.Service; service != nil {
		gc := w.GC()
		r.Runtime = &Runtime{
			Name: service.RuntimeName, Version: service.RuntimeVersion, Settings: convertSettings(service.Settings...),
			GCPauseCount: NullableFloat(gc.PauseCount), GCPauseSeconds: NullableFloat(gc.PauseShare * w.Seconds()), SafepointSeconds: NullableFloat(gc.SafepointShare * w.Seconds()),
		}
	}
}

func convertCount(count sample.Count) NullableFloat { return NullableFloat(metrics.Value(count)) }

func convertSettings(settings ...sample.RuntimeSetting) map[string]NullableFloat {
	values := map[string]NullableFloat{}
	for _, setting := range settings {
		if setting.Name != "" {
			values[setting.Name] = convertCount(setting.Value)
		}
	}
	return values
}

func buildExecutor(e *sample.Executor) *Executor {
	if e == nil {
		return nil
	}
	executor := &Executor{e.Kind, convertCount(e.MaxThreads.Value), convertCount(e.QueueLimit), convertSettings(e.MinThreads, e.MaxThreads)}
	if e.QueueLimit == sample.UnboundedQueue {
		executor.QueueLimit = unknown()
	}
	return executor
}

// peakWaits holds a pool's waits in the latest of the samples in which it had the most waiters, preferring
// one with fewer unidentified sockets.
type peakWaits struct {
	groups      []sample.WaitGroup
	waiterCount sample.Count
}

func (p *peakWaits) add(s *sample.Sample, index int) {
	pool := &s.Pools[index]
	waiterCount := max(pool.Blocked, 0)
	if pool.Executor != nil {
		for _, group := range pool.Executor.BlockedTasks {
			waiterCount += group.WaiterCount
		}
	}
	if waiterCount == 0 || waiterCount < p.waiterCount {
		return
	}
	groups := sample.GroupWaits(pool, metrics.ListPoolWorkers(s, index))
	if waiterCount > p.waiterCount || countUnidentifiedSockets(groups) <= countUnidentifiedSockets(p.groups) {
		p.groups, p.waiterCount = groups, waiterCount
	}
}

func countUnidentifiedSockets(groups []sample.WaitGroup) sample.Count {
	for _, group := range groups {
		if group.Reason == sample.WaitSocket && group.Target == "" {
			return group.WaiterCount
		}
	}
	return 0
}

func (p *peakWaits) listWaits() []Wait {
	waits := []Wait{}
	for _, group := range p.groups {
		waits = append(waits, Wait{group.Reason.String(), group.Target, convertCount(group.OwnerTID), int64(group.WaiterCount)})
	}
	return waits
}

// extendTo appends zero values to items until it has at least length elements.
func extendTo[T any](items []T, length int) []T {
	return append(items, make([]T, max(length-len(items), 0))...)
}
