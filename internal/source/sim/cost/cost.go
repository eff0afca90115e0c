// Package cost defines the simulated overheads: everything that takes time besides the tasks' steps.
package cost

import (
	"time"

	"github.com/tpviz/tpviz/scenarios"
	"github.com/tpviz/tpviz/topology"
)

// ByDistance is a time that depends on how far apart two CPUs are.
type ByDistance [topology.DistanceCount]time.Duration

// Model is a set of costs. The zero Model is the ideal machine, which has no overheads. docs/simulator.md
// gives the source of each value in Default.
type Model struct {
	ThreadCreate       time.Duration // CPU time of the creator
	ThreadStart        time.Duration // CPU time of the new thread before it can work
	ThreadExit         time.Duration
	Signal             time.Duration // CPU time of a thread that wakes another
	Wake               time.Duration // CPU time of a thread for sleeping and waking
	Relay              time.Duration // additional CPU time if the wake-up goes through the Go runtime
	IdleExit           time.Duration // delay before an idle CPU runs anything
	Switch             time.Duration // CPU time for putting a thread on a CPU
	TimerSlack         time.Duration // how late a sleep ends
	MinArrivalInterval time.Duration // minimum time between two wake-ups of a load generator
	Submit             time.Duration // CPU time for queueing a task
	Dispatch           time.Duration // CPU time for taking, timing and ending a task
	DetectorPoll       time.Duration // CPU time of one poll of the block detector

	Steal     ByDistance // CPU time for taking a task from another CPU's queue
	ColdCache ByDistance // CPU time that a thread loses after it migrates
	Touch     ByDistance // CPU time per KiB of a working set, by where it was last used

	SiblingLoss    Speed // speed lost while the SMT sibling computes
	HintedLoss     Speed // speed lost while the SMT sibling spins with PAUSE
	EfficiencyLoss Speed // of an efficiency core whose capacity the machine does not state
	BalancedLoss   Speed // likewise
	UsesCapacities bool  // a core whose capacity is stated runs at that speed
}

// Default is a Go program on a Linux virtual machine. The benchmarks in tools/predict measure
// what is not marked as assumed.
var Default = Model{
	ThreadCreate:       400 * time.Nanosecond,
	ThreadStart:        14 * time.Microsecond, // the sum of these two is measured, and the split assumed
	ThreadExit:         14 * time.Microsecond,
	Signal:             5500 * time.Nanosecond,
	Wake:               10 * time.Microsecond,
	Relay:              16 * time.Microsecond,
	IdleExit:           1 * time.Microsecond, // likewise with TimerSlack
	TimerSlack:         1 * time.Microsecond,
	Switch:             600 * time.Nanosecond,
	MinArrivalInterval: scenarios.MinArrivalInterval,
	Submit:             750 * time.Nanosecond,
	Dispatch:           400 * time.Nanosecond,
	DetectorPoll:       23 * time.Microsecond,

	// Only SameCPU and SharedCache are measured, and only for Steal and Touch.
	Steal:     ByDistance{topology.Sibling: 30, topology.SharedCache: 105, topology.SameNode: 200, topology.Remote: 400},
	Touch:     ByDistance{topology.SameCPU: 16, topology.Sibling: 16, topology.SharedCache: 56, topology.SameNode: 110, topology.Remote: 220},
	ColdCache: ByDistance{topology.SharedCache: 10_000, topology.SameNode: 20_000, topology.Remote: 40_000},

	// Assumed.
	SiblingLoss:    FullSpeed * 38 / 100,
	HintedLoss:     FullSpeed * 5 / 100,
	EfficiencyLoss: FullSpeed * 45 / 100,
	BalancedLoss:   FullSpeed * 20 / 100,
	UsesCapacities: true,
}

// What the simulated process keeps resident, in bytes. Memory costs no time, so it is the same on
// the ideal machine.
const (
	ProcessMemory = 16 << 20
	ThreadMemory  = 32 << 10
	TaskMemory    = 256
)

// Speed is how fast a CPU works, on the scale of topology.CPU.Capacity.
type Speed int64

// FullSpeed is that of the fastest core with one thread on it.
const FullSpeed Speed = 1024

// CoreSpeed returns the speed of a thread on cpu while its SMT siblings are idle.
func (m *Model) CoreSpeed(cpu topology.CPU) Speed {
	switch {
	case cpu.Capacity > 0 && m.UsesCapacities:
		return min(Speed(cpu.Capacity), FullSpeed)
	case cpu.Kind == topology.Efficiency:
		return FullSpeed - m.EfficiencyLoss
	case cpu.Kind == topology.Balanced:
		return FullSpeed - m.BalancedLoss
	}
	return FullSpeed
}

// SharedSpeed returns the speed of each thread on a core where workingCount threads compute and
// spinHintCount spin with PAUSE. More than two SMT threads share the throughput of two.
func (m *Model) SharedSpeed(baseSpeed Speed, workingCount, spinHintCount int) Speed {
	speed := baseSpeed
	if workingCount > 1 {
		speed = speed * (FullSpeed - m.SiblingLoss) / FullSpeed
	}
	if workingCount > 2 && m.SiblingLoss > 0 {
		speed = speed * 2 / Speed(workingCount)
	}
	if spinHintCount > 0 {
		speed = speed * (FullSpeed - m.HintedLoss) / FullSpeed
	}
	return max(speed, 1)
}

// Capacity returns the work that t's allowed CPUs do when all are busy, in CPUs of full speed.
func (m *Model) Capacity(t *topology.Topology) float64 {
	threadCounts := map[int]int{}
	for _, cpu := range t.CPUs {
		if cpu.Allowed {
			threadCounts[cpu.Core]++
		}
	}
	var total Speed
	for _, cpu := range t.CPUs {
		if cpu.Allowed {
			total += m.SharedSpeed(m.CoreSpeed(cpu), threadCounts[cpu.Core], 0)
		}
	}
	return float64(total) / float64(FullSpeed)
}
