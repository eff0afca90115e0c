package live

import (
	"sync/atomic"

	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/scenarios"
)

// limitCounters is the part of sample.Limits that changes during a run.
type limitCounters struct {
	payloadRejections, pendingRejections, inlinedForks, refusedChanges atomic.Int64

	lastRefusal atomic.Pointer[string] // stored before refusedChanges rises
}

func (c *limitCounters) countRefusal(err error) {
	c.lastRefusal.Store(new(err.Error()))
	c.refusedChanges.Add(1)
}

func (c *limitCounters) read(lowered []sample.LoweredSetting) *sample.Limits {
	limits := &sample.Limits{
		PayloadRejections: sample.Count(c.payloadRejections.Load()), PendingRejections: sample.Count(c.pendingRejections.Load()),
		InlinedForks: sample.Count(c.inlinedForks.Load()), RefusedChanges: sample.Count(c.refusedChanges.Load()),
		MaxPayloadBytes: scenarios.MaxPayloadBytes, MaxPendingTasks: scenarios.MaxInFlight, LoweredSettings: lowered,
	}
	if limits.RefusedChanges > 0 {
		limits.LastRefusal = *c.lastRefusal.Load()
	}
	return limits
}
