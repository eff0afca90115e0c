package live

import (
	"slices"
	"time"

	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/workload"
	"github.com/tpviz/tpviz/pool"
)

// executorStats holds a simpleExecutor's counters and events.
type executorStats struct {
	pool.Stats       // only the counters are used
	completedOn      map[int]int64
	idleCount        int // idle threads, spinning ones included
	waited           [sample.CauseCount]time.Duration
	accumulatedUntil time.Duration // time of the last accumulateQueueWait
	events           []pool.Event
	eventCount       int64
}

const maxEventCount = 1024

func (b *executorStats) countResult(cpu int, err error) {
	if err != nil {
		b.Failed++
		return
	}
	b.Completed++
	b.completedOn[cpu]++
}

func (b *executorStats) recordEvent(kind pool.EventKind, w *thread, other int) {
	if len(b.events) == maxEventCount {
		b.events = slices.Delete(b.events, 0, maxEventCount/2)
	}
	b.eventCount++
	b.events = append(b.events, pool.Event{Number: b.eventCount, At: time.Now(), Kind: kind, Worker: w.id, CPU: sample.Unknown, Other: other})
}

// accumulateQueueWait integrates the queue length over time, by wait cause. It must precede each change to
// the queue or to the idle count.
func (c *simpleExecutor) accumulateQueueWait() {
	b, now := &c.stats, c.source.clock.now()
	wakingCount, elapsed := min(c.queue.len, b.idleCount), max(now-b.accumulatedUntil, 0)
	b.waited[sample.CauseWakeup] += time.Duration(wakingCount) * elapsed
	b.waited[sample.CauseMaxThreads] += time.Duration(c.queue.len-wakingCount) * elapsed
	b.accumulatedUntil = now
}

// waitIdle calls wait and counts w as idle meanwhile.
func (c *simpleExecutor) waitIdle(w *thread, wait func()) {
	w.idle = true
	c.stats.idleCount++
	wait()
	c.accumulateQueueWait()
	c.stats.idleCount--
	w.idle = false
}

func (c *simpleExecutor) Events(after int64) []pool.Event {
	c.mu.Lock()
	defer c.mu.Unlock()
	events := c.stats.events
	return slices.Clone(events[max(len(events)-int(c.stats.eventCount-after), 0):])
}

func (c *simpleExecutor) Stats() pool.Stats {
	knowsCPUs := workload.CurrentCPU() != sample.Unknown
	c.mu.Lock()
	defer c.mu.Unlock()
	c.accumulateQueueWait()
	stats := c.stats.Stats
	stats.Queued, stats.SharedQueued, stats.Pinning = c.queue.len, c.queue.len, pool.PinningOff
	stats.Waited = map[pool.Cause]time.Duration{}
	for cause, waited := range c.stats.waited {
		stats.Waited[pool.Cause(cause)] = waited
	}
	for _, id := range c.source.scenario.CPUs {
		cpu := pool.CPUStats{ID: id, Completed: sample.Unknown}
		if knowsCPUs {
			cpu.Completed = c.stats.completedOn[id]
		}
		stats.CPUs = append(stats.CPUs, cpu)
	}
	gauges := [...]*int{pool.Running: &stats.Running, pool.Blocked: &stats.Blocked, pool.Idle: &stats.Idle}
	for _, w := range c.threads {
		state := w.state()
		*gauges[state]++
		stats.Workers = append(stats.Workers, pool.WorkerStats{
			ID: w.id, ThreadID: w.tid, CPU: sample.Unknown, State: state, Born: w.startTime, Completed: w.completed,
		})
	}
	return stats
}

// state needs no block detector, since each blocking step publishes its wait reason.
func (w *thread) state() pool.State {
	switch {
	case w.idle:
		return pool.Idle
	case w.status != nil && sample.WaitReason(w.status.waitReason.Load()) != sample.WaitUnknown:
		return pool.Blocked
	}
	return pool.Running
}
