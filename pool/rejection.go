package pool

import (
	"context"

	"github.com/tpviz/tpviz/internal/sched"
	"github.com/tpviz/tpviz/internal/setting"
)

// The bits of Pool.dequeueFlags.
const (
	submitterWaiting = 1 << iota // the holder of submitterLock waits on notFull
	cancelling                   // tasks are cancelled instead of run
)

// submitWhenFull follows a failed admit. The pool grows if it can; otherwise Config.WhenFull applies.
func (p *Pool) submitWhenFull(ctx context.Context, e entry, r route) error {
	holdsLock, hasScanned := false, false
	defer func() {
		if holdsLock {
			<-p.submitterLock
		}
	}()
	for ticket := uint64(0); ; ticket = p.admit(0) {
		if ticket == 0 && p.enqueueByGrowing(e, r) {
			return nil
		}
		if ticket == 0 && r.admission == admitOverLimit {
			ticket = p.admit(unlimitedCapacity)
		}
		if ticket != 0 {
			p.enqueue(e, ticket, r)
			return nil
		}
		if p.isClosed() {
			return p.reject(ErrClosed)
		}
		policy := WhenFull(p.core.Settings()[setting.WhenFull])
		if policy != Block && holdsLock { // the policy changed during the wait
			holdsLock = false
			<-p.submitterLock
		}
		if !hasScanned && (r.admission == admitIfNotFull || policy != Block) { // a waiting submitter leaves that to the periodic scan
			hasScanned = true
			if p.removeCancelledBeforeRejecting() {
				continue
			}
		}
		switch {
		case r.admission == admitIfNotFull || policy == Reject || policy == DropOldest && p.core.IsDirectHandOff():
			return p.reject(ErrFull)
		case policy == CallerRuns:
			return p.runInCaller(e)
		case policy == DropOldest:
			p.dropOldest()
		case !holdsLock && p.getCurrentWorker() != nil: // a worker that waited could deadlock its pool
			r.admission = admitOverLimit
		case !holdsLock:
			if err := p.acquireSubmitterLock(ctx); err != nil {
				return p.reject(err)
			}
			holdsLock = true
		default:
			if err := p.waitForCapacity(ctx); err != nil {
				return p.reject(err)
			}
		}
	}
}

// enqueueByGrowing reports whether it has queued e in the capacity that GrowWhenFull or NoQueue adds.
// It pushes e before it releases the lock, so that a new worker's first search sees e.
func (p *Pool) enqueueByGrowing(e entry, r route) bool {
	if !p.core.AdmitsByWorkerCount() {
		return false
	}
	p.scheduler.lock()
	defer p.scheduler.unlock()
	if p.isClosed() {
		return false
	}
	extraCapacity := p.core.GrowForOverflow(p.countAdmitted())
	ticket := p.admit(uint64(extraCapacity))
	if ticket == 0 {
		return false
	}
	p.placeAndWake(p.attachTicket(e, ticket), ticket, r, sched.AnyCPU)
	return true
}

// acquireSubmitterLock orders the submitters that wait for capacity. Only its holder waits on
// notFull, so a dequeue wakes one submitter and not all.
func (p *Pool) acquireSubmitterLock(ctx context.Context) error {
	select {
	case p.submitterLock <- struct{}{}:
		return nil
	default: // this select costs a third of the next
	}
	select {
	case p.submitterLock <- struct{}{}:
		return nil
	case <-p.closed:
		return ErrClosed
	case <-ctx.Done():
		return ctx.Err()
	}
}

// waitForCapacity returns after a dequeue, a change of settings, Shutdown or the end of ctx, or spuriously.
func (p *Pool) waitForCapacity(ctx context.Context) error {
	perturb()
	// This write and the read after it pair with a worker's dequeue and its read of dequeueFlags.
	p.dequeueFlags.Or(submitterWaiting)
	if p.countAdmitted() < p.core.Settings().Int(setting.QueueLimit) || p.core.IsDirectHandOff() && p.awaitHandOff() {
		return nil
	}
	if ctx.Done() != nil {
		stop := context.AfterFunc(ctx, p.notFull.Unpark)
		defer stop()
	}
	p.notFull.Park()
	return ctx.Err()
}

// awaitHandOff reports whether there is a worker for another task, and otherwise requests signalNotFull.
func (p *Pool) awaitHandOff() (isReady bool) {
	p.scheduler.lock()
	defer p.scheduler.unlock()
	return p.core.AwaitHandOff(p.countAdmitted(), p.signalNotFull)
}

func (p *Pool) signalNotFull() {
	p.dequeueFlags.And(^uint32(submitterWaiting))
	p.notFull.Unpark()
}

func (p *Pool) runInCaller(e entry) error {
	external := p.registerExternal()
	defer p.deregisterExternal(external)
	if external.State == sched.Terminated {
		return p.reject(ErrClosed)
	}
	external.submitted.increment()
	external.run(e)
	return nil
}

func (p *Pool) dropOldest() {
	external := p.registerExternal()
	defer p.deregisterExternal(external)
	for _, priority := range sched.DropOrder {
		oldestQueue, oldestTicket := sched.NoQueue, uint64(0)
		for i := range p.cpuQueues {
			e, found := p.getQueue(i, priority).peek()
			var ticket uint64 // a task without one was queued before DropOldest was set
			if j := e.asJob(); j != nil && j.extra != nil {
				ticket = j.extra.ticket
			}
			if found && (oldestQueue == sched.NoQueue || ticket < oldestTicket) {
				oldestQueue, oldestTicket = i, ticket
			}
		}
		if oldestQueue == sched.NoQueue {
			continue
		}
		e, found := p.getQueue(oldestQueue, priority).pop()
		if found {
			external.cancel(e, ErrDropped)
		}
		return
	}
}

// registerExternal returns a worker with which any goroutine can run or cancel tasks. Shutdown waits
// for deregisterExternal. If the pool has stopped, the worker's state is sched.Terminated.
func (p *Pool) registerExternal() *worker {
	external := &worker{pool: p, external: true}
	p.scheduler.lock()
	defer p.scheduler.unlock()
	p.externalCount++
	if p.stopped {
		external.State = sched.Terminated
	}
	return external
}

func (p *Pool) deregisterExternal(external *worker) {
	p.scheduler.lock()
	defer p.scheduler.unlock()
	p.externalCount--
	p.totals.add(external)
	p.stopIfDrained()
}
