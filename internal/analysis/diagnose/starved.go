package diagnose

import (
	"cmp"
	"fmt"

	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/setting"
	"github.com/tpviz/tpviz/internal/units"
)

var starved = rule{
	id: "starved", title: "Starved", summary: "workers are blocked, and no more can start",
	check: checkEachPool(checkStarved), checkService: checkEachPool(checkServiceStarved),
}

// checkStarvedWithoutQueue covers a queue that is too short for a backlog, where starvation shows as rejections.
func checkStarvedWithoutQueue(p poolWindow) *ruleResult {
	isExhausted := func(s *sampleSummary) bool {
		return !p.hasSpareThread(s) && s.pool(p.index).blocked > 0 && p.countIdleCapacity(s) > 0
	}
	rejectedCount := p.countRejections(isExhausted)
	share, isSignificant := p.getRejectedShare(rejectedCount)
	if !isSignificant || !p.reaches(p.computeShare(isExhausted), 0.3) {
		return nil
	}
	return &ruleResult{
		evidence: fmt.Sprintf("%s of %s workers are blocked and no filler can start: %s of tasks are rejected beside %s",
			units.FormatNumber(p.computePoolMean(getBlocked)), units.FormatNumber(p.computePoolMean(getThreads)),
			units.FormatPercent(share), formatMean(p.computeMean(p.countIdleCapacity), "idle CPU")),
		advice: getStarvedAdvice(p), severity: rejectedCount,
	}
}

// hasSpareThread reports whether a worker is idle or another can be created.
func (p poolWindow) hasSpareThread(s *sampleSummary) bool {
	return s.pool(p.index).idle > 0 || s.pool(p.index).threads < p.getLimit(setting.MaxThreads)
}

func checkStarved(p poolWindow) *ruleResult {
	if p.getLimit(setting.QueueLimit) < 2 {
		if result := checkStarvedWithoutQueue(p); result != nil {
			return result
		}
	}
	if !p.holdsMostly(func(s *sampleSummary) bool { return p.isStalled(s) && s.pool(p.index).blocked > 0 }) {
		return nil
	}
	waiting, idle, blockedCount := p.computePoolMean(getBacklog), p.computeMean(p.countIdleCapacity), p.computePoolMean(getBlocked)
	// Until a blocked worker is detected, its share of the wait is attributed to the active limit.
	otherCause := p.getWaitShare(sample.CauseBlockedWorkers, sample.CauseMaxThreads, sample.CauseNotGrowing) < 0.5 &&
		!p.holdsMostly(func(s *sampleSummary) bool {
			return s.pool(p.index).idle == 0 && s.pool(p.index).threads >= p.getLimit(setting.MaxThreads)
		})
	if otherCause || !p.reaches(waiting, 2) || !p.reaches(idle, 0.15*p.getParallelism()) {
		return nil
	}
	return &ruleResult{
		evidence: fmt.Sprintf("%s of %s workers are blocked and no filler can start: %s waiting beside %s",
			units.FormatNumber(blockedCount), units.FormatNumber(p.computePoolMean(getThreads)), formatCount(waiting, "task"), formatMean(idle, "idle CPU")),
		advice:   getStarvedAdvice(p),
		severity: waiting,
	}
}

