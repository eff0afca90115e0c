package sim

import (
	"slices"
	"strconv"
	"time"

	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/sched"
	"github.com/tpviz/tpviz/internal/source/accounting"
	"github.com/tpviz/tpviz/internal/source/client"
	"github.com/tpviz/tpviz/internal/source/sim/clock"
	"github.com/tpviz/tpviz/internal/source/sim/cost"
	"github.com/tpviz/tpviz/internal/source/sim/kernel"
	"github.com/tpviz/tpviz/scenarios"
	"github.com/tpviz/tpviz/topology"
)

// simulation is the simulated process. CPUs are indices into its layout.
type simulation struct {
	scenario     *scenarios.Scenario
	machine      *topology.Topology
	layout       *sched.Layout
	unpinnedMask string // the mask of a thread that is not pinned
	costs        cost.Model
	clock        clock.Clock
	kernel       *kernel.Kernel

	pools      []*pool
	loads      []*load
	locks      []lock
	resources  []*accounting.Semaphore[*worker]
	cpus       []cpuStats
	steals     stealCounter
	asyncWaits asyncWaitHeap

	// pendingOverhead is the CPU time that the current event has cost. The thread that caused it takes it.
	pendingOverhead time.Duration

	freeTasks      *task // ended tasks, linked for reuse
	lastTaskID     int64
	inFlightCount  int
	limits         sample.Limits
	payloadBytes   int64
	injectionCount int
	quota          float64
	l2Bytes        int64 // the bytes of a working set that stay on one core

	drain   drainMonitor
	endless bool
	ended   bool
	events  eventLog // last, for its size
}

// cpuStats holds one CPU's counters, summed over the pools.
type cpuStats struct {
	completed     sample.Count
	mask          string // of a thread that is pinned here
	workingSetCPU int    // the CPU whose cache has this CPU's working set
}

func newSimulation(config Config) *simulation {
	s := config.Scenario
	sim := &simulation{
		scenario: s, machine: config.Topology, layout: sched.NewLayout(config.Topology, 0),
		costs: *Costs(config.Ideal), clock: *clock.New(), l2Bytes: getL2Bytes(config.Topology), endless: config.Endless,
	}
	sim.events.clock = &sim.clock
	sim.kernel = kernel.New(&sim.clock, sim.machine, sim.layout, &sim.costs, kernel.Rules{
		Priorities: s.Sim.Windows, Boost: s.Sim.Boost, Quantum: s.Sim.Quantum, SiblingsFirst: s.Sim.SiblingsFirst,
	})
	sim.cpus = make([]cpuStats, sim.layout.Len())
	for cpu := range sim.cpus {
		sim.cpus[cpu] = cpuStats{workingSetCPU: cpu, mask: strconv.Itoa(sim.getCPUID(cpu))}
	}
	sim.unpinnedMask = topology.FormatList(sim.layout.IDs())
	sim.asyncWaits.timer = sim.newHelperTimer(sim.endAsyncWait)
	for _, name := range s.Locks {
		sim.locks = append(sim.locks, lock{name: name})
	}
	for _, resource := range s.Resources {
		sim.resources = append(sim.resources, accounting.NewSemaphore(resource, (*worker).wake))
	}
	sim.addPools(config.Endless)
	for i, l := range s.Loads {
		sim.loads = append(sim.loads, &load{name: l.Name, index: len(sim.loads), pool: sim.pools[l.Pool], priority: priorities[l.Priority], payloadBytes: l.Payload})
		sim.loads[i].completions = accounting.NewCompletions(s, &s.Loads[i], l.Pool, config.Endless)
	}
	for i, group := range client.NewGroups(s, config.Endless, func(load int) *accounting.Ages { return &sim.loads[load].ages }) {
		sim.pools[i].generator.clients = group
		sim.pools[i].generator.onClientsChanged()
	}
	sim.pendingOverhead = 0 // the pools were started before the clock
	sim.setQuota(s.Quota)
	sim.startBackgroundThreads()
	sim.startChanges(config.Endless)
	if !config.Endless {
		sim.startDrainMonitor()
	}
	return sim
}

func (sim *simulation) addPools(endless bool) {
	layout := sim.layout
	if sim.scenario.Sim.SiblingsFirst {
		layout = sched.NewLayout(flattenHyperthreads(sim.machine), 0)
	}
	shared := newScheduler(layout)
	for i, spec := range sim.scenario.Pools {
		var p *pool
		switch common := (pool{simulation: sim, spec: spec, index: i, settings: spec.Settings}); {
		case spec.SharesLimit:
			p = newStealingPool(common, shared)
		case !spec.Design.Spec().SingleQueue:
			p = newStealingPool(common, newScheduler(layout))
		default:
			p = newSimplePool(common)
		}
		sim.pools = append(sim.pools, p)
		p.design.applySettings()
		p.generator.start(p, endless)
	}
}

// flattenHyperthreads returns t with each hyperthread as a core of its own, ordered so that
// the siblings of one core are filled consecutively.
func flattenHyperthreads(t *topology.Topology) *topology.Topology {
	flattened := *t
	flattened.CPUs = slices.Clone(t.CPUs)
	for i, cpu := range t.CPUs {
		flattened.CPUs[i].Core, flattened.CPUs[i].Capacity = i, len(t.CPUs)-cpu.Core
	}
	return &flattened
}

func getL2Bytes(t *topology.Topology) int64 {
	for _, cache := range t.Caches {
		if cache.Level == 2 && cache.Bytes > 0 {
			return cache.Bytes
		}
	}
	return 1 * mib
}

// fireEvents fires at most maxEventCount events up to deadline, and reports whether more may be due.
func (sim *simulation) fireEvents(deadline time.Duration, maxEventCount int) (more bool) {
	for range maxEventCount {
		if sim.ended {
			return false
		}
		if !sim.clock.Fire(deadline) {
			sim.clock.Skip(deadline)
			return false
		}
		if sim.events.tracing {
			sim.events.flushTrace()
		}
	}
	return true
}

// takeOverhead returns pendingOverhead and resets it.
func (sim *simulation) takeOverhead() time.Duration {
	owed := sim.pendingOverhead
	sim.pendingOverhead = 0
	return owed
}

// newHelperTimer returns a timer whose callback is charged as helper time.
func (sim *simulation) newHelperTimer(callback func()) clock.Timer {
	return sim.clock.NewTimer(func() {
		callback()
		sim.kernel.ChargeHelperTime(sim.takeOverhead())
	})
}

func (sim *simulation) getCPUID(cpu int) int {
	if cpu == sched.AnyCPU {
		return sample.Unknown
	}
	return sim.layout.IDs()[cpu]
}

func (sim *simulation) getCPUIndex(id int) int {
	if id == scenarios.AnyCPU {
		return sched.AnyCPU
	}
	cpu, _ := sim.layout.Index(id)
	return cpu
}
