package sim

import (
	"github.com/tpviz/tpviz/internal/source/sim/kernel"
	"github.com/tpviz/tpviz/scenarios"
)

// backgroundThread is one thread of a competing process.
type backgroundThread struct {
	spec        *scenarios.BackgroundProcess
	kernel      *kernel.Kernel
	random      scenarios.Random
	isComputing bool
	thread      kernel.Thread
}

func (sim *simulation) startBackgroundThreads() {
	random := scenarios.Random(sim.scenario.Seed).Split(scenarios.MaxLoads) // the loads use the lower indices
	for i := range sim.scenario.Sim.BackgroundProcesses {
		spec := &sim.scenario.Sim.BackgroundProcesses[i]
		var allowed []bool
		if len(spec.CPUs) > 0 {
			allowed = make([]bool, sim.layout.Len())
			for _, id := range spec.CPUs {
				allowed[sim.getCPUIndex(id)] = true
			}
		}
		for n := range spec.Threads {
			random = random.Split(0)
			b := &backgroundThread{spec: spec, kernel: sim.kernel, random: random.Split(1)}
			sim.kernel.Create(&b.thread, b)
			b.thread.Background, b.thread.Exempt = true, true
			b.thread.Priority, b.thread.Allowed = int(spec.Priority), allowed
			if allowed != nil {
				b.thread.Ideal = sim.getCPUIndex(spec.CPUs[n%len(spec.CPUs)])
			}
			sim.kernel.Wake(&b.thread)
		}
	}
}

func (b *backgroundThread) String() string { return b.spec.Name }

// Resume implements kernel.Program.
func (b *backgroundThread) Resume() {
	b.isComputing = !b.isComputing
	if b.isComputing {
		b.thread.Compute(max(b.spec.Run.Draw(&b.random), 1))
		return
	}
	sleepDuration := b.spec.Sleep.Draw(&b.random)
	if sleepDuration > 0 {
		b.kernel.SleepFor(&b.thread, sleepDuration)
	}
}