func getStarvedAdvice(p poolWindow) string {
	now, maximum := p.current(), p.getLimit(setting.MaxThreads)
	switch {
	case now.lockWaiters > now.blocked/2:
		return "the workers wait for a lock, so more threads will not help: hold it for less time"
	case p.waitsForSharedResource():
		return "the workers wait for a resource, so more threads will not help: add permits, or hold them for less time"
	case now.taskWaiters > now.blocked/2:
		return "the workers wait for other tasks: let them help with their children, or resume instead of waiting"
	case p.Settings != nil && now.threads >= maximum && maximum < float64(p.Settings[setting.MaxThreads]):
		return "this design has min-threads threads and no fillers: raise min-threads"
	case p.Design.Spec().GrowthDelay > 0 && now.threads < maximum:
		return slowGrowthAdvice
	case now.threads >= maximum && p.hasSystemThreadLimit():
		return systemLimitAdvice
	case now.threads >= maximum:
		return fmt.Sprintf("raise max-threads above %.0f, or wait asynchronously so that a wait holds no thread", maximum)
	case p.hasSetting(setting.Growth, setting.GrowQueueFull):
		return "set growth to on-demand, so that a filler starts before the queue is full"
	case p.hasSetting(setting.Fillers, setting.FillDeclared):
		return "declare the blocking, or set fillers to sensed, so that a blocked worker releases its permit"
	}
	return "set fillers to sensed, so that a blocked worker releases its permit"
}

// findStarvingWait returns the pool's dominant wait, its mean waiter count and its description. The peers of
// short-lived sockets are identified only in some samples, so the unidentified ones count toward the latest peer.
func (p poolWindow) findStarvingWait() (wait waitSummary, waiters float64, description string) {
	wait, waiters = p.findDominantWait(func(waitKey) bool { return true })
	peer := waitKey{sample.WaitSocket, p.current().peer}
	_, identified := p.findDominantWait(func(key waitKey) bool { return key == peer })
	_, unidentified := p.findDominantWait(func(key waitKey) bool { return key == waitKey{reason: sample.WaitSocket} })
	if peer.target == "" || unidentified < 0.5 || identified+unidentified < waiters {
		return wait, waiters, describeWait(wait.key())
	}
	wait.Reason, wait.Target, wait.OldestStart = peer.reason, peer.target, sample.Unknown
	return wait, identified + unidentified, describeWait(peer) + " or an unidentified one"
}

func checkServiceStarved(p poolWindow) *ruleResult {
	if !p.hasStandingBacklog() || p.schedulesTasks() || !p.holdsMostly(p.isAtMaxThreads) || p.waitsForSharedResource() {
		return nil
	}
	blockedCount, threadCount := p.computePoolMean(getBlocked), p.current().threads
	if !p.reaches(blockedCount, 0.5*threadCount) || p.awaitsUnstartedTasks() && !canCompleteExternally(p.current().waits[0]) {
		return nil
	}
	wait, waiters, description := p.findStarvingWait()
	result := &ruleResult{
		evidence: fmt.Sprintf("%s %s%s; %s", formatWaiters(min(waiters, threadCount), threadCount, "worker"),
			description, p.describeWaitAge(wait), p.describeBacklog()),
		severity: p.getMeanBacklog(),
	}
	if waiters < 0.8*blockedCount {
		result.evidence = fmt.Sprintf("%s workers are blocked: %s", formatWorkers(blockedCount), result.evidence)
	}
	size := p.describeSizeSetting()
	// A virtual thread releases its carrier for any wait but one for a file, unless it is pinned.
	if p.Executor != nil && p.Executor.Kind == virtualThreadSchedulerKind && wait.Reason != sample.WaitFile {
		result.advice = "virtual threads are pinned to their carriers: replace synchronized around the wait with ReentrantLock, " +
			"or use JDK 24 or later, where only native code and class initializers pin"
		return result
	}
	switch wait.Reason {
	case sample.WaitSocket:
		result.advice = fmt.Sprintf("fix %s, or put a short timeout on calls to it; raising %s helps only if it can serve more calls at once", cmp.Or(wait.Target, "the peer"), size)
	case sample.WaitTask:
		result.advice = "chain the futures instead of waiting for them; raising " + size + " helps only if another pool completes them"
	case sample.WaitLock, sample.WaitSemaphore, sample.WaitGIL:
		result.advice, result.threadAdvice = "shorten the time for which that is held: more threads will not help", noMoreThreads
	default:
		result.advice, result.threadAdvice = "raise "+size+", or wait asynchronously so that a wait holds no worker", moreThreads
	}
	return result
}
