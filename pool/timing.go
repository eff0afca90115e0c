package pool

import (
	"math/bits"
	"time"
)

type timing struct {
	samplingPeriod uint64
	report         func(wait, run time.Duration)
	*scheduler     // for its clock
}

// TimeTasks measures one submitted task in every oneIn, and passes its time in the queue and its
// run time to report, on the worker. Reading the clock costs as much as a tiny task, so tasks are
// not timed otherwise. A nil report ends it.
func (p *Pool) TimeTasks(oneIn int, report func(wait, run time.Duration)) {
	if report == nil {
		p.timing.Store(nil)
		return
	}
	p.timing.Store(&timing{uint64(max(1, oneIn)), report, p.scheduler})
}

// includesTicket selects one ticket from each block of samplingPeriod, at an evenly distributed offset: a
// fixed offset would time all or none of the tasks that recur with the same period.
func (t *timing) includesTicket(ticket uint64) bool {
	block, offset := (ticket-1)/t.samplingPeriod, (ticket-1)%t.samplingPeriod
	selected, _ := bits.Mul64(block*goldenRatio, t.samplingPeriod)
	return offset == selected
}

func (t *timing) instrument(e entry) entry {
	j := e.toJob()
	extra := j.ensureExtra()
	extra.timing, extra.enqueueTime = t, t.readClock()
	return jobEntry(j)
}

func (t *timing) record(enqueueTime, startTime time.Duration) {
	t.report(startTime-enqueueTime, t.readClock()-startTime)
}
