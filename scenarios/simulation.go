package scenarios

import (
	"slices"
	"time"
)

// Simulation is the part of a scenario that only the simulator supports.
type Simulation struct {
	// Windows replaces fair time slices by the Windows rules: the highest priority runs, equals
	// take turns by Quantum, and a readied thread searches for a CPU (ideal, last, same node, idle
	// physical core first), then preempts on or queues at its ideal CPU.
	Windows bool

	// Boost is the priority levels that a thread gains when it is readied, under the Windows
	// rules. It loses one for each Quantum of CPU time that it uses. Background threads are boosted too.
	Boost int

	// Quantum is the time slice under either set of rules. 0 leaves it to the simulator.
	Quantum time.Duration

	// SiblingsFirst makes the pools and the operating system fill both hyperthreads of a core
	// before they use an idle core.
	SiblingsFirst bool

	BackgroundProcesses []BackgroundProcess
}

// BackgroundProcess is another program on the machine. Its threads are unpinned, outside the quota, and count
// in sample.CPU.Busy but not as workers. Each computes for Run and sleeps for Sleep, for ever.
type BackgroundProcess struct {
	Name       string
	Threads    int
	Priority   ThreadPriority
	Run, Sleep Distribution // a Sleep of 0 never gives up the CPU
	CPUs       []int        // IDs of the CPUs that it may use; empty for all
}

// ThreadPriority is a thread's base priority relative to normal, from -7 to 7. Only the Windows rules
// use it.
type ThreadPriority int

// NeedsSimulator names a feature of the scenario that a live source does not support, or returns "" if
// there is none.
func (s *Scenario) NeedsSimulator() string {
	switch {
	case s.Sim.Windows:
		return "Windows scheduling rules"
	case s.Sim.Quantum != 0:
		return "a quantum"
	case s.Sim.SiblingsFirst:
		return "siblings-first placement"
	case len(s.Sim.BackgroundProcesses) > 0:
		return "rival threads"
	case slices.ContainsFunc(s.Pools, func(p Pool) bool { return p.ThreadPriority != 0 }):
		return "thread priorities"
	}
	return ""
}
