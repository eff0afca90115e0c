package live

import (
	"math"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/tpviz/tpviz/internal/setting"
)

// A thread without a P waits in the Go runtime instead of the kernel's run queue, which would distort the
// measured scheduling. GOMAXPROCS therefore stays above the number of threads in use. It does not follow
// max-threads, since each P costs memory and GC time.
const (
	extraProcs = 6 // for the sampler, the dashboard, the timers and the GC

	// Threads above the active limit mostly sleep, and the runtime retakes their Ps on demand, so at most
	// maxSleepingThreads of them get a P.
	maxSleepingThreads = 512
)

// procsReservation is one source's share of GOMAXPROCS.
type procsReservation struct {
	procCount      int
	workerCapacity atomic.Int64 // the worker count above which reserveProcs must run again
}

// reservations sums the reservations of every source in the process.
var reservations struct {
	sync.Mutex
	total    int
	original int // GOMAXPROCS before the first reservation
}

// reserveProcs reserves a P for each thread that has run a task or can start one immediately.
func (s *Source) reserveProcs() {
	expected := 0
	for i, c := range s.executors {
		settings := c.Settings()
		design := s.scenario.Pools[i].Design.Spec()
		switch {
		case !design.SingleQueue:
			expected += min(settings.Int(setting.ActiveLimit), settings.Int(setting.MaxThreads))
		case design.ThreadPerTask:
			expected += c.Stats().Running
		default:
			expected += settings.Int(setting.MinThreads) + 1
		}
	}
	const helperProcsPerPool = 2
	s.niceness.Store(computeNiceness(expected, len(s.scenario.CPUs)))
	workerCount := s.statuses.len()
	threads := min(max(expected, workerCount), expected+maxSleepingThreads)
	s.procs.set(threads + helperProcsPerPool*len(s.executors))
	s.procs.workerCapacity.Store(int64(max(threads, workerCount) * 9 / 8))
}

// computeNiceness returns a nice value that limits the workers' total scheduler weight to about
// targetThreadsPerCPU threads per CPU, so that they do not starve the dashboard, the generator or other
// processes.
func computeNiceness(workers, cpus int) int32 {
	const maxThreadsPerCPU, targetThreadsPerCPU, weightPerLevel = 16, 4, 1.25
	if workers <= maxThreadsPerCPU*cpus {
		return 0
	}
	return int32(math.Log(float64(workers)/float64(targetThreadsPerCPU*cpus)) / math.Log(weightPerLevel))
}

func (c *procsReservation) set(procCount int) {
	reservations.Lock()
	defer reservations.Unlock()
	if procCount == c.procCount {
		return
	}
	current := runtime.GOMAXPROCS(0)
	if reservations.total == 0 {
		reservations.original = current
	}
	reservations.total += procCount - c.procCount
	c.procCount = procCount
	// Each change stops the world, so growth adds headroom and only a fourfold excess shrinks it.
	switch needed := reservations.total + extraProcs; {
	case reservations.total == 0:
		runtime.GOMAXPROCS(reservations.original)
	case needed > current || needed < current/4:
		runtime.GOMAXPROCS(max(needed+min(needed/4, maxSleepingThreads/4), reservations.original))
	}
}
