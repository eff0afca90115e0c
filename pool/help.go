package pool

import (
	"context"

	"github.com/tpviz/tpviz/internal/sched"
)

// tryRunAwaited runs a queued job that w is about to wait for, unless it has started.
func (w *worker) tryRunAwaited(j *job) {
	if !j.claim() {
		return
	}
	w.pool.purgeClaimed(int(j.queueIndex), j.priority)
	defer func(wasHelping bool) { w.isHelping = wasHelping }(w.isHelping)
	w.isHelping = true
	waiterContext := context.Background()
	if w.depth > 0 {
		waiterContext = w.frames[w.depth-1].ctx
	}
	defer w.setProfilerLabels(waiterContext)
	w.runJob(j)
}

// purgeRatio is the maximum number of entries that purgeClaimed moves for each one that it removes.
const purgeRatio = 2

// purgeClaimed removes the entries of jobs that their waiters ran, once a queue has enough of them. They
// use capacity and memory, and every worker that could skip them may be busy adding more.
func (p *Pool) purgeClaimed(queueIndex int, priority sched.Priority) {
	q, counter := p.getQueue(queueIndex, priority), &p.cpuQueues[queueIndex].claimedCounts[priority]
	depth := q.depth()
	claimedCount := counter.Add(1)
	if claimedCount*purgeRatio < int64(depth) {
		return
	}
	counter.Store(0)
	cancelled := p.compactQueue(queueIndex, priority, nil)
	if len(cancelled) > 0 {
		go p.registerExternal().cancelClaimed(cancelled)
	}
}

// waitFor waits for done or ctx, as a sched.JoinBlock if the caller is a worker. w may be nil.
func (w *worker) waitFor(ctx context.Context, done *latch) {
	if w == nil || done.isSet() {
		done.wait(ctx)
	} else {
		w.runBlocking(sched.JoinBlock, func() { done.wait(ctx) })
	}
}
