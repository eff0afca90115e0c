package sched

import "github.com/tpviz/tpviz/internal/sample"

// Each method here can find w in a DetectedBlock that has ended without the detector's knowledge.
// One that parks or pauses w can wake it again before it returns, which calls Driver.Unpark.

// SafePoint is called between two tasks while YieldRequested or w.SafePointRequested is set. It
// parks w if w must release its permit.
func (p *Pool[T]) SafePoint(w *Worker[T]) (parked bool) {
	resumed := p.markRunning(w)
	p.clearRebalanceExemption(w)
	s := p.scheduler
	switch {
	case p.exceedsLimit(w):
		if !p.permits.Available() && p.driver.CountQueued(1) > 0 {
			p.recordEvent(w, sample.EventHeld)
		}
		p.park(w, TraceYieldToLimit)
	case len(s.paused) > 0:
		p.park(w, TraceYieldToPaused)
	case p.exceedsMaxThreads():
		p.park(w, TraceYieldToMaxThreads)
	case len(s.Pools) > 1 && s.mustYieldToPool(p, p.driver.Now()-w.since):
		p.park(w, TraceYieldToPool)
	default:
		if resumed {
			s.Reschedule(AnyCPU)
		}
		return false
	}
	return true
}

// YieldToUnattended is called at a fairness tick when stealing is off. It parks w if a CPU has
// tasks and no worker, so that the permit goes there.
func (p *Pool[T]) YieldToUnattended(w *Worker[T]) (parked bool) {
	if p.findUnattendedCPU() == AnyCPU {
		return false
	}
	p.park(w, TraceYieldToUnattended)
	return true
}

// ParkIdle parks a worker whose search found no task.
func (p *Pool[T]) ParkIdle(w *Worker[T]) {
	if CanSteal(p.Settings()) {
		p.Counters.FailedSteals[w.Home()]++
	}
	p.park(w, TraceParkIdle)
}

// park ends with Reschedule, which reads the queues again and can wake w itself.
func (p *Pool[T]) park(w *Worker[T], reason Decision) {
	p.markRunning(w)
	p.clearRebalanceExemption(w)
	p.trace(w, reason)
	p.releasePermit(w)
	w.State, w.IsFiller, w.since = Parked, false, p.driver.Now()
	p.parked.push(w)
	p.retireIdleWorkers()
	p.scheduler.Reschedule(AnyCPU)
}

// Checkpoint is called within a task while YieldRequested or w.SafePointRequested is set. It pauses
// w if w exceeds the active limit.
func (p *Pool[T]) Checkpoint(w *Worker[T]) (paused bool) {
	resumed := p.markRunning(w)
	paused = p.exceedsLimit(w)
	if paused {
		p.trace(w, TracePause)
		p.releasePermit(w)
		w.State, w.since = Paused, p.driver.Now()
		p.scheduler.paused = append(p.scheduler.paused, w)
		p.recordEvent(w, sample.EventHeld)
	}
	if paused || resumed {
		p.scheduler.Reschedule(AnyCPU)
	}
	return paused
}

func (p *Pool[T]) exceedsLimit(w *Worker[T]) bool {
	return p.permits.MustYield(w.Home(), p.driver.IsPinned(w.Owner))
}
