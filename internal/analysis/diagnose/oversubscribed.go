package diagnose

import (
	"fmt"
	"math"

	"github.com/tpviz/tpviz/internal/units"
)

const oversubscribedRationale = ": more add delay, not throughput"

var oversubscribed = rule{
	id: "oversubscribed", title: "Oversubscribed", summary: "far more runnable threads than CPUs",
	check: checkOversubscribed, checkService: checkServiceOversubscribed,
}

func checkOversubscribed(w *ruleWindow) *ruleResult {
	cpus := w.cpuCount()
	surplus := w.computeMean(func(s *sampleSummary) float64 { return max(s.running-cpus, 0) })
	overcommittedShare := w.computeShare(func(s *sampleSummary) bool { return s.running > cpus })
	if cpus == 0 || !w.reaches(surplus, 0.7*cpus) || !w.reaches(overcommittedShare, 0.4) {
		return nil
	}
	// Where the active limits fit the CPUs, the surplus is all overshoot.
	if w.Pools().ActiveLimit <= cpus && !w.reaches(surplus, minOvershootShare*w.computeMean((*sampleSummary).countBusyWorkers)) {
		return nil
	}
	runnable := cpus + surplus/overcommittedShare // mean while overcommitted
	waiting := w.Process().RunQueue
	if !math.IsNaN(waiting) && !w.reaches(waiting, 0.5*cpus) {
		return nil
	}
	text := fmt.Sprintf("%s on %s", formatMean(runnable, "runnable thread"), formatCount(cpus, "CPU"))
	if share := waiting / (waiting + w.Process().Frozen + w.Process().CPUs); !math.IsNaN(share) {
		text += ", spending " + units.FormatPercent(share) + " of their time in the run queue"
	}
	return &ruleResult{evidence: text, advice: getOversubscribedAdvice(w), severity: runnable}
}

func getOversubscribedAdvice(w *ruleWindow) string {
	threadCount := w.getCPUCapacity()
	switch {
	case w.isUninstrumented():
		return "size the pools to " + formatCount(threadCount, "running thread") + " in all" + oversubscribedRationale
	case math.IsNaN(w.Pools().ActiveLimit):
		return fmt.Sprintf("run the tasks on a pool with an active limit of %.0f", threadCount) + oversubscribedRationale
	case w.Pools().ActiveLimit <= threadCount:
		return checkpointAdvice
	case len(w.To.Pools) > 1:
		return fmt.Sprintf("let the pools share one active limit of %.0f", threadCount) + oversubscribedRationale
	}
	return fmt.Sprintf("lower active-limit to %.0f", threadCount) + oversubscribedRationale
}

func checkServiceOversubscribed(w *ruleWindow) *ruleResult {
	result := checkOversubscribed(w)
	if result == nil || !w.canExplainRunDelay() || !w.hasSchedulingDelay() || CountCPUsUsedByOthers(w.Window, w.machine) >= minNeighborShare*hysteresisFactor*w.cpuCount() {
		return nil
	}
	p, ok := w.findBusiestPool()
	if !ok {
		return result
	}
	action := w.adviseParallelism(w.cpuCount())
	if action != "" {
		result.advice = action + oversubscribedRationale
	} else if w.hasBacklog() {
		return nil // fewer threads would only move the wait to the queue
	}
	result.pool, result.poolName, result.threadAdvice = p.index, p.Name, noMoreThreads
	return result
}
