package pool

import (
	"context"
	"errors"
	"slices"

	"github.com/tpviz/tpviz/internal/sched"
)

var errOwnTask = errors.New("pool: shutting down, but a task cannot wait for its own pool to end")

// Shutdown refuses new work, and returns once every accepted task has run and the workers have
// exited. If ctx ends first it returns that error, and the pool continues to drain.
// It is safe to call more than once.
func (p *Pool) Shutdown(ctx context.Context) error {
	p.closeAdmission()
	if p.getCurrentWorker() != nil {
		return errOwnTask
	}
	select {
	case <-p.terminated:
	case <-ctx.Done():
		if !p.hasStopped() {
			return ctx.Err()
		}
	}
	p.goroutines.Wait()
	return nil
}

// Cancel is like Shutdown, but tasks that have not started never will: they resolve with
// ErrCancelled, and it returns how many there were. Running tasks get that error from Task.Checkpoint.
func (p *Pool) Cancel(ctx context.Context) (cancelled int64, err error) {
	before := p.Counters().Cancelled
	p.closeAdmission()
	p.dequeueFlags.Or(cancelling)
	p.cancelPending()
	err = p.Shutdown(ctx)
	return p.Counters().Cancelled - before, err
}

// cancelPending needs no worker, since all of them may be blocked.
func (p *Pool) cancelPending() {
	external := p.registerExternal()
	defer p.deregisterExternal(external)
	p.scheduler.lock()
	awaiting := slices.Clone(p.awaiting)
	p.scheduler.unlock()
	for _, wait := range awaiting {
		p.fireTrigger(wait, ErrCancelled)
	}
	for queueIndex := range p.cpuQueues {
		for priority := range sched.Priority(sched.PriorityCount) {
			q := p.getQueue(queueIndex, priority)
			for e, found := q.pop(); found; e, found = q.pop() {
				external.cancel(e, ErrCancelled)
			}
		}
	}
}

func (p *Pool) closeAdmission() {
	p.scheduler.lock()
	defer p.scheduler.unlock()
	if !p.isClosed() {
		p.admitted.Or(closedBit)
		close(p.closed)
		p.signalNotFull()
		p.updateLazyParking()
	}
	p.stopIfDrained()
}

func (p *Pool) hasStopped() bool {
	p.scheduler.lock()
	defer p.scheduler.unlock()
	return p.stopped
}

// stopIfDrained stops a closed pool once no task is queued, running or about to be queued. It is
// called with the scheduler lock held, after everything that can make that true.
func (p *Pool) stopIfDrained() {
	if p.core.IsActive() || p.stopped || !p.isClosed() || p.externalCount > 0 || len(p.awaiting) > 0 || p.countAdmitted() > 0 {
		return
	}
	p.stopped = true
	p.core.Stop()
	for _, timer := range p.timers {
		if timer != nil {
			timer.Stop()
		}
	}
	p.driver.stop()
	close(p.terminated)
}
