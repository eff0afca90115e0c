package pool

import (
	"sync/atomic"
	"testing"
)

// simulateThreadLimit makes *limit the number of threads that the system allows the pool.
func simulateThreadLimit(t *testing.T, config Config, limit *atomic.Int64) *Pool {
	original := getAvailableThreadCount
	t.Cleanup(func() { getAvailableThreadCount = original })
	var started atomic.Pointer[Pool]
	getAvailableThreadCount = func() int {
		if p := started.Load(); p != nil {
			return max(int(limit.Load())-len(p.core.Workers), 0)
		}
		return int(limit.Load())
	}
	started.Store(startPoolOn(t, newMachine(2), config))
	return started.Load()
}

func TestGrowthStopsAtTheSystemThreadLimitAndResumesWhenItRises(t *testing.T) {
	requireWorkers(t, ThreadWorkers)
	for name, config := range map[string]Config{
		"on demand": {MinThreads: 1}, "in batches": {MinThreads: 1, GrowthBatch: 16}, "min threads": {MinThreads: 20},
	} {
		t.Run(name, func(t *testing.T) {
			var limit atomic.Int64
			limit.Store(5)
			p := simulateThreadLimit(t, config, &limit)
			released := make(chan struct{})
			defer close(released)
			for range 12 {
				requireNoError(t, p.SubmitTask(background, func(task *Task) error { task.Blocking(func() { <-released }); return nil }))
			}
			s := waitUntil(t, p, "tasks wait for a thread", func(s Stats) bool { return s.Blocked >= 5 && s.Waited[CauseMaxThreads] > 0 })
			if s.Created != 5 || s.SystemThreadLimit != 5 {
				t.Errorf("expected 5 threads: %+v", s)
			}
			limit.Store(100)
			waitUntil(t, p, "every task has a thread", func(s Stats) bool { return s.Blocked == 12 && s.SystemThreadLimit == 0 })
		})
	}
}

func TestGrowWhenFullRejectsAtTheSystemThreadLimit(t *testing.T) {
	requireWorkers(t, ThreadWorkers)
	var limit atomic.Int64
	limit.Store(3)
	p := simulateThreadLimit(t, Config{MinThreads: 1, MaxThreads: 8, QueueLimit: 1, Growth: GrowWhenFull}, &limit)
	released := make(chan struct{})
	defer close(released)
	for range 10 {
		_ = p.TrySubmit(func() { <-released })
	}
	if s := p.Stats(); s.Created != 3 || s.Rejected != 6 {
		t.Errorf("expected 3 threads and 6 rejected tasks: %+v", s)
	}
}
