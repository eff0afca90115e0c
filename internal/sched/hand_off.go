package sched

import "github.com/tpviz/tpviz/internal/setting"

// IsDirectHandOff reports whether the queue limit is 0. A task is then admitted only if there is a
// thread for it, as with Java's SynchronousQueue. It still passes through a queue, where it can wait
// for a permit but never for a thread.
func (p *Pool[T]) IsDirectHandOff() bool { return p.Settings()[setting.QueueLimit] == 0 }

// countHandOffCapacity returns the number of workers without a task, including those not yet created.
func (p *Pool[T]) countHandOffCapacity() int {
	return p.wakingCount + p.parked.count + max(p.getThreadLimit()-len(p.Workers), 0)
}

// AwaitHandOff reports whether there is a thread for one more task than the queuedCount admitted
// ones. If not, notify is called once, from a later Reschedule after which there may be.
func (p *Pool[T]) AwaitHandOff(queuedCount int, notify func()) (isReady bool) {
	if queuedCount < p.countHandOffCapacity() {
		return true
	}
	p.onHandOffReady = notify
	return false
}

func (p *Pool[T]) notifyIfHandOffReady() {
	notify := p.onHandOffReady
	if notify == nil {
		return
	}
	if capacity := p.countHandOffCapacity(); p.driver.CountQueued(capacity) < capacity {
		p.onHandOffReady = nil
		notify()
	}
}

// AdmitsByWorkerCount reports whether the capacity of the queue depends on the workers without a
// task, which GrowForOverflow counts.
func (p *Pool[T]) AdmitsByWorkerCount() bool {
	return p.Settings()[setting.Growth] == setting.GrowQueueFull || p.IsDirectHandOff()
}
