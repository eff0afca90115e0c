package diagnose

import (
	"fmt"
	"math"

	"github.com/tpviz/tpviz/internal/analysis/metrics"
	"github.com/tpviz/tpviz/internal/setting"
	"github.com/tpviz/tpviz/internal/units"
)

var overloaded = rule{
	id: "overloaded", title: "Overloaded", summary: "the CPUs or the active limit are saturated",
	check: checkEachPool(checkOverloaded), checkService: checkEachPool(checkServiceOverloaded),
}

func checkOverloaded(p poolWindow) *ruleResult {
	if p.Queued < 0 {
		return nil
	}
	// A pool whose max-threads threads are all running is saturated too.
	isSaturated := func(s *sampleSummary) bool {
		return p.countIdleCapacity(s) == 0 || s.pool(p.index).running >= p.getLimit(setting.MaxThreads)
	}
	rejectedCount, growth := p.countRejections(isSaturated), p.getBacklogGrowth()
	full := p.computeShare(func(s *sampleSummary) bool { return s.pool(p.index).backlog >= 0.9*p.getLimit(setting.QueueLimit) })
	share, isSignificant := p.getRejectedShare(rejectedCount)
	var symptom string
	switch {
	case isSignificant:
		symptom = units.FormatPercent(share) + " of tasks are turned away"
	case !p.holdsMostly(isSaturated):
		return nil
	case growth > 0:
		symptom = fmt.Sprintf("the backlog of %s grows by %s a second", units.FormatNumber(p.current().backlog), units.FormatNumber(p.Rate(growth)))
	case countLimitRejections(p.To) > countLimitRejections(p.From) && p.reaches(p.computePoolMean(getBacklog), 10):
		symptom = fmt.Sprintf("only tpviz's own limit keeps the backlog at %s", units.FormatNumber(p.current().backlog))
	case p.Seconds() >= 1 && p.reaches(full, 0.9) && p.reaches(p.getMetrics().Tasks.Submitted, 0.9*p.getMetrics().Tasks.Completed) && p.hidesBlockedSubmissions():
		symptom = "the queue stays full"
	default:
		return nil
	}
	resource, advice := p.describeBottleneck()
	return &ruleResult{evidence: resource + ", and " + symptom, advice: advice, severity: rejectedCount + growth}
}

// hidesBlockedSubmissions reports whether submissions blocked by a full queue are uncounted, so that the backlog
// cannot be observed to grow.
func (p poolWindow) hidesBlockedSubmissions() bool {
	return p.current().backlog == metrics.Value(p.Queued) && p.getLimit(setting.QueueLimit) >= 8
}

// getRejectedShare returns rejectedCount as a fraction of the submitted tasks, and whether it is significant.
func (p poolWindow) getRejectedShare(rejectedCount float64) (share float64, isSignificant bool) {
	submitted := p.getMetrics().Tasks.Submitted
	if p.From.At < minSampleInterval {
		submitted = metrics.Value(p.Tasks.Submitted)
	}
	return min(rejectedCount/submitted, 1), p.reaches(rejectedCount, max(5, 0.02*submitted))
}

// countRejections counts the tasks that a full queue rejected or dropped while isSaturated was true.
func (p poolWindow) countRejections(isSaturated func(*sampleSummary) bool) (rejectedCount float64) {
	if first := p.summaries[0]; first.At < minSampleInterval && isSaturated(p.summaries[1]) {
		rejectedCount = float64(first.pool(p.index).tasks.Rejected) // of a batch submitted before the first sample
	}
	for i, s := range p.summaries[1:] {
		from, to := p.summaries[i].pool(p.index).tasks, s.pool(p.index).tasks
		if isSaturated(s) || isSaturated(p.summaries[i]) {
			rejectedCount += float64(to.Rejected - from.Rejected)
			if p.hasSetting(setting.WhenFull, setting.FullDropOldest) {
				rejectedCount += float64(to.Cancelled - from.Cancelled)
			}
		}
	}
	return rejectedCount
}

// getBacklogGrowth returns the backlog's increase over the window, or 0 if noise or a single burst can explain it.
func (p poolWindow) getBacklogGrowth() float64 {
	now, last := p.current(), len(p.summaries)-1
	at := func(third int) float64 { return p.summaries[last*third/3].pool(p.index).backlog }
	growth := at(3) - at(0)
	// The standard deviation of the backlog if arrivals and completions have equal rates.
	noise := math.Sqrt(2 * float64(now.tasks.Submitted-now.baseline.submitted))
	if p.Seconds() < 0.7 || !p.reaches(now.backlog-now.baseline.backlog, max(10, 3*noise)) || growth <= 0 {
		return 0
	}
	for third := range 3 {
		if !p.hysteresisActive && at(third+1)-at(third) < growth/10 {
			return 0
		}
	}
	return growth
}
