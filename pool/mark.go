package pool

import "github.com/tpviz/tpviz/internal/sched"

// QueueMark is the set of submitted tasks that were queued at one moment. It gives a lower bound on
// their queue wait at no cost to the tasks, also for those that [Pool.TimeTasks] did not time.
type QueueMark struct{ tails []queueTail }

// queueTail is the value that a queue's dequeue count reaches when its last marked task is taken.
type queueTail struct {
	queue        *queue
	dequeueCount uint64
}

// MarkQueued marks the tasks that are queued now. Forks are not included.
func (p *Pool) MarkQueued() QueueMark {
	var mark QueueMark
	for i := range p.cpuQueues {
		for priority := range sched.Priority(sched.PriorityCount) {
			q := p.getQueue(i, priority)
			// In this order, a concurrent pop makes the mark too short and never too long.
			dequeueCount := q.dequeueCount()
			if depth := q.depth(); depth > 0 {
				mark.tails = append(mark.tails, queueTail{q, dequeueCount + uint64(depth)})
			}
		}
	}
	return mark
}

// CountQueued returns how many of the marked tasks are still queued.
func (m QueueMark) CountQueued() (count int) {
	for _, tail := range m.tails {
		count += int(max(int64(tail.dequeueCount-tail.queue.dequeueCount()), 0))
	}
	return count
}
