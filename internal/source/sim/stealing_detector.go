package sim

import (
	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/sched"
)

// blockDetector finds undeclared blocks as late as the real one would, but polls only the workers
// that have gone to sleep or woken up since the previous poll.
type blockDetector struct {
	watched      []*worker
	observations []sched.Observation[*worker] // reused by each poll
}

func (d *blockDetector) watch(w *worker) {
	if !w.isWatched {
		w.isWatched = true
		d.watched = append(d.watched, w)
	}
}

// onWakeup is called when a blocked worker's thread runs again.
func (p *stealingPool) onWakeup(w *worker) {
	if w.IsDetectedBlocked() {
		p.detector.watch(w)
	} else {
		p.core.Resume(&w.Worker)
	}
}

func (p *stealingPool) pollWorkers() {
	d, now := &p.detector, p.clock.Now()
	p.pendingOverhead += p.costs.DetectorPoll
	d.observations = d.observations[:0]
	suspects := d.watched[:0]
	for _, w := range d.watched {
		isAsleep := w.waitReason != sample.WaitUnknown && w.thread.IsSleeping()
		if isAsleep && !w.seenAsleep {
			w.seenAsleep, w.asleepSince = true, now
		}
		result := sched.Sleeping
		if !isAsleep {
			result = sched.Awake
		} else if w.State == sched.Running && now-w.asleepSince < sched.ConfirmDelay {
			result = sched.Suspect
			suspects = append(suspects, w)
		}
		w.isWatched = result == sched.Suspect
		d.observations = append(d.observations, sched.Observation[*worker]{Worker: &w.Worker, Result: result, AsleepSince: w.asleepSince})
	}
	d.watched = suspects
	p.core.ApplyPoll(now, d.observations)
}
