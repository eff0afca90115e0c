package inspect

import (
	"slices"
	"time"

	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/pool"
)

// maxMarkCount bounds the cost of a sample, and sets the resolution of the ages of queued tasks.
const maxMarkCount = 128

// backlog finds lower bounds on the queue wait of tasks that have no timing: those still queued,
// and those that were queued before the client attached.
type backlog struct {
	initial      timedMark
	initialCount int // of initial's tasks that were queued at readTime
	readTime     time.Time
	dequeued     sample.HistogramRecorder // initial's other tasks
	marks        []timedMark              // oldest first; each has a queued task that the previous one lacks
}

// timedMark is the tasks that were queued no later than markTime.
type timedMark struct {
	queueCounter
	markTime time.Time
}

// queueCounter is implemented by pool.QueueMark.
type queueCounter interface{ CountQueued() int }

func markQueued(p *pool.Pool) timedMark { return timedMark{p.MarkQueued(), time.Now()} }

func newBacklog(initial timedMark) *backlog {
	return &backlog{initial: initial, initialCount: initial.CountQueued(), readTime: initial.markTime, marks: []timedMark{initial}}
}

// update returns the lower bounds at the time of current, which marks every task queued now.
func (b *backlog) update(current timedMark) *sample.Unfinished {
	now := current.markTime
	// A task that has left the queue is only known to have waited until the previous update.
	if count := b.initial.CountQueued(); count < b.initialCount {
		b.dequeued.RecordCount(b.readTime.Sub(b.initial.markTime), int64(b.initialCount-count))
		b.initialCount = count
	}
	b.readTime = now

	var waits sample.HistogramRecorder
	waits.Add(b.dequeued.Histogram())
	marks, olderCount := b.marks, 0
	b.marks = nil
	for _, mark := range marks {
		if count := mark.CountQueued(); count > olderCount {
			waits.RecordCount(now.Sub(mark.markTime), int64(count-olderCount))
			b.marks, olderCount = append(b.marks, mark), count
		}
	}
	b.marks = append(b.marks, current)
	if len(b.marks) > maxMarkCount {
		b.mergeClosestMarks()
	}
	histogram := waits.Histogram()
	return &sample.Unfinished{Wait: histogram, Latency: histogram}
}

// mergeClosestMarks removes one mark, whose tasks then count from the time of the next.
func (b *backlog) mergeClosestMarks() {
	getGap := func(i int) time.Duration { return b.marks[i+1].markTime.Sub(b.marks[i-1].markTime) }
	closest := 1
	for i := 2; i < len(b.marks)-1; i++ {
		if getGap(i) < getGap(closest) {
			closest = i
		}
	}
	b.marks = slices.Delete(b.marks, closest, closest+1)
}
