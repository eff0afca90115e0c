package sim

import (
	"time"

	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/sched"
	"github.com/tpviz/tpviz/internal/source/sim/clock"
	"github.com/tpviz/tpviz/internal/timerheap"
	"github.com/tpviz/tpviz/scenarios"
	"github.com/tpviz/tpviz/topology"
)

// advanceTask performs the next action of w's task.
func (w *worker) advanceTask() {
	t := w.task
	if w.waitReason != sample.WaitUnknown {
		w.onWakeup()
	}
	switch {
	case t.phase == computing && t.op.Time > 0:
		if w.stealing == nil || t.next != nil || !w.stealing.pauseAtCheckpoint(w) {
			w.compute(t)
		}
	case t.phase == locking:
		w.pool.locks[t.op.Lock].acquire(w)
	case t.phase == forking:
		w.fork(t)
	case t.phase == joining:
		w.join(t)
	default:
		w.startNextStep(t)
	}
}

func (w *worker) startNextStep(t *task) {
	p := w.pool
	p.drain.stepCount++
	if t.phase != firstStepDrawn && !t.childCancelled {
		t.op, _ = t.cursor.Next()
	}
	op := &t.op
	switch {
	case t.childCancelled:
		w.endSegment(failed)
		p.resolveTask(t, cancelled)
		return
	case op.Step == nil:
		w.endSegment(completed)
		p.resolveTask(t, completed)
		return
	}
	t.phase = stepping
	switch op.Kind {
	case scenarios.OpCPU:
		w.compute(t)
	case scenarios.OpBlock, scenarios.OpWait:
		if p.events.tracing && (op.Kind == scenarios.OpBlock || w.stealing == nil) {
			p.events.tracef("%s goes to sleep in %s without declaring the block", w, t)
		}
		w.sleepOn(sample.WaitIO)
		p.kernel.SleepFor(&w.thread, op.Time)
		t.op.Time += p.clock.Now()
		if op.Kind == scenarios.OpWait && w.stealing != nil {
			w.stealing.core.Block(&w.Worker, sched.DeclaredBlock)
		}
	case scenarios.OpAsync:
		w.endSegment(completed)
		p.beginAsyncWait(t)
	case scenarios.OpLock:
		p.locks[op.Lock].acquire(w)
	case scenarios.OpUnlock:
		p.locks[op.Lock].release(p.simulation)
	case scenarios.OpAcquire:
		w.acquirePermit(t)
	case scenarios.OpRelease:
		p.resources[op.Resource].Release(p.clock.Now())
	case scenarios.OpFork:
		t.phase, t.forkedCount = forking, 0
	case scenarios.OpOffload:
		t.phase = offloaded
		w.endSegment(completed)
		p.pools[op.Pool].admit(p.newChild(t, 0))
	case scenarios.OpHandOff:
		t.phase = joining
		p.pools[op.Pool].admit(p.newChild(t, 0))
		w.chargeOverhead()
	case scenarios.OpTouch:
		w.touch(t)
	case scenarios.OpCrash:
		w.crash(t)
	}
}

// compute runs until the end of a cpu step, or to its next checkpoint.
func (w *worker) compute(t *task) {
	duration := t.op.Time
	if t.op.Checkpoint > 0 && w.stealing != nil {
		duration = min(duration, t.op.Checkpoint)
	}
	t.op.Time -= duration
	t.phase = computing
	w.thread.Compute(duration)
}

// touch costs more the farther away the CPU that last used the working set is.
func (w *worker) touch(t *task) {
	p, currentCPU, owner := w.pool, w.thread.CPU(), t.cpu
	if owner == sched.AnyCPU {
		owner = currentCPU
	}
	stats := &p.cpus[owner]
	distance := p.layout.Distance(stats.workingSetCPU, currentCPU)
	if t.op.Bytes > p.l2Bytes {
		distance = max(distance, topology.SharedCache)
	}
	stats.workingSetCPU = currentCPU
	t.op.Time = p.costs.Touch[distance] * time.Duration(t.op.Bytes) / kib
	w.compute(t)
}

func (w *worker) crash(t *task) {
	p := w.pool
	w.endSegment(failed)
	p.resolveTask(t, failed)
	if w.ID == sample.Unknown {
		return
	}
	if p.events.tracing {
		p.events.tracef("%s is killed by its task", w)
	}
	p.died++
	successorID := p.design.replaceWorker(w)
	w.recordEvent(sample.EventDied, successorID, sample.Unknown)
}

// asyncWaitHeap holds the tasks in an asynchronous wait, by its end.
type asyncWaitHeap struct {
	tasks timerheap.Heap[*task]
	timer clock.Timer
}

func (p *pool) beginAsyncWait(t *task) {
	if p.events.tracing {
		p.events.tracef("%s waits asynchronously, and frees its worker", t)
	}
	p.asyncWaits.tasks.Add(&timerheap.Timer[*task]{Deadline: p.clock.Now() + t.op.Time + p.costs.TimerSlack + p.costs.IdleExit, Value: t})
	p.clock.Set(p.asyncWaits.timer, p.asyncWaits.tasks[0].Deadline)
}

func (sim *simulation) endAsyncWait() {
	t := sim.asyncWaits.tasks.RemoveFirst()
	if len(sim.asyncWaits.tasks) > 0 {
		sim.clock.Set(sim.asyncWaits.timer, sim.asyncWaits.tasks[0].Deadline)
	}
	sim.pendingOverhead += sim.costs.Wake + sim.costs.Switch
	t.load.pool.admit(t)
}
