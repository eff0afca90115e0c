package live

import (
	"os"
	ossignal "os/signal"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tpviz/tpviz/internal/workload"
)

const (
	// The supervisor reads the clock every heartbeatInterval, so a gap above stopDetectionGap between readings
	// means that the process was starved, throttled or stopped. A stop ends with SIGCONT.
	heartbeatInterval = 50 * time.Millisecond
	stopDetectionGap  = 3 * heartbeatInterval
	signalTimeout     = 20 * time.Millisecond

	// A gap above minSuspensionGap is a suspension without a signal: system sleep, a paused container
	// or a debugger. A quota cannot explain it, since its period is at most one second.
	minSuspensionGap = 1250 * time.Millisecond

	// clockResolution is the minimum interval between updates of clock.lastReading.
	clockResolution = time.Millisecond

	notPaused = -1
)

// clock is the source's time. It does not advance while the source is paused or the process is stopped, so
// that neither causes a burst of late arrivals. It starts paused, at 0.
type clock struct {
	offset      atomic.Int64 // subtracted from workload.Now
	lastReading atomic.Int64 // workload.Now at a recent reading
	pausedAt    atomic.Int64 // the clock's value while paused, or notPaused

	mu              sync.Mutex
	continueSignals chan os.Signal
}

func newClock() *clock {
	c := &clock{continueSignals: make(chan os.Signal, 1)}
	if continueSignal != nil {
		ossignal.Notify(c.continueSignals, continueSignal)
	}
	return c
}

func (c *clock) close() { ossignal.Stop(c.continueSignals) }

func (c *clock) now() time.Duration {
	for {
		if at := c.pausedAt.Load(); at != notPaused {
			return time.Duration(at)
		}
		offset, lastReading := c.offset.Load(), c.lastReading.Load()
		monotonicTime := int64(workload.Now())
		switch gap := time.Duration(monotonicTime - lastReading); {
		case gap > stopDetectionGap:
			c.excludeStoppedTime(lastReading)
			continue
		case gap > clockResolution:
			c.lastReading.CompareAndSwap(lastReading, monotonicTime)
		}
		if offset == c.offset.Load() {
			return time.Duration(monotonicTime - offset)
		}
	}
}

// excludeStoppedTime subtracts the time since lastReading if the process was stopped or suspended.
func (c *clock) excludeStoppedTime(lastReading int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.lastReading.Load() != lastReading {
		return
	}
	isSuspension := workload.Now()-time.Duration(lastReading) > minSuspensionGap
	if isSuspension || c.waitForContinueSignal() {
		c.offset.Add(int64(workload.Now()-clockResolution) - lastReading)
	}
	c.lastReading.Store(int64(workload.Now()))
}

// waitForContinueSignal reports whether SIGCONT arrives within signalTimeout.
func (c *clock) waitForContinueSignal() bool {
	if continueSignal == nil {
		return false
	}
	select {
	case <-c.continueSignals:
		return true
	case <-time.After(signalTimeout):
		return false
	}
}

// onHeartbeat returns the time, and discards the SIGCONT of a stop that was shorter than stopDetectionGap or
// occurred during a pause.
func (c *clock) onHeartbeat() time.Duration {
	now := c.now()
	select {
	case <-c.continueSignals:
	default:
	}
	return now
}

func (c *clock) isPaused() bool { return c.pausedAt.Load() != notPaused }

// pause freezes the clock 10 µs ahead, so that it stays monotonic for concurrent readers.
func (c *clock) pause() { c.pausedAt.CompareAndSwap(notPaused, int64(c.now()+10*time.Microsecond)) }

func (c *clock) resume() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if at := c.pausedAt.Load(); at != notPaused {
		monotonicTime := int64(workload.Now())
		c.offset.Store(monotonicTime - at)
		c.lastReading.Store(monotonicTime)
		c.pausedAt.Store(notPaused)
	}
}

// sleepUntil blocks the thread until deadline. It returns false if runner is cancelled first.
func (c *clock) sleepUntil(deadline time.Duration, runner *workload.Runner) bool {
	for !runner.IsCancelled() {
		remaining := deadline - c.now()
		if remaining <= 0 {
			return true
		}
		runner.Sleep(c.getSleepDuration(remaining))
	}
	return false
}

// getSleepDuration returns remaining, with a lower bound while paused so that sleepers do not spin.
func (c *clock) getSleepDuration(remaining time.Duration) time.Duration {
	if c.isPaused() {
		return max(remaining, 5*clockResolution)
	}
	return remaining
}
