package sample

import (
	"cmp"
	"slices"
)

// WaitReason is the kind of thing that a blocked worker waits for.
type WaitReason uint8

// The wait reasons. Recordings store the numbers, so new ones go last.
const (
	WaitUnknown WaitReason = iota
	WaitIO                 // a sleep, a disk or a network, where these are not distinguished
	WaitLock
	WaitTask // another task's result
	WaitSocket
	WaitFile
	WaitSemaphore
	WaitSleep
	WaitGIL
	WaitChildProcess
	WaitCondition
	WaitChannel     // a Go channel or select
	WaitReasonCount = iota
)

func (r WaitReason) String() string {
	if r >= WaitReasonCount {
		r = WaitUnknown
	}
	return [WaitReasonCount]string{
		"unknown", "io", "lock", "future", "socket", "file", "semaphore", "sleep", "gil", "child-process", "condition", "channel",
	}[r]
}

// WaitGroup counts the workers or tasks that wait for the same thing.
type WaitGroup struct {
	Reason      WaitReason `cbor:"Reason"`
	Target      string     `cbor:"Target"`
	OwnerTID    Count      `cbor:"OwnerTID"`
	WaiterCount Count      `cbor:"WaiterCount"`
	OldestStart Nanos      `cbor:"OldestStart"` // the earliest known Worker.WaitStart
}

// GroupWaits groups the blocked ones among workers, which belong to pool, by what they wait for,
// and adds the pool's blocked tasks. The largest group is first.
func GroupWaits(pool *Pool, workers []Worker) []WaitGroup {
	type key struct {
		reason WaitReason
		target string
	}
	var groups []WaitGroup
	indexes := map[key]int{}
	for i := range workers {
		w := &workers[i]
		if w.State != Blocked {
			continue
		}
		index, found := indexes[key{w.WaitReason, w.WaitTarget}]
		if !found {
			index = len(groups)
			indexes[key{w.WaitReason, w.WaitTarget}] = index
			groups = append(groups, WaitGroup{Reason: w.WaitReason, Target: w.WaitTarget, OwnerTID: Unknown, OldestStart: Unknown})
		}
		group := &groups[index]
		group.WaiterCount++
		if w.WaitOwnerTID > 0 {
			group.OwnerTID = w.WaitOwnerTID
		}
		if w.WaitStart >= 0 && (group.OldestStart < 0 || w.WaitStart < group.OldestStart) {
			group.OldestStart = w.WaitStart
		}
	}
	if pool.Executor != nil {
		groups = append(groups, pool.Executor.BlockedTasks...)
	}
	slices.SortStableFunc(groups, func(a, b WaitGroup) int {
		return cmp.Or(cmp.Compare(b.WaiterCount, a.WaiterCount), cmp.Compare(a.Reason, b.Reason), cmp.Compare(a.Target, b.Target))
	})
	return groups
}
