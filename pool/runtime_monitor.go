package pool

import (
	"runtime/metrics"
	"time"
)

const (
	// A collection can keep workers asleep after its end: for gcGracePeriod, or for
	// longGCGracePeriod if the goroutine that completes it may still be running.
	gcGracePeriod     = time.Millisecond
	longGCGracePeriod = 30 * time.Millisecond
	maxGCDuration     = time.Second
)

// runtimeState is whether the Go runtime might be keeping a worker asleep.
type runtimeState uint8

const (
	runtimeIdle         runtimeState = iota
	runtimeRunQueueBusy              // goroutines wait for a P
	runtimeInGC
)

// runtimeMonitor reads the runtimeState from runtime/metrics. Only the block detector uses it.
type runtimeMonitor struct {
	samples          [4]metrics.Sample
	awakeWorkerCount int
	hasRunQueue      bool // at the last read, some goroutine waited for a P
	allAsleep        bool // at the last read, no goroutine but the caller was running or runnable

	// A collection stops the world at its start and at its end, so one is in progress when there
	// are more stops than the finished cycles explain. Rarely, one takes extra stops.
	stopCount, cycleCount int64
	lastChange            time.Time
	extraStopCount        int64
}

func newRuntimeMonitor() *runtimeMonitor {
	return &runtimeMonitor{samples: [...]metrics.Sample{
		{Name: "/sched/goroutines/runnable:goroutines"},
		{Name: "/sched/goroutines/running:goroutines"},
		{Name: "/gc/cycles/total:gc-cycles"},
		{Name: "/sched/pauses/stopping/gc:seconds"},
	}}
}

func (r *runtimeMonitor) readState() runtimeState {
	metrics.Read(r.samples[:])
	getValue := func(i int) int64 { return int64(r.samples[i].Value.Uint64()) }
	runnable, running, cycleCount, stopCount := getValue(0), getValue(1), getValue(2), int64(0)
	for _, bucketCount := range r.samples[3].Value.Float64Histogram().Counts {
		stopCount += int64(bucketCount)
	}
	r.hasRunQueue = runnable > 0
	r.allAsleep = runnable == 0 && running <= 1
	if stopCount != r.stopCount || cycleCount != r.cycleCount {
		r.stopCount, r.cycleCount, r.lastChange = stopCount, cycleCount, time.Now()
		return runtimeInGC
	}
	unexplainedStopCount, sinceChange := stopCount-2*cycleCount, time.Since(r.lastChange)
	if sinceChange > maxGCDuration {
		r.extraStopCount = unexplainedStopCount
	}
	r.extraStopCount = min(unexplainedStopCount, max(r.extraStopCount, unexplainedStopCount-1))
	// The 1 is the block detector. Below 0, a worker has a P and waits for its CPU.
	otherGoroutineCount := running - int64(r.awakeWorkerCount) - 1
	switch {
	case unexplainedStopCount != r.extraStopCount || sinceChange < gcGracePeriod || sinceChange < longGCGracePeriod && otherGoroutineCount != 0:
		return runtimeInGC
	case runnable > 0:
		return runtimeRunQueueBusy
	}
	return runtimeIdle
}
