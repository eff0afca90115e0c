package pool

import (
	"sync/atomic"

	"github.com/tpviz/tpviz/internal/sched"
)

// Priority orders waiting tasks. A lower priority is never starved: one worker runs at most 8 tasks
// (Normal) or 16 (Low) ahead of it.
type Priority uint8

// The priorities.
const (
	Normal = Priority(sched.Normal)
	High   = Priority(sched.High)
	Low    = Priority(sched.Low)
)

// prioritySet is a sched.PrioritySet that always contains Normal. It is written only when it changes,
// so that its cache line stays shared.
type prioritySet struct{ bits atomic.Uint32 }

func (s *prioritySet) load() sched.PrioritySet {
	return sched.PrioritySet(s.bits.Load()) | 1<<sched.Normal
}
func (s *prioritySet) contains(priority sched.Priority) bool { return s.load().Contains(priority) }
func (s *prioritySet) isOnlyNormal() bool                    { return s.bits.Load() == 0 }
func (s *prioritySet) remove(priority sched.Priority)        { s.bits.And(^uint32(1 << priority)) }

func (s *prioritySet) add(priority sched.Priority) {
	if !s.contains(priority) {
		s.bits.Or(1 << priority)
	}
}

// removeEmptyPriorities returns the workers to their fast path. It writes queuedPriorities and then
// reads the queues again, while a submitter pushes and then reads queuedPriorities.
func (p *Pool) removeEmptyPriorities() {
	for priority := sched.Normal + 1; priority < sched.PriorityCount; priority++ {
		if !p.queuedPriorities.contains(priority) || p.isPriorityQueued(priority) {
			continue
		}
		perturb()
		p.queuedPriorities.remove(priority)
		if p.isPriorityQueued(priority) {
			p.queuedPriorities.add(priority)
			p.rescheduleIfNeeded()
		}
	}
}

func (p *Pool) isPriorityQueued(priority sched.Priority) bool {
	for i := range p.cpuQueues {
		if p.getQueue(i, priority).depth() > 0 {
			return true
		}
	}
	return false
}
