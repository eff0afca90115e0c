package pool

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/tpviz/tpviz/internal/setting"
)

// Config holds a pool's settings. A zero field means its default, and a default is adjusted to fit
// the fields that are set.
type Config struct {
	// Workers is the kind of worker, which cannot be reconfigured. The default is GoroutineWorkers,
	// or ThreadWorkers if Affinity is HardAffinity or SoftAffinity. "Threads" in the other fields
	// means workers of either kind.
	Workers Workers

	// MinThreads are started up front and never retire. The default is ActiveLimit; see NoThreads.
	MinThreads int
	// MaxThreads bounds the workers, fillers included. The default is 256, or 4 per CPU if more.
	// The pool stops growing earlier if the system is about to refuse threads: see Stats.SystemThreadLimit.
	MaxThreads int
	// ActiveLimit bounds the workers that run at once. The default is the allowed CPUs, capped by
	// the tightest cgroup quota and, for goroutines, by GOMAXPROCS.
	ActiveLimit int
	// QueueLimit bounds the waiting tasks. The default is 65,536. Forks, triggered tasks, and
	// tasks that the pool's own tasks submit under Block may exceed it. Under GrowWhenFull,
	// so may one task for each worker that has none. See NoQueue.
	QueueLimit int
	// IdleTimeout is how long a worker above MinThreads idles before it retires. The default is 10s.
	IdleTimeout time.Duration
	// GrowthBatch is the number of threads created each time the pool grows. The default is 1.
	GrowthBatch int

	WhenFull WhenFull
	Stealing Stealing
	Affinity Affinity
	Queues   Queues
	Fillers  Fillers
	Growth   Growth

	// ShareLimitWith puts this pool under one active limit with another, and with all that share
	// that one's. Setting ActiveLimit on any of them sets it for all.
	ShareLimitWith *Pool
	// OnPanic is called for every task that panics, on that task's goroutine. The default logs it.
	OnPanic func(*PanicError)
	// OnWorkerStart runs on each new worker before its first task, for per-thread setup. A worker
	// that was started for a task holds its permit meanwhile, so a slow one slows growth: see
	// GrowthBatch. It must return: a panic in it is not recovered.
	OnWorkerStart func()
}

// NoThreads, as MinThreads, lets every worker retire.
const NoThreads = math.MinInt32

// NoQueue, as QueueLimit, selects direct hand-off: a task is accepted only if there is an idle worker
// for it, or one can be created. It can still wait for ActiveLimit. Otherwise WhenFull applies, and DropOldest acts as Reject.
const NoQueue = math.MinInt32

// Workers is what runs a pool's tasks.
type Workers int

// The kinds of worker.
const (
	// GoroutineWorkers are ordinary goroutines: a task can do whatever one can.
	GoroutineWorkers Workers = iota + 1
	// ThreadWorkers are locked to OS threads, which can be pinned to CPUs. They are slower to wake.
	// A child process inherits the pin, and an iter.Pull iterator cannot enter or leave a task.
	ThreadWorkers
)

const workersSettingName = "workers"

var workersNames = [...]string{GoroutineWorkers: "goroutines", ThreadWorkers: "threads"}

// resolveWorkers returns the kind of worker that c asks for.
func (c *Config) resolveWorkers() (Workers, error) {
	isPinned := c.Affinity == HardAffinity || c.Affinity == SoftAffinity
	switch {
	case c.Workers < 0 || c.Workers > ThreadWorkers:
		return 0, fmt.Errorf("pool: workers must be GoroutineWorkers or ThreadWorkers, not %d", c.Workers)
	case c.Workers == GoroutineWorkers && isPinned:
		return 0, fmt.Errorf("pool: affinity %q needs ThreadWorkers, but this pool's workers are goroutines", c.Get("affinity"))
	case c.Workers == ThreadWorkers || isPinned:
		return ThreadWorkers, nil
	}
	return GoroutineWorkers, nil
}

// WhenFull is what submitting to a full queue does.
type WhenFull int

// The policies for a full queue.
const (
	Block      = WhenFull(setting.FullBlock)      // wait for capacity; the pool's own tasks never wait
	Reject     = WhenFull(setting.FullReject)     // return ErrFull
	CallerRuns = WhenFull(setting.FullCallerRuns) // run the task before returning
	DropOldest = WhenFull(setting.FullDropOldest) // cancel the oldest task of the lowest priority
)

// Stealing is whether an idle worker takes from other CPUs' queues.
type Stealing int

// The choices of Stealing. Without it, a worker still moves to a queue that has no worker.
const (
	StealOn  = Stealing(setting.StealOn)
	StealOff = Stealing(setting.StealOff)
)

