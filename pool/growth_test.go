package pool

import (
	"fmt"
	"testing"
)

// The pool is new ThreadPoolExecutor(2, 4, ..., new ArrayBlockingQueue<>(2)) in Java.
func TestGrowWhenFullCreatesThreadsBeforeApplyingWhenFull(t *testing.T) {
	submitters := map[string]func(p *Pool, task func()){
		"Submit":    func(p *Pool, task func()) { _ = p.Submit(task) },
		"TrySubmit": func(p *Pool, task func()) { _ = p.TrySubmit(task) },
		"Go": func(p *Pool, task func()) {
			p.Go(background, func(*Task) (int, error) { task(); return 0, nil })
		},
		"Group": func(p *Pool, task func()) { p.Group(background).Go(func(*Task) error { task(); return nil }) },
	}
	for name, option := range map[string]Option{"OnCPU": OnCPU(0), "OverLimit": OverLimit(), "AtFront": AtFront(), "After": After(0)} {
		submitters[name] = func(p *Pool, task func()) {
			_ = p.SubmitTask(background, func(*Task) error { task(); return nil }, option)
			if name == "After" { // one at a time, so that each has been queued before the next
				waitUntil(t, p, "the trigger fires", func(s Stats) bool { return s.Awaiting == 0 })
			}
		}
	}
	for name, submit := range submitters {
		for _, policy := range []WhenFull{Block, Reject, CallerRuns, DropOldest} {
			t.Run(fmt.Sprintf("%s,policy=%d", name, policy), func(t *testing.T) {
				p := startPoolOn(t, newMachine(1+int(policy)), Config{MinThreads: 2, MaxThreads: 4, QueueLimit: 2, Growth: GrowWhenFull, WhenFull: policy})
				released := make(chan struct{})
				defer close(released)
				for i, expectedThreadCount := range []int64{2, 2, 2, 2, 3, 4} {
					submit(p, func() { <-released })
					if s := p.Stats(); s.Created != expectedThreadCount || s.Rejected+s.Cancelled != 0 {
						t.Fatalf("after task %d, expected %d threads and no task refused: %+v", i, expectedThreadCount, s)
					}
				}
				if err := p.TrySubmit(func() {}); err == nil {
					t.Error("TrySubmit accepted a seventh task")
				}
			})
		}
	}
}
