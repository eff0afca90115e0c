package pool

import (
	"errors"
	"sync"
	"testing"
)

func TestNoQueueAcceptsOneTaskPerWorker(t *testing.T) {
	const maxThreads = 3
	for _, growth := range []Growth{GrowOnDemand, GrowWhenFull} {
		for _, policy := range []WhenFull{Reject, DropOldest} {
			p := startPool(t, Config{MinThreads: NoThreads, MaxThreads: maxThreads, QueueLimit: NoQueue, Growth: growth, WhenFull: policy})
			for range 20 {
				released := make(chan struct{})
				for i := range maxThreads + 1 {
					if err := p.Submit(func() { <-released }); errors.Is(err, ErrFull) != (i == maxThreads) {
						t.Errorf("growth %d, policy %d: task %d of %d workers returned %v", growth, policy, i, maxThreads, err)
					}
				}
				close(released)
				waitUntil(t, p, "every worker is idle", func(s Stats) bool { return s.Idle == len(s.Workers) && s.Queued == 0 })
			}
		}
	}
}

func TestNoQueueWakesBlockedSubmitters(t *testing.T) {
	const submitterCount, taskCount = 4, 300
	p := startPool(t, Config{MaxThreads: 2, QueueLimit: NoQueue})
	var submitters sync.WaitGroup
	for range submitterCount {
		submitters.Go(func() {
			for range taskCount {
				_ = p.Submit(func() {})
			}
		})
	}
	waitUntil(t, p, "every task completes", func(s Stats) bool { return s.Completed == submitterCount*taskCount })
	submitters.Wait()
}
