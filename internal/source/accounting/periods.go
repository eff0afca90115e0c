// Package accounting holds the per-load bookkeeping that live and simulated runs share: which
// completions count in throughput, and how old the unfinished tasks are.
package accounting

import (
	"sync/atomic"
	"time"

	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/scenarios"
)

// Completions counts the completions of one load that fall outside its arrival periods.
// It is safe for concurrent use.
type Completions struct {
	periods  [sample.Scopes]sample.ArrivalPeriod
	excluded [sample.Scopes]atomic.Int64
	last     atomic.Int64 // time of the latest completion; only if the load's period has no End
}

// NewCompletions returns the counter for load, which is nil for tasks injected into pool.
func NewCompletions(scenario *scenarios.Scenario, load *scenarios.Load, pool int, endless bool) *Completions {
	filters := [sample.Scopes]func(*scenarios.Load) bool{
		sample.LoadScope: func(l *scenarios.Load) bool { return l == load },
		sample.PoolScope: func(l *scenarios.Load) bool { return l.Pool == pool },
		sample.RunScope:  func(*scenarios.Load) bool { return true },
	}
	c := new(Completions)
	for scope, filter := range filters {
		c.periods[scope] = findPeriod(scenario.Loads, filter)
		if endless {
			c.periods[scope] = sample.ArrivalPeriod{End: scenarios.Never}
		}
	}
	return c
}

// findPeriod runs from the first start of the selected loads to the last stop of those with a rate.
func findPeriod(loads []scenarios.Load, isSelected func(*scenarios.Load) bool) sample.ArrivalPeriod {
	period := sample.ArrivalPeriod{Start: scenarios.Never}
	for i := range loads {
		load := &loads[i]
		if !isSelected(load) || load.Start >= load.Stop {
			continue
		}
		period.Start = min(period.Start, load.Start)
		if load.Count == 0 {
			period.End = max(period.End, load.Stop)
		}
	}
	if period.Start == scenarios.Never {
		return sample.ArrivalPeriod{}
	}
	return period
}

// Record counts a task that completed at a time.
func (c *Completions) Record(at time.Duration) {
	for scope := range c.periods {
		if !c.periods[scope].Contains(at) {
			c.excluded[scope].Add(1)
		}
	}
	if c.periods[sample.LoadScope].End != 0 {
		return
	}
	for last := c.last.Load(); int64(at) > last && !c.last.CompareAndSwap(last, int64(at)); {
		last = c.last.Load()
	}
}

// Read returns the counts so far.
func (c *Completions) Read() *sample.Arrivals {
	arrivals := &sample.Arrivals{Periods: c.periods, LastCompletion: time.Duration(c.last.Load())}
	for scope := range arrivals.Periods {
		arrivals.Periods[scope].Excluded = sample.Count(c.excluded[scope].Load())
	}
	return arrivals
}
