package sim

import (
	"time"

	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/sched"
	"github.com/tpviz/tpviz/topology"
)

// stealingWorkerState is the part of a worker that only a stealingPool uses.
type stealingWorkerState struct {
	stealing    *stealingPool // nil in a simple pool
	searchState sched.Search
	deque       []*task // its forks, the oldest first

	isWatched   bool // it is in blockDetector.watched
	seenAsleep  bool
	asleepSince time.Duration // when the block detector first saw it asleep
}

// runBetweenTasks is one iteration of the run loop in pool/worker.go.
func (p *stealingPool) runBetweenTasks(w *worker) {
	switch w.State {
	case sched.Waking:
		foundTask := p.beginNextTask(w, w.searchState.Begin())
		p.core.FinishWakeup(&w.Worker, foundTask)
	case sched.Running, sched.Blocked:
		p.continueOrPark(w)
	}
	if w.State == sched.Parked {
		w.thread.Sleep()
	}
}

func (p *stealingPool) isSafePointRequested(w *worker) bool {
	return p.scheduler.YieldRequested.IsSet() || w.SafePointRequested.IsSet()
}

func (p *stealingPool) continueOrPark(w *worker) {
	if p.isSafePointRequested(w) && p.core.SafePoint(&w.Worker) {
		return
	}
	isRoutine := w.searchState.Begin()
	if w.searchState.IsFairnessTick() && !sched.CanSteal(&p.settings) && p.core.YieldToUnattended(&w.Worker) {
		return
	}
	if !p.beginNextTask(w, isRoutine) {
		p.core.ParkIdle(&w.Worker)
	}
}

// pauseAtCheckpoint reports whether w has gone to sleep in the middle of its task.
func (p *stealingPool) pauseAtCheckpoint(w *worker) bool {
	if p.isSafePointRequested(w) {
		p.core.Checkpoint(&w.Worker)
	}
	if w.State != sched.Paused {
		return false
	}
	w.thread.Sleep()
	return true
}

// beginNextTask searches for a task and starts it. isRoutine is the result of sched.Search.Begin.
func (p *stealingPool) beginNextTask(w *worker, isRoutine bool) (found bool) {
	isRoutine = isRoutine && p.countByPriority[sched.Normal] == p.queuedCount
	if isRoutine && p.queuedCount == 0 {
		return false
	}
	queue := w.Home()
	if !isRoutine || !p.Dequeue(queue, sched.Normal) {
		p.searcher = w
		queue = w.searchState.Next(p, p.scheduler.Permits.Layout(), w.Home(), sched.CanSteal(&p.settings))
	}
	if queue == sched.NoQueue {
		return false
	}
	t := p.dequeued
	if p.events.tracing {
		p.traceDequeue(w, t, queue)
	}
	switch {
	case queue == w.Home():
	case queue == p.layout.SharedQueue():
		p.pendingOverhead += p.costs.Steal[topology.SharedCache]
	case t.load.priority == sched.Front:
		p.core.MigrateToTask(&w.Worker, queue)
	default:
		p.countSteal(w, queue)
	}
	w.beginTask(t)
	return true
}

func (p *stealingPool) countSteal(w *worker, victimCPU int) {
	p.pendingOverhead += p.costs.Steal[p.layout.Distance(w.Home(), victimCPU)]
	victimID := p.getCPUID(victimCPU)
	p.kernel.TraceSteal(w.Home(), victimCPU)
	p.steals.add(p.getCPUID(w.Home()), victimID)
	if p.events.tracing {
		p.events.Add(w.newEvent(sample.EventStole, victimID, sample.Unknown))
	}
}
