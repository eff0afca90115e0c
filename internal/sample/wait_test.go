package sample

import (
	"slices"
	"testing"
)

func TestGroupWaitsMergesWaitersAndBlockedTasks(t *testing.T) {
	goroutines := WaitGroup{Reason: WaitSleep, OwnerTID: Unknown, WaiterCount: 9, OldestStart: Unknown}
	actual := GroupWaits(&Pool{Executor: &Executor{BlockedTasks: []WaitGroup{goroutines}}}, []Worker{
		{State: Blocked, WaitReason: WaitSocket, WaitTarget: "10.0.0.7:5432", WaitStart: Unknown},
		{State: Blocked, WaitReason: WaitLock, WaitTarget: "cache", WaitStart: 7},
		{State: Blocked, WaitReason: WaitLock, WaitTarget: "cache", WaitStart: 3, WaitOwnerTID: 42},
		{State: Idle, WaitReason: WaitLock, WaitTarget: "cache"},
	})
	expected := []WaitGroup{goroutines, {WaitLock, "cache", 42, 2, 3}, {WaitSocket, "10.0.0.7:5432", Unknown, 1, Unknown}}
	if !slices.Equal(actual, expected) {
		t.Errorf("groups are %+v, expected %+v", actual, expected)
	}
}
