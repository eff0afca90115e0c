package jvm

import (
	"testing"

	"pgregory.net/rapid"

	"github.com/tpviz/tpviz/internal/probe/jvm/hotspot"
)

// Threads move between locks of one class, and collections move the locks, even to each other's addresses.
func TestLabelsFollowLocksThatMove(t *testing.T) {
	const lockCount, threadCount = 4, 6
	rapid.Check(t, func(t *rapid.T) {
		table, epoch := newLockTable(), hotspot.Epoch(1)
		addresses := []uint64{8, 16, 24, 32, 40, 48}
		var threads [threadCount]thread
		var lockIndexes [threadCount]int
		previousLabels := map[int]string{}
		for snapshotNumber := range 12 {
			hasCollected := rapid.Bool().Draw(t, "hasCollected")
			if hasCollected {
				epoch++
				addresses = rapid.Permutation(addresses).Draw(t, "addresses")
			}
			var waiters []lockWaiter
			hasInactiveWaiter := map[int]bool{}
			for index := range threads {
				current := &threads[index]
				current.view.wait.lockClass = "Lock"
				if snapshotNumber == 0 || rapid.Bool().Draw(t, "hasRun") {
					current.lock, current.previousLock = nil, current.lock
					lockIndexes[index] = rapid.IntRange(0, lockCount-1).Draw(t, "lockIndex")
				} else {
					hasInactiveWaiter[lockIndexes[index]] = true
				}
				waiters = append(waiters, lockWaiter{current, addresses[lockIndexes[index]]})
			}
			table.assignLocks(waiters, epoch, snapshotNumber)

			labels := map[int]string{}
			for index, waiter := range waiters {
				lockIndex := lockIndexes[index]
				labels[lockIndex] = waiter.lock.label
				previous, wasSeen := previousLabels[lockIndex]
				if wasSeen && (!hasCollected || hasInactiveWaiter[lockIndex]) && waiter.lock.label != previous {
					t.Fatalf("lock %d has label %q, expected %q", lockIndex, waiter.lock.label, previous)
				}
				for otherIndex, other := range waiters {
					if (lockIndexes[otherIndex] == lockIndex) != (other.lock.label == waiter.lock.label) {
						t.Fatalf("locks %d and %d have labels %q and %q", lockIndex, lockIndexes[otherIndex], waiter.lock.label, other.lock.label)
					}
				}
			}
			previousLabels = labels
		}
		if count := len(table.byClass["Lock"]); count > lockCount {
			t.Fatalf("%d labels for %d locks", count, lockCount)
		}
	})
}
