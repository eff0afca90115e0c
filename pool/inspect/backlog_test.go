package inspect

import (
	"testing"
	"time"

	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/testutil/sourcetest"
	"github.com/tpviz/tpviz/pool"
)

// fakeQueue is a FIFO queue, as counts.
type fakeQueue struct{ enqueueCount, dequeueCount int }

type fakeMark struct {
	queue        *fakeQueue
	enqueueCount int
}

func (m fakeMark) CountQueued() int { return max(m.enqueueCount-m.queue.dequeueCount, 0) }

func (q *fakeQueue) markAt(elapsed time.Duration) timedMark {
	return timedMark{fakeMark{q, q.enqueueCount}, time.Time{}.Add(elapsed)}
}

func TestBacklogGivesLowerBoundsOnTheQueueWait(t *testing.T) {
	const interval = 100 * time.Millisecond
	for name, c := range map[string]struct {
		initialCount, enqueuesPerUpdate, dequeuesPerUpdate, updateCount int
		expectedCount                                                   int64
		minP99, maxP99                                                  time.Duration
	}{
		"queued before attaching": {1600, 0, 20, 100, 1600, 7600 * time.Millisecond, 8 * time.Second},
		"never dequeued":          {0, 10, 0, 1000, 9990, 95 * time.Second, 100 * time.Second},
	} {
		queue := &fakeQueue{enqueueCount: c.initialCount}
		b := newBacklog(queue.markAt(0))
		var waits sample.Histogram
		for i := range c.updateCount {
			queue.enqueueCount += c.enqueuesPerUpdate
			queue.dequeueCount += c.dequeuesPerUpdate
			waits = b.update(queue.markAt(time.Duration(i+1) * interval)).Wait
		}
		p99 := time.Duration(waits.Quantile(0.99))
		if waits.Total() != c.expectedCount || p99 < c.minP99 || p99 > c.maxP99 || len(b.marks) > maxMarkCount {
			t.Errorf("%s: %d tasks with p99 %v, from %d marks", name, waits.Total(), p99, len(b.marks))
		}
	}
}

func TestTasksQueuedBeforeAttachingCountOnceAsLowerBounds(t *testing.T) {
	const taskCount, minWait = 100, sample.Nanos(50 * time.Millisecond)
	p, _ := startServer(t)
	if err := p.Reconfigure(pool.Config{MaxThreads: 1}); err != nil {
		t.Fatal(err)
	}
	attach(t) // with this client, the tasks are also timed
	started, released := make(chan struct{}), make(chan struct{})
	for len(p.Stats().Workers) > 1 {
		time.Sleep(time.Millisecond)
	}
	_ = p.Submit(func() { close(started); <-released })
	<-started
	for range taskCount {
		_ = p.Submit(func() {})
	}
	source := attach(t)
	sourcetest.WaitForSample(t, source, "the queued tasks to age", func(s *sample.Sample) bool { return s.Loads[0].Unfinished.Wait.Max >= minWait })
	close(released)
	load := sourcetest.WaitForSample(t, source, "the tasks to end", func(s *sample.Sample) bool { return s.Loads[0].Tasks.Completed > taskCount }).Loads[0]
	if waits := load.Unfinished.Wait; waits.Total() != taskCount || waits.Sum < taskCount*minWait || load.Wait.Total() != 0 {
		t.Errorf("lower bounds %+v, timings %+v", waits, load.Wait)
	}
}
