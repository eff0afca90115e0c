// Package schedule holds the exact record of which thread had each CPU, and which threads waited
// for one. A source's Recorder turns state changes into a Batch for each sample, and a History
// indexes batches for drawing. Times are on the source's clock.
package schedule

import (
	"fmt"
	"time"
)

// State is what a thread does during a Span.
type State uint8

// The states. Recordings store the numbers.
const (
	Running    State = iota
	Runnable         // ready, while another thread has the CPU
	Throttled        // ready, while the quota is used up
	StateCount       = iota

	// Sleeping is the time between spans.
	Sleeping State = StateCount
)

func (s State) String() string {
	return [...]string{"running", "runnable", "throttled", "sleeping"}[min(s, Sleeping)]
}

// NoTask is the TaskID of a span whose task is unknown.
const NoTask = -1

// Span is an interval in which one thread has one state on one CPU.
type Span struct {
	Start  time.Duration `cbor:"start"`
	End    time.Duration `cbor:"end"`
	TID    int32         `cbor:"tid"`
	CPU    int32         `cbor:"cpu"` // its ID
	TaskID int32         `cbor:"task"`
	State  State         `cbor:"state"`
}

// Thread names a TID.
type Thread struct {
	TID     int32  `cbor:"tid"`
	Name    string `cbor:"name"`
	IsOther bool   `cbor:"other"` // it is not one of the source's workers, so only its running is recorded
}

// Mark is an instant.
type Mark struct {
	At        time.Duration `cbor:"at"`
	Kind      MarkKind      `cbor:"kind"`
	CPU       int32         `cbor:"cpu"` // of a steal: the thief
	VictimCPU int32         `cbor:"victim"`
}

// MarkKind is the type of a Mark.
type MarkKind uint8

// The kinds of mark. Recordings store the numbers.
const (
	PeriodEnd MarkKind = iota // of a quota period in which nothing was throttled
	ThrottledPeriodEnd
	Steal
)

// Interval is a range of time.
type Interval struct {
	Start time.Duration `cbor:"start"`
	End   time.Duration `cbor:"end"`
}

// Batch is the schedule of one interval. A span that crosses either bound is cut there.
type Batch struct {
	Interval
	Spans   []Span   `cbor:"-"`       // ordered by Start
	Threads []Thread `cbor:"threads"` // every one that Spans refers to
	Marks   []Mark   `cbor:"marks"`   // ordered by time

	Lost      []Interval `cbor:"lost"` // in which spans are missing
	LostCount int64      `cbor:"lost_count"`

	SeesOtherProcesses bool `cbor:"sees_others"`  // otherwise a CPU without a span may be idle or in use
	SeesWakeups        bool `cbor:"sees_wakeups"` // otherwise a thread is Runnable only after a preemption
}

// Validate checks the invariants that History.Add relies on, which a batch from a file can violate.
func (b *Batch) Validate() error {
	if b.Start < 0 || b.End < b.Start {
		return fmt.Errorf("a schedule runs from %v to %v", b.Start, b.End)
	}
	isNamed := make(map[int32]bool, len(b.Threads))
	for _, thread := range b.Threads {
		isNamed[thread.TID] = true
	}
	previousStart := b.Start
	for _, span := range b.Spans {
		if !isNamed[span.TID] || span.State >= StateCount || span.CPU < 0 || span.Start < previousStart || span.End <= span.Start || span.End > b.End {
			return fmt.Errorf("the schedule from %v has an invalid span of thread %d", b.Start, span.TID)
		}
		previousStart = span.Start
	}
	return nil
}
