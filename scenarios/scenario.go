// Package scenarios describes workloads. A File is a scenario as it was written; resolving it for
// a machine gives a Scenario, which is all that a source sees. A Stream says when its tasks
// arrive, and a Cursor what each of them does.
package scenarios

import (
	"time"

	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/setting"
	"github.com/tpviz/tpviz/topology"
)

// Machine is the hardware and quota that a scenario is resolved for.
type Machine struct {
	Topology *topology.Topology
	Quota    float64 // the lowest quota already in effect, in CPUs, or 0

	// Capacity is what a utilization is a share of, in CPUs at full speed. 0 stands for the
	// number of allowed CPUs.
	Capacity float64
}

// Scenario is a workload for one machine, with its variant, scaling, defaults and flags applied.
// It is never changed, so goroutines may share it.
type Scenario struct {
	Name    string
	Variant string // empty for the default variant
	Seed    uint64

	// Duration is when arrivals stop in a run, and the length of one cycle in an endless stream.
	Duration time.Duration

	// Quota is the CPU quota to run under, in CPUs, or 0 for none beyond Machine.Quota. The
	// defaults of the pools' settings already allow for it.
	Quota       float64
	QuotaPeriod time.Duration // never 0
	QuotaBurst  time.Duration

	CPUs      []int    // IDs of the allowed CPUs
	Pools     []Pool   // at least one
	Loads     []Load   // may be empty
	Locks     []string // names; at least one, and InjectLock takes the first
	Resources []Resource
	Changes   []Change // ordered by time, none after Duration
	Sim       Simulation

	// LoweredSettings lists the settings that scale past their limit on this machine.
	LoweredSettings []sample.LoweredSetting
}

// Pool is one thread pool.
type Pool struct {
	Name     string
	Design   setting.Design
	Settings setting.Values

	// RuntimeCPUCount is the number of CPUs that a runtime would size the pool by.
	RuntimeCPUCount int

	// SharesLimit puts the pool under one active limit with every other pool that sets it. They
	// all have the same active-limit, which is that of the whole group. Only for setting.WorkStealing.
	SharesLimit bool

	// ThreadStart is how long each new thread sleeps before its first task. Only for setting.WorkStealing.
	ThreadStart time.Duration

	// ThreadPriority is the base priority of its threads. Only the simulator applies it.
	ThreadPriority ThreadPriority
}

// Resource is a counting semaphore that grants permits in FIFO order, such as a connection pool.
type Resource struct {
	Name    string
	Permits int
}

// Load is one class of tasks. Sources take its arrivals from a Stream, or from its clients if
// HasClients is true, so they need only the fields up to Payload.
type Load struct {
	Name     string
	Pool     int // index in Scenario.Pools
	Priority Priority

	// Payload is the bytes of memory that each task holds from its submission to its end, as a
	// request's body does. A source rejects an arrival that would take the total past MaxPayloadBytes.
	Payload int64

	Count         int     // tasks that arrive at once at Start; 0 if the load has a Rate
	Rate          float64 // mean tasks a second from Start to Stop
	Pattern       Pattern
	BurstInterval time.Duration // between bursts
	Start, Stop   time.Duration // there are no arrivals unless Start < Stop

	CPUs []int   // IDs of the CPUs that the load is skewed to; empty if it is not
	Skew float64 // the share of its tasks that are submitted to one of CPUs

	Client Client

	firstStep    *Step
	meanCPUNanos float64      // of one task
	rateChanges  []rateChange // ordered by time
}

// Client is how the senders of a load's requests behave. With the zero value they send each task
// once, and ignore its result.
type Client struct {
	// Count is the number of closed-loop clients, each of which waits for Think, sends one request
	// and waits for its outcome. If it is 0, requests arrive by the load's Count or Rate.
	Count int
	Think Distribution

	Timeout time.Duration // of one attempt, whose task still runs afterwards; 0 for none
	Retries int           // attempts that may follow an unsuccessful first one

	// Backoff is the delay before the first retry. Each later one is BackoffFactor times longer.
	Backoff       Distribution
	BackoffFactor float64
}

// HasClients reports whether the outcome of the load's tasks matters to their senders.
func (l *Load) HasClients() bool {
	return l.Client.Count > 0 || l.Client.Timeout > 0 || l.Client.Retries > 0
}

// Priority orders the tasks waiting in one pool.
type Priority uint8

// The priorities.
const (
	Normal Priority = iota
	High
	Low
)

// Pattern is how a rate is spread over time.
type Pattern uint8

// The patterns.
const (
	Poisson Pattern = iota // independent arrivals
	Steady                 // equal gaps
	Burst                  // Rate × BurstInterval tasks at the start of each BurstInterval
)

// Change is a command that the scenario sends to its own source: Set, SetPermits, SetQuota, Inject or Annotate.
type Change struct {
	At      time.Duration
	Command sample.Command
}

// End returns when a run stops waiting for arrivals and starts to drain: Duration if any load has
// a rate, or there is none, and otherwise the time of the last arrival or change.
func (s *Scenario) End() time.Duration {
	if len(s.Loads) == 0 {
		return s.Duration
	}
	var end time.Duration
	for _, load := range s.Loads {
		if load.Count == 0 {
			return s.Duration
		}
		end = max(end, min(load.Start, s.Duration))
	}
	for _, change := range s.Changes {
		end = max(end, change.At)
	}
	return end
}
