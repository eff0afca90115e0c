package sim

import (
	"github.com/tpviz/tpviz/internal/sched"
	"github.com/tpviz/tpviz/topology"
)

// queues holds a stealingPool's queued tasks. Its slices are indexed by CPU, and the shared queue is
// last. The exported methods implement sched.QueueState and sched.TaskSource.
type queues struct {
	byPriority         [sched.PriorityCount][]fifo
	depths             []int                             // forks included
	nonEmpty           sched.CPUSet                      // where depths is above 0
	nonEmptyByPriority [sched.PriorityCount]sched.CPUSet // where byPriority has a task
	dequeueCounts      [][sched.PriorityCount]uint64
	countByPriority    [sched.PriorityCount]int
	forkingWorkers     []*worker // those whose deque is not empty

	searcher *worker // whose search is in progress
	dequeued *task   // the result of the last Dequeue or StealFork
}

func (q *queues) initQueues(layout *sched.Layout) {
	queueCount := layout.Len() + 1
	*q = queues{depths: make([]int, queueCount), nonEmpty: layout.NewSet(), dequeueCounts: make([][sched.PriorityCount]uint64, queueCount)}
	for priority := range q.byPriority {
		q.byPriority[priority] = make([]fifo, queueCount)
		q.nonEmptyByPriority[priority] = layout.NewSet()
	}
}

func (q *queues) addDepth(queue, delta int) {
	q.depths[queue] += delta
	q.nonEmpty.Put(queue, q.depths[queue] > 0)
}

func (p *stealingPool) addTaskCount(queue int, priority sched.Priority, delta int) {
	p.addDepth(queue, delta)
	p.countByPriority[priority] += delta
	p.addQueuedCount(delta)
}

func (p *stealingPool) push(t *task, queue int) {
	p.byPriority[t.load.priority][queue].push(t)
	p.nonEmptyByPriority[t.load.priority].Put(queue, true)
	p.addTaskCount(queue, t.load.priority, 1)
	if p.events.tracing {
		p.events.tracef("%s (%s) joins %s", t, t.load.name, p.formatQueue(queue))
	}
}

func (p *stealingPool) CountQueued(int) int        { return p.queuedCount }
func (p *stealingPool) HasTasksIn(queue int) bool  { return p.depths[queue] > 0 }
func (p *stealingPool) NonEmptyCPUs() sched.CPUSet { return p.nonEmpty }

func (p *stealingPool) QueuedPriorities() (queued sched.PrioritySet) {
	for priority, count := range p.countByPriority {
		if count > 0 {
			queued |= 1 << priority
		}
	}
	return queued
}

func (p *stealingPool) CPUsWithPriority(priority sched.Priority) sched.CPUSet {
	return p.nonEmptyByPriority[priority]
}

func (p *stealingPool) DequeueCount(queue int, priority sched.Priority) uint64 {
	return p.dequeueCounts[queue][priority]
}

func (p *stealingPool) Dequeue(queue int, priority sched.Priority) bool {
	q := &p.byPriority[priority][queue]
	if q.first == nil {
		return false
	}
	p.dequeued = q.pop()
	p.nonEmptyByPriority[priority].Put(queue, q.first != nil)
	p.dequeueCounts[queue][priority]++
	p.addTaskCount(queue, priority, -1)
	return true
}

func (p *stealingPool) StealFork(homeOnly bool) int {
	var victim *worker
	minDistance := topology.Distance(topology.DistanceCount)
	if homeOnly {
		minDistance = topology.Sibling
	}
	for _, w := range p.forkingWorkers {
		if distance := p.scheduler.Permits.Layout().Distance(p.searcher.Home(), w.Home()); distance < minDistance {
			victim, minDistance = w, distance
		}
	}
	if victim == nil {
		return sched.NoQueue
	}
	p.dequeued, victim.deque = victim.deque[0], victim.deque[1:]
	p.onForkRemoved(victim)
	return victim.Home()
}

func (p *stealingPool) pushFork(w *worker, child *task) {
	w.deque = append(w.deque, child)
	if len(w.deque) == 1 {
		p.forkingWorkers = append(p.forkingWorkers, w)
	}
	p.tasks.Submitted++
	p.forkCount++
	p.addTaskCount(w.Home(), sched.Normal, 1)
	if p.events.tracing && int(child.parent.forkedCount) == 1 {
		p.events.tracef("%s forks %d children onto %s", child.parent, child.parent.op.Width, p.formatQueue(w.Home()))
	}
	if p.core.NeedsReschedule.IsSet() {
		p.scheduler.Reschedule(sched.AnyCPU)
	} else {
		p.AfterReschedule()
	}
}

// popFork removes w's newest fork, or returns nil.
func (p *stealingPool) popFork(w *worker) (child *task) {
	if last := len(w.deque) - 1; last >= 0 {
		child, w.deque = w.deque[last], w.deque[:last]
		p.onForkRemoved(w)
	}
	return child
}

func (p *stealingPool) onForkRemoved(owner *worker) {
	if len(owner.deque) == 0 {
		p.forkingWorkers = sched.Remove(p.forkingWorkers, owner)
	}
	p.forkCount--
	p.addTaskCount(owner.Home(), sched.Normal, -1)
}

func (p *stealingPool) takeOldest() *task {
	for _, priority := range sched.DropOrder {
		queues, oldestQueue := p.byPriority[priority], sched.NoQueue
		for i, q := range queues {
			if q.first != nil && (oldestQueue == sched.NoQueue || q.first.ticket < queues[oldestQueue].first.ticket) {
				oldestQueue = i
			}
		}
		if oldestQueue != sched.NoQueue {
			p.Dequeue(oldestQueue, priority)
			break
		}
	}
	return p.dequeued
}
