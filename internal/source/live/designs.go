package live

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/tpviz/tpviz/internal/setting"
)

// design is the policy by which a simpleExecutor's threads obtain tasks. The caller of its methods must hold
// the executor's lock.
type design interface {
	// resize starts or retires threads to match the settings, and retires all if the executor is closed.
	resize()
	// notifyTask is called after each push to the queue.
	notifyTask()
}

func newDesign(spec setting.DesignSpec, c *simpleExecutor) design {
	switch {
	case spec.ThreadPerTask:
		return threadPerTaskDesign{c}
	case spec.Spins:
		return &spinDesign{simpleExecutor: c}
	case spec.HasDispatcher:
		return &dispatcherDesign{simpleExecutor: c, taskAvailable: sync.Cond{L: &c.mu}}
	}
	return &condVarDesign{simpleExecutor: c, wakesAll: spec.WakesAll, taskAvailable: sync.Cond{L: &c.mu}}
}

// countMissingThreads returns the target thread count of a fixed-size design minus the current count; a
// negative result is a surplus. helperCount is the number of its threads that are not workers.
func (c *simpleExecutor) countMissingThreads(helperCount int) int {
	if c.closed {
		return -len(c.threads)
	}
	return max(c.settings.Int(setting.MinThreads), 1) + helperCount - len(c.threads)
}

// runWorkerLoop dequeues and runs tasks until there is a surplus of threads. It calls wait while the queue
// is empty.
func (c *simpleExecutor) runWorkerLoop(w *thread, wait func()) {
	for c.countMissingThreads(0) >= 0 {
		if c.queue.len == 0 {
			c.waitIdle(w, wait)
			continue
		}
		w.task = c.dequeue()
		c.execute(w)
	}
}

type threadPerTaskDesign struct{ *simpleExecutor }

func (d threadPerTaskDesign) notifyTask() { d.resize() }

func (d threadPerTaskDesign) resize() {
	for d.queue.len > 0 && len(d.threads) < d.settings.Int(setting.MaxThreads) && d.limitNewThreads(1, 1) > 0 {
		d.spawn(d.execute).task = d.dequeue()
	}
}

type spinDesign struct {
	*simpleExecutor
	version atomic.Uint64
}

func (d *spinDesign) notifyTask() { d.version.Add(1) }

func (d *spinDesign) resize() {
	d.notifyTask()
	for range d.limitNewThreads(d.countMissingThreads(0), 1) {
		d.spawn(func(w *thread) { d.runWorkerLoop(w, d.spin) })
	}
}

func (d *spinDesign) spin() {
	version := d.version.Load()
	d.mu.Unlock()
	for d.version.Load() == version || !d.mu.TryLock() { //nolint:revive // this design busy-waits
	}
}

// condVarDesign implements wake-one and wake-all with a condition variable.
type condVarDesign struct {
	*simpleExecutor
	wakesAll      bool
	taskAvailable sync.Cond
}

func (d *condVarDesign) resize() {
	if d.countMissingThreads(0) < 0 {
		d.taskAvailable.Broadcast()
	}
	for range d.limitNewThreads(d.countMissingThreads(0), 1) {
		d.spawn(func(w *thread) { d.runWorkerLoop(w, d.sleep) })
	}
	if d.queue.len > 0 { // a retired thread may have consumed a signal
		d.notifyTask()
	}
}

func (d *condVarDesign) notifyTask() {
	if d.wakesAll {
		d.taskAvailable.Broadcast()
	} else {
		d.taskAvailable.Signal()
	}
}

func (d *condVarDesign) sleep() {
	d.taskAvailable.Wait()
	if d.countMissingThreads(0) < 0 {
		return
	}
	d.stats.Wakeups++
	if d.queue.len == 0 {
		d.stats.FutileWakeups++
	}
}

// dispatcherDesign has one thread that dequeues tasks and assigns them to idle workers.
type dispatcherDesign struct {
	*simpleExecutor
	taskAvailable sync.Cond
	idleWorkers   []*thread
	started       bool
}

func (d *dispatcherDesign) notifyTask() { d.taskAvailable.Signal() }

func (d *dispatcherDesign) resize() {
	if !d.started {
		d.started = true
		d.spawn(d.runDispatcher)
	}
	for range d.limitNewThreads(d.countMissingThreads(1), 2) {
		d.spawn(d.runWorker)
	}
	if d.countMissingThreads(1) < 0 {
		for _, w := range d.idleWorkers {
			w.taskAssigned.Signal()
		}
		d.notifyTask()
	}
}

func (d *dispatcherDesign) runDispatcher(self *thread) {
	for !d.closed {
		if last := len(d.idleWorkers) - 1; last >= 0 && d.queue.len > 0 {
			w := d.idleWorkers[last]
			d.idleWorkers, w.task = d.idleWorkers[:last], d.dequeue()
			w.taskAssigned.Signal()
			continue
		}
		self.idle = true
		d.taskAvailable.Wait()
		self.idle = false
		d.stats.Wakeups++
		if !d.closed && (len(d.idleWorkers) == 0 || d.queue.len == 0) {
			d.stats.FutileWakeups++
		}
	}
}

func (d *dispatcherDesign) runWorker(w *thread) {
	for d.countMissingThreads(1) >= 0 {
		d.idleWorkers = append(d.idleWorkers, w)
		if d.queue.len > 0 {
			d.notifyTask()
		}
		for w.task == nil && d.countMissingThreads(1) >= 0 {
			d.waitIdle(w, w.taskAssigned.Wait)
		}
		if w.task == nil {
			d.idleWorkers = slices.DeleteFunc(d.idleWorkers, func(other *thread) bool { return other == w })
			return
		}
		d.stats.Wakeups++
		d.execute(w)
	}
}
