package sched

import (
	"math"
	"time"

	"github.com/tpviz/tpviz/internal/sample"
)

// WaitCause returns why the queued tasks are not starting.
func (p *Pool[T]) WaitCause() sample.Cause {
	if !p.permits.Available() {
		switch {
		case p.blockedWithPermitCount > 0:
			return sample.CauseBlockedWorkers
		case p.wakingCount >= p.driver.CountQueued(p.wakingCount+1):
			return sample.CauseWakeup
		}
		return sample.CauseActiveLimit
	}
	switch needsWorker := p.needsWorker(); {
	case !needsWorker && p.wakingCount == 0 && !CanSteal(p.Settings()):
		return sample.CauseBusyHome
	case !needsWorker || p.hasAvailableThread():
		return sample.CauseWakeup
	case len(p.Workers) >= p.getThreadLimit():
		return sample.CauseMaxThreads
	}
	return sample.CauseNotGrowing
}

// WaitAccount integrates the number of queued tasks over time, by the cause of their wait.
type WaitAccount struct {
	ByCause [sample.CauseCount]sample.Nanos
	Until   time.Duration // the end of the time that has been charged
}

// Charge adds the time from Until to now for queuedCount tasks. Up to idleWorkerCount of them are
// about to be dequeued, and count as sample.CauseWakeup; the others count as cause.
func (a *WaitAccount) Charge(now time.Duration, cause sample.Cause, queuedCount, idleWorkerCount int) {
	elapsed, wakeupCount := sample.Nanos(max(0, now-a.Until)), min(queuedCount, idleWorkerCount)
	a.ByCause[sample.CauseWakeup] += elapsed * sample.Nanos(wakeupCount)
	a.ByCause[cause] += elapsed * sample.Nanos(queuedCount-wakeupCount)
	a.Until = now
}

// SampleWaits charges the time since its previous call to the current WaitCause, in p.Waits. It is
// for a driver that cannot afford to charge at every enqueue and dequeue.
func (p *Pool[T]) SampleWaits(now time.Duration) {
	if queuedCount := p.driver.CountQueued(math.MaxInt); queuedCount > 0 {
		p.Waits.Charge(now, p.WaitCause(), queuedCount, 0)
	}
	p.Waits.Until = now
}

// ReportedState returns w's state as users see it. A parked worker is held if hasQueuedTasks and no
// permit is available.
func (p *Pool[T]) ReportedState(w *Worker[T], hasQueuedTasks bool) sample.State {
	switch {
	case w.State == Blocked:
		return sample.Blocked
	case w.State == Paused, w.State == Parked && hasQueuedTasks && !p.permits.Available():
		return sample.Held
	case w.State == Parked:
		return sample.Idle
	}
	return sample.Running
}
