package sim

import (
	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/sched"
	"github.com/tpviz/tpviz/internal/setting"
	"github.com/tpviz/tpviz/topology"
)

// simplePool simulates the designs that have one queue and unpinned threads.
type simplePool struct {
	pool
	queue       fifo
	traits      setting.DesignSpec
	sleepers    []*worker
	spinners    spinners
	dispatcher  *worker
	workerCount int // threads besides the dispatcher
}

func newSimplePool(common pool) *pool {
	p := &simplePool{pool: common, traits: common.spec.Design.Spec()}
	p.design, p.waitCause = p, sample.CauseMaxThreads
	if p.traits.HasDispatcher {
		p.dispatcher = p.addWorker(sched.NewWorker[*worker](int(p.created), sched.AnyCPU), p.runDispatcher)
	}
	return &p.pool
}

func (p *simplePool) getTargetWorkerCount() int { return max(1, p.settings.Int(setting.MinThreads)) }

func (p *simplePool) applySettings() {
	if p.traits.ThreadPerTask {
		p.startThreads()
		return
	}
	for p.workerCount < p.getTargetWorkerCount() {
		p.spawnWorker()
	}
	for p.workerCount > p.getTargetWorkerCount() && len(p.sleepers) > 0 {
		w := p.popSleeper()
		p.addIdleCount(-1)
		p.retireWorker(w)
		w.wake()
	}
	p.spinners.notifyAll()
}

func (p *simplePool) spawnWorker() *worker {
	w := p.addWorker(sched.NewWorker[*worker](int(p.created), sched.AnyCPU), p.runBetweenTasks)
	w.State = sched.Running
	p.workerCount++
	p.kernel.Wake(&w.thread)
	return w
}

func (p *simplePool) retireWorker(w *worker) {
	w.recordEvent(sample.EventRetired, sample.Unknown, sample.Unknown)
	p.workerCount--
	w.remove()
}

func (p *simplePool) replaceWorker(w *worker) (successorID int) {
	defer p.notifyIfHandOffReady()
	p.workerCount--
	w.remove()
	if p.traits.ThreadPerTask {
		p.startThreads()
	} else if p.workerCount < p.getTargetWorkerCount() {
		return p.spawnWorker().ID
	}
	return sample.Unknown
}

// startThreads creates a thread for each queued task, up to max-threads.
func (p *simplePool) startThreads() {
	for p.queuedCount > 0 && p.workerCount < p.settings.Int(setting.MaxThreads) {
		w := p.spawnWorker()
		w.assignedTask = p.takeOldest()
		if p.events.tracing {
			p.events.tracef("%s is created for %s", w, w.assignedTask)
		}
	}
}

func (p *simplePool) enqueue(t *task) {
	if t.load.injected {
		p.queue.pushFront(t)
	} else {
		p.queue.push(t)
	}
	p.addQueuedCount(1)
	if p.events.tracing {
		p.events.tracef("%s (%s) joins the queue", t, t.load.name)
	}
	switch {
	case p.traits.ThreadPerTask:
		p.startThreads()
	case p.traits.Spins:
		p.spinners.notifyOne()
	case p.traits.HasDispatcher:
		p.notifyDispatcher()
	case p.traits.WakesAll:
		for len(p.sleepers) > 0 {
			p.wakeWorker(p.popSleeper())
		}
	default:
		if len(p.sleepers) > 0 {
			p.wakeWorker(p.popSleeper())
		}
	}
}

func (p *simplePool) addIdleCount(delta int) {
	p.chargeWaitTime()
	p.idleCount += delta
}

func (p *simplePool) popSleeper() *worker {
	w := p.sleepers[0]
	p.sleepers = p.sleepers[1:]
	return w
}

func (p *simplePool) wakeWorker(w *worker) {
	if p.events.tracing {
		p.events.tracef("%s is woken", w)
	}
	w.State = sched.Waking
	p.wakeups++
	w.wake()
}

// growForOverflow returns, under direct hand-off, the number of workers that have no task.
func (p *simplePool) growForOverflow() (freeCount int) {
	if !p.isDirectHandOff() {
		return 0
	}
	if p.traits.ThreadPerTask {
		return max(p.settings.Int(setting.MaxThreads)-p.workerCount, 0)
	}
	for _, w := range p.workers {
		if w != p.dispatcher && w.task == nil && w.assignedTask == nil {
			freeCount++
		}
	}
	return max(freeCount-max(p.workerCount-p.getTargetWorkerCount(), 0), 0)
}

func (p *simplePool) awaitHandOff() {} // runBetweenTasks and replaceWorker always notify

func (p *simplePool) notifyIfHandOffReady() {
	if p.generator.blockedTask != nil && p.isDirectHandOff() && !p.isFullAfterGrowth() {
		p.generator.notifyNotFull()
	}
}

func (p *simplePool) takeOldest() *task {
	p.addQueuedCount(-1)
	p.pendingOverhead += p.costs.Steal[topology.SharedCache]
	return p.queue.pop()
}

// runBetweenTasks is a worker's program between tasks.
func (p *simplePool) runBetweenTasks(w *worker) {
	defer p.notifyIfHandOffReady()
	woken := w.State == sched.Waking
	if w.State != sched.Running {
		p.addIdleCount(-1)
	}
	w.State = sched.Running
	switch {
	case w.assignedTask != nil:
		p.startTask(w, w.assignedTask)
	case p.traits.ThreadPerTask:
		p.retireWorker(w)
		p.startThreads()
	case p.queuedCount > 0 && p.dispatcher == nil && (woken || p.workerCount <= p.getTargetWorkerCount()):
		p.startTask(w, p.takeOldest())
	case p.workerCount > p.getTargetWorkerCount():
		p.retireWorker(w)
	case p.traits.Spins:
		w.State = sched.Parked
		p.addIdleCount(1)
		p.spinners.add(w, false)
	default:
		if woken {
			p.futileWakeups++
		}
		if p.events.tracing {
			p.events.tracef("%s has no task, and sleeps", w)
		}
		w.State, p.sleepers = sched.Parked, append(p.sleepers, w)
		p.addIdleCount(1)
		w.thread.Sleep()
		p.notifyDispatcher()
	}
}

func (p *simplePool) startTask(w *worker, t *task) {
	if p.events.tracing {
		p.events.tracef("%s starts %s on cpu %d", w, t, p.getCPUID(w.thread.CPU()))
	}
	w.assignedTask = nil
	w.beginTask(t)
}

func (p *simplePool) notifyDispatcher() {
	if p.dispatcher != nil && p.dispatcher.State == sched.Parked && p.queuedCount > 0 {
		p.wakeWorker(p.dispatcher)
	}
}

// runDispatcher is the dispatcher's program.
func (p *simplePool) runDispatcher(dispatcher *worker) {
	last := len(p.sleepers) - 1
	if p.queuedCount == 0 || last < 0 {
		if dispatcher.State == sched.Waking {
			p.futileWakeups++
		}
		dispatcher.State = sched.Parked
		dispatcher.thread.Sleep()
		return
	}
	w := p.sleepers[last]
	dispatcher.State, p.sleepers = sched.Running, p.sleepers[:last]
	w.assignedTask = p.takeOldest()
	if p.events.tracing {
		p.events.tracef("the dispatcher hands over %s", w.assignedTask)
	}
	p.wakeWorker(w)
	dispatcher.chargeOverhead()
}
