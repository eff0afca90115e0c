package pool

import (
	"slices"
	"time"

	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/sched"
)

// driver is a sched.Driver for one kind of worker: a goroutineDriver or a threadDriver. Its methods
// are called with the scheduler lock held.
type driver interface {
	sched.Driver[*worker]
	// stop ends the block detector.
	stop()
}

// baseDriver has the methods that both drivers share. Those that read the queues are in cpu_queue.go.
type baseDriver struct{ *Pool }

func (d baseDriver) Now() time.Duration { return d.scheduler.getLockTime() }

// ExpectsResume examines a sample of the workers, a different one after each wake-up.
func (d baseDriver) ExpectsResume() bool {
	const maxSampleSize = 32
	workers := d.core.Workers
	start := int(d.core.Counters.Wakeups%int64(len(workers))) * maxSampleSize
	for i := range min(len(workers), maxSampleSize) {
		w := workers[(start+i)%len(workers)]
		if w.State == sched.Blocked && w.BlockKind != sched.DetectedBlock && w.Owner.goroutine.IsInRunQueue() {
			return true
		}
	}
	return false
}

// setCoreTimer arms sched.RetireTimer or sched.RescheduleTimer.
func (d baseDriver) setCoreTimer(timer sched.Timer, delay time.Duration) {
	if d.timers[timer] != nil {
		d.timers[timer].Reset(delay)
		return
	}
	d.timers[timer] = time.AfterFunc(delay, func() {
		d.scheduler.lock()
		defer d.scheduler.unlock()
		if timer == sched.RetireTimer {
			d.core.OnRetireTimer()
		} else {
			d.core.OnRescheduleTimer()
		}
	})
}

func (d baseDriver) Spawn(initial sched.Worker[*worker]) *sched.Worker[*worker] {
	w := &worker{Worker: initial, pool: d.Pool, startTime: d.Now()}
	w.Owner = w
	d.recordEvent(Event{Kind: WorkerStarted}, w)
	return &w.Worker
}

func (d baseDriver) Migrate(w *worker, previousCPU int) {
	d.flushCompletedCount(w, previousCPU)
	if w.forks.isInitialized() {
		previous, home := &d.cpuQueues[previousCPU], &d.cpuQueues[w.Home()]
		previous.forkingWorkers = sched.Remove(previous.forkingWorkers, w)
		home.forkingWorkers = append(home.forkingWorkers, w)
	}
}

func (d baseDriver) Terminate(w *worker) {
	if w.forks.isInitialized() {
		home := &d.cpuQueues[w.Home()]
		home.forkingWorkers = sched.Remove(home.forkingWorkers, w)
		d.forkingWorkers.Store(new(sched.Remove(slices.Clone(*d.forkingWorkers.Load()), w)))
	}
	d.flushCompletedCount(w, w.Home())
	d.totals.add(w)
	if w.isStarted {
		w.mustExit.Store(true)
		d.scheduler.deferUnpark(w)
	}
}

var eventKinds = [...]EventKind{
	sample.EventBlocked: WorkerBlocked, sample.EventFiller: FillerReleased, sample.EventResumed: WorkerResumed,
	sample.EventHeld: WorkerHeld, sample.EventRetired: WorkerRetired,
}

func (d baseDriver) RecordEvent(w *worker, kind sample.EventKind, otherID int, duration time.Duration) {
	d.recordEvent(Event{Kind: eventKinds[kind], Other: max(otherID, 0), Took: max(duration, 0)}, w)
}

// finishPoll applies a block detector's observations, and does the pool's periodic work.
func (d baseDriver) finishPoll(now time.Duration, observations []sched.Observation[*worker]) {
	d.core.SampleWaits(now)
	d.core.ApplyPoll(now, observations)
	d.startCancellationScan(now)
	if !d.core.Poll.Armed {
		d.shrinkQueues()
	}
}
