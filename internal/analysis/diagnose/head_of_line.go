package diagnose

import (
	"fmt"

	"github.com/tpviz/tpviz/internal/analysis/metrics"
)

var headOfLine = rule{id: "head-of-line", title: "Head of line", summary: "short tasks wait behind long ones", check: checkEachPool(func(p poolWindow) *ruleResult {
	const minRatio = 10 // minimum ratio of a long run to a short one, and of a short task's wait to its run
	// Preemption, throttling and lock contention give equal tasks unequal run times.
	if _, isLockBound := p.findSaturatedLock(); isLockBound || p.isThrottled() || p.Process().RunQueue > 0.3*p.getParallelism() {
		return nil
	}
	var short metrics.TaskStats
	for i := range p.To.Loads {
		if load := &p.To.Loads[i]; load.Pool == p.index && !load.Injected {
			if f := p.LoadTaskStats(i); f.Run.Count >= 20 && (short.Run.Count == 0 || f.Run.P50 < short.Run.P50) {
				short = f
			}
		}
	}
	if short.Run.Count == 0 || !p.reaches(float64(short.Wait.P90), float64(max(minRatio*short.Run.P50, 0.002))) {
		return nil
	}
	count, total := p.SumRunsAbove(p.index, minRatio*short.Run.P50)
	// A task that is long because it blocks holds no permit.
	permitsHeld := max(p.Rate(float64(total))-p.computePoolMean(getBlocked), p.computePoolMean(func(s *poolSummary) float64 { return s.longRunning }))
	if !p.reaches(permitsHeld, 0.3*p.getParallelism()) || permitsHeld < 0.25*p.computePoolMean(getBlocked) {
		return nil
	}
	long := "long ones"
	if count > 0 {
		long = "tasks of " + (total / metrics.Seconds(count)).String()
	}
	return &ruleResult{
		evidence: fmt.Sprintf("tasks of %s wait up to %s behind %s", short.Run.P50, short.Wait.P99, long),
		advice:   "give the short tasks a pool of their own or a higher priority, or split the long ones",
		severity: float64(short.Wait.P99),
	}
})}
