package pool

import (
	"time"

	"github.com/tpviz/tpviz/internal/sched"
)

// shortBlockThreshold is the duration below which a declared block is not worth a filler.
const shortBlockThreshold = 2 * time.Microsecond

// runBlocking calls fn with the worker in the blocked state.
func (w *worker) runBlocking(kind sched.BlockKind, fn func()) {
	if w.external || w.inDeclaredBlock {
		fn()
		return
	}
	w.beginBlock(kind)
	defer w.endBlock()
	fn()
}

// runDeclaredBlock is runBlocking for Task.Blocking, whose function often returns at once, as a
// read from a buffer does. After such a call, the next one only starts a goroutine that tells the
// scheduler. That waits in the run queue behind this worker, so it usually runs only if fn blocks.
func (w *worker) runDeclaredBlock(fn func()) {
	if w.external || w.inDeclaredBlock {
		fn()
		return
	}
	if !w.expectsShortBlock {
		var duration time.Duration
		w.runBlocking(sched.DeclaredBlock, func() {
			startTime := w.pool.scheduler.readClock()
			fn()
			duration = w.pool.scheduler.readClock() - startTime
		})
		w.expectsShortBlock = duration < shortBlockThreshold
		return
	}
	w.inDeclaredBlock = true
	defer w.endBlock()
	// This write and the read after it pair with the two in commitPendingBlock.
	w.hasPendingBlock.Store(true)
	if !w.hasBlockCommitter.Load() {
		w.hasBlockCommitter.Store(true)
		go w.commitPendingBlock()
	}
	fn()
}

func (w *worker) commitPendingBlock() {
	p := w.pool
	w.hasBlockCommitter.Store(false)
	if !w.hasPendingBlock.Load() {
		return
	}
	p.scheduler.lock()
	defer p.scheduler.unlock()
	isPending := w.hasPendingBlock.Swap(false)
	if isPending {
		p.core.Block(&w.Worker, sched.DeclaredBlock)
	}
}

// runUnblocked calls fn, which may run other tasks, with the worker in the running state, even
// inside runBlocking. w may be nil.
func (w *worker) runUnblocked(fn func()) {
	if w != nil && w.inDeclaredBlock {
		w.endBlock()
		defer w.beginBlock(sched.DeclaredBlock)
	}
	fn()
}

func (w *worker) beginBlock(kind sched.BlockKind) {
	w.inDeclaredBlock = true
	w.lockScheduler()
	defer w.pool.scheduler.unlock()
	w.pool.core.Block(&w.Worker, kind)
}

func (w *worker) endBlock() {
	w.inDeclaredBlock = false
	wasPending := w.expectsShortBlock && w.hasPendingBlock.Swap(false)
	if wasPending {
		return
	}
	w.expectsShortBlock = false
	w.lockScheduler()
	defer w.pool.scheduler.unlock()
	w.pool.core.Resume(&w.Worker)
}

// checkpoint waits for a permit, in the middle of a task, if the worker exceeds the active limit.
func (w *worker) checkpoint() {
	p := w.pool
	w.flushSteals()
	w.lockScheduler()
	paused := p.core.Checkpoint(&w.Worker)
	w.isInScheduler.Store(paused)
	p.scheduler.unlock()
	if paused {
		w.parker.Park()
		w.isInScheduler.Store(false)
		w.applySoftAffinity()
	}
}
