package pool

import (
	"context"
	"errors"
	"math"
	"slices"
	"sync"
	"sync/atomic"
)

var errZeroLimit = errors.New("pool: the group's limit is 0, so no task can start")

// Group is a set of tasks that succeed or fail together. The first error or panic ends the context
// that they share, which cancels those that have not started.
type Group struct {
	// Read for every member, and seldom written.
	pool  *Pool
	ctx   groupContext
	limit atomic.Int64
	err   atomic.Pointer[error] // the first

	// The fields named first spare a small group its allocations, and separate the cache lines of a large one.
	firstJobs [4]job

	submittedCount   atomic.Int64
	mu               sync.Mutex
	queued           []*job // members that a waiting worker may find unstarted, the oldest first
	changed          *latch // set, and reset to nil, when a waiter's condition may hold
	hasWorkerWaiting bool   // so changed is also set when a member is queued

	firstQueued [4]*job
	firstLatch  latch

	// A waiter writes wakeBelow and then reads resolvedCount; onResolved does the opposite.
	resolvedCount atomic.Int64
	wakeBelow     atomic.Int64 // a number of unresolved members; written under mu; 0 without a waiter
}

// Group returns an empty group, whose tasks see a context derived from ctx. Call Wait once.
func (p *Pool) Group(ctx context.Context) *Group {
	g := &Group{pool: p, ctx: groupContext{parent: ctx}}
	g.limit.Store(math.MaxInt64)
	g.queued, g.changed = g.firstQueued[:0], &g.firstLatch
	return g
}

// SetLimit makes Go wait while n of the group's tasks have not ended. Unlike Config.ActiveLimit it
// counts blocked tasks too, so it bounds the connections or files that they hold. A negative n
// removes the limit, and with 0 every Go fails the group. As with errgroup, the group deadlocks if
// all n tasks call Go.
func (g *Group) SetLimit(n int) {
	if n < 0 {
		n = math.MaxInt
	}
	g.limit.Store(int64(n))
	g.wakeWaiters()
}

// Go submits a task, as [Pool.SubmitTask] does. If the pool refuses it, the group fails.
// The group's own tasks may call it.
func (g *Group) Go(task Func, options ...Option) {
	for !g.TryGo(task, options...) {
		limit := g.limit.Load()
		if limit == 0 {
			g.fail(errZeroLimit)
			return
		}
		w := g.pool.getCurrentWorker()
		w.runUnblocked(func() { g.helpOrWait(w, limit) })
	}
}

// TryGo is like Go, but returns false instead of waiting if the limit of SetLimit is reached.
func (g *Group) TryGo(task Func, options ...Option) bool {
	index, isBelowLimit := g.reserve()
	if !isBelowLimit {
		return false
	}
	var j *job
	if index < int64(len(g.firstJobs)) {
		j = &g.firstJobs[index]
	} else {
		j = new(job)
	}
	j.ctx, j.fn, j.owner = &g.ctx, task, g
	j.applyOptions(options)
	if task == nil {
		g.onResolved(errNilTask)
	} else if err := g.pool.submitJob(j); err != nil {
		g.onResolved(err)
	} else if !j.hasTrigger() {
		g.onTriggered(j)
	}
	return true
}

// reserve counts a new member, unless the limit is reached.
func (g *Group) reserve() (index int64, isBelowLimit bool) {
	for {
		count, limit := g.submittedCount.Load(), g.limit.Load()
		if count >= limit && count-g.resolvedCount.Load() >= limit {
			return 0, false
		}
		if g.submittedCount.CompareAndSwap(count, count+1) {
			return count, true
		}
	}
}

// onTriggered lets a waiting worker run a member that has been queued.
func (g *Group) onTriggered(j *job) {
	g.mu.Lock()
	if len(g.queued) == cap(g.queued) {
		g.queued = slices.DeleteFunc(g.queued, func(j *job) bool { return j.claimed.Load() })
		g.queued = slices.Grow(g.queued, max(16, len(g.queued)))
	}
	g.queued = append(g.queued, j)
	hasWorkerWaiting := g.hasWorkerWaiting
	g.mu.Unlock()
	if hasWorkerWaiting {
		g.wakeWaiters()
	}
}

func (g *Group) fail(err error) {
	isFirst := g.err.CompareAndSwap(nil, &err)
	if isFirst {
		g.ctx.derive().cancel(err)
	}
}

func (g *Group) onResolved(err error) {
	if err != nil {
		g.fail(err)
	}
	resolvedCount := g.resolvedCount.Add(1)
	if threshold := g.wakeBelow.Load(); threshold > 0 && g.submittedCount.Load()-resolvedCount < threshold {
		g.wakeWaiters()
	}
}

// countUnresolved is 0 only if that was true at one moment.
func (g *Group) countUnresolved() int64 {
	resolvedCount := g.resolvedCount.Load()
	return g.submittedCount.Load() - resolvedCount
}

func (g *Group) wakeWaiters() {
	g.mu.Lock()
	changed := g.changed
	g.changed, g.hasWorkerWaiting = nil, false
	g.wakeBelow.Store(0)
	g.mu.Unlock()
	if changed != nil {
		changed.set()
	}
}

// Wait returns the first error once every task has ended or been cancelled.
// One of the pool's own tasks runs those that have not started itself.
func (g *Group) Wait() error {
	w := g.pool.getCurrentWorker()
	w.runUnblocked(func() {
		for g.countUnresolved() > 0 {
			g.helpOrWait(w, 1)
		}
	})
	g.ctx.finish()
	if err := g.err.Load(); err != nil {
		return *err
	}
	return nil
}

// helpOrWait runs one queued member, or waits until fewer than threshold may be unresolved. w may be nil.
func (g *Group) helpOrWait(w *worker, threshold int64) {
	g.mu.Lock()
	if w != nil && len(g.queued) > 0 {
		j := g.queued[0]
		g.queued[0], g.queued = nil, g.queued[1:]
		g.mu.Unlock()
		w.tryRunAwaited(j)
		return
	}
	if g.changed == nil {
		g.changed = new(latch)
	}
	changed := g.changed
	g.hasWorkerWaiting = g.hasWorkerWaiting || w != nil
	g.wakeBelow.Store(max(threshold, g.wakeBelow.Load()))
	g.mu.Unlock()
	if g.countUnresolved() >= threshold && (threshold == 1 || threshold == g.limit.Load()) {
		w.waitFor(context.Background(), changed)
	}
}