// Affinity is how strictly a worker is bound to its home CPU. The default is HardAffinity for
// ThreadWorkers, and NoAffinity for GoroutineWorkers, whose home CPU only selects their queue.
type Affinity int

// The kinds of affinity.
const (
	HardAffinity = Affinity(setting.AffinityHard + 1) // runs only there
	SoftAffinity = Affinity(setting.AffinitySoft + 1) // starts there, and the kernel may move it
	NoAffinity   = Affinity(setting.AffinityNone + 1)
)

// Queues is how waiting tasks are kept.
type Queues int

// The arrangements of queues.
const (
	PerCoreQueues = Queues(setting.QueuesPerCore)
	SharedQueue   = Queues(setting.QueuesShared)
)

// Fillers is which kinds of blocking let another worker run in place of the blocked one.
// [Task.Join] always does, and so does waiting on a Future or Group of the same pool.
type Fillers int

// The choices of Fillers.
const (
	FillSensed   = Fillers(setting.FillSensed)   // any
	FillDeclared = Fillers(setting.FillDeclared) // only [Task.Blocking]
	FillNone     = Fillers(setting.FillNone)
)

// Growth is when threads beyond MinThreads are created.
type Growth int

// The rules of growth.
const (
	GrowOnDemand = Growth(setting.GrowOnDemand)  // when tasks are queued and ActiveLimit is not reached
	GrowWhenFull = Growth(setting.GrowQueueFull) // when a task finds the queue full, as in Java's ThreadPoolExecutor
)

// Set changes a field by the name and text that the tpviz command uses, such as "max-threads", "8".
// It also takes "workers", as "goroutines" or "threads".
func (c *Config) Set(name, text string) error {
	if name == workersSettingName {
		index := slices.Index(workersNames[:], text)
		if index <= 0 {
			return fmt.Errorf("pool: workers must be goroutines or threads, not %q", text)
		}
		c.Workers = Workers(index)
		return nil
	}
	id, found := setting.Lookup(name)
	if !found {
		return fmt.Errorf("pool: unknown setting %q", name)
	}
	value, err := id.Parse(text)
	if err != nil {
		return fmt.Errorf("pool: %w", err)
	}
	c.setField(id, value)
	return nil
}

// Get returns a field as Set would take it, or "" if there is no such setting.
func (c Config) Get(name string) string {
	if name == workersSettingName {
		workers, _ := c.resolveWorkers()
		return workersNames[workers]
	}
	if id, found := setting.Lookup(name); found {
		return id.Format(c.getGiven()[id])
	}
	return ""
}

func (c *Config) getFields() [setting.Count]*int {
	return [setting.Count]*int{
		setting.MinThreads: &c.MinThreads, setting.MaxThreads: &c.MaxThreads,
		setting.ActiveLimit: &c.ActiveLimit, setting.QueueLimit: &c.QueueLimit,
		setting.GrowthBatch: &c.GrowthBatch, setting.WhenFull: (*int)(&c.WhenFull),
		setting.Steal:  (*int)(&c.Stealing),
		setting.Queues: (*int)(&c.Queues), setting.Fillers: (*int)(&c.Fillers),
		setting.Growth: (*int)(&c.Growth),
	}
}

func (c *Config) setField(id setting.ID, value setting.Value) {
	switch {
	case id == setting.IdleTimeout:
		c.IdleTimeout = time.Duration(value)
	case id == setting.Affinity:
		c.Affinity = Affinity(value + 1)
	case id == setting.MinThreads && value == 0:
		c.MinThreads = NoThreads
	case id == setting.QueueLimit && value == 0:
		c.QueueLimit = NoQueue
	default:
		*c.getFields()[id] = int(value)
	}
}

func (c *Config) getGiven() setting.Overrides {
	given := setting.Overrides{}
	for id, field := range c.getFields() {
		if field != nil && *field != 0 {
			given[setting.ID(id)] = setting.Value(*field)
		}
	}
	if c.MinThreads == NoThreads {
		given[setting.MinThreads] = 0
	}
	if c.Affinity != 0 {
		given[setting.Affinity] = setting.Value(c.Affinity - 1)
	} else if c.Workers != ThreadWorkers {
		given[setting.Affinity] = setting.AffinityNone
	}
	if c.QueueLimit == NoQueue {
		given[setting.QueueLimit] = 0
	}
	if c.IdleTimeout != 0 {
		given[setting.IdleTimeout] = setting.Value(c.IdleTimeout)
	}
	return given
}

func configFromSettings(settings *setting.Values) (c Config) {
	for id, value := range settings {
		c.setField(setting.ID(id), value)
	}
	return c
}
