package kernel

import (
	"fmt"
	"slices"

	"github.com/tpviz/tpviz/internal/sched"
	"github.com/tpviz/tpviz/topology"
)

// selectCPU returns the CPU for a waking thread.
func (k *Kernel) selectCPU(t *Thread) *cpu {
	if t.pinnedCPU != sched.AnyCPU {
		return &k.cpus[t.pinnedCPU]
	}
	last := &k.cpus[t.cpu]
	ideal := last
	if t.Ideal != sched.AnyCPU {
		ideal = &k.cpus[t.Ideal]
	} else if k.rules.Priorities {
		ideal = &k.cpus[t.initialCPU]
	}
	if k.quota.throttled && !t.Exempt {
		return ideal
	}
	chosen := k.findIdleCPU(t, ideal, last)
	if k.Trace != nil {
		k.tracePlacement(t, chosen, ideal)
	}
	if chosen == nil {
		return ideal
	}
	return chosen
}

// findIdleCPU returns the best idle CPU, or nil. It prefers ideal's NUMA node, then an idle core to an idle
// SMT sibling, and then ideal, last and the nearest CPU, in that order.
func (k *Kernel) findIdleCPU(t *Thread, ideal, last *cpu) *cpu {
	if k.busyCount == len(k.cpus) {
		return nil
	}
	const sharesCore, remote, busy = 1, 2, 4
	var best *cpu
	minPenalty := busy
	tryCandidate := func(p *cpu) bool {
		if p.current != nil || !t.mayUse(p) {
			return false
		}
		penalty := min(p.core.busyCount, sharesCore)
		if k.rules.SiblingsFirst {
			penalty = sharesCore - penalty
		}
		if k.layout.Distance(ideal.index, p.index) == topology.Remote {
			penalty += remote
		}
		if penalty < minPenalty {
			best, minPenalty = p, penalty
		}
		return minPenalty == 0
	}
	if tryCandidate(ideal) || tryCandidate(last) {
		return best
	}
	for _, other := range k.layout.Victims(ideal.index) {
		if tryCandidate(&k.cpus[other]) {
			break
		}
	}
	return best
}

func (k *Kernel) tracePlacement(t *Thread, chosen, ideal *cpu) {
	var description string
	switch {
	case chosen == nil:
		k.Trace(fmt.Sprintf("no CPU is idle, so %s competes for cpu %d", t.program, k.getCPUID(ideal)))
		return
	case chosen == ideal && (k.rules.Priorities || t.Ideal != sched.AnyCPU):
		description = "its ideal CPU"
	case chosen.index == t.cpu:
		description = "its last CPU"
	case chosen.core.busyCount == 0:
		description = "the nearest idle core"
	default:
		description = "the idle hyperthread of a busy core"
	}
	k.Trace(fmt.Sprintf("%s gets cpu %d, %s", t.program, k.getCPUID(chosen), description))
}

// pullThread dequeues the nearest queued thread that may run on to, which is about to idle.
func (k *Kernel) pullThread(to *cpu) *Thread {
	if k.migratableCount == 0 {
		return nil
	}
	for _, other := range k.layout.Victims(to.index) {
		from := &k.cpus[other]
		for i, t := range slices.Backward(from.runQueue) {
			if !t.mayUse(to) {
				continue
			}
			if k.Trace != nil {
				k.Trace(fmt.Sprintf("the kernel moves %s from busy cpu %d to idle cpu %d", t.program, k.getCPUID(from), k.getCPUID(to)))
			}
			return k.dequeue(from, i)
		}
	}
	return nil
}

// pushThread migrates the preempted thread t to a CPU with at least two fewer runnable threads.
func (k *Kernel) pushThread(t *Thread, from *cpu) {
	if t.pinnedCPU != sched.AnyCPU {
		return
	}
	to := k.findIdleCPU(t, from, from)
	if to == nil && !k.rules.Priorities {
		// Probe one CPU per preemption, so that the cost of balancing is independent of the CPU count.
		k.sequence++
		to = &k.cpus[int(k.sequence)%len(k.cpus)]
	}
	if to != nil && t.mayUse(to) && to.countRunnable()+2 <= from.countRunnable() {
		k.removeFromQueue(t)
		k.activate(t, to)
	}
}
