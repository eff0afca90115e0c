package pool

// Counters is the part of [Stats] that counts tasks.
type Counters struct {
	// Submitted includes forks and the rejected. What it has beyond the other four is pending.
	Submitted, Completed, Failed, Rejected, Cancelled int64
}

// Counters returns the task counts since the pool's start. Unlike [Pool.Stats] it does not allocate.
func (p *Pool) Counters() Counters {
	p.scheduler.lock()
	defer p.scheduler.unlock()
	return p.readCounters()
}

// readCounters is called with the scheduler lock held. It reads the submitted after the resolved,
// so that the number pending is never negative.
func (p *Pool) readCounters() Counters {
	t := p.totals
	for _, w := range p.core.Workers {
		t.addResolved(w.Owner)
	}
	for _, w := range p.core.Workers {
		t.submitted += w.Owner.submitted.Load()
	}
	rejected := p.rejected.Load()
	return Counters{
		Submitted: t.submitted + int64(p.admitted.Load()&^closedBit) + int64(len(p.awaiting)) + rejected,
		Completed: t.completed, Failed: t.failed, Rejected: rejected, Cancelled: t.cancelled,
	}
}

// totals is the counts of terminated and external workers.
type totals struct {
	submitted, completed, failed, cancelled int64
	died, lazyWakeups                       int64
}

func (t *totals) add(w *worker) {
	t.addResolved(w)
	t.submitted += w.submitted.Load()
	t.lazyWakeups += w.lazyWakeupCount.Load()
}

func (t *totals) addResolved(w *worker) {
	t.completed += w.completed.Load()
	t.failed += w.failed.Load()
	t.cancelled += w.cancelled.Load()
}
