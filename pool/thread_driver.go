package pool

import (
	"strconv"
	"time"

	"github.com/tpviz/tpviz/internal/sched"
	"github.com/tpviz/tpviz/internal/sys/goroutine"
	"github.com/tpviz/tpviz/internal/sys/osthread"
)

const affinityCheckInterval = 200 * time.Millisecond

// getAvailableThreadCount is a variable so that tests can simulate a system limit.
var getAvailableThreadCount = osthread.GetAvailableCount

// threadDriver runs each worker on an OS thread of its own. Its block detector is a goroutine that
// polls those threads, like the Go runtime's sysmon, and also verifies their affinity. That is slow, and
// proves little while goroutines wait for a P, so a block that shows in a goroutine's status starts
// the standby of statusDetector.
type threadDriver struct {
	statusDetector
	pollTimer *osthread.PreciseTimer

	// Only the block detector uses these.
	runtime            *runtimeMonitor
	threadObservations []sched.Observation[*worker]
	lastAffinityCheck  time.Duration
}

func startThreadDriver(p *Pool) (*threadDriver, error) {
	timer, err := osthread.NewPreciseTimer()
	if err != nil {
		return nil, err
	}
	d := &threadDriver{baseDriver: baseDriver{p}, pollTimer: timer, runtime: newRuntimeMonitor(), lastAffinityCheck: -affinityCheckInterval}
	p.goroutines.Go(func() {
		for timer.Wait() {
			d.poll()
		}
	})
	return d, nil
}

func (d *threadDriver) CountAvailableThreads() int { return getAvailableThreadCount() }
func (d *threadDriver) IsPinned(w *worker) bool    { return w.affinity.isPinned.Load() }
func (d *threadDriver) Unpark(w *worker)           { d.scheduler.deferUnpark(w) }
func (d *threadDriver) stop()                      { d.pollTimer.Close() }

func (d *threadDriver) SetTimer(timer sched.Timer, delay time.Duration) {
	if timer == sched.PollTimer {
		d.pollTimer.Set(delay)
	} else {
		d.setCoreTimer(timer, delay)
	}
}

func (d *threadDriver) Spawn(initial sched.Worker[*worker]) *sched.Worker[*worker] {
	w := d.baseDriver.Spawn(initial).Owner
	w.isStarted = true
	w.affinity = &affinityState{started: make(chan struct{})}
	d.goroutines.Add(1)
	osthread.Go("tpviz-w"+strconv.Itoa(w.ID), func(thread *osthread.Thread) {
		defer d.goroutines.Done()
		defer w.deregister()
		defer w.affinity.release()
		w.affinity.thread.Store(thread)
		w.register()
		w.pin()
		close(w.affinity.started)
		w.callOnWorkerStart()
		w.runUntilTerminated()
	})
	return &w.Worker
}

func (d *threadDriver) Migrate(w *worker, previousCPU int) {
	d.baseDriver.Migrate(w, previousCPU)
	if w.State != sched.Parked && w.State != sched.Paused { // otherwise Unpark follows, which pins
		d.scheduler.deferPin(w)
	}
}

// poll makes its system calls between two critical sections.
func (d *threadDriver) poll() {
	now := d.scheduler.readClock()
	workersToVerify := d.selectWorkers(now)
	if workersToVerify != nil {
		d.verifyAffinity(workersToVerify)
		d.runtime.readState() // so that it also sees the garbage collector while no worker sleeps
	}
	d.runtime.awakeWorkerCount = 0
	for _, o := range d.threadObservations {
		if o.Worker.Owner.probe.asleepPollCount == 0 {
			d.runtime.awakeWorkerCount++
		}
	}
	for i := range d.threadObservations {
		o := &d.threadObservations[i]
		w := o.Worker.Owner
		o.Result = w.probe.classifyThread(w, d.runtime, now)
		o.AsleepSince = w.probe.asleepSince
	}
	d.applyResults(now)
	clear(d.threadObservations)
	d.threadObservations = d.threadObservations[:0]
}

// selectWorkers fills d.threadObservations. It returns every worker if their affinity is due to be verified.
func (d *threadDriver) selectWorkers(now time.Duration) (toVerify []*worker) {
	d.scheduler.lock()
	defer d.scheduler.unlock()
	for w := range d.listObservable(maxBlockedPerPoll) {
		w.Owner.probe.wasBlocked = w.State == sched.Blocked
		d.threadObservations = append(d.threadObservations, sched.Observation[*worker]{Worker: w})
	}
	if now-d.lastAffinityCheck < affinityCheckInterval {
		return nil
	}
	d.lastAffinityCheck = now
	return d.listThreadWorkers()
}

func (d *threadDriver) applyResults(now time.Duration) {
	d.scheduler.lock()
	defer d.scheduler.unlock()
	if d.stopped {
		return
	}
	isStandbyUseful := false
	for i, o := range d.threadObservations {
		w, isAsleep := o.Worker.Owner, o.Result == sched.Sleeping || o.Result == sched.Presumed
		if isAsleep && w.countResolved() != w.probe.resolvedCount { // its task has ended since
			d.threadObservations[i].Result = sched.Unchanged
		} else if o.Worker.State == sched.Running && (isAsleep || d.runtime.hasRunQueue) && w.readStatus() == goroutine.Waiting {
			isStandbyUseful = true
		}
	}
	d.applyObservations(now, d.threadObservations)
	if isStandbyUseful {
		d.startStandby()
	}
}
