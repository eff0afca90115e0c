package live

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/source/accounting"
	"github.com/tpviz/tpviz/scenarios"
)

// loadStats holds the task counters and histograms of one load.
type loadStats struct {
	name     string
	pool     int
	priority scenarios.Priority
	payload  int64
	injected bool
	shards   []shard

	ages        accounting.Ages
	completions *accounting.Completions

	_                   [64]byte
	offered             atomic.Int64
	rejected, cancelled atomic.Int64
	_                   [64]byte

	// Only the goroutine that calls read accesses these fields.
	dueCount int64
	total    *taskResults
	load     sample.Load
}

// shard lets workers on different CPUs record at the same time, with no shared cache line.
type shard struct {
	mu     sync.Mutex
	unread *taskResults // recorded since the last read; allocated on first use
	_      [112]byte
}

type taskResults struct {
	completed, failed  sample.Count
	wait, run, latency sample.HistogramRecorder
}

func newLoadStats(name string, pool, shards int) *loadStats {
	return &loadStats{name: name, pool: pool, shards: make([]shard, shards), total: new(taskResults)}
}

// lockShard locks the first unlocked shard from index hint, since a lock's holder may be preempted.
func (stats *loadStats) lockShard(hint int) *shard {
	for i := range stats.shards {
		if s := &stats.shards[(hint+i)%len(stats.shards)]; s.mu.TryLock() {
			return s
		}
	}
	s := &stats.shards[hint%len(stats.shards)]
	s.mu.Lock()
	return s
}

// record counts a task that ran. It adds wait and run to the histograms only if timed is true.
func (stats *loadStats) record(hint int, failed, timed bool, wait, run time.Duration) {
	s := stats.lockShard(hint)
	if s.unread == nil {
		s.unread = new(taskResults)
	}
	r := s.unread
	if failed {
		r.failed++
	} else {
		r.completed++
	}
	if timed {
		r.wait.Record(wait)
		r.run.Record(run)
		r.latency.Record(wait + run)
	}
	s.mu.Unlock()
}

func (stats *loadStats) read(now time.Duration) sample.Load {
	changed := false
	for i := range stats.shards {
		changed = stats.shards[i].drainInto(stats.total) || changed
	}
	l := &stats.load
	l.Name, l.Pool, l.Injected = stats.name, stats.pool, stats.injected
	if changed {
		l.Wait, l.Run, l.Latency = stats.total.wait.Histogram(), stats.total.run.Histogram(), stats.total.latency.Histogram()
	}
	l.Tasks = sample.Tasks{
		Completed: stats.total.completed, Failed: stats.total.failed,
		Rejected: sample.Count(stats.rejected.Load()), Cancelled: sample.Count(stats.cancelled.Load()),
	}
	offered := stats.offered.Load() // loaded last, so that the pending count is never negative
	l.Tasks.Submitted, l.Overdue = sample.Count(max(offered, stats.dueCount)), sample.Count(max(stats.dueCount-offered, 0))
	l.Unfinished, l.Arrivals = stats.ages.Read(now, offered), stats.completions.Read()
	return *l
}

func (s *shard) drainInto(total *taskResults) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	r := s.unread
	if r == nil || r.completed+r.failed == 0 {
		return false
	}
	total.completed += r.completed
	total.failed += r.failed
	total.wait.Add(r.wait.Histogram())
	total.run.Add(r.run.Histogram())
	total.latency.Add(r.latency.Histogram())
	*r = taskResults{}
	return true
}
