package sched

import (
	"iter"
	"math/bits"
)

// CPUSet has a bit for each CPU of a Layout, so that a search skips 64 of them at a time.
type CPUSet []uint64

// NewSet returns an empty set, which also has a bit for the shared queue.
func (l *Layout) NewSet() CPUSet { return make(CPUSet, l.SharedQueue()/64+1) }

// Put adds cpu if isMember, and otherwise removes it.
func (s CPUSet) Put(cpu int, isMember bool) {
	if isMember {
		s[cpu>>6] |= 1 << (cpu & 63)
	} else {
		s[cpu>>6] &^= 1 << (cpu & 63)
	}
}

func (s CPUSet) contains(cpu int) bool { return s[cpu>>6]>>(cpu&63)&1 != 0 }

// membersIn yields the members in [start, end), in ascending order.
func (s CPUSet) membersIn(start, end int) iter.Seq[int] {
	return func(yield func(int) bool) {
		for cpu := s.findFirst(start, end); cpu < end && yield(cpu); {
			cpu = s.findFirst(cpu+1, end)
		}
	}
}

// findFirst returns the first member in [start, end), or end.
func (s CPUSet) findFirst(start, end int) int {
	for cpu := start; cpu < end; cpu = (cpu | 63) + 1 {
		if members := s[cpu>>6] >> (cpu & 63); members != 0 {
			return min(cpu+bits.TrailingZeros64(members), end)
		}
	}
	return end
}

// findNonEmptyCPU returns the first CPU in [start, end) that has tasks and is not excluded, or AnyCPU.
func findNonEmptyCPU[T any](queues Driver[T], excluded CPUSet, start, end int) int {
	nonEmpty := queues.NonEmptyCPUs()
	for cpu := start; cpu < end; cpu++ {
		candidates := (nonEmpty[cpu>>6] &^ excluded[cpu>>6]) >> (cpu & 63)
		if candidates == 0 {
			cpu |= 63
			continue
		}
		cpu += bits.TrailingZeros64(candidates)
		if cpu < end && queues.HasTasksIn(cpu) {
			return cpu
		}
	}
	return AnyCPU
}
