package sample

import "time"

// Worker is one OS thread.
type Worker struct {
	ID        int    `cbor:"ID"` // never reused within a pool
	Pool      int    `cbor:"Pool"`
	TID       int    `cbor:"TID"`  // or Unknown
	Name      string `cbor:"Name"` // the thread's name
	State     State  `cbor:"State"`
	Filler    bool   `cbor:"Filler"` // released because another worker blocked, and not parked since
	StartTime Nanos  `cbor:"Born"`   // on the source's clock; 0 if it was there before

	CPUState CPUState `cbor:"CPUState"` // known only where single tasks can be followed

	HomeCPU     int    `cbor:"Home"`    // CPU ID, or Unknown
	LastCPU     int    `cbor:"LastCPU"` // where the kernel last ran it, or Unknown
	AllowedCPUs string `cbor:"Mask"`    // the CPUs that the kernel allows it, such as "0-3"; empty if unknown

	Completed Count  `cbor:"Completed"`
	Task      string `cbor:"Task"`      // what it is running; empty if nothing or unknown
	TaskID    int64  `cbor:"TaskID"`    // or Unknown
	TaskStart Nanos  `cbor:"TaskStart"` // on the source's clock

	Declared   bool       `cbor:"Declared"` // blocked, and the task said so
	WaitReason WaitReason `cbor:"WaitsFor"`
	BlockedAt  string     `cbor:"Stuck"` // where a blocked worker is, one frame a line; stacks need Focus

	WaitTarget     string `cbor:"WaitTarget"`   // names what it waits for, the same for all waiters: a peer, a path, a lock
	WaitOwnerTID   Count  `cbor:"WaitOwnerTID"` // the holder of that lock, if positive
	WaitStart      Nanos  `cbor:"WaitStart"`    // the first sample in which it was asleep and has not run since; or Unknown
	WaitHasTimeout bool   `cbor:"WaitHasTimeout"`
	Stopped        bool   `cbor:"Stopped"` // by a signal or a debugger

	CPUTime      Nanos `cbor:"CPUTime"`
	RunQueueWait Nanos `cbor:"RunQueueWait"`
	Voluntary    Count `cbor:"Voluntary"` // context switches
	Preempted    Count `cbor:"Preempted"`
	Migrations   Count `cbor:"Migrations"`
}

// LongTaskThreshold is the age from which a task is shown individually at normal speed.
const LongTaskThreshold = 400 * time.Millisecond

// State is what a worker is doing.
type State uint8

// The states of a worker.
const (
	Running    State = iota // in a task, and on a CPU or ready for one
	Blocked                 // in a task and asleep
	Held                    // parked by the active limit although there is work
	Idle                    // parked with nothing to do
	Asleep                  // in an uninstrumented process, where blocked and idle are indistinguishable
	StateCount = iota
)

func (s State) String() string {
	return [StateCount]string{"running", "blocked", "held", "idle", "asleep"}[s]
}

// CPUState is the kernel's state of a thread that is not asleep.
type CPUState uint8

// The CPU states. Recordings store the numbers.
const (
	CPUStateUnknown CPUState = iota
	CPURunning
	CPURunnable
	CPUThrottled
)
