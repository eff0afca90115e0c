package jvm

import (
	"github.com/tpviz/tpviz/internal/probe/jvm/hotspot"
	"github.com/tpviz/tpviz/internal/sample"
)

// resolveLockWaits finds the lock record of each waiter, and each lock's owner.
func (p *jvmProbe) resolveLockWaits() {
	var waiters []lockWaiter
	err := p.readState(func() { waiters = p.locateLocks(waiters[:0]) })
	p.recordResult(err, &p.locks.failureCount)
	if err != nil {
		return
	}
	epoch := p.vm.Epoch()
	if p.vm.HeapErr != nil {
		epoch = 0 // the addresses are those of monitors
	}
	p.locks.assignLocks(waiters, epoch, p.snapshotCount)
	p.readOwners(waiters)
}

// locateLocks appends the threads that wait for a lock or a semaphore to waiters.
func (p *jvmProbe) locateLocks(waiters []lockWaiter) []lockWaiter {
	// After a collection, two waiters that agree on their lock's new address spare the reads for all
	// others. One could have just moved on to another lock.
	type location struct {
		object      hotspot.Reference
		isConfirmed bool
	}
	locations := map[*lock]location{}
	for _, t := range p.threads.all {
		awaited := &t.view.wait
		if !t.hasCurrentView() || awaited.lockClass == "" {
			continue
		}
		if p.vm.HeapErr != nil {
			waiters = append(waiters, lockWaiter{t, awaited.monitor})
			continue
		}
		if p.vm.GetAddress(awaited.object) == 0 {
			known := locations[t.lock]
			object := known.object
			if !known.isConfirmed {
				object = p.readAwaitedObject(t).GetReference()
			}
			if t.lock != nil {
				locations[t.lock] = location{object, object == known.object && p.vm.GetAddress(object) != 0}
			}
			awaited.object = object
		}
		address := p.vm.GetAddress(awaited.object)
		if address == 0 {
			t.viewReadAt = 0 // it has stopped waiting
			continue
		}
		waiters = append(waiters, lockWaiter{t, address})
	}
	return waiters
}

// getOwner returns nil unless the owner is known and has not run since, and so still has the lock.
func (l *lock) getOwner() *thread {
	if l.owner == nil || l.owner.ranAt > l.ownerReadAt {
		return nil
	}
	return l.owner
}

func (p *jvmProbe) readOwners(waiters []lockWaiter) {
	for _, waiter := range waiters {
		current := waiter.lock
		if waiter.view.wait.Reason != sample.WaitLock || current.getOwner() != nil || current.ownerReadAt == p.snapshotCount {
			continue
		}
		var owner *thread
		if err := p.readState(func() { owner = p.readOwner(waiter.thread) }); err != nil {
			owner = nil
		}
		current.owner, current.ownerReadAt = owner, p.snapshotCount
	}
}

// readOwner returns the thread that holds the lock that waiter waits for, or nil.
func (p *jvmProbe) readOwner(waiter *thread) *thread {
	if waiter.view.wait.monitor != 0 {
		return p.readMonitorOwner(waiter.view.wait.monitor)
	}
	object := p.readAwaitedObject(waiter)
	if !object.Class.Is(ownableLockClass) {
		return nil
	}
	owner := object.ReadPath("exclusiveOwnerThread")
	if owner.IsNull() && object.Class.Is(readWriteLockClass) {
		owner = object.ReadPath("firstReader") // the only reader that the lock records
	}
	return p.threads.byAddress[readJavaThreadAddress(owner)]
}

func (p *jvmProbe) readMonitorOwner(monitor uint64) *thread {
	owner, isLocked := p.vm.ReadMonitorOwner(monitor)
	if !isLocked {
		return nil
	}
	for _, t := range p.threads.all {
		if t.address != 0 && p.vm.IsOwner(p.readNative(t), owner) {
			return t
		}
	}
	return nil
}
