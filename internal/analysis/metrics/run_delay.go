package metrics

import "math"

// splitRunDelay splits the kernel's run delay into run-queue wait and throttled time. A throttled CPU delays one
// thread; the others on it would be queued without the quota too. The cgroup's throttled time can belong to other
// processes, so the run delay caps it.
func (w Window) splitRunDelay() (runQueue, frozen float64) {
	delay := w.getTimeShare(w.from().Process.RunQueueWait, w.To.Process.RunQueueWait)
	quota := w.Quota()
	switch {
	case w.To.Quota == nil, quota.ThrottledPeriods == 0 && math.IsNaN(quota.Throttled):
		return delay, 0
	case math.IsNaN(delay):
		return delay, quota.Throttled
	}
	frozen = min(delay, quota.Throttled)
	return delay - frozen, frozen
}

// SplitThreadDelay splits one thread's run delay in the proportion of the whole process, because
// the kernel does not count throttled time by thread.
func (w Window) SplitThreadDelay(delay float64) (runQueue, frozen float64) {
	processRunQueue, processFrozen := w.splitRunDelay()
	if processFrozen == 0 || delay == 0 {
		return delay, 0
	}
	frozenShare := processFrozen / (processRunQueue + processFrozen)
	return delay * (1 - frozenShare), delay * frozenShare
}
