package sched

import "math/bits"

// Priority is one level within a queue.
type Priority uint8

// The priorities. Front is for tasks that must run on the CPU that they were submitted to.
const (
	Normal Priority = iota
	High
	Low
	Front
	PriorityCount = iota
)

// PrioritySet has the bit 1<<priority for each of its members.
type PrioritySet uint8

// Contains reports whether priority is a member.
func (s PrioritySet) Contains(priority Priority) bool { return s&(1<<priority) != 0 }

// The orders in which a search tries the priorities.
var (
	highFirst   = [...]Priority{High, Normal, Low, Front}
	normalFirst = [...]Priority{Normal, High, Low, Front}
	lowFirst    = [...]Priority{Low, High, Normal, Front}
)

// DropOrder is the order in which drop-oldest cancels the tasks of each priority.
var DropOrder = [PriorityCount]Priority{Low, Normal, High, Front}

const (
	// FairnessInterval is the number of tasks between a busy worker's scans for a starved queue.
	FairnessInterval = 64

	// A priority is searched first after it has been skipped this many times in a row.
	maxNormalSkips = 8
	maxLowSkips    = 16
)

// NoQueue is the result of a search that found no task.
const NoQueue = -1

// TaskSource is one worker's view of a pool's queues. It keeps the task that it dequeues.
type TaskSource interface {
	Queues
	// Dequeue removes the oldest task of one priority from a queue, and reports whether there was one.
	Dequeue(queue int, priority Priority) bool
	// StealFork removes the oldest fork of the nearest worker that has one, and returns that
	// worker's home CPU, or NoQueue.
	StealFork(homeOnly bool) int
	// QueuedPriorities returns a superset of the priorities of the queued tasks.
	QueuedPriorities() PrioritySet
	// CPUsWithPriority returns a superset of the CPUs from whose queues Dequeue would remove a task of a priority.
	CPUsWithPriority(priority Priority) CPUSet
	// DequeueCount returns the number of tasks of one priority ever dequeued from a queue.
	DequeueCount(queue int, priority Priority) uint64
}

// Search is one worker's state between searches. Only that worker uses it, without the driver's
// lock. The zero value is ready.
type Search struct {
	tick            uint32
	normalSkipCount int
	lowSkipCount    int

	watchedQueue  int                   // chosen at the last fairness tick
	watchedCounts [PriorityCount]uint64 // its DequeueCount values at that tick
	watchedTotal  uint64                // their sum, plus what this worker has dequeued from it since
	isDraining    bool                  // nobody else dequeues from watchedQueue
}

// Begin starts a search. If the result is true and only Normal tasks are queued, Next would try the
// home queue first, so the caller may do that itself.
func (s *Search) Begin() (isRoutine bool) {
	s.tick++
	return !s.isDraining && !s.IsFairnessTick()
}

// IsFairnessTick reports whether this search scans for starved queues. With stealing off, the
// worker must then call Pool.YieldToUnattended.
func (s *Search) IsFairnessTick() bool { return s.tick%FairnessInterval == 0 }

// Next dequeues one task, after Begin, and returns the queue that it came from, or NoQueue.
func (s *Search) Next(source TaskSource, layout *Layout, home int, canSteal bool) int {
	queued := source.QueuedPriorities()
	if queued.Contains(Front) && source.Dequeue(home, Front) {
		return home
	}
	if queue := s.takeFromStarvedQueue(source, layout, home, canSteal); queue != NoQueue {
		return queue
	}
	order := &highFirst
	if s.lowSkipCount >= maxLowSkips {
		order = &lowFirst
	} else if s.normalSkipCount >= maxNormalSkips {
		order = &normalFirst
	}
	s.normalSkipCount++
	s.lowSkipCount++
	for _, priority := range order {
		if priority == Normal {
			s.normalSkipCount = 0
		} else if priority == Low || !queued.Contains(Low) {
			s.lowSkipCount = 0
		}
		if !queued.Contains(priority) {
			continue
		}
		if queue := takeFromNearestQueue(source, layout, home, priority, canSteal); queue != NoQueue {
			return queue
		}
	}
	return NoQueue
}

