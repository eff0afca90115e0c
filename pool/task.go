package pool

import (
	"context"
	"slices"
	"sync/atomic"

	"github.com/tpviz/tpviz/internal/sched"
)

// Func is a task that can call the pool through its [Task]. It has failed if it returns an error or panics.
type Func func(*Task) error

// Task is a running task's handle on the pool. It is valid only on the goroutine that runs the
// task, and only until the task returns.
type Task struct {
	worker        *worker
	ctx           context.Context
	unjoinedCount int

	// Written by the workers that run its children.
	pendingStolenCount atomic.Int64 // negative until the owner adds the number stolen, so 0 is reached once
	childError         atomic.Pointer[error]
}

func (w *worker) pushFrame(ctx context.Context) *Task {
	if w.depth == len(w.frames) {
		w.frames = append(w.frames, &Task{worker: w})
	}
	t := w.frames[w.depth]
	w.depth++
	t.ctx = ctx
	return t
}

// Context returns the context that the task was submitted with. A fork has its parent's.
func (t *Task) Context() context.Context {
	if c, isGroup := t.ctx.(*groupContext); isGroup {
		return c.derive().ctx
	}
	return t.ctx
}

// Worker returns the ID of the worker that runs the task, or -1 under CallerRuns.
func (t *Task) Worker() int {
	if t.worker.external {
		return -1
	}
	return t.worker.ID
}

// Blocking runs fn, which is about to wait for something, and lets a filler run meanwhile.
// The pool would detect the block too, but later.
func (t *Task) Blocking(fn func()) { t.worker.runDeclaredBlock(fn) }

// Checkpoint is a safe point in a long task: if too many workers are running, it waits here until
// fewer are. Call it often, but never while holding a lock. It returns an error once the task's context
// has ended or the pool is cancelled.
func (t *Task) Checkpoint() error {
	w := t.worker
	// A nested task must not pause: a task lower on the stack may hold a lock.
	if w.isSafePointRequested() && w.depth == 1 && !w.inDeclaredBlock && !w.external && !w.isHelping {
		w.checkpoint()
	}
	if w.pool.isCancelling() {
		return ErrCancelled
	}
	return t.ctx.Err()
}

// Fork queues a child on this worker's CPU, from where it can be stolen. It never waits, and works
// during Shutdown. A task ends only when its children have, and fails if one that it did not Join fails.
func (t *Task) Fork(child Func) {
	w := t.worker
	var j *job
	if last := len(w.freeJobs) - 1; last >= 0 {
		j, w.freeJobs = w.freeJobs[last], w.freeJobs[:last]
	} else {
		j = new(job)
	}
	j.ctx, j.fn, j.owner = t.ctx, child, t
	if !w.forks.isInitialized() {
		w.openDeque()
	}
	t.unjoinedCount++
	w.submitted.increment()
	w.forks.push(j)
	w.pool.rescheduleIfNeeded()
}

// openDeque initializes the worker's deque and publishes it to thieves, unless the worker is external.
func (w *worker) openDeque() {
	p := w.pool
	w.lockScheduler()
	defer p.scheduler.unlock()
	w.forks.init()
	if !w.external {
		p.forkingWorkers.Store(new(append(slices.Clone(*p.forkingWorkers.Load()), w)))
		home := &p.cpuQueues[w.Home()]
		home.forkingWorkers = append(home.forkingWorkers, w)
	}
}

// Join waits for the children forked so far, and returns the first error among them. It runs those
// that have not been stolen, and nothing else, so it is safe under a lock that they do not take.
func (t *Task) Join() error {
	t.worker.runUnblocked(t.waitForChildren)
	return t.takeChildError()
}

func (t *Task) waitForChildren() {
	w := t.worker
	// Thieves take the oldest fork, so while a child is unjoined the newest can only be a child.
	for t.unjoinedCount > 0 {
		j := w.forks.pop()
		if j == nil {
			stolenCount := t.unjoinedCount
			t.unjoinedCount = 0
			pendingCount := t.pendingStolenCount.Add(int64(stolenCount))
			if pendingCount > 0 {
				w.runBlocking(sched.JoinBlock, w.joinParker.Park)
			}
			return
		}
		t.unjoinedCount--
		w.runJob(j)
	}
}

func (t *Task) takeChildError() error {
	if t.childError.Load() == nil {
		return nil
	}
	return *t.childError.Swap(nil)
}

const maxFreeJobs = 1024

func (w *worker) completeFork(j *job, parent *Task, err error) {
	j.ctx, j.fn = nil, nil
	if len(w.freeJobs) < maxFreeJobs {
		w.freeJobs = append(w.freeJobs, j)
	}
	if err != nil {
		parent.onResolved(err)
	}
	if j.claimed.Load() { // by a thief
		j.claimed.Store(false)
		pendingCount := parent.pendingStolenCount.Add(-1)
		if pendingCount == 0 {
			parent.worker.joinParker.Unpark()
		}
	}
}

// onResolved is called only for a child that has failed, and keeps the first error.
func (t *Task) onResolved(err error) { t.childError.CompareAndSwap(nil, new(err)) }
