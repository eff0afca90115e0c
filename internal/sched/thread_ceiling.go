package sched

import (
	"time"

	"github.com/tpviz/tpviz/internal/setting"
)

// .NET's defaults for the delay before each compensation thread.
const (
	compensationDelayStep = 25 * time.Millisecond
	maxCompensationDelay  = 250 * time.Millisecond
)

// ThreadCeiling replaces max-threads in a design with a GrowthDelay. It starts at min-threads and
// never falls below a value that it has reached, unless max-threads does.
type ThreadCeiling struct {
	design   setting.DesignSpec
	cpuCount int
	value    int

	nextStarvationCheck time.Duration
	nextCompensation    time.Duration // 0 unless a compensation thread is pending
}

// WorkerCounts is the state of a pool that a ThreadCeiling responds to.
type WorkerCounts struct {
	HasQueuedTasks bool
	Total, Blocked int
	Declared       int // the blocked workers whose tasks said so
}

// NewThreadCeiling returns the ceiling of a pool that starts at time 0.
func NewThreadCeiling(design setting.DesignSpec, cpuCount int) *ThreadCeiling {
	return &ThreadCeiling{design: design, cpuCount: cpuCount, nextStarvationCheck: design.GrowthDelay}
}

// Apply returns settings with max-threads lowered to the ceiling.
func (c *ThreadCeiling) Apply(settings setting.Values) setting.Values {
	c.value = min(max(c.value, settings.Int(setting.MinThreads), 1), settings.Int(setting.MaxThreads))
	settings[setting.MaxThreads] = setting.Value(c.value)
	return settings
}

// Update is called every DesignSpec.GetGrowthPollInterval. It reports whether the ceiling
// rose, after which the pool needs the result of Apply.
func (c *ThreadCeiling) Update(now time.Duration, settings *setting.Values, counts WorkerCounts) bool {
	previous := c.value
	if now >= c.nextStarvationCheck {
		c.nextStarvationCheck = now - now%c.design.GrowthDelay + c.design.GrowthDelay
		if counts.HasQueuedTasks && counts.Blocked == counts.Total {
			c.value++
		}
	}
	if c.design.CompensatesDeclaredBlocks {
		c.compensate(now, settings.Int(setting.MinThreads), counts.Declared)
	}
	c.value = min(c.value, settings.Int(setting.MaxThreads))
	return c.value > previous
}

// compensate moves the ceiling toward min-threads plus one for each declared block: at once for the
// first cpuCount, and then after a delay that grows by one step for each further cpuCount.
func (c *ThreadCeiling) compensate(now time.Duration, minThreads, declaredCount int) {
	target, undelayedLimit := minThreads+declaredCount, minThreads+c.cpuCount
	c.value = max(c.value, min(target, undelayedLimit))
	switch {
	case c.value >= target:
		c.nextCompensation = 0
	case c.nextCompensation == 0:
		c.nextCompensation = now + c.getCompensationDelay(undelayedLimit)
	case now >= c.nextCompensation:
		c.value++
		c.nextCompensation = now + c.getCompensationDelay(undelayedLimit)
	}
}

func (c *ThreadCeiling) getCompensationDelay(undelayedLimit int) time.Duration {
	stepCount := 1 + (c.value-undelayedLimit)/c.cpuCount
	return min(time.Duration(stepCount)*compensationDelayStep, maxCompensationDelay)
}