func takeFromNearestQueue(source TaskSource, layout *Layout, home int, priority Priority, canSteal bool) int {
	if source.Dequeue(home, priority) {
		return home
	}
	if source.Dequeue(layout.SharedQueue(), priority) {
		return layout.SharedQueue()
	}
	if priority == Normal {
		if queue := source.StealFork(!canSteal); queue != NoQueue {
			return queue
		}
	}
	if canSteal {
		return stealFromNearestCPU(source, layout, home, priority)
	}
	return NoQueue
}

// stealFromNearestCPU tries the CPUs in the order of Layout.Victims, but skips empty ones 64 at a time.
func stealFromNearestCPU(source TaskSource, layout *Layout, home int, priority Priority) int {
	nonEmpty := source.CPUsWithPriority(priority)
	for _, run := range layout.getVictimRuns(home) {
		for candidates := run.mask & nonEmpty[run.word]; candidates != 0; candidates &= candidates - 1 {
			if victim := run.word<<6 + bits.TrailingZeros64(candidates); source.Dequeue(victim, priority) {
				return victim
			}
		}
	}
	return NoQueue
}

// takeFromStarvedQueue keeps a worker whose home queue never empties from starving the others. A
// queue that nobody dequeued from between two fairness ticks gets every second search, until
// someone else dequeues from it. If that is true of only one of its priorities, that gets one search.
func (s *Search) takeFromStarvedQueue(source TaskSource, layout *Layout, home int, canSteal bool) int {
	isFairnessTick := s.IsFairnessTick()
	if !isFairnessTick && (!s.isDraining || s.tick%2 == 1) {
		return NoQueue
	}
	isEligible := func(queue int) bool { return queue != home && (canSteal || queue == layout.SharedQueue()) }
	mustAdvance := s.isDraining && isFairnessTick // or one endless queue would starve the rest
	isStarved := !mustAdvance && isEligible(s.watchedQueue) && sumDequeueCounts(source, s.watchedQueue) == s.watchedTotal
	s.isDraining = isStarved && dequeueAnyPriority(source, s.watchedQueue)
	if s.isDraining {
		s.watchedTotal++
		return s.watchedQueue
	}
	if !isFairnessTick {
		return NoQueue
	}
	for priority := range Priority(PriorityCount) {
		isStarved := isEligible(s.watchedQueue) && source.DequeueCount(s.watchedQueue, priority) == s.watchedCounts[priority]
		if isStarved && source.Dequeue(s.watchedQueue, priority) {
			return s.watchedQueue
		}
	}
	s.watchedQueue = findNextQueue(source, layout, s.watchedQueue, isEligible)
	for priority := range Priority(PriorityCount) {
		s.watchedCounts[priority] = source.DequeueCount(s.watchedQueue, priority)
	}
	s.watchedTotal = sumDequeueCounts(source, s.watchedQueue)
	return source.StealFork(!canSteal)
}

// findNextQueue returns the first eligible queue with tasks that follows current, in cyclic order, or else current.
func findNextQueue(source TaskSource, layout *Layout, current int, isEligible func(queue int) bool) int {
	isCandidate := func(queue int) bool { return isEligible(queue) && source.HasTasksIn(queue) }
	for cpu := range source.NonEmptyCPUs().membersIn(current+1, layout.Len()) {
		if isCandidate(cpu) {
			return cpu
		}
	}
	if current != layout.SharedQueue() && isCandidate(layout.SharedQueue()) {
		return layout.SharedQueue()
	}
	for cpu := range source.NonEmptyCPUs().membersIn(0, current) {
		if isCandidate(cpu) {
			return cpu
		}
	}
	return current
}

func sumDequeueCounts(source TaskSource, queue int) (total uint64) {
	for priority := range Priority(PriorityCount) {
		total += source.DequeueCount(queue, priority)
	}
	return total
}

func dequeueAnyPriority(source TaskSource, queue int) bool {
	return source.Dequeue(queue, Front) || source.Dequeue(queue, High) || source.Dequeue(queue, Normal) || source.Dequeue(queue, Low)
}
