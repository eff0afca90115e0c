package sim

import (
	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/sched"
	"github.com/tpviz/tpviz/internal/setting"
	"github.com/tpviz/tpviz/scenarios"
)

// pool is the state that all designs share.
type pool struct {
	*simulation
	spec      scenarios.Pool
	index     int
	design    design
	settings  setting.Values
	generator generator
	workers   []*worker // ordered by ID

	queuedCount int // forks included
	forkCount   int // on the workers' deques, where the queue limit does not apply
	lastTicket  int64
	tasks       sample.Tasks

	created, died, peakThreads, wakeups, futileWakeups sample.Count

	idleCount int          // idle workers of a simple pool, each of which will take a queued task
	waitCause sample.Cause // why the other queued tasks wait
	waits     sched.WaitAccount
}

// design is the part of a pool that differs between designs.
type design interface {
	// applySettings applies the pool's settings, at the start and after each change.
	applySettings()
	// enqueue queues a task and finds it a worker.
	enqueue(t *task)
	// growForOverflow is called for a task that finds the queue full. It returns by how many tasks
	// the queue may exceed its limit.
	growForOverflow() int
	// awaitHandOff is called when the generator blocks under direct hand-off. It arranges for
	// notifyNotFull to be called when a worker becomes available.
	awaitHandOff()
	// takeOldest removes the task that drop-oldest cancels.
	takeOldest() *task
	// replaceWorker removes a worker that its task killed, and returns its successor's ID or sample.Unknown.
	replaceWorker(w *worker) int
	// completeSample completes a sample whose last pool is this one, and whose last workers are its own.
	completeSample(s *sample.Sample, cpus []*sample.CPU, listTasks bool)
}

func (p *pool) isFull() bool { return p.queuedCount-p.forkCount >= p.settings.Int(setting.QueueLimit) }

func (p *pool) isDirectHandOff() bool { return p.settings[setting.QueueLimit] == 0 }

// isFullAfterGrowth reports whether a new task is subject to when-full. It first grows the pool, if the settings allow.
func (p *pool) isFullAfterGrowth() bool {
	return p.isFull() && p.queuedCount-p.forkCount >= p.settings.Int(setting.QueueLimit)+p.design.growForOverflow()
}

// admit queues t regardless of the queue limit.
func (p *pool) admit(t *task) {
	if p.isFull() {
		p.design.growForOverflow()
	}
	p.tasks.Submitted++
	p.lastTicket++
	t.ticket = p.lastTicket
	p.pendingOverhead += p.costs.Submit
	p.design.enqueue(t)
}

// addQueuedCount follows every change in the number of queued tasks.
func (p *pool) addQueuedCount(delta int) {
	if p.queuedCount > 0 {
		p.chargeWaitTime()
	}
	p.queuedCount, p.waits.Until = p.queuedCount+delta, p.clock.Now()
	if p.generator.blockedTask != nil && delta < 0 && (!p.isFull() || p.settings[setting.Growth] == setting.GrowQueueFull) {
		p.generator.notifyNotFull()
	}
}

// chargeWaitTime charges the time that the queued tasks have waited to the current cause.
func (p *pool) chargeWaitTime() {
	p.waits.Charge(p.clock.Now(), p.waitCause, p.queuedCount, p.idleCount)
}

func (p *pool) setWaitCause(cause sample.Cause) {
	if cause != p.waitCause {
		p.chargeWaitTime()
		p.waitCause = cause
	}
}

// allThreads yields the workers, and the generator's thread if it has needed one.
func (p *pool) allThreads(yield func(*worker) bool) {
	for _, w := range p.workers {
		if !yield(w) {
			return
		}
	}
	if p.generator.callerThread != nil {
		yield(p.generator.callerThread)
	}
}
