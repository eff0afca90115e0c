package setting

import (
	"maps"
	"math"
	"time"
)

// Preset is the design and the settings that resemble a runtime's pool with its defaults.
type Preset struct {
	Name   string
	Models string // what it resembles
	Omits  string // what that does and the preset does not

	Design   Design
	Settings Overrides // a setting in PerCPU is added to this
	PerCPU   []ID      // settings that grow by one for each CPU, which a quota limits

	// IsFixedSize makes min-threads or max-threads, if only one is given, set both.
	IsFixedSize bool
}

// unboundedThreadCount replaces a runtime's practically unlimited number of threads.
const unboundedThreadCount = 1024

// presetDefaults holds what the runtimes share: the kernel schedules their threads, none is pinned,
// and the queue has no practical limit.
var presetDefaults = Overrides{
	ActiveLimit: MaxThreadCount, Fillers: FillNone, Affinity: AffinityNone, Queues: QueuesShared,
	QueueLimit: Table[QueueLimit].Max, WhenFull: FullReject, IdleTimeout: Value(time.Minute),
}

// Presets declares every preset.
var Presets = []Preset{
	{
		Name: "java-executor", Models: "Java's ThreadPoolExecutor; by default newFixedThreadPool with a thread per CPU",
		Omits:    "starting core threads one per task; waking the longest-idle thread first, which delays shrinking",
		Settings: Overrides{Growth: GrowQueueFull}, PerCPU: []ID{MinThreads, MaxThreads}, IsFixedSize: true,
	},
	{
		Name: "java-cached", Models: "Java's newCachedThreadPool",
		Omits:    "growth beyond 1,024 threads, unless max-threads is raised",
		Settings: Overrides{MinThreads: 0, MaxThreads: unboundedThreadCount, Growth: GrowQueueFull, QueueLimit: 0},
	},
	{
		Name: "tomcat", Models: "the executor of a Tomcat connector",
		Omits:    "maxConnections and acceptCount, which bound the connections before the queue",
		Settings: Overrides{MinThreads: 10, MaxThreads: 200},
	},
	{
		Name: "forkjoin", Models: "Java's ForkJoinPool, with the common pool's 256 spare threads; `wait` is a ManagedBlocker",
		Omits:    "the common pool's one thread fewer than CPUs; a resumed thread running at once, above the parallelism",
		Settings: Overrides{MinThreads: 0, MaxThreads: 256, ActiveLimit: 0, Fillers: FillDeclared, Queues: QueuesPerCore},
		PerCPU:   []ID{MaxThreads, ActiveLimit},
	},
	{
		Name: "dotnet", Models: ".NET's ThreadPool since version 6; `wait` is a wait on a Task",
		Omits:    "hill climbing, which also adds threads; starvation while threads compute; growth beyond 1,024 threads",
		Design:   CompensatingInjection,
		Settings: Overrides{MaxThreads: unboundedThreadCount, Queues: QueuesPerCore, IdleTimeout: Value(20 * time.Second)},
		PerCPU:   []ID{MinThreads},
	},
	{
		Name: "libuv", Models: "libuv's thread pool, as in Node; max-threads is UV_THREADPOOL_SIZE",
		Omits:    "the limit of half the threads for DNS lookups; the event loop",
		Settings: Overrides{MinThreads: 4, MaxThreads: 4}, IsFixedSize: true,
	},
	{
		Name: "tokio", Models: "Tokio's multi-thread scheduler; `async` is an await",
		Omits:    "the LIFO slot; the cooperative budget; block_in_place",
		Settings: Overrides{Queues: QueuesPerCore}, PerCPU: []ID{MinThreads, MaxThreads}, IsFixedSize: true,
	},
	{
		Name: "tokio-blocking", Models: "Tokio's pool for spawn_blocking, which a task reaches by `offload`",
		Omits:    "waking the longest-idle thread first, which delays shrinking",
		Settings: Overrides{MinThreads: 0, MaxThreads: 512, IdleTimeout: Value(10 * time.Second)},
	},
}

// CountRuntimeCPUs returns the CPU count as Java and .NET compute it: a quota is rounded up.
func (m Machine) CountRuntimeCPUs() int {
	if m.Quota > 0 {
		return min(m.CPUs, int(math.Ceil(m.Quota)))
	}
	return m.CPUs
}

// Apply returns given completed with the preset's settings. The preset's bounds on threads give way
// to a given one, and to threadBudget.
func (p *Preset) Apply(given Overrides, m Machine, threadBudget int) Overrides {
	settings := maps.Clone(presetDefaults)
	maps.Copy(settings, p.Settings)
	for _, id := range p.PerCPU {
		settings[id] += Value(m.CountRuntimeCPUs())
	}
	givenMin, hasMin := given[MinThreads]
	givenMax, hasMax := given[MaxThreads]
	switch {
	case p.IsFixedSize && hasMax:
		settings[MinThreads] = givenMax
	case p.IsFixedSize && hasMin:
		settings[MaxThreads] = max(givenMin, 1)
	case hasMax:
		settings[MinThreads] = min(settings[MinThreads], givenMax)
	default:
		settings[MaxThreads] = max(min(settings[MaxThreads], Value(threadBudget)), givenMin)
		settings[MinThreads] = min(settings[MinThreads], settings[MaxThreads])
	}
	maps.Copy(settings, given)
	return settings
}
