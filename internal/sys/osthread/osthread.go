// Package osthread names, pins and observes the operating system's threads.
package osthread

import (
	"errors"
	"runtime"
)

// ErrUnsupported is returned on a platform without thread affinity.
var ErrUnsupported = errors.New("this system cannot pin threads")

// OnStart, if set before the first call of Go, runs on each thread that Go starts.
var OnStart func(name string)

// Go runs fn on a dedicated OS thread called name. The thread exits when fn returns, so its name and
// affinity are never reused. The Thread may be used from any goroutine until then.
func Go(name string, fn func(*Thread)) {
	processLimiter.requestedCount.Add(1)
	go func() {
		runtime.LockOSThread()
		processLimiter.startedCount.Add(1)
		defer processLimiter.exitedCount.Add(1)
		if isMainThread() {
			restartOffMainThread(name, fn)
			return
		}
		t := initCurrentThread(name)
		defer t.close()
		if OnStart != nil {
			OnStart(name)
		}
		fn(t)
	}()
}

// restartOffMainThread keeps the main thread, which never exits, locked until fn runs on another thread.
func restartOffMainThread(name string, fn func(*Thread)) {
	moved := make(chan struct{})
	Go(name, func(t *Thread) {
		close(moved)
		fn(t)
	})
	<-moved
	runtime.UnlockOSThread()
}

// ID returns the OS thread ID, or a unique negative number on a platform without one.
func (t *Thread) ID() int { return t.id }
