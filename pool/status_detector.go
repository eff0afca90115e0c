package pool

import (
	"cmp"
	"iter"
	"runtime"
	"time"

	"github.com/tpviz/tpviz/internal/sched"
	"github.com/tpviz/tpviz/internal/sys/goroutine"
)

const (
	// minWaitDuration is how long a worker must wait to count as blocked. A contended lock takes less.
	minWaitDuration = 10 * time.Microsecond
	// minSyscallDuration is the same for a system call, most of which only compute.
	minSyscallDuration = 500 * time.Microsecond
	// unknownStatusTimeout is how long a task may run before it is presumed blocked, if its status is unreadable.
	unknownStatusTimeout = 500 * time.Millisecond

	// maxBlockedPerPoll bounds the cost of a frequent or expensive poll. A blocked worker that every poll skips
	// after it wakes is resumed at the end of its task.
	maxBlockedPerPoll = 32

	// The standby runs for standbyPeriod after a block was detected, and at most standbySpinDuration at a time.
	standbyPeriod       = 100 * time.Millisecond
	standbySpinDuration = 100 * time.Microsecond
)

// statusDetector detects blocks from the status of each worker's goroutine. A timer is too slow to
// follow a series of them: it takes a millisecond while a P is idle, and a time slice while the
// program keeps every P busy. So after each, a standby goroutine polls. It waits in the run queue
// behind the filler, and runs as soon as that blocks too.
//
// The scheduler lock guards every field, and each worker's statusProbe.
type statusDetector struct {
	baseDriver
	observations []sched.Observation[*worker]

	isPolling       bool // ApplyPoll is in progress
	hasStandby      bool
	standbyDeadline time.Duration // 0 until the standby has run since it was last requested
	expectsBlock    bool          // a block was detected in the last standbyPeriod
	lastBlock       time.Duration
	pollCount       int
	streak          blockStreak
}

// blockStreak counts the blocks that have been detected since any block was last seen to end.
type blockStreak struct{ length, blockedCount int }

func (s *blockStreak) update(detectedCount, blockedCount int) {
	s.length += detectedCount
	if blockedCount < s.blockedCount+detectedCount {
		s.length = 0
	}
	s.blockedCount = blockedCount
}

func (s *blockStreak) isFanOut(blockedCount int) bool {
	const minLength = 4
	return s.length >= minLength && blockedCount >= s.blockedCount
}

// statusProbe is a statusDetector's history of one worker.
type statusProbe struct {
	resolvedCount int64
	wasAsleep     bool          // at the previous observation
	asleepSince   time.Duration // the first of the consecutive observations of one task that saw it asleep
}

func (d *statusDetector) AfterReschedule() {
	if d.expectsBlock && !d.isPolling {
		d.startStandby()
	}
}

func (d *statusDetector) startStandby() {
	if !d.scheduler.Starved || d.core.PermitCount() == 0 || d.scheduler.isInBubble {
		return
	}
	d.standbyDeadline = 0
	if !d.hasStandby {
		d.hasStandby = true
		go d.runStandby()
	}
}

func (d *statusDetector) runStandby() {
	d.scheduler.lock()
	defer d.scheduler.unlock()
	for d.scheduler.Starved && (d.standbyDeadline == 0 || d.Now() < d.standbyDeadline) {
		d.standbyDeadline = cmp.Or(d.standbyDeadline, d.Now()+standbySpinDuration)
		if d.markSuspects() {
			d.waitUnlocked()
			d.hasStandby = false
			d.pollStatuses(maxBlockedPerPoll)
			return
		}
		d.scheduler.unlock()
		spinFor(minWaitDuration / 4)
		runtime.Gosched()
		d.scheduler.lock()
	}
	d.hasStandby = false
}

// waitUnlocked keeps its P: the next one could be a time slice away.
func (d *statusDetector) waitUnlocked() {
	if d.getMinWaitDuration() == 0 {
		return
	}
	d.scheduler.unlock()
	spinFor(minWaitDuration)
	d.scheduler.lock()
}

