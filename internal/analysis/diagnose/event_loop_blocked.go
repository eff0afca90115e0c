package diagnose

import (
	"time"

	"github.com/tpviz/tpviz/internal/units"
)

var eventLoopBlocked = rule{id: "event-loop-blocked", title: "Event loop blocked", summary: "one callback delays all the others", checkService: checkEachPool(func(p poolWindow) *ruleResult {
	const minIterationTime = 200 * time.Millisecond
	if p.Executor == nil {
		return nil
	}
	var longest time.Duration
	for _, s := range p.summaries {
		if p.index < len(s.Pools) && s.Pools[p.index].Executor != nil && s.stoppedCount == 0 {
			longest = max(longest, time.Duration(s.Pools[p.index].Executor.IterationTime))
		}
	}
	if longest < minIterationTime {
		return nil
	}
	result := &ruleResult{
		evidence: "one iteration ran for at least " + units.FormatDuration(longest) + ", delaying every timer and request",
		advice:   "move CPU-bound work to worker_threads, or split it with setImmediate: UV_THREADPOOL_SIZE has no effect on it",
		severity: longest.Seconds(),
	}
	wait, waiters := p.findDominantWait(func(waitKey) bool { return true })
	if waiters > p.computePoolMean(getRunning) {
		result.evidence += "; a synchronous call waits " + describeWait(wait.key())
		result.advice = "replace the synchronous call (such as readFileSync or execSync) by its asynchronous form"
	}
	return result
})}
