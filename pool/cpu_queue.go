package pool

import (
	"sync/atomic"

	"github.com/tpviz/tpviz/internal/sched"
)

// cpuQueue is one CPU's task queues, one for each priority, and its counters.
type cpuQueue struct {
	byPriority [sched.PriorityCount]queue
	stolenFrom atomic.Pointer[[]atomic.Int64] // steals by this CPU, by victim; allocated on the first
	_          sched.CacheLinePad

	claimedCounts [sched.PriorityCount]atomic.Int64 // jobs that their waiters have run since the last purgeClaimed

	// Guarded by the scheduler lock.
	forkingWorkers []*worker // those of Pool.forkingWorkers whose home this is
	completedCount int64     // without what its workers have yet to flush
}

func newCPUQueues(count int) []cpuQueue {
	cpuQueues := make([]cpuQueue, count)
	for i := range cpuQueues {
		for priority := range cpuQueues[i].byPriority {
			cpuQueues[i].byPriority[priority].init(0)
		}
	}
	return cpuQueues
}

func (p *Pool) shrinkQueues() {
	for i := range p.cpuQueues {
		for priority := range sched.Priority(sched.PriorityCount) {
			p.getQueue(i, priority).shrink()
		}
	}
}

func (p *Pool) push(e entry, queueIndex int, priority sched.Priority) {
	if j := e.asJob(); j != nil {
		j.queueIndex, j.priority = int16(queueIndex), priority
	}
	p.usedPriorities.add(priority)
	p.getQueue(queueIndex, priority).push(e)
	p.queuedPriorities.add(priority)
}

func (p *Pool) getQueue(queueIndex int, priority sched.Priority) *queue {
	return &p.cpuQueues[queueIndex].byPriority[priority]
}

func (p *Pool) sumDequeueCounts() (total uint64) {
	for priority := range sched.Priority(sched.PriorityCount) {
		if !p.usedPriorities.contains(priority) {
			continue
		}
		for i := range p.cpuQueues {
			total += p.getQueue(i, priority).dequeueCount()
		}
	}
	return total
}

// countAdmitted returns the number of tasks that count against the queue limit.
func (p *Pool) countAdmitted() int {
	dequeueCount := p.sumDequeueCounts() // first, so that the difference is never negative
	return int(p.admitted.Load()&^closedBit - dequeueCount)
}

// countPushes returns a count that changes before a new task is pushed, and after compactQueue has pushed entries back.
func (p *Pool) countPushes() uint64 { return p.admitted.Load() + p.requeueBatchCount.Load() }

// hasQueuedTasks reports whether a task is queued, or admitted and about to be. It reads each
// queue only if one has gained an entry since they were last found empty.
func (p *Pool) hasQueuedTasks() bool {
	if pushCount := p.countPushes(); pushCount != p.pushCountWhenEmpty.Load() {
		if p.countAdmitted() > 0 {
			return true
		}
		p.pushCountWhenEmpty.Store(pushCount)
	}
	return p.countForks() > 0
}

// isEmptyAgain reports whether the pool was empty recently and is now, so that a search would fail. In a
// pool that is seldom empty a search is likely to succeed, and then costs less than reading each queue.
func (p *Pool) isEmptyAgain() bool {
	const maxPushCount = 64
	return p.countPushes()-p.pushCountWhenEmpty.Load() <= maxPushCount && !p.hasQueuedTasks()
}

// countDequeueable counts the tasks in one cpuQueue that a worker could dequeue now.
// hasPendingPush reports a slot at the head of a queue that is claimed and not yet filled.
func (p *Pool) countDequeueable(queueIndex int) (count int, hasPendingPush bool) {
	for priority := range sched.Priority(sched.PriorityCount) {
		if !p.queuedPriorities.contains(priority) {
			continue
		}
		q := p.getQueue(queueIndex, priority)
		if _, found := q.peek(); found {
			count += max(1, q.depth())
		} else if q.depth() > 0 {
			hasPendingPush = true
		}
	}
	return count, hasPendingPush
}

// scanQueue is countDequeueable for Reschedule. The submitter of a pending push may have read
// NeedsReschedule already, so it arranges for another scan.
func (d baseDriver) scanQueue(queueIndex int) int {
	count, hasPendingPush := d.countDequeueable(queueIndex)
	if hasPendingPush {
		d.core.RescheduleAfterDelay()
	}
	return count
}

func (p *Pool) countForks() (count int) {
	for _, w := range *p.forkingWorkers.Load() {
		count += w.forks.depth()
	}
	return count
}

func (d baseDriver) CountQueued(limit int) int {
	count := d.countForks()
	for i := 0; i < len(d.cpuQueues) && count < limit; i++ {
		count += d.scanQueue(i)
	}
	perturb()
	return count
}

func (d baseDriver) HasTasksIn(queueIndex int) bool {
	for _, w := range d.cpuQueues[queueIndex].forkingWorkers {
		if w.forks.depth() > 0 {
			return true
		}
	}
	count := d.scanQueue(queueIndex)
	if queueIndex == d.layout.SharedQueue() { // the end of a scan without stealing
		perturb()
	}
	return count > 0
}

// NonEmptyCPUs returns every CPU: to know better, all submitters would have to write to one word.
func (d baseDriver) NonEmptyCPUs() sched.CPUSet { return d.layout.AllCPUs() }
