package pool

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/tpviz/tpviz/internal/sched"
)

// scheduler is the state that the pools under one active limit share, and its lock: the scheduler
// lock. It guards every call into package sched, and a busy pool rarely takes it.
type scheduler struct {
	sched.Scheduler[*worker]

	epoch      time.Time // of readClock
	isInBubble bool      // it was created in a testing/synctest bubble, whose clock is fake

	lazy lazyWorkers

	mu              sync.Mutex
	lockWaiterCount atomic.Int32 // goroutines asleep on mu, which the block detector must not count as blocked

	// Guarded by mu.
	isShared    bool // it has had more than one pool
	hasLockTime bool
	lockTime    time.Duration

	// Guarded by mu: effects that need system calls, and so wait until unlock.
	toPin    []*worker
	toUnpark *worker // linked by nextToUnpark
}

func newScheduler(layout *sched.Layout) *scheduler {
	s := &scheduler{epoch: time.Now()}
	s.isInBubble = s.epoch == s.epoch.Round(0) //nolint:staticcheck // only a bubble's times lack a monotonic reading, which Equal ignores
	s.lazy.slots = make([]lazySlot, layout.Len())
	s.Init(layout, false)
	return s
}

// readClock returns the scheduler's time. It costs half as much as time.Now.
func (s *scheduler) readClock() time.Duration { return time.Since(s.epoch) }

// getLockTime is readClock for the holder of the lock. It reads the clock once in each critical section.
func (s *scheduler) getLockTime() time.Duration {
	if !s.hasLockTime {
		s.lockTime, s.hasLockTime = s.readClock(), true
	}
	return s.lockTime
}

// tryLock spins for as long as a few transitions take. A Mutex would sleep at once while goroutines
// wait for its P, and workers among those would then resume above the active limit.
func (s *scheduler) tryLock() bool {
	const attemptCount, retryDelay = 16, 250 * time.Nanosecond
	for range attemptCount {
		if s.mu.TryLock() {
			return true
		}
		spinFor(retryDelay)
	}
	return false
}

func (s *scheduler) lock() {
	if !s.tryLock() {
		s.lockWaiterCount.Add(1)
		s.mu.Lock()
		s.lockWaiterCount.Add(-1)
	}
	s.parkLazyWorkers()
}

func (s *scheduler) unlock() {
	s.parkLazyWorkers() // again, since they may have missed a flag that was set meanwhile
	toPin, toUnpark := s.toPin, s.toUnpark
	s.toPin, s.toUnpark, s.hasLockTime = nil, nil, false
	s.mu.Unlock()
	for _, w := range toPin {
		w.pin()
	}
	for toUnpark != nil {
		w := toUnpark
		toUnpark, w.nextToUnpark = w.nextToUnpark, nil
		w.unpark()
	}
}

func (s *scheduler) deferPin(w *worker)    { s.toPin = append(s.toPin, w) }
func (s *scheduler) deferUnpark(w *worker) { w.nextToUnpark, s.toUnpark = s.toUnpark, w }

func (s *scheduler) lockAndReschedule() {
	s.lock()
	s.Reschedule(sched.AnyCPU)
	s.unlock()
}

// perturbation is set by tests, to widen the windows in which submitters race with Reschedule.
var perturbation atomic.Pointer[func()]

func perturb() {
	if delay := perturbation.Load(); delay != nil {
		(*delay)()
	}
}
