package setting

import (
	"slices"
	"time"
)

// Design names a way of running tasks. The zero value is package pool.
type Design string

// WorkStealing is the Design of package pool.
const WorkStealing Design = ""

// CompensatingInjection is the Design with the growth rules of .NET.
const CompensatingInjection Design = "compensating-injection"

// DesignSpec declares how a design differs from package pool.
type DesignSpec struct {
	Name Design

	// SingleQueue designs have one FIFO queue behind a lock, unpinned threads, and no active limit,
	// fillers, stealing or priorities. There a declared wait is a sleep, a checkpoint does nothing, a
	// task's CPU is ignored and every join blocks. Unless ThreadPerTask is set, they run min-threads
	// workers (at least one), which wait on a condition variable that each submission signals.
	SingleQueue   bool
	ThreadPerTask bool // each task gets a new thread, up to max-threads at once
	Spins         bool // idle workers poll the queue
	WakesAll      bool // a submission broadcasts to the idle workers
	HasDispatcher bool // an extra thread reads the queue and hands each task to an idle worker

	// GrowthDelay, if positive, caps the threads at min-threads (at least one), and raises the cap
	// by one after each such interval that ends with tasks queued and every thread blocked.
	GrowthDelay time.Duration
	// CompensatesDeclaredBlocks also raises that cap for each declared block, as .NET does.
	CompensatesDeclaredBlocks bool
}

// Designs declares every design.
var Designs = []DesignSpec{
	{Name: WorkStealing},
	{Name: "thread-per-task", SingleQueue: true, ThreadPerTask: true},
	{Name: "spin", SingleQueue: true, Spins: true},
	{Name: "wake-one", SingleQueue: true},
	{Name: "wake-all", SingleQueue: true, WakesAll: true},
	{Name: "dispatcher", SingleQueue: true, HasDispatcher: true},
	{Name: "slow-injection", GrowthDelay: 500 * time.Millisecond},
	{Name: CompensatingInjection, GrowthDelay: 500 * time.Millisecond, CompensatesDeclaredBlocks: true},
}

// Spec returns the row of Designs for d. A design that a newer recording names has no traits.
func (d Design) Spec() DesignSpec {
	index := slices.IndexFunc(Designs, func(spec DesignSpec) bool { return spec.Name == d })
	if index < 0 {
		return DesignSpec{Name: d}
	}
	return Designs[index]
}

// GetGrowthPollInterval returns how often the cap on threads needs an update, or 0 if there is no cap.
func (s DesignSpec) GetGrowthPollInterval() time.Duration {
	if s.CompensatesDeclaredBlocks {
		return 5 * time.Millisecond
	}
	return s.GrowthDelay
}

// IsFixedSize reports whether the design always runs min-threads workers.
func (s DesignSpec) IsFixedSize() bool { return s.SingleQueue && !s.ThreadPerTask }

// HasSetting reports whether the design implements the setting id.
func (s DesignSpec) HasSetting(id ID) bool {
	return !s.SingleQueue || id == MinThreads || id == MaxThreads || id == QueueLimit || id == WhenFull
}
