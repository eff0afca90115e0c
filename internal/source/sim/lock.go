package sim

import (
	"slices"
	"time"

	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/scenarios"
)

// starvationThreshold is the wait after which Go's mutex enters starvation mode.
const starvationThreshold = time.Millisecond

// lock is a mutex. Releasing it wakes one sleeper, and the first contender to run acquires it.
type lock struct {
	name     string
	owner    *worker
	sleepers []*worker // the longest waiting first
	woken    *worker   // a sleeper that has been woken and has not retried yet
	spinners spinners
	starving bool // release hands the lock directly to a sleeper

	acquireTime  time.Duration // by the current owner
	waiterCount  sample.Count
	acquireCount sample.Count
	holdTime     time.Duration
	waitTime     time.Duration
}

// acquire locks l for w's task, or makes w wait. During the wait, the task's op.Time is its start.
func (l *lock) acquire(w *worker) {
	p, t, now := w.pool, w.task, w.pool.clock.Now()
	isRetry := t.phase == locking
	if !isRetry {
		t.phase, t.op.Time = locking, now
		l.waiterCount++
	}
	if l.woken == w {
		l.woken = nil
	}
	switch {
	case l.owner == nil || l.owner == w:
		l.owner, l.acquireTime, t.phase = w, now, stepping
		l.waiterCount--
		l.acquireCount++
		l.waitTime += now - t.op.Time
		l.starving = l.starving && len(l.sleepers) > 0 && now-t.op.Time >= starvationThreshold
		return
	case t.op.LockWaitMode != scenarios.LockSleep:
		l.spinners.add(w, t.op.LockWaitMode == scenarios.LockSpinWithHint)
	case isRetry:
		l.starving = l.starving || now-t.op.Time > starvationThreshold
		l.sleepers = slices.Insert(l.sleepers, 0, w)
		w.sleepOn(sample.WaitLock)
	default:
		l.sleepers = append(l.sleepers, w)
		w.sleepOn(sample.WaitLock)
	}
	if p.events.tracing && !isRetry {
		p.events.tracef("%s waits for lock %s, which %s holds", w, l.name, l.owner)
	}
}

func (l *lock) release(sim *simulation) {
	l.holdTime += sim.clock.Now() - l.acquireTime
	l.owner = nil
	if len(l.sleepers) > 0 && l.woken == nil {
		l.woken = l.sleepers[0]
		l.sleepers = slices.Delete(l.sleepers, 0, 1)
		if l.starving {
			l.owner, l.acquireTime = l.woken, sim.clock.Now()
		}
		l.woken.wake()
	}
	if l.owner == nil {
		l.spinners.notifyOne()
	}
}

// spinners are workers that spin on the same condition.
type spinners []*worker

func (s *spinners) add(w *worker, hint bool) {
	*s = append(*s, w)
	w.thread.Spin(hint)
}

// notifyOne ends the spin of one worker that is on a CPU. If none is, each checks again when it runs.
func (s *spinners) notifyOne() {
	if i := slices.IndexFunc(*s, func(w *worker) bool { return w.thread.OnCPU() }); i >= 0 {
		w := (*s)[i]
		*s = slices.Delete(*s, i, i+1)
		w.pool.kernel.Wake(&w.thread)
		return
	}
	s.notifyAll()
}

func (s *spinners) notifyAll() {
	for _, w := range *s {
		w.pool.kernel.Wake(&w.thread)
	}
	*s = (*s)[:0]
}
