package probe

import "github.com/tpviz/tpviz/internal/sample"

// Snapshot is the state of a runtime at one moment. Counters are cumulative from any origin, and a
// value that could not be read is sample.Unknown.
type Snapshot struct {
	Pools   []Pool
	Threads []Thread // those that the runtime knows more about than the kernel does

	GCPauseTime   sample.Nanos // application threads stopped for garbage collection
	GCPauseCount  sample.Count
	SafepointTime sample.Nanos // application threads stopped for any reason, GCPauseTime included

	Settings []sample.RuntimeSetting // of the whole runtime, such as ParallelGCThreads
	Prefork  Prefork

	// Err says why part of the state could not be decoded, such as an unsupported collector or
	// version. The rest of the snapshot is valid.
	Err error
}

// Prefork describes a server whose workers are processes. Its master and its forked workers report
// the same. A value is unknown unless the command line sets it.
type Prefork struct {
	Server           string // such as "gunicorn"; empty if the process belongs to none
	Workers, Threads sample.RuntimeSetting
}

// Pool is a thread pool, a scheduler or an event loop.
type Pool struct {
	Key  string // identifies the pool from one snapshot to the next
	Name string // such as "http-nio-8080-exec"
	Kind string // such as "ThreadPoolExecutor", "ForkJoinPool", "tomcat", "go-scheduler", "libuv" or "event-loop"

	MinThreads, MaxThreads sample.RuntimeSetting
	QueueLimit             sample.Count
	GrowsWhenQueueFull     bool // threads above MinThreads start only once the queue is full

	// ReplacesBlockedThreads says that MaxThreads limits only the threads that run, as GOMAXPROCS
	// does, so blocked threads cannot starve the pool.
	ReplacesBlockedThreads bool

	Queued      sample.Count   // tasks that are due and have not started
	LocalQueued []sample.Count // the part of Queued in each local run queue, such as a Go P's
	LocalOwners []int          // the TID that serves each local run queue; 0 if it is idle
	Completed   sample.Count

	// IterationTime is a lower bound on how long an event loop has been busy with its current
	// iteration. It stays near 0 for a loop that is idle or busy with short callbacks.
	IterationTime sample.Nanos

	// BlockedTasks groups the waiting tasks that hold no thread, such as goroutines. A count that
	// takes a long traversal is refreshed less often than the rest of the snapshot.
	BlockedTasks []WaitGroup
}

// NoPool is the Pool of a Thread that belongs to none.
const NoPool = -1

// Thread is the runtime's view of one thread.
type Thread struct {
	TID       int    // in tpviz's PID namespace
	Name      string // not truncated; empty if unknown
	Pool      int    // index into Snapshot.Pools, or NoPool
	Role      sample.Role
	Activity  Activity
	Completed sample.Count
	Wait      Wait // if its Reason is unknown, the kernel's view applies
}

// Activity says whether a worker has a task. The kernel's state says whether a busy one is blocked.
type Activity uint8

// The activities of a thread.
const (
	ActivityUnknown Activity = iota
	ActivityBusy
	ActivityIdle
	ActivityReserved // counts toward MaxThreads but takes no queued task, like Jetty's acceptors; neither busy nor idle
)

// Wait is what a thread or a task waits for.
type Wait struct {
	Reason     sample.WaitReason
	Target     string       // names the object, and is the same for all of its waiters in every snapshot
	OwnerTID   int          // the holder of a lock in tpviz's PID namespace; 0 if unknown
	Capacity   sample.Count // permits of a semaphore or connections of a pool; 0 if unknown
	LimitName  string       // the setting behind Capacity, such as "maximumPoolSize"
	HasTimeout bool         // the wait is known to end by itself
}

// WaitGroup counts tasks that wait for the same thing.
type WaitGroup struct {
	Wait
	TaskCount sample.Count
}
