// Package sample defines the data that a source produces and the commands that it accepts.
//
// Counters are raw and cumulative from the start of the source, so a lost sample corrupts
// nothing. A sample is never changed once it has been returned.
package sample

import (
	"time"

	"github.com/tpviz/tpviz/internal/schedule"
	"github.com/tpviz/tpviz/internal/setting"
)

// Count is a counter or a gauge, or Unknown.
type Count int64

// Nanos is an amount of time, or Unknown.
type Nanos int64

// Unknown marks a Count, a Nanos or an ID that the source cannot know.
const Unknown = -1

// Sample is the state of a source at one moment.
type Sample struct {
	At      time.Duration `cbor:"At"`      // on the source's clock, which starts at 0
	Pools   []Pool        `cbor:"Pools"`   // only ever appended to, so that an index keeps its meaning
	Loads   []Load        `cbor:"Loads"`   // likewise; empty where tasks cannot be seen
	Locks   []Lock        `cbor:"Locks"`   // likewise
	CPUs    []CPU         `cbor:"CPUs"`    // parallel to Info.Topology.CPUs
	Workers []Worker      `cbor:"Workers"` // alive now, ordered by pool and ID
	Steals  []Steal       `cbor:"Steals"`  // pairs above zero, ordered by thief and victim
	Process Process       `cbor:"Process"`
	Quota   *Quota        `cbor:"Quota"`  // nil without a visible limit
	Limits  *Limits       `cbor:"Limits"` // nil unless the source runs a scenario

	Service     *Service      `cbor:"Service"`     // nil unless the process is uninstrumented
	Resources   []Resource    `cbor:"Resources"`   // only ever appended to
	Unavailable []Unavailable `cbor:"Unavailable"` // at most one for each signal

	// Schedule is nil unless tracing. It lags At by up to two quota periods, and is stored apart from the sample.
	Schedule *schedule.Batch `cbor:"-"`

	Events        []Event `cbor:"Events"` // since the previous sample
	EventsDropped Count   `cbor:"EventsDropped"`
}

// Pool is a thread pool, or in an uninstrumented process a group of threads with one name.
type Pool struct {
	Name        string          `cbor:"Name"`
	Design      setting.Design  `cbor:"Design"`
	Settings    *setting.Values `cbor:"Settings"`    // nil if unknown
	SharesLimit bool            `cbor:"SharesLimit"` // one active limit covers all the pools that set this
	Pinning     Pinning         `cbor:"Pinning"`
	Executor    *Executor       `cbor:"Executor"` // nil unless a runtime declares the pool
	Role        Role            `cbor:"Role"`

	Tasks  Tasks `cbor:"Tasks"` // everything the pool ran, forked children and resumed parts included
	Queued Count `cbor:"Queued"`

	Running     Count `cbor:"Running"`
	Blocked     Count `cbor:"Blocked"`
	Held        Count `cbor:"Held"`
	Idle        Count `cbor:"Idle"`
	PeakThreads Count `cbor:"Peak"`

	PoolCounters[Count]
	WaitTimes [CauseCount]Nanos `cbor:"Waited"` // time spent in the queue, summed over tasks, by cause
}

// Pinning reports whether the affinity setting is in effect.
type Pinning uint8

// The outcomes of pinning.
const (
	PinningUnknown     Pinning = iota
	Pinned                     // as requested, hard or soft
	PinningOff                 // not requested
	PinningFailed              // refused, or undone from outside
	PinningUnsupported         // the system has none
)

// Cause is why queued work does not start.
type Cause uint8

// The causes of queue wait.
const (
	CauseWakeup         Cause = iota // a worker is waking
	CauseActiveLimit                 // running workers hold every permit
	CauseBlockedWorkers              // blocked workers keep their permits
	CauseMaxThreads                  // a permit is free, but no thread may be created
	CauseNotGrowing                  // growth waits for the queue to fill
	CauseBusyHome                    // stealing is off and the task's CPU is busy
	CauseCount          = iota
)

func (c Cause) String() string {
	return [CauseCount]string{"wake-up", "active limit", "blocked workers", "max threads", "growth rule", "busy home CPU"}[c]
}

// Load is one class of tasks. It counts each arrival once, however that forks or resumes.
type Load struct {
	Name     string `cbor:"Name"`
	Pool     int    `cbor:"Pool"`
	Injected bool   `cbor:"Injected"`
	Tasks    Tasks  `cbor:"Tasks"`
	Overdue  Count  `cbor:"Overdue"` // arrivals that are due, but held up before the queue; part of Submitted

	// Wait runs from the scheduled arrival to the start, Run from there to the end, and Latency
	// spans both. All three are recorded when a task ends; they may cover only a sample of tasks.
	Wait    Histogram `cbor:"Wait"`
	Run     Histogram `cbor:"Run"`
	Latency Histogram `cbor:"Latency"`

	Unfinished *Unfinished `cbor:"Unfinished"` // nil if unknown
	Arrivals   *Arrivals   `cbor:"Arrivals"`   // nil if unknown
	Requests   *Requests   `cbor:"Requests"`   // nil unless the load has a timeout, retries or closed-loop clients
}

// Lock is a lock that tasks share.
type Lock struct {
	Name     string `cbor:"Name"`
	Waiters  Count  `cbor:"Waiters"`
	Acquired Count  `cbor:"Acquired"`
	Held     Nanos  `cbor:"Held"`
	Waited   Nanos  `cbor:"Waited"`
}

// CPU is one logical CPU, summed over the pools.
type CPU struct {
	Busy         Nanos        `cbor:"Busy"` // by any process
	Queued       Count        `cbor:"Queued"`
	Completed    Count        `cbor:"Completed"`
	FailedSteals Count        `cbor:"FailedSteals"` // searches from here that found nothing
	Front        []QueuedTask `cbor:"Front"`        // the first few waiting tasks, where single tasks can be followed
}

// QueuedTask is one waiting task.
type QueuedTask struct {
	ID   int64 `cbor:"ID"`
	Load int   `cbor:"Load"`
}

// Steal counts the tasks that one CPU took from another, by CPU ID. The IDs are narrow
// because a sample can have one Steal for each pair of CPUs.
type Steal struct {
	Thief  int32 `cbor:"Thief"`
	Victim int32 `cbor:"Victim"`
	Tasks  Count `cbor:"Tasks"`
}

// Process is the whole process that holds the pools.
type Process struct {
	CPUTime      Nanos `cbor:"CPUTime"`
	RunQueueWait Nanos `cbor:"RunQueueWait"` // of the workers, exited ones included; time frozen by the quota is part of it
	Switches     Count `cbor:"Switches"`     // likewise
	Migrations   Count `cbor:"Migrations"`   // likewise
	Memory       Count `cbor:"Memory"`       // resident bytes
}
