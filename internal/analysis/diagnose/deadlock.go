package diagnose

import (
	"fmt"
	"strings"
	"time"

	"github.com/tpviz/tpviz/internal/analysis/metrics"
	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/setting"
)

const minStallDuration = 600 * time.Millisecond

var deadlock = rule{
	id: "deadlock", title: "Deadlock", summary: "workers wait for each other, and nothing ends",
	check: checkEachPool(checkDeadlock), checkService: checkServiceDeadlock,
}

func checkDeadlock(p poolWindow) *ruleResult {
	now := p.current()
	if !now.waitsOnOwnQueue() {
		return nil
	}
	since := p.To.At
	for i := len(p.summaries) - 1; i >= 0 && p.hasNotProgressedSince(p.summaries[i]); i-- {
		since = p.summaries[i].At
	}
	// A pool that adds threads at a limited rate can still resolve the wait.
	canGrow := p.Design.Spec().GrowthDelay > 0 && now.threads < p.getLimit(setting.MaxThreads)
	if p.To.At-since < minStallDuration || canGrow && since > p.From.At {
		return nil
	}
	return &ruleResult{
		evidence: fmt.Sprintf("every busy worker (%.0f) waits for another task, with %s still queued, and nothing completes",
			now.blocked, formatCount(now.backlog, "task")),
		advice:   "let a waiting task run its own children (a helping join), or run them on another pool; more threads only put it off",
		severity: now.backlog,
	}
}

func (s *poolSummary) waitsOnOwnQueue() bool {
	return s.backlog > 0 && s.running == 0 && s.blocked > 0 && s.taskWaiters >= s.blocked
}

// hasNotProgressedSince reports whether the pool completed nothing since r, and no other pool can end its wait.
func (p poolWindow) hasNotProgressedSince(s *sampleSummary) bool {
	earlier, now := s.pool(p.index), p.current()
	for i := range s.pools {
		if other := &s.pools[i]; i != p.index && other.blocked > other.taskWaiters+other.lockWaiters || other.longRunning > 0 {
			return false
		}
	}
	return earlier.waitsOnOwnQueue() && earlier.threads == now.threads && earlier.tasks.Completed == now.tasks.Completed
}

func checkServiceDeadlock(w *ruleWindow) *ruleResult {
	if result := checkLockCycle(w); result != nil {
		return result
	}
	return checkEachPool(checkFutureDeadlock)(w)
}

// checkFutureDeadlock detects an executor whose workers all wait for futures that no thread is running.
func checkFutureDeadlock(p poolWindow) *ruleResult {
	if !p.awaitsUnstartedTasks() {
		return nil
	}
	wait, minWait := p.current().waits[0], minStallDuration
	if canCompleteExternally(wait) {
		minWait = 3 * time.Second
	}
	for _, worker := range metrics.ListPoolWorkers(p.latest, p.index) {
		if worker.WaitHasTimeout || worker.WaitOwnerTID > 0 || worker.WaitStart < 0 || p.To.At-time.Duration(worker.WaitStart) < minWait {
			return nil
		}
	}
	return &ruleResult{
		evidence: fmt.Sprintf("every worker (%.0f) waits %s that no thread is running, with %s, and nothing completes",
			p.current().blocked, describeWait(waitKey{sample.WaitTask, ""}), p.describeBacklog()),
		advice:   "run the awaited tasks on another pool, or chain them instead of waiting; more threads only postpone it",
		severity: p.current().backlog, threadAdvice: noMoreThreads,
	}
}

func (p poolWindow) awaitsUnstartedTasks() bool {
	now := p.current()
	return p.Executor != nil && now.waitsOnOwnQueue() && now.blocked == now.threads && len(now.waits) > 0 &&
		(p.isAtMaxThreads(p.newest()) || p.Executor.GrowsWhenQueueFull)
}

// canCompleteExternally reports whether the awaited future can be completed by an I/O callback, not only by a task.
func canCompleteExternally(wait waitSummary) bool { return !strings.Contains(wait.Target, "Task") }
