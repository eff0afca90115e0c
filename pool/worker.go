package pool

import (
	"sync/atomic"
	"time"

	"github.com/tpviz/tpviz/internal/sched"
	"github.com/tpviz/tpviz/internal/sys/goroutine"
)

// worker is one goroutine or thread of a pool. An external worker stands for any other goroutine while
// it runs or cancels a task; package sched does not know of it.
type worker struct {
	sched.Worker[*worker] // guarded by the scheduler lock, except for ID, Home and SafePointRequested

	pool       *Pool
	external   bool
	startTime  time.Duration
	affinity   *affinityState   // nil for a goroutine
	parker     goroutine.Parker // gets one token for each time that it parks or pauses
	joinParker goroutine.Parker // gets a token when the last stolen child of its task ends
	mustExit   atomic.Bool      // set before the last token

	isInScheduler     atomic.Bool // it waits for the scheduler lock or for a token, and not for its task's sake
	hasPendingBlock   atomic.Bool // see runDeclaredBlock
	hasBlockCommitter atomic.Bool // commitPendingBlock is about to run

	// Written by whoever has taken it from lazyWorkers.
	handedOff       entry
	isWokenLazily   bool
	lazyWakeupCount relaxedCounter

	// Guarded by the scheduler lock.
	goroutine    goroutine.Handle
	key          goroutine.Key
	flushedCount int64 // the part of completed that has been added to a cpuQueue's count
	statusProbe  statusProbe
	nextToUnpark *worker
	isStarted    bool
	mustStart    bool // its goroutine; read by whoever unparks it

	probe probeState // only a threadDriver's block detector uses it

	// Only the worker itself writes the rest, except that tryHandOff counts its task while the worker waits.
	_                 sched.CacheLinePad
	completed         relaxedCounter
	failed            relaxedCounter
	cancelled         relaxedCounter
	submitted         relaxedCounter // forks, hand-offs, and tasks run under CallerRuns
	forks             deque
	searchState       sched.Search
	dequeued          entry // the result of a search
	fastPath          fastPath
	frames            []*Task // one for each level of nesting, reused
	depth             int     // the number of frames in use
	freeJobs          []*job  // for forks
	inDeclaredBlock   bool
	expectsShortBlock bool
	isHelping         bool // it runs a task that a task lower on its stack waits for
	_                 sched.CacheLinePad
}

// unpark is called without the scheduler lock, once for each call of deferUnpark.
func (w *worker) unpark() {
	if w.mustStart {
		w.mustStart = false
		go w.runGoroutine()
		return
	}
	if w.affinity != nil {
		w.pin() // first, or the thread would have to run on its previous CPU in order to leave it
	}
	w.parker.Unpark()
}

// lockScheduler is scheduler.lock for the worker's own goroutine.
func (w *worker) lockScheduler() {
	s := w.pool.scheduler
	if s.mu.TryLock() {
		s.parkLazyWorkers()
		return
	}
	w.isInScheduler.Store(true)
	s.lock()
	w.isInScheduler.Store(false)
}

func (w *worker) runUntilTerminated() {
	for {
		w.forks.shrink()
		w.parker.Park()
		if w.isInScheduler.Load() {
			w.isInScheduler.Store(false)
		}
		if w.mustExit.Load() {
			return
		}
		w.runLoop()
	}
}

func (w *worker) register() {
	p, handle := w.pool, goroutine.Current()
	p.scheduler.lock()
	defer p.scheduler.unlock()
	w.goroutine, w.key = handle, goroutine.CurrentKey()
	p.addToWorkerTable(w)
}

func (w *worker) callOnWorkerStart() {
	if w.pool.onWorkerStart != nil {
		w.pool.onWorkerStart()
	}
}

// deregister also replaces a worker whose task has called runtime.Goexit.
func (w *worker) deregister() {
	p := w.pool
	w.lockScheduler()
	defer p.scheduler.unlock()
	p.removeFromWorkerTable(w)
	if w.State == sched.Terminated {
		return
	}
	p.totals.died++
	successorID := p.core.Replace(&w.Worker)
	p.recordEvent(Event{Kind: WorkerDied, Other: successorID}, w)
	p.stopIfDrained()
}

// runLoop runs tasks until the worker has parked.
func (w *worker) runLoop() {
	p := w.pool
	e, found := w.takeFirst()
	for found {
		w.run(e)
		if w.isSafePointRequested() && w.tryPark(p.core.SafePoint) {
			return
		}
		isRoutine := w.searchState.Begin()
		if w.searchState.IsFairnessTick() && !sched.CanSteal(p.core.Settings()) && w.tryPark(p.core.YieldToUnattended) {
			return
		}
		e, found = w.takeNext(isRoutine)
		if !found {
			e, found = w.parkOrRetry()
		}
	}
}

// takeFirst returns the first task after a wake-up. If it finds none, the worker has parked.
func (w *worker) takeFirst() (e entry, found bool) {
	w.fastPath.tickCount = 0
	if !w.isWokenLazily {
		w.fastPath.enabled = false
		w.applySoftAffinity()
		return w.finishWakeup()
	}
	w.isWokenLazily = false
	e, w.handedOff = w.handedOff, entry{}
	if e != (entry{}) {
		return e, true
	}
	e, found = w.takeNext(w.searchState.Begin())
	if !found {
		e, found = w.parkOrRetry()
	}
	return e, found
}

// parkOrRetry follows a search that found no task. Unless one has arrived meanwhile, the worker has parked.
func (w *worker) parkOrRetry() (e entry, found bool) {
	if w.parkIdle(true) {
		return e, false
	}
	e, found = w.takeNext(w.searchState.Begin())
	if !found {
		w.parkIdle(false) // the task's submitter may have been preempted before its push
	}
	return e, found
}

func (w *worker) isSafePointRequested() bool {
	return w.pool.scheduler.YieldRequested.IsSet() || w.SafePointRequested.IsSet()
}

// finishWakeup is the first search after a wake-up. If it finds no task, the worker has parked.
func (w *worker) finishWakeup() (e entry, found bool) {
	p := w.pool
	// Under GrowWhenFull and NoQueue the capacity of the queue counts waking workers, so the task must leave
	// the queue in the same critical section in which the worker stops being one.
	searchUnderLock := p.core.AdmitsByWorkerCount()
	w.searchState.Begin()
	if searchUnderLock {
		w.lockScheduler()
	}
	e, targetCPU, found := w.search()
	if !searchUnderLock {
		w.lockScheduler()
	}
	defer p.scheduler.unlock()
	if targetCPU != sched.AnyCPU {
		p.core.MigrateToTask(&w.Worker, targetCPU)
	}
	p.core.FinishWakeup(&w.Worker, found)
	p.stopIfDrained()
	return e, found
}

// tryPark applies a transition that may park the worker.
func (w *worker) tryPark(transition func(*sched.Worker[*worker]) bool) (parked bool) {
	p := w.pool
	w.flushSteals() // first, since the transition can change the home CPU
	w.lockScheduler()
	defer p.scheduler.unlock()
	parked = transition(&w.Worker)
	p.stopIfDrained()
	return parked
}

func (w *worker) migrateToTask(cpu int) {
	p := w.pool
	w.lockScheduler()
	defer p.scheduler.unlock()
	p.core.MigrateToTask(&w.Worker, cpu)
}
