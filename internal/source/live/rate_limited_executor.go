package live

import (
	"sync"
	"time"

	"github.com/tpviz/tpviz/internal/sched"
	"github.com/tpviz/tpviz/internal/setting"
	"github.com/tpviz/tpviz/internal/source/poolsampler"
	"github.com/tpviz/tpviz/pool"
	"github.com/tpviz/tpviz/scenarios"
)

// rateLimitedExecutor is a poolExecutor whose thread count is bounded by a slowly rising ceiling.
type rateLimitedExecutor struct {
	*poolExecutor

	mu       sync.Mutex
	settings setting.Values // the configured values; the pool's max-threads is the ceiling
	ceiling  *sched.ThreadCeiling

	// The pool attributes all waiting for a thread to max-threads. ceilingWait is the part due to ceiling.
	totalWait, ceilingWait time.Duration
}

func (s *Source) newRateLimitedExecutor(spec scenarios.Pool) (*rateLimitedExecutor, error) {
	c := &rateLimitedExecutor{settings: spec.Settings, ceiling: sched.NewThreadCeiling(spec.Design.Spec(), spec.RuntimeCPUCount)}
	var err error
	c.poolExecutor, err = s.newPoolExecutor(c.applyCeiling(), false, 0)
	return c, err
}

func (c *rateLimitedExecutor) applyCeiling() setting.Values { return c.ceiling.Apply(c.settings) }

func (c *rateLimitedExecutor) Settings() setting.Values {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.settings
}

func (c *rateLimitedExecutor) Set(id setting.ID, value setting.Value) (err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.settings, err = c.settings.With(id, value)
	if err != nil {
		return err
	}
	return c.Reconfigure(poolsampler.BuildConfig(c.applyCeiling()))
}

func (c *rateLimitedExecutor) Stats() pool.Stats {
	c.mu.Lock()
	defer c.mu.Unlock()
	stats := c.poolExecutor.Stats()
	waited := stats.Waited[pool.CauseMaxThreads]
	if c.applyCeiling()[setting.MaxThreads] < c.settings[setting.MaxThreads] {
		c.ceilingWait += waited - c.totalWait
	}
	c.totalWait = waited
	stats.Waited[pool.CauseMaxThreads] -= c.ceilingWait
	stats.Waited[pool.CauseNotGrowing] += c.ceilingWait
	return stats
}

func (c *rateLimitedExecutor) onTick(now time.Duration) {
	stats := c.Stats()
	counts := sched.WorkerCounts{HasQueuedTasks: stats.Queued > 0, Total: len(stats.Workers), Blocked: stats.Blocked}
	for _, w := range stats.Workers {
		if w.Declared || w.Joining {
			counts.Declared++
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.ceiling.Update(now, &c.settings, counts) {
		_ = c.Reconfigure(poolsampler.BuildConfig(c.applyCeiling())) // it fails only once the pool is closed
	}
}
