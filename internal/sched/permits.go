package sched

import (
	"math"
	"slices"
)

// Permits counts running workers against an active limit, which several pools may share.
type Permits struct {
	layout      *Layout
	limit       int
	perCPULimit int // limit divided by the number of CPUs, rounded up

	heldCount         int
	overcommitCount   int // permits beyond their CPU's perCPULimit
	countByCPU        []int
	countByCore       []int
	fullCPUs          CPUSet // those with at least perCPULimit
	overcommittedCPUs CPUSet // those with more

	// The CPUs and the cores without a permit, by their rank in the layout's fill order.
	idleCPURanks, idleCoreRanks CPUSet
}

// NewPermits returns limit permits, none of them held.
func NewPermits(layout *Layout, limit int) *Permits {
	p := &Permits{
		layout: layout, countByCPU: make([]int, layout.Len()), countByCore: make([]int, layout.coreCount),
		fullCPUs: layout.NewSet(), overcommittedCPUs: layout.NewSet(), idleCPURanks: slices.Clone(layout.allCPUs), idleCoreRanks: layout.NewSet(),
	}
	for _, rank := range layout.rankByCore {
		p.idleCoreRanks.Put(rank, true)
	}
	p.SetLimit(limit)
	return p
}

// Layout returns the CPUs that the permits are held on.
func (p *Permits) Layout() *Layout { return p.layout }

// Limit returns the active limit.
func (p *Permits) Limit() int { return p.limit }

// SetLimit changes the active limit.
func (p *Permits) SetLimit(limit int) {
	p.limit, p.perCPULimit, p.overcommitCount = limit, (limit+p.layout.Len()-1)/p.layout.Len(), 0
	for cpu, count := range p.countByCPU {
		p.fullCPUs.Put(cpu, count >= p.perCPULimit)
		p.overcommittedCPUs.Put(cpu, count > p.perCPULimit)
		p.overcommitCount += max(0, count-p.perCPULimit)
	}
}

// Available reports whether another worker may start running.
func (p *Permits) Available() bool { return p.heldCount < p.limit }

// AnyMustYield reports whether MustYield is true for some worker.
func (p *Permits) AnyMustYield() bool { return p.heldCount > p.limit || p.overcommitCount > 0 }

// MustYield reports whether a worker on cpu must release its permit at a safe point.
//
// Pinned workers on an overcommitted CPU use no more of the machine than one would, so they do not
// count against a worker elsewhere: parking that one would leave its CPU idle beside a backlog.
func (p *Permits) MustYield(cpu int, isPinned bool) bool {
	if p.IsOvercommitted(cpu) {
		return true
	}
	if isPinned {
		return p.heldCount-p.overcommitCount > p.limit
	}
	return p.heldCount > p.limit
}

// NeedsRebalance reports whether a CPU is overcommitted while the limit would let another be used.
// That happens when workers block on one CPU in succession, and all resume there.
func (p *Permits) NeedsRebalance() bool {
	return p.overcommitCount > 0 && p.heldCount-p.overcommitCount < p.limit
}

// IsOvercommitted reports whether more than perCPULimit permits are held on cpu.
func (p *Permits) IsOvercommitted(cpu int) bool { return p.countByCPU[cpu] > p.perCPULimit }

// LeastLoadedCPU returns the CPU with the fewest permits, on the core with the fewest.
// preferredCPU, which may be AnyCPU, wins a tie, and otherwise the first in the fill order does.
func (p *Permits) LeastLoadedCPU(preferredCPU int) int {
	if preferredCPU != AnyCPU && p.getLoad(preferredCPU) == 0 {
		return preferredCPU
	}
	cpu := p.layout.fillOrder[p.findLeastLoadedRank()]
	if preferredCPU != AnyCPU && p.getLoad(preferredCPU) == p.getLoad(cpu) {
		return preferredCPU
	}
	return cpu
}

func (p *Permits) findLeastLoadedRank() (bestRank int) {
	cpuCount := p.layout.Len()
	if rank := p.idleCoreRanks.findFirst(0, cpuCount); rank < cpuCount {
		return rank
	}
	candidates, minLoad := p.idleCPURanks, math.MaxInt
	if candidates.findFirst(0, cpuCount) == cpuCount {
		candidates = p.layout.allCPUs
	}
	for rank := range candidates.membersIn(0, cpuCount) {
		if load := p.getLoad(p.layout.fillOrder[rank]); load < minLoad {
			bestRank, minLoad = rank, load
		}
		if minLoad == 1 { // the minimum while no core is idle
			break
		}
	}
	return bestRank
}

func (p *Permits) getLoad(cpu int) int {
	return p.countByCPU[cpu]<<16 + p.countByCore[p.layout.coreByCPU[cpu]]
}

func (p *Permits) add(cpu, delta int) {
	core := p.layout.coreByCPU[cpu]
	p.overcommitCount += max(0, p.countByCPU[cpu]+delta-p.perCPULimit) - max(0, p.countByCPU[cpu]-p.perCPULimit)
	p.heldCount += delta
	p.countByCPU[cpu] += delta
	p.countByCore[core] += delta
	p.fullCPUs.Put(cpu, p.countByCPU[cpu] >= p.perCPULimit)
	p.overcommittedCPUs.Put(cpu, p.IsOvercommitted(cpu))
	p.idleCPURanks.Put(p.layout.rankByCPU[cpu], p.countByCPU[cpu] == 0)
	p.idleCoreRanks.Put(p.layout.rankByCore[core], p.countByCore[core] == 0)
}
