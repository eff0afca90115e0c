package jvm

import (
	"fmt"

	"github.com/tpviz/tpviz/internal/probe/jvm/hotspot"
)

// maxIndexedLocks bounds the locks that are told apart within one epoch. Beyond it, the labels of
// those without waiters are reused.
const maxIndexedLocks = 4096

// lock is what the probe remembers of a monitor, a lock or a semaphore that has had waiters.
type lock struct {
	class, label     string
	address, monitor uint64 // as last seen
	seenAt           int

	owner       *thread
	ownerReadAt int
}

// lockTable gives each lock a label that outlasts a garbage collection. Two locks never share a
// label in one snapshot. A lock keeps its label for certain if it does not move, or if one of its
// waiters does not run while it moves; otherwise it takes the likeliest free label of its class.
type lockTable struct {
	byClass   map[string][]*lock
	byAddress map[uint64]*lock // the locks that have been seen in epoch
	epoch     hotspot.Epoch

	failureCount int
}

// lockWaiter is a thread and the current address of its lock.
type lockWaiter struct {
	*thread
	lockAddress uint64
}

func newLockTable() lockTable {
	return lockTable{byClass: map[string][]*lock{}, byAddress: map[uint64]*lock{}}
}

// assignLocks sets the lock of each waiter. A waiter whose lock is already set has not run since.
func (table *lockTable) assignLocks(waiters []lockWaiter, epoch hotspot.Epoch, snapshotNumber int) {
	if epoch != table.epoch || len(table.byAddress) > maxIndexedLocks+len(waiters) {
		clear(table.byAddress)
		table.epoch = epoch
	}
	// In decreasing order of certainty.
	strategies := []func(lockWaiter) *lock{
		func(waiter lockWaiter) *lock { return waiter.lock },
		table.findUnmoved,
		func(waiter lockWaiter) *lock { return waiter.previousLock },
		table.findOrAddFree,
	}
	for _, findCandidate := range strategies {
		for _, waiter := range waiters {
			if table.byAddress[waiter.lockAddress] != nil {
				continue
			}
			candidate := findCandidate(waiter)
			if candidate == nil || !table.isFree(candidate) || candidate.class != waiter.view.wait.lockClass {
				continue
			}
			if candidate != waiter.lock {
				candidate.owner = nil
			}
			candidate.address, table.byAddress[waiter.lockAddress] = waiter.lockAddress, candidate
		}
	}
	for _, waiter := range waiters {
		waiter.lock = table.byAddress[waiter.lockAddress]
		waiter.lock.monitor, waiter.lock.seenAt = waiter.view.wait.monitor, snapshotNumber
	}
}

func (table *lockTable) isFree(candidate *lock) bool {
	return table.byAddress[candidate.address] != candidate
}

// findUnmoved finds a free lock by its address, or by that of its ObjectMonitor, which never moves.
func (table *lockTable) findUnmoved(waiter lockWaiter) *lock {
	for _, candidate := range table.byClass[waiter.view.wait.lockClass] {
		isSame := candidate.address == waiter.lockAddress || candidate.monitor != 0 && candidate.monitor == waiter.view.wait.monitor
		if isSame && table.isFree(candidate) {
			return candidate
		}
	}
	return nil
}

// findOrAddFree returns the free lock of the waiter's class that was seen last, or a new one.
func (table *lockTable) findOrAddFree(waiter lockWaiter) *lock {
	class := waiter.view.wait.lockClass
	var latest *lock
	for _, candidate := range table.byClass[class] {
		if (latest == nil || candidate.seenAt > latest.seenAt) && table.isFree(candidate) {
			latest = candidate
		}
	}
	if latest == nil {
		latest = &lock{class: class, label: fmt.Sprintf("%s#%d", class, len(table.byClass[class])+1)}
		table.byClass[class] = append(table.byClass[class], latest)
	}
	return latest
}
