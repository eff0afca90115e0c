package pool

import (
	"sync/atomic"

	"github.com/tpviz/tpviz/internal/sched"
	"github.com/tpviz/tpviz/internal/sys/goroutine"
)

// lazyWorkers are goroutine workers that have found no task and wait for one, but that package
// sched still counts as running. A submitter wakes one without the scheduler lock, which spares a
// short idle period three transitions. Whoever holds that lock parks them first, so sched never sees one.
//
// A worker fills a slot, sets mayBeOccupied, and then reads the queues and flags. A submitter or a
// holder of the scheduler lock writes those, and then reads mayBeOccupied and the slots.
type lazyWorkers struct {
	mayBeOccupied atomic.Bool // cleared under the scheduler lock
	slots         []lazySlot  // one for each CPU
}

type lazySlot struct {
	worker atomic.Pointer[worker]
	_      sched.CacheLinePad
}

// findSlot returns a slot that is occupied, or one that is not, or nil. It starts at the slot of the
// caller's P, so that a submitter and its worker usually share no cache line with another pair.
func (l *lazyWorkers) findSlot(isOccupied bool) *lazySlot {
	index := goroutine.GetProcessorIndex()
	for range l.slots {
		if index >= len(l.slots) {
			index = 0
		}
		if slot := &l.slots[index]; (slot.worker.Load() != nil) == isOccupied {
			return slot
		}
		index++
	}
	return nil
}

// add returns the slot that now holds w, or nil if none is free.
func (l *lazyWorkers) add(w *worker) *lazySlot {
	slot := l.findSlot(false)
	if slot == nil || !slot.worker.CompareAndSwap(nil, w) {
		return nil
	}
	if !l.mayBeOccupied.Load() {
		l.mayBeOccupied.Store(true)
	}
	return slot
}

// takeLazyWorker returns a lazily parked worker, which the caller must wake, or nil.
func (p *Pool) takeLazyWorker() *worker {
	s := p.scheduler
	for slot := s.lazy.findSlot(true); slot != nil; slot = s.lazy.findSlot(true) {
		w := slot.worker.Load()
		if w != nil && w.pool != p {
			break
		}
		if w != nil && slot.worker.CompareAndSwap(w, nil) {
			w.lazyWakeupCount.increment()
			return w
		}
	}
	if s.mu.TryLock() {
		s.unlock() // which clears mayBeOccupied, and spares later submitters the scan
	}
	return nil
}

// tryHandOff gives a task directly to a lazily parked worker. It needs no ticket, since it uses no
// queue, but must overtake no queued task. A worker that submits may take the task itself, which is for
// enqueueAndWake to decide.
func (p *Pool) tryHandOff(e entry) bool {
	if p.isClosed() || p.timing.Load() != nil || p.getCurrentWorker() != nil || p.hasQueuedTasks() {
		return false
	}
	w := p.takeLazyWorker()
	if w == nil {
		return false
	}
	w.submitted.increment()
	w.handedOff = e
	w.wakeLazily()
	return true
}

// wakeLazily wakes a worker that takeLazyWorker has returned. It continues its run loop.
func (w *worker) wakeLazily() {
	w.isWokenLazily = true
	w.parker.Unpark()
}

// updateLazyParking is called with the scheduler lock held, after p is configured or closed.
func (p *Pool) updateLazyParking() {
	p.allowsLazyParking.Store(p.workers == GoroutineWorkers && !p.scheduler.isShared && !p.isClosed() &&
		sched.CanSteal(p.core.Settings()) && !p.core.AdmitsByWorkerCount())
}

// canParkLazily reports whether nothing but a new task could depend on w's parking.
func (w *worker) canParkLazily() bool {
	return w.pool.allowsLazyParking.Load() && !w.isSafePointRequested()
}

// parkIdle follows a search that found no task. If parked, the worker must then wait on its parker.
// With mayRetry it does not park where a lazy park has failed, usually because a task has arrived.
func (w *worker) parkIdle(mayRetry bool) (parked bool) {
	p := w.pool
	if w.canParkLazily() {
		w.isInScheduler.Store(true)
		perturb()
		if slot := p.scheduler.lazy.add(w); slot != nil {
			perturb()
			mustLeave := !w.canParkLazily() || p.hasQueuedTasks()
			if !mustLeave || !slot.worker.CompareAndSwap(w, nil) {
				return true
			}
		}
		w.isInScheduler.Store(false)
		if mayRetry {
			return false
		}
	}
	w.lockScheduler()
	defer p.scheduler.unlock()
	p.core.ParkIdle(&w.Worker)
	p.stopIfDrained()
	return true
}

// parkLazyWorkers is called with the scheduler lock held.
func (s *scheduler) parkLazyWorkers() {
	for s.lazy.mayBeOccupied.Load() {
		s.lazy.mayBeOccupied.Store(false)
		for i := range s.lazy.slots {
			slot := &s.lazy.slots[i]
			w := slot.worker.Load()
			if w != nil && slot.worker.CompareAndSwap(w, nil) {
				w.pool.core.ParkIdle(&w.Worker)
				w.pool.stopIfDrained()
			}
		}
	}
}
