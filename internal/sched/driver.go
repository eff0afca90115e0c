// Package sched is the scheduler's state machine: the states of workers, the permits of an active
// limit, and every decision to wake, park, migrate or retire a worker. pool/PROTOCOL.md defines the
// terms and gives the state diagram.
//
// It starts no thread, reads no clock and takes no lock. A [Driver] reports what its workers do by
// calling the methods of [Pool], and carries out the effects. Package pool and the simulator are
// drivers. The driver serializes all calls for one [Scheduler], except where a comment allows
// concurrent use. CPUs are indices into a [Layout], not the operating system's IDs.
package sched

import (
	"sync/atomic"
	"time"

	"github.com/tpviz/tpviz/internal/sample"
)

// Driver owns one pool's task queues and runs its workers, which may be threads, goroutines or
// simulated. T is its record of one worker. No method may start another state transition.
type Driver[T any] interface {
	QueueState

	// Now reads a monotonic clock that all pools of the Scheduler share.
	Now() time.Duration
	// SetTimer arms a one-shot timer, replacing its earlier deadline.
	SetTimer(timer Timer, delay time.Duration)

	// CountAvailableThreads returns how many more workers the system allows. It is asked before
	// every decision to spawn one.
	CountAvailableThreads() int
	// Spawn starts a worker that waits for Unpark. It returns the driver's copy of initial, with Owner set.
	Spawn(initial Worker[T]) *Worker[T]
	// Unpark lets w run on its home CPU. It can precede the wait that it ends.
	Unpark(w T)
	// Migrate follows every change of w's home CPU.
	Migrate(w T, previousCPU int)
	// Terminate makes w exit. The pool no longer refers to it.
	Terminate(w T)
	// ExpectsResume reports whether some worker has woken in a block that it declared, and has yet to run. False is always safe.
	ExpectsResume() bool
	// IsPinned reports whether w can run only on its home CPU.
	IsPinned(w T) bool

	// RecordEvent logs an event of w. otherID and duration are sample.Unknown for kinds that have none.
	RecordEvent(w T, kind sample.EventKind, otherID int, duration time.Duration)
	// AfterReschedule follows every Reschedule, and so every change that can affect Pool.WaitCause.
	AfterReschedule()
}

// Queues is what every view of a pool's queues provides. A queue's index is a CPU, or Layout.SharedQueue.
type Queues interface {
	// HasTasksIn reports whether a queue has a task that can be dequeued.
	HasTasksIn(queue int) bool
	// NonEmptyCPUs returns a superset of the CPUs for which HasTasksIn is true.
	NonEmptyCPUs() CPUSet
}

// QueueState is the scheduler's view of a pool's queues. A worker's forks count as queued on its home CPU.
type QueueState interface {
	Queues
	// CountQueued counts the tasks that can be dequeued. It may stop counting at limit.
	CountQueued(limit int) int
}

// Timer identifies one of a pool's timers.
type Timer uint8

// The timers, and the method of Pool that the driver calls when each expires.
const (
	RetireTimer     Timer = iota // OnRetireTimer
	RescheduleTimer              // OnRescheduleTimer
	PollTimer                    // ApplyPoll, after observing the workers
	TimerCount      = iota
)

// Decision is a transition of one worker and its reason, for Pool.Trace.
type Decision uint8

// The decisions.
const (
	TraceSpawn Decision = iota
	TraceWake
	TraceBlock
	TraceResume
	TracePause
	TraceUnpause
	TraceRebalance
	TraceRetire
	TraceParkIdle
	TraceYieldToLimit
	TraceYieldToPaused
	TraceYieldToMaxThreads
	TraceYieldToPool
	TraceYieldToUnattended
)

// Flag is a boolean that this package writes and a driver's fast path reads concurrently.
type Flag struct{ value int32 }

// IsSet is a sequentially consistent load.
func (f *Flag) IsSet() bool { return atomic.LoadInt32(&f.value) != 0 }

// publisher writes the words that are read concurrently.
type publisher struct{ singleThreaded bool }

// store skips a write that changes nothing, which leaves the cache line shared.
func (p publisher) store(word *int32, value int) {
	switch {
	case *word == int32(value):
	case p.singleThreaded:
		*word = int32(value)
	default:
		atomic.StoreInt32(word, int32(value))
	}
}

func (p publisher) setFlag(flag *Flag, isSet bool) {
	value := 0
	if isSet {
		value = 1
	}
	p.store(&flag.value, value)
}

// CacheLinePad keeps the fields before it off the cache line of those after it, and off the
// adjacent line, which is prefetched with it.
type CacheLinePad [128]byte
