package sched

import (
	"cmp"
	"slices"
	"sync/atomic"

	"github.com/tpviz/tpviz/topology"
)

// AnyCPU is the CPU index for no preference.
const AnyCPU = -1

// Layout is the allowed CPUs of a machine. It is safe for concurrent use.
type Layout struct {
	ids        []int
	coreByCPU  []int
	coreCount  int
	fillOrder  []int
	rankByCPU  []int // the inverse of fillOrder
	rankByCore []int // the lowest rank among the core's CPUs
	allCPUs    CPUSet
	distances  topology.DistanceTable

	// Built on first use: for all CPUs they take quadratic memory.
	victims    []atomic.Pointer[[]int32]
	victimRuns []atomic.Pointer[[]victimRun]
}

// NewLayout arranges t's allowed CPUs. Among equal cores, firstCore selects the one to fill first,
// so that small pools in different processes need not all use the same CPU.
func NewLayout(t *topology.Topology, firstCore int) *Layout {
	l := &Layout{distances: t.DistanceTable()}
	coreIndex, threadsSeen := map[int]int{}, map[int]int{}
	var sibling, capacity []int
	for _, cpu := range t.CPUs {
		if !cpu.Allowed {
			continue
		}
		if threadsSeen[cpu.Core] == 0 {
			coreIndex[cpu.Core] = len(coreIndex)
		}
		l.fillOrder = append(l.fillOrder, len(l.ids))
		l.ids = append(l.ids, cpu.ID)
		l.coreByCPU = append(l.coreByCPU, coreIndex[cpu.Core])
		sibling = append(sibling, threadsSeen[cpu.Core])
		capacity = append(capacity, cpu.Capacity)
		threadsSeen[cpu.Core]++
	}
	l.coreCount = len(coreIndex)
	rotated := func(cpu int) int { return (l.coreByCPU[cpu] + l.coreCount - firstCore%l.coreCount) % l.coreCount }
	slices.SortFunc(l.fillOrder, func(a, b int) int {
		return cmp.Or(sibling[a]-sibling[b], capacity[b]-capacity[a], rotated(a)-rotated(b))
	})
	l.rankByCPU, l.rankByCore = make([]int, l.Len()), make([]int, l.coreCount)
	for rank, cpu := range slices.Backward(l.fillOrder) {
		l.rankByCPU[cpu], l.rankByCore[l.coreByCPU[cpu]] = rank, rank
	}
	l.victims = make([]atomic.Pointer[[]int32], len(l.ids))
	l.victimRuns = make([]atomic.Pointer[[]victimRun], len(l.ids))
	l.allCPUs = l.NewSet()
	for cpu := range l.ids {
		l.allCPUs.Put(cpu, true)
	}
	return l
}

// AllCPUs returns the set of all CPUs. The caller must not change it.
func (l *Layout) AllCPUs() CPUSet { return l.allCPUs }

// Len returns the number of CPUs.
func (l *Layout) Len() int { return len(l.ids) }

// SharedQueue returns the index of the shared queue, which follows the CPUs' own queues.
func (l *Layout) SharedQueue() int { return len(l.ids) }

// IDs returns the operating system's ID of each CPU. The caller must not change it.
func (l *Layout) IDs() []int { return l.ids }

// Index returns the index of the CPU with the operating system's id.
func (l *Layout) Index(id int) (cpu int, allowed bool) { return slices.BinarySearch(l.ids, id) }

// NthPreferredCPU returns the nth CPU in the order that fills the fastest physical cores first and
// hyperthreads last. It wraps around.
func (l *Layout) NthPreferredCPU(n int) int { return l.fillOrder[n%len(l.fillOrder)] }

// Distance returns how far apart two CPUs are.
func (l *Layout) Distance(a, b int) topology.Distance {
	return l.distances.GetDistance(l.ids[a], l.ids[b])
}

// Victims returns the other CPUs, nearest first. Among equally near CPUs each thief starts at a
// different one, so that thieves do not contend for one queue.
func (l *Layout) Victims(thief int) []int32 {
	if cached := l.victims[thief].Load(); cached != nil {
		return *cached
	}
	var byDistance [topology.DistanceCount][]int32
	for offset := 1; offset < l.Len(); offset++ {
		victim := (thief + offset) % l.Len()
		distance := l.Distance(thief, victim)
		byDistance[distance] = append(byDistance[distance], int32(victim))
	}
	order := slices.Concat(byDistance[:]...)
	l.victims[thief].Store(&order)
	return order
}

// victimRun is consecutive entries of Victims that ascend within one word of a CPUSet.
type victimRun struct {
	word int
	mask uint64
}

// getVictimRuns returns Victims in compressed form.
func (l *Layout) getVictimRuns(thief int) []victimRun {
	if cached := l.victimRuns[thief].Load(); cached != nil {
		return *cached
	}
	var runs []victimRun
	for _, victim := range l.Victims(thief) {
		word, bit := int(victim>>6), uint64(1)<<(victim&63)
		if last := len(runs) - 1; last < 0 || runs[last].word != word || runs[last].mask > bit {
			runs = append(runs, victimRun{word: word})
		}
		runs[len(runs)-1].mask |= bit
	}
	l.victimRuns[thief].Store(&runs)
	return runs
}
