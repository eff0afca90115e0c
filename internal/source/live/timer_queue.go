package live

import (
	"sync"
	"time"

	"github.com/tpviz/tpviz/internal/sys/osthread"
	"github.com/tpviz/tpviz/internal/timerheap"
)

// timerQueue holds suspended tasks and resubmits each at its deadline. Go's timers can be a millisecond late
// and would ignore a paused clock.
type timerQueue struct {
	clock *clock
	timer *osthread.PreciseTimer

	mu      sync.Mutex
	waiting timerheap.Heap[*task]
	closed  bool
}

func newTimerQueue(s *Source) (*timerQueue, error) {
	timer, err := osthread.NewPreciseTimer()
	if err != nil {
		return nil, err
	}
	return &timerQueue{clock: s.clock, timer: timer}, nil
}

func (q *timerQueue) add(t *task, deadline time.Duration) {
	q.mu.Lock()
	if q.closed {
		q.mu.Unlock()
		t.end(errCancelled)
		return
	}
	t.timer.Deadline, t.timer.Value = deadline, t
	q.waiting.Add(&t.timer)
	if q.waiting[0].Value == t {
		q.armTimer()
	}
	q.mu.Unlock()
}

func (q *timerQueue) armTimer() {
	q.timer.Set(q.clock.getSleepDuration(max(q.waiting[0].Deadline-q.clock.now(), 1)))
}

func (q *timerQueue) run() {
	for q.timer.Wait() {
		for t := q.popExpired(); t != nil; t = q.popExpired() {
			t.resume(nil)
		}
	}
}

// popExpired returns a task whose deadline has passed, or arms the timer and returns nil.
func (q *timerQueue) popExpired() *task {
	q.mu.Lock()
	defer q.mu.Unlock()
	if len(q.waiting) == 0 {
		return nil
	}
	if q.waiting[0].Deadline <= q.clock.now() {
		return q.waiting.RemoveFirst()
	}
	q.armTimer()
	return nil
}

func (q *timerQueue) isAnyPending() bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	return len(q.waiting) > 0
}

// close cancels the waiting tasks and any that are added later.
func (q *timerQueue) close() {
	q.mu.Lock()
	waiting := q.waiting
	q.waiting, q.closed = nil, true
	q.timer.Close()
	q.mu.Unlock()
	for _, timer := range waiting {
		timer.Value.end(errCancelled)
	}
}
