// Package workload provides cancellable CPU work and sleeps of precise duration.
package workload

import (
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/sys/cpuclock"
)

// Runner runs Compute and Sleep calls that one call to Cancel interrupts. It is safe for concurrent use.
type Runner struct {
	cancelled uint32 // atomic; also the futex word that Sleep waits on
	done      chan struct{}
	once      sync.Once

	threadClock func() sample.Nanos // nil unless it has sub-millisecond resolution
}

// NewRunner returns a Runner that is not cancelled.
func NewRunner() *Runner {
	const currentThread = 0
	return newRunnerWithClock(func() sample.Nanos { return cpuclock.ReadThread(currentThread) })
}

func newRunnerWithClock(threadClock func() sample.Nanos) *Runner {
	r := &Runner{done: make(chan struct{})}
	if r.isFineGrained(threadClock) {
		r.threadClock = threadClock
	}
	return r
}

// isFineGrained reports whether threadClock advances during each of a few short computations.
// gVisor's advances in ticks of 10 ms, although it reports a resolution of 1 ns.
func (r *Runner) isFineGrained(threadClock func() sample.Nanos) bool {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	for range 3 {
		start := threadClock()
		r.burnCPU(minCPUClockDuration)
		if threadClock() == start {
			return false
		}
	}
	return true
}

// Cancel interrupts every current and future call to Compute and Sleep.
func (r *Runner) Cancel() {
	r.once.Do(func() {
		atomic.StoreUint32(&r.cancelled, 1)
		close(r.done)
		r.wakeSleepers()
	})
}

// IsCancelled reports whether Cancel was called.
func (r *Runner) IsCancelled() bool { return atomic.LoadUint32(&r.cancelled) != 0 }

// Sleep blocks the calling thread for d, or until Cancel.
func (r *Runner) Sleep(d time.Duration) {
	for deadline := Now() + d; d > 0 && !r.IsCancelled(); d = deadline - Now() {
		r.sleepOnce(d)
	}
}

// minCPUClockDuration is the shortest computation for which two reads of the thread CPU clock are
// negligible.
const minCPUClockDuration = 20 * time.Microsecond

// Compute burns d of the calling thread's CPU time, or returns at Cancel. Time in which the thread is
// preempted or throttled does not count. The goroutine must be locked to its thread.
func (r *Runner) Compute(d time.Duration) {
	if d < minCPUClockDuration || r.threadClock == nil {
		r.burnCPU(d)
		return
	}
	start := r.threadClock()
	for remaining := d; remaining > 0 && !r.IsCancelled(); remaining = d - time.Duration(r.threadClock()-start) {
		r.burnCPUInSyscall(remaining)
	}
}

// burnCPU runs a busy loop for d. Each iteration counts for at most maxIterationDuration, since a longer one
// means that the thread was descheduled.
func (r *Runner) burnCPU(d time.Duration) {
	state, maxIteration := uint64(d)|1, maxIterationDuration()
	for last := Now(); d > 0 && state != 0 && !r.IsCancelled(); {
		state = xorshift(state)
		now := Now()
		d, last = d-min(now-last, maxIteration), now
	}
}

//go:nosplit
//go:norace
func xorshift(state uint64) uint64 {
	for range 4 {
		state ^= state << 13
		state ^= state >> 7
		state ^= state << 17
	}
	return state
}

// maxIterationDuration is calibrated, since the cost of reading the clock varies between machines.
var maxIterationDuration = sync.OnceValue(func() time.Duration {
	const readCount = 32
	fastest := time.Hour
	for range 4 {
		startTime := Now()
		for range readCount {
			Now()
		}
		fastest = min(fastest, (Now()-startTime)/readCount)
	}
	return max(500*time.Nanosecond, 4*fastest)
})
