package pool

import (
	"time"

	"github.com/tpviz/tpviz/internal/sched"
	"github.com/tpviz/tpviz/internal/setting"
)

// With short tasks, moving cache lines between CPUs costs more than the tasks do. The fast path
// changes when a worker reads the queues, and never whether a task is visible or can be stolen.
const (
	shortTaskThreshold = 500 * time.Nanosecond
	// searchSpinDuration lets a submitter get a few cache lines ahead, and costs less than a wake-up.
	searchSpinDuration = 6 * time.Microsecond
	// With a smaller queue the submitter is usually waiting for capacity, and for this goroutine's P.
	minQueueLimitForSpin = 1024
	// casBackoff follows a failed compare-and-swap: two threads that alternate on one cache line
	// are ten times slower than one alone.
	casBackoff = 2 * time.Microsecond
)

// fastPath is enabled while a worker's mean task takes less than shortTaskThreshold. The worker then
// dequeues from one queue until that is empty or the next fairness tick, and spins before a search.
type fastPath struct {
	enabled          bool
	victim           int   // the queue that it dequeues from, or sched.NoQueue for its home
	stealCount       int64 // tasks stolen from victim that are not yet in the statistics
	lastFairnessTick time.Duration
	tickCount        int // fairness ticks since the worker woke
}

// takeNext dequeues the worker's next task. isRoutine is the result of sched.Search.Begin.
func (w *worker) takeNext(isRoutine bool) (e entry, found bool) {
	p, fast := w.pool, &w.fastPath
	// The fast path also drains a starved queue in batches, rather than on every second search.
	if (isRoutine || fast.enabled && !w.searchState.IsFairnessTick()) && p.queuedPriorities.isOnlyNormal() {
		if fast.victim == sched.NoQueue {
			e, found = p.getQueue(w.Home(), sched.Normal).pop()
		} else {
			e, found = p.getQueue(fast.victim, sched.Normal).pop()
			if found {
				fast.stealCount++
			}
		}
		if found {
			return e, true
		}
		if w.maySpin() {
			p.letSubmittersAdvance()
		} else if p.isEmptyAgain() {
			w.flushSteals()
			return e, false
		}
	}
	if w.searchState.IsFairnessTick() {
		now := p.scheduler.readClock()
		fast.enabled = now-fast.lastFairnessTick < sched.FairnessInterval*shortTaskThreshold && !p.scheduler.isInBubble
		fast.lastFairnessTick = now
		fast.tickCount++
		p.removeEmptyPriorities()
		if w.maySpin() && !p.queuedPriorities.isOnlyNormal() && p.countAdmitted() < sched.FairnessInterval {
			p.letSubmittersAdvance()
		}
	}
	e, targetCPU, found := w.search()
	if targetCPU != sched.AnyCPU {
		w.migrateToTask(targetCPU)
	}
	return e, found
}

// maySpin reports whether waiting for more tasks is likely to cost less than parking. A goroutine's
// wake-up is cheap, so for one that needs a long run of tasks.
func (w *worker) maySpin() bool {
	p := w.pool
	return w.fastPath.enabled &&
		(p.workers == ThreadWorkers || w.fastPath.tickCount > 1 && p.core.Settings()[setting.QueueLimit] >= minQueueLimitForSpin)
}

// letSubmittersAdvance spins. A goroutine stops early if no task is being submitted: the submitter may be waiting for its P.
func (p *Pool) letSubmittersAdvance() {
	if p.workers == GoroutineWorkers {
		admitted := p.admitted.Load()
		spinFor(shortTaskThreshold)
		if p.admitted.Load() == admitted {
			return
		}
	}
	spinFor(searchSpinDuration)
}

// flushSteals adds the fast path's steals to the statistics, and returns it to the home queue.
func (w *worker) flushSteals() {
	fast := &w.fastPath
	if fast.stealCount > 0 {
		w.countSteals(fast.victim, fast.stealCount)
	}
	fast.victim, fast.stealCount = sched.NoQueue, 0
}

// spinFor busy-waits without touching shared memory. It also ends in a testing/synctest bubble,
// whose clock stands still meanwhile.
func spinFor(duration time.Duration) {
	const minClockReadTime = 2 * time.Nanosecond
	start := time.Now()
	for range duration / minClockReadTime {
		if time.Since(start) >= duration {
			return
		}
	}
}
