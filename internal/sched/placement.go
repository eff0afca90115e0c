package sched

import (
	"time"

	"github.com/tpviz/tpviz/internal/setting"
)

// DeferredWakeupDelay is how long a task that a worker has submitted waits for that worker before
// another is woken for it.
const DeferredWakeupDelay = 200 * time.Microsecond

// Placement is the queue for a new task, and how the task gets a worker.
type Placement struct {
	Queue       int
	wakeTarget  bool // wake a worker on the CPU Queue, so that no steal is needed
	deferWakeup bool // the submitter will probably dequeue the task itself
}

// Place chooses the queue for the task with this ticket. The driver pushes the task there, then
// calls WakeFor. requestedCPU is the task's choice, and submitterCPU the home of the running worker
// that submits it; either may be AnyCPU.
func (p *Pool[T]) Place(ticket uint32, requestedCPU, submitterCPU int) Placement {
	p.updateSystemThreadLimitBeforeWakeup()
	settings := p.Settings()
	isShared, localQueue := settings[setting.Queues] == setting.QueuesShared, submitterCPU
	if isShared {
		localQueue = p.layout.SharedQueue()
	}
	switch {
	case requestedCPU != AnyCPU:
		return Placement{Queue: requestedCPU, wakeTarget: !p.attended.contains(requestedCPU) && p.canWake()}
	case !CanSteal(settings):
	case submitterCPU != AnyCPU && !p.driver.HasTasksIn(localQueue):
		return Placement{Queue: localQueue, deferWakeup: true}
	case !isShared && p.wakingCount == 0 && p.canWake():
		return Placement{Queue: p.selectWakeupCPU(AnyCPU), wakeTarget: true}
	}
	return Placement{Queue: p.SelectQueue(ticket, settings)}
}

// WakeFor finds a worker for the task that was pushed as placement says.
func (p *Pool[T]) WakeFor(placement Placement) {
	if placement.deferWakeup {
		p.RescheduleAfterDelay()
		return
	}
	if placement.wakeTarget {
		p.wakeWorker(placement.Queue)
	}
	p.scheduler.Reschedule(AnyCPU)
}

// RescheduleAfterDelay ensures a Reschedule within DeferredWakeupDelay. A Driver's methods may call it.
func (p *Pool[T]) RescheduleAfterDelay() {
	if !p.rescheduleTimerArmed {
		p.rescheduleTimerArmed = true
		p.driver.SetTimer(RescheduleTimer, DeferredWakeupDelay)
	}
}

// OnRescheduleTimer completes RescheduleAfterDelay.
func (p *Pool[T]) OnRescheduleTimer() {
	p.rescheduleTimerArmed, p.isRescheduleDue = false, true
	p.scheduler.Reschedule(AnyCPU)
	p.isRescheduleDue = false
}

// MigrateToTask moves w to the CPU from whose Front priority it has dequeued a task. Rebalancing
// leaves it there until its next safe point.
func (p *Pool[T]) MigrateToTask(w *Worker[T], cpu int) {
	p.markRunning(w)
	p.migrate(w, cpu)
	p.scheduler.rebalanceExempt = w
	p.setFlag(&w.SafePointRequested, true)
	p.scheduler.Reschedule(AnyCPU)
}

func (p *Pool[T]) clearRebalanceExemption(w *Worker[T]) {
	if p.scheduler.rebalanceExempt == w {
		p.scheduler.rebalanceExempt = nil
	}
	p.setFlag(&w.SafePointRequested, false)
}
