package live

import (
	"sync"
	"time"

	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/workload"
	"github.com/tpviz/tpviz/scenarios"
)

// lock is one of the scenario's locks.
type lock struct {
	mu               sync.Mutex
	holding, waiting occupancyMeter
}

func (l *lock) acquire(status *workerStatus, name *string, mode scenarios.LockWaitMode, c *clock) {
	if !l.mu.TryLock() {
		l.waiting.enter(c)
		l.acquireContended(status, name, mode)
		l.waiting.leave(c)
	}
	l.holding.enter(c)
}

func (l *lock) acquireContended(status *workerStatus, name *string, mode scenarios.LockWaitMode) {
	if mode == scenarios.LockSleep {
		status.lockName.Store(name)
		status.setWaitReason(sample.WaitLock)
		l.mu.Lock()
		status.setWaitReason(sample.WaitUnknown)
		return
	}
	for !l.mu.TryLock() {
		if mode == scenarios.LockSpinWithHint {
			workload.SpinHint()
		}
	}
}

func (l *lock) release(c *clock) {
	l.holding.leave(c)
	l.mu.Unlock()
}

func (l *lock) read(name string, c *clock) sample.Lock {
	now := sample.Lock{Name: name}
	_, now.Acquired, now.Held = l.holding.read(c)
	now.Waiters, _, now.Waited = l.waiting.read(c)
	return now
}

// occupancyMeter sums the time that tasks spend in a state, including tasks that are still in it.
type occupancyMeter struct {
	mu                       sync.Mutex
	currentCount, entryCount sample.Count
	sum                      time.Duration // sum of exit times minus sum of entry times
}

func (m *occupancyMeter) enter(c *clock) {
	m.mu.Lock()
	m.currentCount++
	m.entryCount++
	m.sum -= c.now()
	m.mu.Unlock()
}

func (m *occupancyMeter) leave(c *clock) {
	m.mu.Lock()
	m.currentCount--
	m.sum += c.now()
	m.mu.Unlock()
}

func (m *occupancyMeter) read(c *clock) (currentCount, entryCount sample.Count, totalTime sample.Nanos) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.currentCount, m.entryCount, sample.Nanos(m.sum + time.Duration(m.currentCount)*c.now())
}
