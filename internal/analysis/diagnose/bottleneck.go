package diagnose

import (
	"fmt"
	"math"

	"github.com/tpviz/tpviz/internal/analysis/metrics"
	"github.com/tpviz/tpviz/internal/setting"
	"github.com/tpviz/tpviz/internal/units"
)

// describeBottleneck returns the resource that an overloaded pool has exhausted, and the advice for it.
func (p poolWindow) describeBottleneck() (resource, advice string) {
	limit, maxThreads, process := p.getLimit(setting.ActiveLimit), p.getLimit(setting.MaxThreads), p.Process()
	quota := p.getQuotaWindow().Quota()
	capacity := p.cpuCount()
	if quota.Limit < capacity {
		capacity = math.Floor(quota.Limit)
	}
	hasIdleCPUs := p.computeMean(func(s *sampleSummary) float64 { return s.running }) <= capacity-0.9
	lock, isLockBound := p.findSaturatedLock()
	isShortOfCPU := process.CPUs < 0.8*capacity && process.RunQueue > 0.15*capacity
	cpuShortage := fmt.Sprintf("the workers get only %s of %s", units.FormatNumber(process.CPUs), formatCount(capacity, "CPU"))
	switch {
	case quota.ThrottledShare >= 0.5 || quota.Used >= 0.9*quota.Limit:
		return "the quota is used up", "only more quota, or less work, will help" + p.omitAtInternalLimit("; a lower queue-limit would bound the wait")
	case isLockBound:
		return fmt.Sprintf("lock %q is nearly always held", lock), "hold it for less time, or split it: more threads will not help"
	case p.holdsMostly(p.isOutOfThreads):
		return fmt.Sprintf("%s of %s are blocked", units.FormatNumber(p.computePoolMean(getBlocked)), formatCount(maxThreads, "thread")), getStarvedAdvice(p)
	case hasIdleCPUs && maxThreads < limit:
		return fmt.Sprintf("every thread (%.0f) is running", maxThreads), fmt.Sprintf("allow more threads: there is room for %.0f", capacity)
	case hasIdleCPUs && maxThreads == limit:
		return fmt.Sprintf("the active limit of %.0f is reached", limit), fmt.Sprintf("raise active-limit and max-threads: there is room for %.0f", capacity)
	case hasIdleCPUs:
		return fmt.Sprintf("the active limit of %.0f is reached", limit), fmt.Sprintf("raise active-limit: there is room for %.0f", capacity)
	case isShortOfCPU && CountCPUsUsedByOthers(p.Window, p.machine) >= 0.15*capacity:
		return cpuShortage, "other processes take the rest: move them, or send less work"
	case isShortOfCPU:
		return cpuShortage, "set affinity to soft or none: running workers crowd onto a few CPUs"
	case process.CPUs < 0.9*capacity && p.computePoolMean(getBlocked) > 0 && p.Rate(p.getMetrics().Fillers) > 100*capacity:
		return "workers that block keep their permits until that is detected", "declare the blocking, which releases the permit at once, or raise active-limit a little"
	}
	return "every CPU is busy", "more threads will not help: add CPUs or send less work" +
		p.omitAtInternalLimit("; a lower queue-limit with when-full reject bounds the wait")
}

// isOutOfThreads reports whether blocked workers exhaust max-threads. While other pools keep the CPUs busy this is
// not starvation, but the advice is the same.
func (p poolWindow) isOutOfThreads(s *sampleSummary) bool {
	own := s.pool(p.index)
	return own.blocked > own.running && own.blocked+own.running >= p.getLimit(setting.MaxThreads) && p.countPermitsInUse(s) < p.getParallelism()
}

// findSaturatedLock returns a lock that is held for at least 80% of the window.
func (w *ruleWindow) findSaturatedLock() (name string, found bool) {
	for i := range w.To.Locks {
		if l := w.Lock(i); w.Rate(float64(l.Held)) >= 0.8 {
			return l.Name, true
		}
	}
	return "", false
}

// CountCPUsUsedByOthers returns how many of the allowed CPUs other processes keep busy; NaN if unknown.
func CountCPUsUsedByOthers(w metrics.Window, machine *metrics.Machine) float64 {
	used := -w.Process().CPUs
	for i, cpu := range machine.Topology.CPUs {
		if cpu.Allowed {
			used += w.BusyShare(i)
		}
	}
	return max(used, 0)
}
