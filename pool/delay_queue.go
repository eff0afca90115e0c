package pool

import (
	"math"
	"time"

	"github.com/tpviz/tpviz/internal/timerheap"
)

// delayQueue serves every [After] of a pool with one timer. A runtime timer for each would start a
// goroutine for each. The scheduler lock guards it.
type delayQueue struct {
	waits timerheap.Heap[*triggerWait] // deadlines are on the scheduler's clock
	timer *time.Timer
}

// maxDelayBatchSize bounds how long fireDueDelays holds the scheduler lock.
const maxDelayBatchSize = 16

func (p *Pool) startDelay(wait *triggerWait) {
	q, now := &p.delays, p.scheduler.readClock()
	wait.timer.Deadline, wait.timer.Value = now+min(max(wait.delay, 0), math.MaxInt64-now), wait
	q.waits.Add(&wait.timer)
	if q.timer == nil {
		q.timer = time.AfterFunc(wait.delay, p.fireDueDelays)
	} else if q.waits[0] == &wait.timer {
		q.timer.Reset(wait.delay)
	}
}

func (p *Pool) stopDelay(wait *triggerWait) {
	q := &p.delays
	wasPending := q.waits.Remove(&wait.timer)
	if wasPending && len(q.waits) == 0 {
		q.timer.Stop()
	}
}

func (p *Pool) fireDueDelays() {
	due := make([]*triggerWait, 0, maxDelayBatchSize)
	for {
		due = p.endDueDelays(due[:0])
		for _, wait := range due {
			p.releaseJob(wait, nil, nil)
		}
		if len(due) < maxDelayBatchSize {
			return
		}
	}
}

// endDueDelays appends to due until that is full. If it is not, it arms the timer for the rest.
func (p *Pool) endDueDelays(due []*triggerWait) []*triggerWait {
	p.scheduler.lock()
	defer p.scheduler.unlock()
	q, now := &p.delays, p.scheduler.getLockTime()
	for len(q.waits) > 0 && len(due) < cap(due) {
		if remaining := q.waits[0].Deadline - now; remaining > 0 {
			q.timer.Reset(remaining)
			break
		}
		wait := q.waits[0].Value
		p.endWait(wait, nil)
		due = append(due, wait)
	}
	return due
}
