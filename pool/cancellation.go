package pool

import (
	"time"

	"github.com/tpviz/tpviz/internal/sched"
)

// A queued task whose context has ended is found by scanning the queues, which costs a task
// nothing. Registering each task with its context would cost more than running an empty one.
const (
	minCancellationScanInterval = 5 * time.Millisecond
	// cancellationScanDutyCycle limits the scans to one part in this many of one CPU.
	cancellationScanDutyCycle = 50
	// maxUnthrottledScanLength is the number of queued tasks up to which every rejection is preceded by a scan.
	maxUnthrottledScanLength = 1024
)

// isObsolete reports whether e is a job that a waiter has claimed, or whose context has ended.
func (e entry) isObsolete() bool {
	j := e.asJob()
	return j != nil && (j.claimed.Load() || j.ctx.Err() != nil)
}

func (p *Pool) mayHaveCancellableTasks() bool {
	return p.hasCancellableTasks.Load() && p.countAdmitted() > 0
}

// startCancellationScan is called with the scheduler lock held. The scan must run without it.
func (p *Pool) startCancellationScan(now time.Duration) {
	if p.mayHaveCancellableTasks() && p.claimCancellationScan(now) {
		p.goroutines.Go(p.removeCancelled)
	}
}

func (p *Pool) claimCancellationScan(now time.Duration) bool {
	dueTime := p.nextCancellationScan.Load()
	return int64(now) >= dueTime && p.nextCancellationScan.CompareAndSwap(dueTime, int64(now+minCancellationScanInterval))
}

// removeCancelledBeforeRejecting reports whether it has scanned the queues.
func (p *Pool) removeCancelledBeforeRejecting() bool {
	mustScan := p.hasCancellableTasks.Load() &&
		(p.countAdmitted() <= maxUnthrottledScanLength || p.claimCancellationScan(p.scheduler.readClock()))
	if mustScan {
		p.removeCancelled()
	}
	return mustScan
}

// removeCancelled resolves the queued tasks whose context has ended, and frees their capacity.
func (p *Pool) removeCancelled() {
	startTime := p.scheduler.readClock()
	var external *worker
	var cancelled []*job
	for queueIndex := range p.cpuQueues {
		for priority := range sched.Priority(sched.PriorityCount) {
			if !p.queuedPriorities.contains(priority) || !p.getQueue(queueIndex, priority).containsFunc(entry.isObsolete) {
				continue
			}
			if external == nil {
				external = p.registerExternal()
			}
			cancelled = p.compactQueue(queueIndex, priority, cancelled)
		}
	}
	endTime := p.scheduler.readClock()
	p.nextCancellationScan.Store(int64(endTime + max(minCancellationScanInterval, cancellationScanDutyCycle*(endTime-startTime))))
	if external != nil {
		go external.cancelClaimed(cancelled)
	}
}

// cancelClaimed resolves jobs that the caller has claimed with their context's error, and then
// deregisters w, which is external. It needs a goroutine of its own: the caller may hold a lock that
// an OnDone function takes.
func (w *worker) cancelClaimed(jobs []*job) {
	defer w.pool.deregisterExternal(w)
	for _, j := range jobs {
		w.cancelJob(j, j.ctx.Err())
	}
}

// compactQueue removes a queue's obsolete entries, by popping every entry and pushing the others
// back. It claims the jobs whose context has ended, and appends them to cancelled.
func (p *Pool) compactQueue(queueIndex int, priority sched.Priority, cancelled []*job) []*job {
	q, hasRequeued := p.getQueue(queueIndex, priority), false
	for range q.depth() {
		e, found := q.pop()
		if !found {
			break
		}
		if !e.isObsolete() {
			q.requeue(e)
			hasRequeued = true
			continue
		}
		j := e.asJob()
		if j.claim() {
			cancelled = append(cancelled, j)
		}
	}
	if hasRequeued {
		p.queuedPriorities.add(priority)
		p.requeueBatchCount.Add(1)
		p.rescheduleIfNeeded()
	}
	if p.dequeueFlags.Load()&submitterWaiting != 0 {
		p.signalNotFull()
	}
	return cancelled
}
