package pool

import (
	"sync/atomic"

	"github.com/tpviz/tpviz/internal/sched"
	"github.com/tpviz/tpviz/topology"
)

// search dequeues the task that sched.Search selects. Unless targetCPU is sched.AnyCPU, the worker
// must migrate there before it runs the task.
func (w *worker) search() (e entry, targetCPU int, found bool) {
	p, home := w.pool, w.Home()
	w.flushSteals()
	queueIndex := w.searchState.Next(taskSource{w}, p.layout, home, sched.CanSteal(p.core.Settings()))
	if queueIndex == sched.NoQueue {
		return e, sched.AnyCPU, false
	}
	e, w.dequeued = w.dequeued, entry{}
	switch j := e.asJob(); {
	case queueIndex == home:
	case j != nil && j.migratesWorker():
		return e, queueIndex, true
	default:
		w.countSteals(queueIndex, 1)
		if w.fastPath.enabled && (j == nil || !j.isFork()) {
			w.fastPath.victim = queueIndex
		}
	}
	return e, sched.AnyCPU, true
}

func (w *worker) countSteals(victim int, count int64) {
	layout, thief := w.pool.layout, &w.pool.cpuQueues[w.Home()]
	if victim == layout.SharedQueue() {
		return
	}
	if thief.stolenFrom.Load() == nil {
		thief.stolenFrom.CompareAndSwap(nil, new(make([]atomic.Int64, layout.Len())))
	}
	(*thief.stolenFrom.Load())[victim].Add(count)
}

// taskSource implements sched.TaskSource for one worker, without the scheduler lock.
type taskSource struct{ *worker }

func (s taskSource) Dequeue(queueIndex int, priority sched.Priority) bool {
	e, found := s.pool.getQueue(queueIndex, priority).pop()
	if found {
		s.dequeued = e
	}
	return found
}

func (s taskSource) StealFork(homeOnly bool) int {
	for {
		var victim *worker
		victimCPU, minDistance := sched.NoQueue, topology.Distance(topology.DistanceCount)
		if homeOnly {
			minDistance = topology.Sibling
		}
		for _, w := range *s.pool.forkingWorkers.Load() {
			if w.forks.depth() == 0 {
				continue
			}
			cpu := w.Home()
			if distance := s.pool.layout.Distance(s.Home(), cpu); distance < minDistance {
				victim, victimCPU, minDistance = w, cpu, distance
			}
		}
		if victim == nil {
			return sched.NoQueue
		}
		if j := victim.forks.steal(); j != nil {
			s.dequeued = jobEntry(j)
			return victimCPU
		}
	}
}

func (s taskSource) QueuedPriorities() sched.PrioritySet { return s.pool.queuedPriorities.load() }

func (s taskSource) CPUsWithPriority(sched.Priority) sched.CPUSet { return s.pool.layout.AllCPUs() }

func (s taskSource) NonEmptyCPUs() sched.CPUSet { return s.pool.layout.AllCPUs() }

func (s taskSource) HasTasksIn(queueIndex int) bool {
	count, _ := s.pool.countDequeueable(queueIndex)
	return count > 0
}

func (s taskSource) DequeueCount(queueIndex int, priority sched.Priority) uint64 {
	return s.pool.getQueue(queueIndex, priority).dequeueCount()
}
