package metrics

import (
	"math"

	"github.com/tpviz/tpviz/internal/sample"
)

// ThreadState refines sample.State with what the kernel does to the thread.
type ThreadState uint8

// The thread states. The first five have the values of sample.State.
const (
	Running ThreadState = iota
	Blocked
	Held
	Idle
	Asleep
	Runnable  // in a task, and waiting in a run queue
	Throttled // in a task, and descheduled by the quota
	Stopped   // by a signal or a debugger

	ThreadStateCount = iota
)

func (s ThreadState) String() string {
	return [ThreadStateCount]string{"running", "blocked", "held", "idle", "asleep", "runnable", "throttled", "stopped"}[s]
}

// MinDelayShare is the share of its CPU demand from which a thread counts as Runnable or Throttled.
const MinDelayShare = 0.25

// CPUDemand is the time for which threads could use a CPU, by state, as a multiple of wall time.
type CPUDemand struct{ Running, Runnable, Throttled float64 }

// splitCPUDemand divides delay between Runnable and Throttled. The kernel does not count throttled time
// by thread, so each thread is assigned the process's throttledShare of its demand.
func splitCPUDemand(running, delay, throttledShare float64) CPUDemand {
	throttled := min(delay, (running+delay)*throttledShare)
	return CPUDemand{running, delay - throttled, throttled}
}

// computeThrottledShare returns the share of the CPU time demanded by a process that its quota withheld.
func computeThrottledShare(usedCPUs, throttledCPUs float64) float64 {
	if !(throttledCPUs > 0) {
		return 0
	}
	return throttledCPUs / (usedCPUs + throttledCPUs)
}

func (w Window) getThrottledShare() float64 {
	process := w.Process()
	return computeThrottledShare(process.CPUs, process.Frozen)
}

// Normalize scales d to a sum of 1. An unknown or zero demand counts as Running.
func (d CPUDemand) Normalize() CPUDemand {
	total := d.Running + d.Runnable + d.Throttled
	if !(total > 0) {
		return CPUDemand{Running: 1}
	}
	return CPUDemand{d.Running / total, d.Runnable / total, d.Throttled / total}
}

// CPUDemand returns the demand of the whole process.
func (p *Point) CPUDemand() CPUDemand {
	return splitCPUDemand(p.CPUs, p.RunQueue+p.Frozen, computeThrottledShare(p.CPUs, p.Frozen))
}

// ThreadStatus is the state of a worker at the end of a window, and its CPU demand in the window.
type ThreadStatus struct {
	State  ThreadState
	Share  float64 // of Demand that was in State; NaN unless State is Runnable or Throttled and was inferred
	Demand CPUDemand
}

// ListThreadStatuses returns the status of each of To.Workers. It reuses the capacity of buffer.
func (w Window) ListThreadStatuses(buffer []ThreadStatus) []ThreadStatus {
	statuses, throttledShare := buffer[:0], w.getThrottledShare()
	for from, to := range w.Workers() {
		statuses = append(statuses, w.getThreadStatus(from, to, throttledShare))
	}
	return statuses
}

// getThreadStatus infers Runnable and Throttled from the counters, unless the sample has a CPUState:
// procfs reports a thread as running whether or not it is on a CPU.
func (w Window) getThreadStatus(from, to *sample.Worker, throttledShare float64) ThreadStatus {
	running, delay := min(w.getTimeShare(from.CPUTime, to.CPUTime), 1), min(w.getTimeShare(from.RunQueueWait, to.RunQueueWait), 1)
	status := ThreadStatus{ThreadState(to.State), math.NaN(), splitCPUDemand(running, delay, throttledShare)}
	shares := status.Demand.Normalize()
	switch {
	case to.Stopped:
		status.State = Stopped
	case to.State != sample.Running, to.CPUState == sample.CPURunning:
	case to.CPUState == sample.CPURunnable:
		status.State = Runnable
	case to.CPUState == sample.CPUThrottled:
		status.State = Throttled
	case shares.Throttled >= MinDelayShare:
		status.State, status.Share = Throttled, shares.Throttled
	case shares.Runnable >= MinDelayShare:
		status.State, status.Share = Runnable, shares.Runnable
	}
	return status
}
