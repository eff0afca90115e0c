package diagnose

import (
	"fmt"
	"math"

	"github.com/tpviz/tpviz/internal/analysis/metrics"
)

// minOverloadDelay is the queue wait, in seconds, up to which CPU-bound workers are busy but healthy.
const minOverloadDelay = 0.25

func checkServiceOverloaded(p poolWindow) *ruleResult {
	if !p.isSaturated() {
		return nil
	}
	running, size := p.computePoolMean(getRunning), p.describeSizeSetting()
	result := &ruleResult{
		evidence: fmt.Sprintf("%s of %s are runnable, with %s", formatWorkers(running), formatCount(max(running, p.current().threads), "worker"), p.describeBacklog()),
		severity: p.getMeanBacklog(),
	}
	if delay := p.estimateQueueDelay(); delay > 0 && !math.IsInf(delay, 0) {
		qualifier := "about"
		if p.isBacklogInAcceptQueue() && p.newest().isWaitLowerBound {
			qualifier = "at least"
		}
		result.evidence += fmt.Sprintf(", for %s %s", qualifier, metrics.Seconds(delay))
	}
	switch capacity := p.getCPUCapacity(); {
	case p.Executor != nil && p.Executor.Kind == "libuv":
		result.evidence += ": file system and DNS calls wait behind CPU-bound work, such as hashing or compression"
		result.advice = "keep fewer CPU-bound calls in flight than " + size + ", so that a thread stays free for file calls"
	case running <= capacity-0.9 && CountCPUsUsedByOthers(p.Window, p.machine) < p.cpuCount()-running-0.5 && !p.isThrottled():
		result.advice, result.threadAdvice = fmt.Sprintf("raise %s: there are CPUs for %.0f running workers", size, capacity), moreThreads
	default:
		result.advice, result.threadAdvice = "add CPU capacity or send less work: raising "+size+" will not help", noMoreThreads
	}
	return result
}

// isSaturated reports whether CPU-bound workers have a backlog that is not draining.
func (p poolWindow) isSaturated() bool {
	if p.Seconds() < 1 || !p.hasStandingBacklog() || !p.reaches(p.computePoolMean(getRunning), 0.5*p.computePoolMean(getBusy)) {
		return false
	}
	minBacklog, first := math.Inf(1), p.summaries[0].pool(p.index).backlog
	for _, s := range p.summaries {
		minBacklog = min(minBacklog, s.pool(p.index).backlog)
	}
	if p.current().backlog < 0.8*first {
		return false
	}
	if delay := p.estimateQueueDelay(); !math.IsNaN(delay) {
		return p.reaches(delay, minOverloadDelay)
	}
	if p.isBacklogInAcceptQueue() { // which a fixed number of clients keeps steady, however short their wait
		return p.newest().isAcceptQueueFull || p.reaches(p.current().backlog, 1.5*first)
	}
	// Without a completion count, a queue that shrinks sharply now and then shows that tasks are short.
	return p.reaches(minBacklog, 0.7*p.getMeanBacklog())
}
