package diagnose

import (
	"fmt"
	"slices"

	"github.com/tpviz/tpviz/internal/analysis/metrics"
	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/units"
)

var convoy = rule{
	id: "convoy", title: "Lock convoy", summary: "many workers wait for one lock",
	check: checkConvoy, checkService: checkEachPool(checkServiceConvoy),
}

func checkConvoy(w *ruleWindow) *ruleResult {
	lock, waiting := findMostContendedLock(w)
	waiters := w.computeMean(waiting)
	busyCount := w.computeMean((*sampleSummary).countBusyWorkers)
	if !w.reaches(waiters, max(2.5, 0.4*busyCount)) || !w.holdsMostly(func(s *sampleSummary) bool { return waiting(s) >= 2 }) {
		return nil
	}
	text := fmt.Sprintf("%s of %s busy workers wait for ", units.FormatNumber(waiters), units.FormatNumber(max(waiters, busyCount)))
	advice := "hold the lock for less time, and never block under it; more threads only add waiters"
	if lock < 0 {
		text += "a lock"
	} else if l := w.Lock(lock); l.Acquired > 0 {
		text += fmt.Sprintf("lock %q, which is held %s at a time", l.Name, l.Held/metrics.Seconds(l.Acquired))
	} else {
		text += fmt.Sprintf("lock %q, which has not been released", l.Name)
	}
	if switches := w.Rate(w.Process().Switches); switches > 0 {
		text += fmt.Sprintf("; %s switches a second", units.FormatNumber(switches))
		if throughput := w.Rate(w.Pools().Tasks.Completed); throughput >= 0 {
			text += " for " + formatCount(throughput, "task")
		}
	}
	if w.Pools().ActiveLimit > w.cpuCount() {
		advice = fmt.Sprintf("lower active-limit to %.0f, so that no holder is preempted; ", w.cpuCount()) + advice
	}
	return &ruleResult{evidence: text, advice: advice, severity: waiters}
}

// findMostContendedLock returns the index of the lock with the most waiters and a gauge of them. The index is -1
// if the source does not identify locks.
func findMostContendedLock(w *ruleWindow) (lock int, waiting func(*sampleSummary) float64) {
	lock, waiting = -1, func(s *sampleSummary) (sum float64) {
		for i := range s.pools {
			sum += s.pools[i].lockWaiters
		}
		return sum
	}
	maximum := -1.0
	for i := range w.To.Locks {
		at := func(s *sampleSummary) float64 {
			if i >= len(s.Locks) {
				return 0
			}
			return metrics.Value(s.Locks[i].Waiters)
		}
		if waiters := w.computeMean(at); waiters > maximum {
			lock, waiting, maximum = i, at, waiters
		}
	}
	return lock, waiting
}

func checkServiceConvoy(p poolWindow) *ruleResult {
	wait, waiters := p.findDominantWait(func(key waitKey) bool {
		return key.reason == sample.WaitLock && (key.target != "" || !p.schedulesTasks()) // a scheduler's unnamed group spans many locks
	})
	if !p.reaches(waiters, max(2.5, 0.4*p.computePoolMean(getBusy))) || !p.mostlyHasWaiters(wait.key(), 2) {
		return nil
	}
	getOwnerShare := func(matches func(owner *sample.Worker) bool) float64 {
		return p.computeShare(func(s *sampleSummary) bool {
			owner := p.findWait(s, wait.key()).owner
			return owner != nil && matches(owner)
		})
	}
	// In the leader/followers pattern, the followers wait for the lock while its owner waits for work.
	hasLeader := wait.owner == nil && p.Executor == nil && p.holdsMostly(func(s *sampleSummary) bool { return s.pool(p.index).idle == 1 })
	if hasLeader || getOwnerShare(func(owner *sample.Worker) bool { return owner.State == sample.Idle }) > 0.5 ||
		wait.owner != nil && slices.ContainsFunc(p.newest().cycle, func(w sample.Worker) bool { return w.TID == wait.owner.TID }) {
		return nil
	}
	waiterText := formatWorkers(waiters) + " of " + formatCount(max(waiters, p.computePoolMean(getBusy)), "busy thread")
	if p.schedulesTasks() {
		waiterText = formatCount(waiters, "goroutine")
	}
	evidence := waiterText + " wait " + describeWait(wait.key()) + p.describeWaitAge(wait)
	advice := "hold the lock for less time, never block under it, or split it: more threads will not help"
	if owner := wait.owner; owner != nil {
		evidence += "; its owner is " + formatThread(owner)
		if getOwnerShare(func(owner *sample.Worker) bool {
			return owner.State != sample.Running && owner.WaitReason != sample.WaitLock
		}) > 0.5 {
			evidence += ", and the owner mostly waits " + describeWait(p.findOwnerWait(wait.key())) + " while holding it"
			advice = "move that wait outside the lock: more threads will not help"
		}
	}
	if p.current().backlog >= 1 && !p.schedulesTasks() {
		evidence += "; " + p.describeBacklog()
	}
	return &ruleResult{evidence: evidence, advice: advice, severity: waiters, threadAdvice: noMoreThreads}
}

// findOwnerWait returns the latest known wait of the owner of a lock, other than for a lock.
func (p poolWindow) findOwnerWait(lock waitKey) waitKey {
	for _, s := range slices.Backward(p.summaries) {
		if owner := p.findWait(s, lock).owner; owner != nil && owner.WaitReason != sample.WaitUnknown && owner.WaitReason != sample.WaitLock {
			return waitKey{owner.WaitReason, owner.WaitTarget}
		}
	}
	return waitKey{}
}
