package pool

import (
	"time"

	"github.com/tpviz/tpviz/internal/sched"
	"github.com/tpviz/tpviz/internal/sys/goroutine"
)

const (
	// minPresumePollCount is the number of polls before a worker is presumed asleep. While goroutines
	// keep every P busy, each poll waits in the Go run queue; a worker that was merely in that queue
	// would have run during that many.
	minPresumePollCount = 4

	// maxPreemptionTime is how long a thread whose state is unreadable must use no CPU time to count as asleep.
	maxPreemptionTime = 5 * time.Millisecond
)

// presumeDelays is how long a worker must seem asleep before it is presumed so, by runtimeState.
var presumeDelays = [...]time.Duration{
	runtimeIdle: 100 * time.Millisecond, runtimeRunQueueBusy: 100 * time.Millisecond, runtimeInGC: 500 * time.Millisecond,
}

// probeState is a threadDriver's history of one worker.
type probeState struct {
	wasBlocked      bool // its state at the start of the current poll
	resolvedCount   int64
	cpuClock        int64
	asleepPollCount int           // consecutive polls in which neither of those changed, and the thread slept
	asleepSince     time.Duration // the first of those polls
	wasCertain      bool          // at the previous poll, the Go runtime could not explain the sleep
}

func (w *worker) countResolved() int64 {
	return w.completed.Load() + w.failed.Load() + w.cancelled.Load()
}

// classifyThread reads the CPU clock and the kernel state of w's thread. A thread that waits for a P or
// for the garbage collector sleeps like one that waits for I/O, and a filler for it would only wait
// too. So the result is sched.Sleeping only if the runtime was idle at two consecutive polls.
func (s *probeState) classifyThread(w *worker, runtime *runtimeMonitor, now time.Duration) sched.ProbeResult {
	thread := w.affinity.thread.Load()
	if thread == nil || s.wasBlocked && w.goroutine.ReadStatus() == goroutine.Waiting {
		return sched.Unchanged
	}
	resolvedCount := w.countResolved()
	cpuClock, clockKnown := thread.ReadCPUClock()
	sameTask, clockStopped := resolvedCount == s.resolvedCount, clockKnown && cpuClock == s.cpuClock
	s.resolvedCount, s.cpuClock = resolvedCount, cpuClock
	if s.wasBlocked && sameTask && (clockStopped || !clockKnown) {
		return sched.Unchanged
	}
	if !sameTask || clockKnown && !clockStopped {
		s.asleepPollCount = 0
		if secondReading, _ := thread.ReadCPUClock(); secondReading != cpuClock || s.wasBlocked && !sameTask {
			return sched.Awake
		}
	}
	stateBefore := runtime.readState()
	if w.pool.scheduler.lockWaiterCount.Load() > 0 {
		stateBefore = runtimeInGC // a wait for the scheduler lock can last as long
	}
	isAsleep, stateKnown := thread.IsSleeping()
	if !stateKnown && runtime.allAsleep {
		isAsleep, stateKnown = true, true
	}
	if stateKnown && !isAsleep || !stateKnown && !clockStopped {
		s.asleepPollCount = 0
		return sched.Awake
	}
	s.asleepPollCount++
	if s.asleepPollCount == 1 {
		s.asleepSince = now
	}
	asleepDuration := now - s.asleepSince
	isCertain := (stateKnown || asleepDuration >= maxPreemptionTime) && stateBefore == runtimeIdle && runtime.readState() == runtimeIdle
	isConfirmed := isCertain && s.wasCertain && s.asleepPollCount > 1
	s.wasCertain = isCertain
	switch {
	case s.wasBlocked && (isCertain || s.asleepPollCount > 1):
		return sched.Unchanged
	case s.wasBlocked:
		return sched.Awake // it has run since the previous poll, and may now be waiting for a P
	case isConfirmed:
		return sched.Sleeping
	case isCertain || s.asleepPollCount == 1:
		return sched.Suspect
	case s.asleepPollCount >= minPresumePollCount && asleepDuration >= presumeDelays[stateBefore]:
		return sched.Presumed
	}
	return sched.Unchanged
}
