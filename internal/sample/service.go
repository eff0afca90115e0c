package sample

// Service is what tpviz observes inside a process that does not use pool/inspect. Its counters
// start at 0 with the source.
type Service struct {
	RuntimeName    string           `cbor:"RuntimeName"`    // "jvm", "go", "node", "python" or "native"; empty if unknown
	RuntimeVersion string           `cbor:"RuntimeVersion"` // empty if unknown
	Settings       []RuntimeSetting `cbor:"Settings"`       // of the whole runtime, such as ParallelGCThreads

	GCPauseTime   Nanos `cbor:"GCPauseTime"`
	GCPauseCount  Count `cbor:"GCPauseCount"`
	SafepointTime Nanos `cbor:"SafepointTime"` // includes GCPauseTime

	AllowedCPUs string     `cbor:"AllowedCPUs"` // the union of the threads' current affinity masks, such as "0-3"
	Listeners   []Listener `cbor:"Listeners"`   // ordered by address
	Neighbors   []Neighbor `cbor:"Neighbors"`   // busiest first; measured only while the service waits for a CPU
}

// RuntimeSetting is a tunable value under the runtime's own name for it.
type RuntimeSetting struct {
	Name  string `cbor:"Name"` // such as "maxThreads" or "GOMAXPROCS"; empty if there is no such setting
	Value Count  `cbor:"Value"`
}

// Listener is a listening socket of the service.
type Listener struct {
	Address      string `cbor:"Address"`
	Queued       Count  `cbor:"Queued"` // connections that have not been accepted
	BacklogLimit Count  `cbor:"BacklogLimit"`
	Unread       Count  `cbor:"Unread"`     // accepted connections with data that has not been read
	OldestWait   Nanos  `cbor:"OldestWait"` // of the queued connections, measured about twice a second

	// IsWaitLowerBound is set if OldestWait counts from the first read that listed a connection.
	IsWaitLowerBound bool `cbor:"IsWaitLowerBound"`
}

// Neighbor is another process that uses the service's CPUs or its quota.
type Neighbor struct {
	PID         int     `cbor:"PID"`
	Name        string  `cbor:"Name"`
	CPUsUsed    float64 `cbor:"CPUsUsed"` // over about the last second
	SharesQuota bool    `cbor:"SharesQuota"`
}

// UnboundedQueue is the QueueLimit of a queue without a limit.
const UnboundedQueue = 1<<31 - 1

// Executor describes a Pool that a runtime declares, as opposed to threads grouped by name.
type Executor struct {
	Kind       string         `cbor:"Kind"` // such as "ThreadPoolExecutor", "go-scheduler", "libuv", "event-loop" or "pre-fork"
	MinThreads RuntimeSetting `cbor:"MinThreads"`
	MaxThreads RuntimeSetting `cbor:"MaxThreads"`
	QueueLimit Count          `cbor:"QueueLimit"`

	GrowsWhenQueueFull     bool  `cbor:"GrowsWhenQueueFull"`     // threads above MinThreads start only once the queue is full
	ReplacesBlockedThreads bool  `cbor:"ReplacesBlockedThreads"` // MaxThreads limits only running threads, as GOMAXPROCS does
	IterationTime          Nanos `cbor:"IterationTime"`          // lower bound on how long an event loop has been in its current iteration
	ReservedThreads        Count `cbor:"ReservedThreads"`        // count toward MaxThreads but take no queued task

	LocalQueued  []Count     `cbor:"LocalQueued"`  // the part of Pool.Queued in each local run queue, such as a Go P's
	BlockedTasks []WaitGroup `cbor:"BlockedTasks"` // waiting tasks that hold no thread, such as goroutines
}

// Role says whose work the threads of a Pool do.
type Role uint8

// The roles. Recordings store the numbers.
const (
	RoleApplication Role = iota
	RoleGC
	RoleRuntime // other housekeeping, such as a compiler
)

// Unavailable is a signal that a source tried and failed to read.
type Unavailable struct {
	Signal string `cbor:"Signal"` // "process-memory", "wait-reasons", "cgroup", "sockets" or "schedule"
	Reason string `cbor:"Reason"`
	Remedy string `cbor:"Remedy"` // a command or a setting that would make it readable; empty if there is none
}

// MaxPermits is the highest Value of a SetPermits command.
const MaxPermits = 1_000_000

// Resource is a counting semaphore, such as a connection pool. Its Name is the Wait.Target of its waiters.
type Resource struct {
	Name      string `cbor:"Name"`
	LimitName string `cbor:"LimitName"` // the setting behind Permits, such as "maximumPoolSize"; empty if unknown
	Permits   Count  `cbor:"Permits"`
	InUse     Count  `cbor:"InUse"`
	Waiters   Count  `cbor:"Waiters"`
	Acquired  Count  `cbor:"Acquired"`
	Held      Nanos  `cbor:"Held"`
	Waited    Nanos  `cbor:"Waited"`
}
