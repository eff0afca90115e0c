package accounting

import (
	"time"

	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/scenarios"
)

// Semaphore is the state of a scenario's resource: a FIFO counting semaphore with waiters of type W.
// It never blocks, and is not safe for concurrent use. The argument now must not decrease.
type Semaphore[W any] struct {
	stats          sample.Resource
	waiters        []W
	accountedUntil time.Duration
	wake           func(W)
}

// NewSemaphore returns a semaphore that calls wake for each waiter to which it grants a permit.
func NewSemaphore[W any](resource scenarios.Resource, wake func(W)) *Semaphore[W] {
	return &Semaphore[W]{stats: sample.Resource{Name: resource.Name, LimitName: "permits", Permits: sample.Count(resource.Permits)}, wake: wake}
}

// Acquire takes a permit and returns true, or queues waiter and returns false.
func (s *Semaphore[W]) Acquire(now time.Duration, waiter W) bool {
	s.accountUntil(now)
	if s.stats.InUse >= s.stats.Permits {
		s.waiters = append(s.waiters, waiter)
		return false
	}
	s.stats.InUse++
	s.stats.Acquired++
	return true
}

// Release returns a permit.
func (s *Semaphore[W]) Release(now time.Duration) {
	s.accountUntil(now)
	s.stats.InUse--
	s.grantPermits()
}

// SetPermits changes the number of permits. Holders above a lower number keep theirs until they release them.
func (s *Semaphore[W]) SetPermits(now time.Duration, permits int) {
	s.accountUntil(now)
	s.stats.Permits = sample.Count(permits)
	s.grantPermits()
}

// Read returns the statistics at now. The times include the current holders and waiters.
func (s *Semaphore[W]) Read(now time.Duration) sample.Resource {
	s.accountUntil(now)
	s.stats.Waiters = sample.Count(len(s.waiters))
	return s.stats
}

func (s *Semaphore[W]) grantPermits() {
	for len(s.waiters) > 0 && s.stats.InUse < s.stats.Permits {
		waiter := s.waiters[0]
		s.waiters = s.waiters[1:]
		s.stats.InUse++
		s.stats.Acquired++
		s.wake(waiter)
	}
}

func (s *Semaphore[W]) accountUntil(now time.Duration) {
	elapsed := sample.Nanos(max(now-s.accountedUntil, 0))
	s.accountedUntil += time.Duration(elapsed)
	s.stats.Held += elapsed * sample.Nanos(s.stats.InUse)
	s.stats.Waited += elapsed * sample.Nanos(len(s.waiters))
}