// getMinWaitDuration is 0 in a fan-out, which would otherwise start each task that much later.
func (d *statusDetector) getMinWaitDuration() time.Duration {
	if d.expectsBlock && d.streak.isFanOut(d.core.BlockedCount) {
		return 0
	}
	return minWaitDuration
}

// markSuspects observes the running workers, and reports whether any is waiting.
func (d *statusDetector) markSuspects() (found bool) {
	now := d.Now()
	for _, w := range d.core.Workers {
		if w.State == sched.Running && w.Owner.observeGoroutine(now) == goroutine.Waiting {
			found = true
		}
	}
	return found
}

// readStatus leaves a thread's wait for a mutex to the threadDriver, since even a brief one exceeds minWaitDuration.
func (w *worker) readStatus() goroutine.Status {
	if w.affinity != nil && w.goroutine.IsWaitingForMutex() {
		return goroutine.Unknown
	}
	return w.goroutine.ReadStatus()
}

// observeGoroutine returns w's status, and updates its statusProbe.
func (w *worker) observeGoroutine(now time.Duration) goroutine.Status {
	probe, resolvedCount, status := &w.statusProbe, w.countResolved(), w.readStatus()
	if !probe.wasAsleep || resolvedCount != probe.resolvedCount {
		probe.resolvedCount, probe.asleepSince = resolvedCount, now
	}
	probe.wasAsleep = status != goroutine.Runnable
	return status
}

func (d *statusDetector) classify(w *worker, now time.Duration) sched.ProbeResult {
	status := w.observeGoroutine(now)
	asleepDuration := now - w.statusProbe.asleepSince
	switch {
	case status == goroutine.Runnable:
		return sched.Awake
	case w.State == sched.Blocked, status != goroutine.Waiting && w.affinity != nil: // the kernel knows more about a thread
		return sched.Unchanged
	case status == goroutine.Unknown && asleepDuration >= unknownStatusTimeout:
		return sched.Presumed
	case status == goroutine.Unknown:
		return sched.Unchanged
	case status == goroutine.Waiting && asleepDuration >= d.getMinWaitDuration() && !w.isInScheduler.Load(),
		status == goroutine.InSyscall && asleepDuration >= minSyscallDuration:
		return sched.Sleeping
	}
	return sched.Suspect
}

// listObservable yields the running workers, and a sample of about maxBlockedCount of those in a
// detected block, a different one at each call.
func (d *statusDetector) listObservable(maxBlockedCount int) iter.Seq[*sched.Worker[*worker]] {
	d.pollCount++
	stride := 1 + d.core.BlockedCount/maxBlockedCount
	return func(yield func(*sched.Worker[*worker]) bool) {
		for i, w := range d.core.Workers {
			isObservable := w.State == sched.Running || w.IsDetectedBlocked() && (i+d.pollCount)%stride == 0
			if isObservable && !yield(w) {
				return
			}
		}
	}
}

func (d *statusDetector) pollStatuses(maxBlockedCount int) {
	if d.stopped {
		return
	}
	now, detectedCount := d.Now(), 0
	for w := range d.listObservable(maxBlockedCount) {
		result := d.classify(w.Owner, now)
		if result == sched.Sleeping {
			detectedCount++
		}
		d.observations = append(d.observations, sched.Observation[*worker]{Worker: w, Result: result, AsleepSince: w.Owner.statusProbe.asleepSince})
	}
	d.applyObservations(now, d.observations)
	clear(d.observations)
	d.observations = d.observations[:0]

	d.streak.update(detectedCount, d.core.BlockedCount)
	if detectedCount > 0 {
		d.lastBlock, d.expectsBlock = now, true
		d.startStandby()
	}
}

func (d *statusDetector) applyObservations(now time.Duration, observations []sched.Observation[*worker]) {
	d.expectsBlock = d.expectsBlock && now-d.lastBlock <= standbyPeriod
	d.isPolling = true
	d.finishPoll(now, observations)
	d.isPolling = false
}
