//go:build amd64 || arm64

package goroutine

import (
	"iter"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// If this fails on a new release of Go, update the constants from runtime2.go.
func TestLayoutMatchesTheRuntime(t *testing.T) {
	if actual := getLayout(); actual.offset == 0 || actual.coroutineReason != reasonCoroutine {
		t.Fatalf("the layout is %+v, expected an offset and the reason %d", actual, reasonCoroutine)
	}
	if actual, expected := Current().ID, parseCurrentID(); actual != expected {
		t.Errorf("the ID is %d, expected %d", actual, expected)
	}
}

func TestReadStatus(t *testing.T) {
	var isReleased atomic.Bool
	var mutex sync.Mutex
	var waitGroup, goroutines sync.WaitGroup
	released := make(chan struct{})
	mutex.Lock()
	waitGroup.Add(1)
	defer func() {
		isReleased.Store(true)
		close(released)
		mutex.Unlock()
		waitGroup.Done()
		goroutines.Wait()
	}()
	repeatUntilReleased := func(action func()) func() {
		return func() {
			for !isReleased.Load() {
				action()
			}
		}
	}
	keys := map[Key]bool{CurrentKey(): true}
	for name, c := range map[string]struct {
		run      func()
		expected Status
	}{
		"yielding":  {repeatUntilReleased(runtime.Gosched), Runnable},
		"sleep":     {repeatUntilReleased(func() { time.Sleep(10 * time.Millisecond) }), Waiting},
		"channel":   {func() { <-released }, Waiting},
		"mutex":     {func() { mutex.Lock(); defer mutex.Unlock() }, Waiting},
		"WaitGroup": {waitGroup.Wait, Waiting},
		"coroutine": {func() {
			next, stop := iter.Pull(func(func(int) bool) { <-released })
			defer stop()
			next()
		}, Unknown},
	} {
		var key Key
		handles := make(chan Handle, 1)
		goroutines.Go(func() {
			key = CurrentKey()
			handles <- Current()
			c.run()
		})
		handle := <-handles
		if keys[key] {
			t.Errorf("%s: the key %v is not unique", name, key)
		}
		keys[key] = true
		for deadline := time.Now().Add(time.Minute); handle.ReadStatus() != c.expected; runtime.Gosched() {
			if time.Now().After(deadline) {
				t.Fatalf("%s: the status is %d, expected %d", name, handle.ReadStatus(), c.expected)
			}
		}
		if actual := handle.IsWaitingForMutex(); actual != (name == "mutex") {
			t.Errorf("%s: IsWaitingForMutex() = %t", name, actual)
		}
	}
}

func TestIsInRunQueue(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	caller, isInRunQueue := Current(), make(chan bool, 1)
	if caller.IsInRunQueue() {
		t.Error("a running goroutine is in a run queue")
	}
	go func() { isInRunQueue <- caller.IsInRunQueue() }()
	for len(isInRunQueue) == 0 {
		runtime.Gosched()
	}
	if !<-isInRunQueue {
		t.Error("a goroutine that has yielded the only P is in no run queue")
	}
}
