package pool

import (
	"math"
	"time"

	"github.com/tpviz/tpviz/internal/sched"
)

// goroutineDriver runs each worker on a goroutine, which starts at its first wake-up. It polls from
// a timer: while every P is busy the runtime leaves an expired timer pending, and runs it as soon as
// a worker blocks. The scheduler lock guards every field.
type goroutineDriver struct {
	statusDetector
	pollTimer          *time.Timer
	nextBacklogStandby time.Duration // limits the standby's cost while backlogs come and go

	// In a testing/synctest bubble a periodic timer would step through every long sleep, so polling
	// is suspended while no worker runs.
	isSuspended bool
}

func (d *goroutineDriver) CountAvailableThreads() int { return math.MaxInt / 2 } // package sched adds the workers to it
func (d *goroutineDriver) IsPinned(*worker) bool      { return false }

func (d *goroutineDriver) stop() {
	if d.pollTimer != nil {
		d.pollTimer.Stop()
	}
}

func (d *goroutineDriver) Unpark(w *worker) {
	if !w.isStarted {
		w.isStarted, w.mustStart = true, true
		d.goroutines.Add(1)
	}
	d.scheduler.deferUnpark(w)
}

// runGoroutine is the body of a goroutine worker, which has just been woken.
func (w *worker) runGoroutine() {
	defer w.pool.goroutines.Done()
	defer w.deregister()
	w.register()
	w.callOnWorkerStart()
	w.runLoop()
	w.runUntilTerminated()
}

func (d *goroutineDriver) SetTimer(timer sched.Timer, delay time.Duration) {
	if timer != sched.PollTimer {
		d.setCoreTimer(timer, delay)
		return
	}
	if d.pollTimer == nil {
		d.pollTimer = time.AfterFunc(delay, d.onPollTimer)
	} else {
		d.pollTimer.Reset(delay)
	}
	if d.isPolling || !d.scheduler.Starved {
		return
	}
	if now := d.Now(); now >= d.nextBacklogStandby { // a backlog has begun
		d.nextBacklogStandby = now + sched.IdlePollInterval
		d.startStandby()
	}
}

func (d *goroutineDriver) AfterReschedule() {
	if d.isSuspended {
		d.isSuspended = false
		d.pollTimer.Reset(sched.FastPollInterval)
	}
	d.statusDetector.AfterReschedule()
}

func (d *goroutineDriver) onPollTimer() {
	d.scheduler.lock()
	defer d.scheduler.unlock()
	if d.core.Poll.HasBacklog && !d.scheduler.Starved && !d.stopped { // it has just ended, so nothing depends on the result
		d.applyObservations(d.Now(), nil)
		return
	}
	if d.markSuspects() {
		d.waitUnlocked()
	}
	d.pollStatuses(math.MaxInt)
	if d.scheduler.isInBubble && d.core.Poll.Armed && d.core.IsAnyBlockedAndNoneRunning() && !d.mayHaveCancellableTasks() {
		d.isSuspended = true
		d.pollTimer.Stop()
	}
}
