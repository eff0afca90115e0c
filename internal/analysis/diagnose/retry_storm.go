package diagnose

import (
	"fmt"
	"slices"

	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/units"
)

var retryStorm = rule{id: "retry-storm", title: "Retry storm", summary: "retries of timed-out requests multiply the load", check: checkEachPool(checkRetryStorm)}

func checkRetryStorm(p poolWindow) *ruleResult {
	const minRetryCount, minShare = 10, 0.25
	var loads []int
	for _, i := range p.ListPoolLoads(p.index) {
		if p.To.Loads[i].Requests != nil {
			loads = append(loads, i)
		}
	}
	if len(loads) == 0 {
		return nil
	}
	requests := p.CountRequests(loads)
	attemptCount := requests.Sent + requests.Retried
	if !p.reaches(min(requests.Retried, requests.TimedOut), max(minRetryCount, minShare*attemptCount)) {
		return nil
	}
	var completedCount float64
	for _, i := range loads {
		completedCount += p.CountTasks(i).Completed
	}
	isQueueing := func(s *sampleSummary) bool {
		return s.pool(p.index).backlog > 0 || slices.ContainsFunc(s.Resources, func(r sample.Resource) bool { return r.Waiters > 0 })
	}
	advice := "raise the timeout, or retry less: tasks exceed it without queueing"
	if p.holdsMostly(isQueueing) {
		advice = "set when-full to reject, with a queue-limit (and max-threads) that drains well within the timeout, and add backoff to the retries"
	}
	return &ruleResult{
		evidence: fmt.Sprintf("%s of attempts are retries; %s tasks a second complete, but %s requests a second succeed in time",
			units.FormatPercent(requests.Retried/attemptCount), units.FormatNumber(p.Rate(completedCount)), units.FormatNumber(p.Rate(requests.Succeeded))),
		advice: advice, severity: p.Rate(completedCount - requests.Succeeded),
	}
}
