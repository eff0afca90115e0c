package live

import (
	"sync"
	"time"

	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/source/accounting"
	"github.com/tpviz/tpviz/internal/source/client"
	"github.com/tpviz/tpviz/internal/sys/osthread"
	"github.com/tpviz/tpviz/scenarios"
)

// clientGroup drives one pool's client.Group in real time. It is nil for a pool without clients, and
// advance, completeSample and close then do nothing.
type clientGroup struct {
	clock *clock
	timer *osthread.PreciseTimer // wakes the pool's generator

	mu       sync.Mutex
	group    *client.Group
	isClosed bool
	wakeTime time.Duration // of timer, while the generator waits for it; otherwise 0
}

func (s *Source) createClientGroups() error {
	s.clients = make([]*clientGroup, len(s.scenario.Pools))
	getAges := func(load int) *accounting.Ages { return &s.registry.loads[load].ages }
	for i, group := range client.NewGroups(s.scenario, s.options.Endless, getAges) {
		if group == nil {
			continue
		}
		timer, err := osthread.NewPreciseTimer()
		if err != nil {
			return err
		}
		s.clients[i] = &clientGroup{clock: s.clock, timer: timer, group: group}
	}
	return nil
}

// generateWithClients is generateArrivals for a pool with clients. It merges their attempts with stream.
func (s *Source) generateWithClients(c *clientGroup, stream *scenarios.Stream) {
	for !s.runner.IsCancelled() {
		now := s.clock.now()
		attempt, found := c.pop(min(now, stream.Peek()))
		switch {
		case found:
			s.submitArrival(&attempt)
		case stream.Peek() <= now:
			s.submitNext(stream)
		case !c.wait(stream.Peek()):
			return
		}
	}
}

// pop returns the oldest attempt that is due by deadline.
func (c *clientGroup) pop(deadline time.Duration) (client.Attempt, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.wakeTime = 0
	c.group.Advance(deadline)
	if c.group.Peek() > deadline {
		return client.Attempt{}, false
	}
	return c.group.Pop()
}

// wait sleeps until the clients' next event or nextArrival. It returns false if neither will come.
func (c *clientGroup) wait(nextArrival time.Duration) bool {
	c.mu.Lock()
	if c.isClosed || c.group.IsFinished() && nextArrival == scenarios.Never {
		c.mu.Unlock()
		return false
	}
	c.armTimer(min(c.group.Peek(), nextArrival))
	c.mu.Unlock()
	return c.timer.Wait()
}

func (c *clientGroup) armTimer(wakeTime time.Duration) {
	c.wakeTime = wakeTime
	c.timer.Set(c.clock.getSleepDuration(min(max(wakeTime-c.clock.now(), 1), time.Hour)))
}

// finish reports the end of an attempt's task, and wakes the generator sooner if necessary.
func (c *clientGroup) finish(handle client.Handle, isCompleted bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	now := c.clock.now()
	c.group.Finish(handle, now, isCompleted)
	next := c.group.Peek()
	if c.group.IsFinished() {
		next = now
	}
	if next < c.wakeTime {
		c.armTimer(next)
	}
}

// advance brings the clients up to now, even if the generator is blocked, and reports whether they have
// a timer pending.
func (c *clientGroup) advance(now time.Duration) (hasTimer bool) {
	if c == nil {
		return false
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	startTime := time.Now()
	for isDone := false; !isDone && time.Since(startTime) < maxCountDuration; {
		isDone = c.group.Advance(now)
	}
	return c.group.NextEventTime() != scenarios.Never
}

func (c *clientGroup) completeSample(snapshot *sample.Sample) {
	if c != nil {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.group.CompleteSample(snapshot)
		snapshot.Limits.ClientLag = max(snapshot.Limits.ClientLag, sample.Nanos(snapshot.At-c.group.NextEventTime()))
	}
}

// close fails the pending requests and ends the generator's wait.
func (c *clientGroup) close() {
	if c != nil {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.group.Abort()
		c.isClosed, c.wakeTime = true, 0
		c.timer.Close()
	}
}
