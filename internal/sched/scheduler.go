package sched

import (
	"cmp"
	"math"
	"slices"
	"time"
)

const (
	// MaxWakeupsPerEvent bounds the workers that one Reschedule wakes. Each of them reschedules
	// after its first search, so a burst wakes every CPU in logarithmic time.
	MaxWakeupsPerEvent = 2

	// PoolTimeSlice is how long a pool keeps its last permits of a shared limit from a pool that has none.
	PoolTimeSlice = time.Millisecond
)

// Scheduler is an active limit and the pools that share it.
type Scheduler[T any] struct {
	// YieldRequested makes every worker call SafePoint after its task, and Checkpoint within it.
	YieldRequested Flag
	_              CacheLinePad

	Permits *Permits
	Pools   []*Pool[T]
	Starved bool // a task or a paused worker waits for a permit or a thread

	publisher
	paused          []*Worker[T] // first in, first out
	rebalanceExempt *Worker[T]   // runs the latest task that was submitted to the front of one CPU's queue
	sequence        uint64       // counts new pools and wake-ups, to order them
}

// Init prepares an empty scheduler. With singleThreaded, the driver promises that nothing is called
// concurrently, which spares atomic writes.
func (s *Scheduler[T]) Init(layout *Layout, singleThreaded bool) {
	s.Permits, s.singleThreaded = NewPermits(layout, 1), singleThreaded
}

// Reschedule assigns free permits to paused workers, then wakes up to MaxWakeupsPerEvent workers
// for queued tasks, and updates the flags. Every transition ends with it. preferredCPU is a CPU that
// has just released a permit, or AnyCPU.
func (s *Scheduler[T]) Reschedule(preferredCPU int) {
	if s.Permits.NeedsRebalance() {
		s.rebalanceWorkers()
	}
	for len(s.paused) > 0 && s.Permits.Available() {
		s.unpauseOldest()
	}
	needsWorker := false
	for _, p := range s.Pools {
		p.setStarved(false) // before reading the queues: see "No lost wake-ups" in pool/PROTOCOL.md
		needsWorker = needsWorker || p.needsWorker()
	}
	s.Starved = len(s.paused) > 0
	if needsWorker {
		s.wakeWorkers(preferredCPU)
	}
	mustYield := s.Permits.AnyMustYield() || len(s.paused) > 0
	for _, p := range s.Pools {
		mustYield = mustYield || p.exceedsMaxThreads() || s.Starved && s.mustYieldToPool(p, PoolTimeSlice)
		if !p.Poll.HasBacklog && (!p.Poll.Armed || s.Starved) && p.IsActive() {
			p.advancePoll()
		}
		p.driver.AfterReschedule()
		p.notifyIfHandOffReady()
	}
	s.setFlag(&s.YieldRequested, mustYield)
}

// wakeWorkers also marks the pools whose tasks are left without a worker as starved.
func (s *Scheduler[T]) wakeWorkers(preferredCPU int) {
	for range MaxWakeupsPerEvent {
		if !s.wakeOneWorker(preferredCPU) {
			break
		}
	}
	for _, p := range s.Pools {
		p.setStarved(false) // again before reading the queues: a wake-up may have taken the last permit or thread
		if !p.canWake() && p.needsWorker() {
			p.setStarved(true)
			s.Starved = true
		}
	}
}

// rebalanceWorkers migrates workers off overcommitted CPUs, even in the middle of their tasks.
func (s *Scheduler[T]) rebalanceWorkers() {
	for _, p := range s.Pools {
		for maxID := math.MaxInt; s.Permits.NeedsRebalance(); {
			w := p.findOvercommittedWorker(maxID)
			if w == nil {
				break
			}
			p.migrate(w, s.Permits.LeastLoadedCPU(AnyCPU))
			p.trace(w, TraceRebalance)
			maxID = w.ID - 1
		}
	}
}

// findOvercommittedWorker returns the worker with the highest ID up to maxID that holds a permit
// on an overcommitted CPU and may migrate, or nil.
func (p *Pool[T]) findOvercommittedWorker(maxID int) (found *Worker[T]) {
	for cpu := range p.permits.overcommittedCPUs.membersIn(0, p.layout.Len()) {
		for w := p.permitHolders[cpu].newest; w != nil; w = w.links[cpuList].older {
			if w.ID <= maxID && w != p.scheduler.rebalanceExempt && (found == nil || w.ID > found.ID) {
				found = w
			}
		}
	}
	return found
}

func (s *Scheduler[T]) unpauseOldest() {
	w := s.paused[0]
	s.paused = slices.Delete(s.paused, 0, 1)
	p := w.pool
	p.setHome(w, s.Permits.LeastLoadedCPU(w.Home()))
	p.acquirePermit(w)
	w.State = Running
	p.trace(w, TraceUnpause)
	p.driver.Unpark(w.Owner)
}

// wakeOneWorker serves the pool with the fewest permits first, and among equals the one that was
// served longest ago.
func (s *Scheduler[T]) wakeOneWorker(preferredCPU int) bool {
	if len(s.Pools) > 1 {
		slices.SortFunc(s.Pools, func(a, b *Pool[T]) int {
			return cmp.Or(a.permitCount-b.permitCount, cmp.Compare(a.lastWakeup, b.lastWakeup), cmp.Compare(a.creationOrder, b.creationOrder))
		})
	}
	for _, p := range s.Pools {
		if p.wakeIfNeeded(preferredCPU) {
			return true
		}
	}
	return false
}

// mustYieldToPool reports whether a worker of p that has run for runTime must release its permit
// to a starved pool.
func (s *Scheduler[T]) mustYieldToPool(p *Pool[T], runTime time.Duration) bool {
	return p.permitCount > 0 && slices.ContainsFunc(s.Pools, func(other *Pool[T]) bool {
		return other != p && other.starved && other.hasAvailableThread() &&
			(p.permitCount > other.permitCount+1 || other.permitCount == 0 && runTime >= PoolTimeSlice)
	})
}
