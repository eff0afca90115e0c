package sim

import (
	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/sched"
	"github.com/tpviz/tpviz/scenarios"
)

func (sim *simulation) newChild(parent *task, i int) *task {
	child := sim.newTask(parent.load, parent.op.Child(i), sched.AnyCPU)
	child.parent = parent
	parent.pendingChildCount++
	return child
}

// fork creates t's next child.
func (w *worker) fork(t *task) {
	p := w.pool
	if int(t.forkedCount) == t.op.Width {
		t.phase = joining
		if !w.joinsByHelping(t) {
			w.chargeOverhead()
		}
		return
	}
	child := p.newChild(t, int(t.forkedCount))
	t.forkedCount++
	child.cpu = t.cpu
	switch {
	case p.inFlightCount > scenarios.MaxInFlight:
		p.limits.InlinedForks++
		fallthrough
	case t.op.Help && w.ID == sample.Unknown, !w.joinsByHelping(t) && p.isFullAfterGrowth():
		p.tasks.Submitted++
		w.beginTask(child)
	case w.joinsByHelping(t):
		t.unstartedChildCount++
		w.stealing.pushFork(w, child)
	default:
		child.cpu = w.thread.CPU()
		p.admit(child)
	}
}

func (w *worker) joinsByHelping(t *task) bool { return t.op.Help && w.stealing != nil }

// join runs the newest child that nobody has stolen, or sleeps until the last child has ended.
func (w *worker) join(t *task) {
	p := w.pool
	if t.unstartedChildCount > 0 {
		// Thieves take the oldest fork, so while a child is unstarted the newest can only be a child.
		child := w.stealing.popFork(w)
		if child != nil {
			if p.events.tracing {
				p.events.tracef("%s joins, and runs its own child, %s", w, child)
			}
			t.unstartedChildCount--
			w.beginTask(child)
			return
		}
		t.unstartedChildCount = 0
	}
	if t.pendingChildCount == 0 {
		t.phase = stepping
		return
	}
	w.sleepOn(sample.WaitTask)
	switch {
	case w.joinsByHelping(t):
		w.stealing.core.Block(&w.Worker, sched.JoinBlock)
	case w.stealing != nil && p.spec.Design.Spec().CompensatesDeclaredBlocks: // as .NET's Task.Wait
		w.stealing.core.Block(&w.Worker, sched.DeclaredBlock)
	case p.events.tracing:
		p.events.tracef("%s sleeps until the children of %s end, without declaring the block", w, t)
	}
}

func (sim *simulation) onChildDone(parent *task, o outcome) {
	parent.childCancelled = parent.childCancelled || o != completed
	parent.pendingChildCount--
	if parent.pendingChildCount > 0 {
		return
	}
	switch waiter := parent.worker; {
	case parent.phase == offloaded && parent.childCancelled:
		sim.resolveTask(parent, cancelled)
	case parent.phase == offloaded:
		parent.load.pool.admit(parent)
	case waiter.task == parent && waiter.waitReason == sample.WaitTask:
		waiter.wake()
	}
}
