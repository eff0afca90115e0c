// Package setting declares the pool's settings once. Flags, scenario keys, the dashboard's
// controls, validation and the reference page all come from its table.
package setting

import "time"

// ID names a setting and indexes Table and Values.
type ID uint8

// The settings, in the order in which they are shown.
const (
	MinThreads ID = iota
	MaxThreads
	ActiveLimit
	QueueLimit
	Steal
	Fillers
	Affinity
	Queues
	WhenFull
	Growth
	GrowthBatch
	IdleTimeout
	Count = iota
)

// Value is a number, a duration in nanoseconds, or the index of a choice.
type Value int64

// The choices of Steal.
const (
	StealOn Value = iota
	StealOff
)

// The choices of Fillers.
const (
	FillSensed Value = iota
	FillDeclared
	FillNone
)

// The choices of Affinity.
const (
	AffinityHard Value = iota
	AffinitySoft
	AffinityNone
)

// The choices of Queues.
const (
	QueuesPerCore Value = iota
	QueuesShared
)

// The choices of WhenFull.
const (
	FullBlock Value = iota
	FullReject
	FullCallerRuns
	FullDropOldest
)

// The choices of Growth.
const (
	GrowOnDemand Value = iota
	GrowQueueFull
)

// MaxThreadCount keeps a pool well below the 10,000 threads at which the Go runtime aborts.
const MaxThreadCount = 8192

// Unit is the kind of value that a setting takes.
type Unit string

// The units of settings.
const (
	Threads  Unit = "threads"
	Tasks    Unit = "tasks"
	Duration Unit = "duration"
	Choice   Unit = "choice"
)

// Spec declares one setting.
type Spec struct {
	Name        string
	Unit        Unit
	Min, Max    Value    // not for a Choice
	Choices     []string // the first is the default
	Default     Value
	DefaultNote string // replaces Default where that depends on the machine
	Help        string
}

// Table declares every setting.
var Table = [Count]Spec{
	MinThreads: {Name: "min-threads", Unit: Threads, Max: MaxThreadCount, DefaultNote: "the active limit",
		Help: "threads started up front and kept while idle"},
	MaxThreads: {Name: "max-threads", Unit: Threads, Min: 1, Max: MaxThreadCount, DefaultNote: "256, or 4 per CPU if that is more",
		Help: "most threads, fillers included"},
	ActiveLimit: {Name: "active-limit", Unit: Threads, Min: 1, Max: MaxThreadCount, DefaultNote: "the allowed CPUs, capped by the quota",
		Help: "most workers running at once; blocked ones do not count"},
	QueueLimit: {Name: "queue-limit", Unit: Tasks, Min: 0, Max: 1 << 24, Default: 1 << 16,
		Help: "most waiting tasks in the whole pool; 0 is direct hand-off"},
	Steal: {Name: "steal", Unit: Choice, Choices: []string{"true", "false"},
		Help: "whether a worker with nothing to do takes from other CPUs' queues"},
	Fillers: {Name: "fillers", Unit: Choice, Choices: []string{"sensed", "declared", "none"},
		Help: "which blocking releases a permit to another worker"},
	Affinity: {Name: "affinity", Unit: Choice, Choices: []string{"hard", "soft", "none"},
		Help: "how firmly a worker is tied to its home CPU"},
	Queues: {Name: "queues", Unit: Choice, Choices: []string{"per-core", "shared"},
		Help: "a queue for each CPU, or one for all"},
	WhenFull: {Name: "when-full", Unit: Choice, Choices: []string{"block", "reject", "caller-runs", "drop-oldest"},
		Help: "what submitting to a full queue does"},
	Growth: {Name: "growth", Unit: Choice, Choices: []string{"on-demand", "queue-full"},
		Help: "when threads beyond min-threads are created"},
	GrowthBatch: {Name: "growth-batch", Unit: Threads, Min: 1, Max: 1024, Default: 1,
		Help: "threads created each time the pool grows"},
	IdleTimeout: {Name: "idle-timeout", Unit: Duration, Min: Value(time.Millisecond), Max: Value(24 * time.Hour), Default: Value(10 * time.Second),
		Help: "how long a worker above min-threads idles before it retires"},
}

func (id ID) String() string { return Table[id].Name }
