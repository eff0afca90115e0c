package diagnose

import (
	"fmt"
	"math"

	"github.com/tpviz/tpviz/internal/analysis/metrics"
	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/setting"
	"github.com/tpviz/tpviz/internal/units"
)

const slowGrowthAdvice = "raise min-threads, or release a filler as soon as a worker blocks: threads are added too slowly"

var notGrowing = rule{
	id: "not-growing", title: "Not growing", summary: "a backlog, with threads below their maximum",
	check: checkEachPool(checkNotGrowing), checkService: checkEachPool(checkServiceNotGrowing),
}

func checkNotGrowing(p poolWindow) *ruleResult {
	maximum, growsWhenQueueFull := p.getLimit(setting.MaxThreads), p.hasSetting(setting.Growth, setting.GrowQueueFull)
	if !growsWhenQueueFull && !p.reaches(p.getWaitShare(sample.CauseNotGrowing), 0.5) {
		return nil
	}
	waiting := p.computePoolMean(getBacklog)
	if !p.reaches(waiting, 2) || !p.holdsMostly(func(s *sampleSummary) bool {
		return p.isStalled(s) && s.pool(p.index).idle == 0 && s.pool(p.index).threads < maximum
	}) {
		return nil
	}
	advice := slowGrowthAdvice
	if growsWhenQueueFull {
		advice = fmt.Sprintf("set growth to on-demand, or raise min-threads: none is added until the queue holds %s", formatCount(p.getLimit(setting.QueueLimit), "task"))
	}
	return &ruleResult{
		evidence: fmt.Sprintf("%s waiting while the pool stays at %.0f of %.0f threads", formatCount(waiting, "task"), p.current().threads, maximum),
		advice:   advice,
		severity: waiting,
	}
}

func checkServiceNotGrowing(p poolWindow) *ruleResult {
	e := p.Executor
	if e == nil || !e.GrowsWhenQueueFull || !p.hasStandingBacklog() || p.isAtMaxThreads(p.newest()) || p.waitsForSharedResource() ||
		p.awaitsUnstartedTasks() && !canCompleteExternally(p.current().waits[0]) || p.computePoolMean(getRunning) > p.getCPUCapacity()-0.5 {
		return nil
	}
	queue := "an unbounded queue"
	if e.QueueLimit != sample.UnboundedQueue {
		queue = "a queue of " + units.FormatNumber(metrics.Value(e.QueueLimit))
	}
	maximum := fmt.Sprintf(" of %d", e.MaxThreads.Value)
	if e.MaxThreads.Value >= math.MaxInt32 {
		maximum = ""
	}
	return &ruleResult{
		evidence: fmt.Sprintf("the pool stays at %.0f%s threads behind %s, with %s", p.current().threads, maximum, queue, p.describeBacklog()),
		advice:   "raise " + formatSetting(e.MinThreads) + ": threads above it start only when the queue is full",
		severity: p.getMeanBacklog(), threadAdvice: moreThreads,
	}
}
