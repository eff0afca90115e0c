package pool

import (
	"context"
	"runtime/pprof"

	"github.com/tpviz/tpviz/internal/sys/goroutine"
)

// run resolves a task that the worker has dequeued.
func (w *worker) run(e entry) {
	if p := w.pool; p.dequeueFlags.Load()&submitterWaiting != 0 {
		p.signalNotFull()
	}
	switch j := e.asJob(); {
	case j != nil:
		if j.claim() {
			w.runJob(j)
		}
	case w.pool.isCancelling():
		w.cancelled.increment()
	default:
		w.runFunc(e.asFunc())
	}
}

func (p *Pool) isCancelling() bool { return p.dequeueFlags.Load()&cancelling != 0 }

func (w *worker) cancel(e entry, reason error) {
	if j := e.asJob(); j == nil {
		w.cancelled.increment()
	} else if j.claim() {
		w.cancelJob(j, reason)
	}
}

func (w *worker) cancelJob(j *job, reason error) {
	w.cancelled.increment()
	w.completeJob(j, reason)
}

func (w *worker) runFunc(fn func()) {
	returned := false
	defer func() {
		if !returned {
			w.failed.increment()
			_ = w.pool.reportPanic(recover())
		}
	}()
	if goroutine.HasProfilerLabels() {
		w.setProfilerLabels(context.Background())
	}
	fn()
	returned = true
	w.completed.increment()
}

// setProfilerLabels gives the worker the pprof labels of ctx. The goroutine of an external worker is
// not the pool's to change.
func (w *worker) setProfilerLabels(ctx context.Context) {
	if !w.external {
		pprof.SetGoroutineLabels(ctx)
	}
}

// maxNestingDepth bounds the tasks nested on one stack, whose overflow would end the process.
const maxNestingDepth = 100_000

// runJob resolves a job that the caller has claimed, or has popped from its own deque.
func (w *worker) runJob(j *job) {
	if w.pool.isCancelling() {
		w.cancelJob(j, ErrCancelled)
		return
	}
	if err := j.ctx.Err(); err != nil {
		w.cancelJob(j, err)
		return
	}
	if w.depth == maxNestingDepth {
		w.failed.increment()
		w.completeJob(j, errTooDeep)
		return
	}
	if extra := j.extra; extra != nil && extra.timing != nil {
		defer extra.timing.record(extra.enqueueTime, extra.timing.readClock())
	}
	if !j.isFork() || j.claimed.Load() { // any other fork runs inside its parent
		w.setProfilerLabels(j.ctx)
	}
	t := w.pushFrame(j.ctx)
	var err error
	returned := false
	defer func() {
		if !returned {
			err = w.pool.reportPanic(recover())
		}
		w.finishTask(t, j, err)
	}()
	if j.fn != nil {
		err = j.fn(t)
	} else {
		err = j.owner.(runner).run(t)
	}
	returned = true
}

// finishTask joins the children that a task has not joined, and then resolves it.
func (w *worker) finishTask(t *Task, j *job, err error) {
	if t.unjoinedCount > 0 {
		defer w.finishTask(t, j, err) // deferred, since a child may end the goroutine
		t.waitForChildren()
		return
	}
	if childErr := t.takeChildError(); err == nil {
		err = childErr
	}
	t.ctx = nil
	w.depth--
	if err == nil {
		w.completed.increment()
	} else {
		w.failed.increment()
	}
	w.completeJob(j, err)
}

func (w *worker) completeJob(j *job, err error) {
	if parent, isFork := j.owner.(*Task); isFork {
		w.completeFork(j, parent, err)
		return
	}
	if j.owner != nil {
		j.fn = nil // its entry may stay queued, and its group may list it
		defer j.owner.onResolved(err)
	}
	if j.onDone != nil {
		defer func() {
			if recovered := recover(); recovered != nil {
				_ = w.pool.reportPanic(recovered)
			}
		}()
		j.onDone(err)
	}
}
