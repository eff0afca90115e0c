package diagnose

import (
	"fmt"
	"math"

	"github.com/tpviz/tpviz/internal/analysis/metrics"
	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/units"
)

const (
	// minQueueDelay is the queue wait, in seconds, below which a service's backlog is only a sign of load.
	minQueueDelay = 0.1
	// minSchedulingDelay is the same for the run-queue wait per context switch.
	minSchedulingDelay = 0.001
)

// hasStandingBacklog reports whether tasks queued behind a pool with no idle worker for most of the
// window and, where completions are counted, for long enough to matter.
func (p poolWindow) hasStandingBacklog() bool {
	isBacklogged := func(s *sampleSummary) bool { return s.pool(p.index).backlog > 0 && s.pool(p.index).idle == 0 }
	if !p.holdsMostly(isBacklogged) || !p.reaches(p.getMeanBacklog(), 2) {
		return false
	}
	delay := p.estimateQueueDelay()
	return math.IsNaN(delay) || p.reaches(delay, minQueueDelay)
}

// getMeanBacklog counts a sample in which the backlog is unknown as 0.
func (p poolWindow) getMeanBacklog() float64 {
	return p.computePoolMean(func(s *poolSummary) float64 {
		if math.IsNaN(s.backlog) {
			return 0
		}
		return s.backlog
	})
}

// hasBacklog reports whether any pool had a task queued on average.
func (w *ruleWindow) hasBacklog() bool {
	for i := range w.To.Pools {
		if w.getPool(i).getMeanBacklog() >= 1 {
			return true
		}
	}
	return false
}

// estimateQueueDelay returns the queue wait in seconds: measured for an accept queue, and otherwise by
// Little's law. It is NaN if neither the wait nor the completions are known.
func (p poolWindow) estimateQueueDelay() float64 {
	if p.isBacklogInAcceptQueue() {
		return p.computeMean(func(s *sampleSummary) float64 { return s.acceptWait })
	}
	return p.getMeanBacklog() / p.Rate(p.getMetrics().Tasks.Completed)
}

func (p poolWindow) isBacklogInAcceptQueue() bool {
	return p.servesAcceptQueue() && p.computeMean(func(s *sampleSummary) float64 { return s.acceptQueue }) >= p.getMeanBacklog()/2
}

func (p poolWindow) servesAcceptQueue() bool {
	return p.isUninstrumented() && (p.Executor == nil || p.Executor.Kind == "pre-fork")
}

// isAtMaxThreads reports whether the pool cannot start another worker. A plain thread group never can.
func (p poolWindow) isAtMaxThreads(s *sampleSummary) bool {
	e := p.Executor
	return e == nil || s.pool(p.index).threads+float64(max(e.ReservedThreads, 0)) >= float64(e.MaxThreads.Value)
}

// schedulesTasks reports whether the pool is a scheduler, such as Go's, whose blocked tasks hold no thread.
func (p poolWindow) schedulesTasks() bool {
	return p.Executor != nil && p.Executor.ReplacesBlockedThreads
}

// waitsForSharedResource reports whether most workers wait for something that more workers would only contend for.
func (p poolWindow) waitsForSharedResource() bool {
	_, waiters := p.findDominantWait(matchReasons(sample.WaitLock, sample.WaitSemaphore, sample.WaitGIL))
	return waiters >= max(0.4*p.computePoolMean(getBusy), 2) || len(p.newest().cycle) > 0 && p.current().lockWaiters > 0
}

func (p poolWindow) describeBacklog() string {
	backlog := p.current().backlog
	if !(backlog > 0) {
		backlog = p.getMeanBacklog()
	}
	if p.servesAcceptQueue() && p.current().backlog > p.newest().acceptQueue { // a threaded worker accepts more than it can serve
		return formatCount(backlog, "connection") + " waiting for a worker"
	}
	if p.servesAcceptQueue() {
		return formatCount(backlog, "connection") + " in the accept queue"
	}
	if p.schedulesTasks() {
		return formatCount(backlog, "runnable goroutine") + " queued"
	}
	return formatCount(backlog, "task") + " queued"
}

// describeSizeSetting names the settings that add threads to the pool, with the current size.
func (p poolWindow) describeSizeSetting() string {
	e := p.Executor
	switch {
	case e == nil || e.MaxThreads.Name == "":
		return fmt.Sprintf("the number of workers (now %.0f)", p.current().threads)
	case e.GrowsWhenQueueFull && e.MinThreads.Name != "" && e.MinThreads.Name != e.MaxThreads.Name:
		return e.MinThreads.Name + " and " + formatSetting(e.MaxThreads) // the maximum alone has no effect until the queue is full
	}
	return formatSetting(e.MaxThreads)
}

func formatSetting(setting sample.RuntimeSetting) string {
	if setting.Value < 0 {
		return setting.Name
	}
	return fmt.Sprintf("%s (now %d)", setting.Name, setting.Value)
}

// findBusiestPool returns the pool that used the most CPU time. ok is false if none has a known CPU time.
func (w *ruleWindow) findBusiestPool() (busiest poolWindow, ok bool) {
	maxUsed := math.Inf(-1)
	for i := range w.To.Pools {
		if used := w.getPool(i).computePoolMean(getCPUsUsed); used > maxUsed {
			busiest, maxUsed, ok = w.getPool(i), used, true
		}
	}
	return busiest, ok
}

// getGCShare returns the fraction of the service's CPU time that its garbage collector's threads used.
func (w *ruleWindow) getGCShare() float64 {
	var used float64
	for i := range w.To.Pools {
		if w.To.Pools[i].Role == sample.RoleGC {
			used += w.getPool(i).computePoolMean(getCPUsUsed)
		}
	}
	return min(metrics.Ratio(used, w.Process().CPUs), 1)
}

const minGCShare = 0.25

func (w *ruleWindow) describeGCShare() string {
	if share := w.getGCShare(); share >= minGCShare {
		return "; GC threads use " + units.FormatPercent(share) + " of the CPU time"
	}
	return ""
}

// adviseParallelism returns the runtime setting to change so that at most threadCount threads run,
// as an instruction, or "" if no known setting is above threadCount.
func (w *ruleWindow) adviseParallelism(threadCount float64) string {
	if w.To.Service == nil {
		return ""
	}
	var candidates []sample.RuntimeSetting
	for _, setting := range w.To.Service.Settings {
		isGC := setting.Name == "ParallelGCThreads" && w.getGCShare() >= minGCShare
		if isGC || setting.Name == "OMP_NUM_THREADS" && (setting.Value >= 0 || w.cpuCount() > threadCount) {
			candidates = append(candidates, setting)
		}
	}
	if p, ok := w.findBusiestPool(); ok && p.schedulesTasks() {
		candidates = append(candidates, p.Executor.MaxThreads)
	}
	for _, setting := range candidates {
		if setting.Value == sample.Unknown || float64(setting.Value) > threadCount {
			return fmt.Sprintf("set %s to %.0f", formatSetting(setting), threadCount)
		}
	}
	return ""
}

// hasSchedulingDelay reports whether threads wait long for a CPU each time, as opposed to briefly and often.
func (w *ruleWindow) hasSchedulingDelay() bool {
	process := w.Process()
	delay := process.RunQueue / w.Rate(process.Switches)
	return math.IsNaN(delay) || w.reaches(delay, minSchedulingDelay)
}

// canExplainRunDelay reports whether run delay is known not to come from a quota.
func (w *ruleWindow) canExplainRunDelay() bool {
	for _, unavailable := range w.To.Unavailable {
		if unavailable.Signal == "cgroup" {
			return false
		}
	}
	return !w.isThrottled()
}
