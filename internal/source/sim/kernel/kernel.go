// Package kernel models an operating system's thread scheduler and CPU quota.
//
// It does not depend on pools or tasks. All its arithmetic is on integers, so that every host computes the
// same run. CPUs are indices into a sched.Layout.
package kernel

import (
	"math/bits"
	"time"

	"github.com/tpviz/tpviz/internal/sched"
	"github.com/tpviz/tpviz/internal/source/sim/clock"
	"github.com/tpviz/tpviz/internal/source/sim/cost"
	"github.com/tpviz/tpviz/topology"
)

// Rules selects the scheduling policy. The zero value is fair time slicing.
type Rules struct {
	Priorities bool          // strict priorities, round robin within a level
	Boost      int           // with Priorities: levels gained on wake-up; one decays per quantum
	Quantum    time.Duration // 0 is the default for the rules

	SiblingsFirst bool // a waking thread prefers the idle hyperthread of a busy core to an idle core
}

// Default quanta. Linux scales its slice with the logarithm of the CPU count, up to 8 CPUs.
const (
	fairSlice       = 700 * time.Microsecond
	priorityQuantum = 30 * time.Millisecond
)

// Kernel schedules the threads of one process and of background processes.
type Kernel struct {
	// Trace, if not nil, receives a description of each placement, preemption and throttling decision.
	Trace func(message string)

	clock  *clock.Clock
	layout *sched.Layout
	costs  cost.Model
	rules  Rules

	cpus            []cpu
	busyCount       int // CPUs that run a thread
	migratableCount int // waiting threads that are not pinned
	createdCount    int
	sequence        int64 // round-robin counter
	quota           quota
	threads         []*Thread
	exitedUsage     Usage // of exited threads and helper work
	helperCPUs      helperCPUSelector
	tracer          tracer
}

// New returns a kernel with no threads, on the CPUs of t that are in layout.
func New(c *clock.Clock, t *topology.Topology, layout *sched.Layout, costs *cost.Model, rules Rules) *Kernel {
	if rules.Quantum == 0 && rules.Priorities {
		rules.Quantum = priorityQuantum
	} else if rules.Quantum == 0 {
		rules.Quantum = fairSlice * time.Duration(bits.Len(uint(min(layout.Len(), 8))))
	}
	k := &Kernel{clock: c, layout: layout, costs: *costs, rules: rules, cpus: make([]cpu, layout.Len())}
	k.helperCPUs.init(len(k.cpus))
	cores := map[int]*core{}
	for _, info := range t.CPUs {
		index, allowed := layout.Index(info.ID)
		if !allowed {
			continue
		}
		p, baseSpeed := &k.cpus[index], costs.CoreSpeed(info)
		if cores[info.Core] == nil {
			cores[info.Core] = &core{speeds: []cost.Speed{baseSpeed}}
		}
		p.index, p.core = index, cores[info.Core]
		p.core.cpus = append(p.core.cpus, p)
		p.core.speeds = append(p.core.speeds, costs.SharedSpeed(baseSpeed, len(p.core.cpus), 0))
		p.timer = c.NewTimer(func() { k.tick(p) })
	}
	k.quota.periodTimer = c.NewTimer(k.endPeriod)
	k.quota.exhaustionTimer = c.NewTimer(k.throttle)
	return k
}

// Busy returns how long a CPU has run threads.
func (k *Kernel) Busy(cpu int) time.Duration {
	p := &k.cpus[cpu]
	return p.busyTime + k.getUnaccountedTime(p) - max(0, p.helperEndTime-k.clock.Now())
}

// Process returns the total usage of the process, including exited threads and helper work.
func (k *Kernel) Process() Usage {
	total := k.exitedUsage
	for _, t := range k.threads {
		if !t.Background {
			total.add(k.Usage(t))
		}
	}
	return total
}
