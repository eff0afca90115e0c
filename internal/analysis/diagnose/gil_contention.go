package diagnose

import (
	"fmt"

	"github.com/tpviz/tpviz/internal/sample"
)

var gilContention = rule{id: "gil-contention", title: "GIL contention", summary: "Python threads queue for the interpreter", checkService: func(w *ruleWindow) *ruleResult {
	countWaiters := func(s *sampleSummary) float64 { return s.gilWaiters }
	waiters, busyCount := w.computeMean(countWaiters), w.computeMean((*sampleSummary).countBusyWorkers)
	running := w.computeMean(func(s *sampleSummary) float64 { return s.running })
	if !w.reaches(waiters, max(0.8, 0.25*running)) || !w.holdsMostly(func(s *sampleSummary) bool { return s.gilWaiters > 0 }) {
		return nil
	}
	result := &ruleResult{
		evidence: fmt.Sprintf("%s for the GIL, while the service uses %s",
			formatWaiters(waiters, busyCount, "busy thread"), formatMean(w.Process().CPUs, "CPU")),
		advice:   "run CPU-bound Python in processes (ProcessPoolExecutor, or gunicorn's --workers instead of --threads): more threads will not help",
		severity: waiters, threadAdvice: noMoreThreads,
	}
	var maxWaiters float64
	for i := range w.To.Pools {
		if _, poolWaiters := w.getPool(i).findDominantWait(matchReasons(sample.WaitGIL)); poolWaiters > maxWaiters {
			maxWaiters, result.pool, result.poolName = poolWaiters, i, w.To.Pools[i].Name
		}
	}
	return result
}}
