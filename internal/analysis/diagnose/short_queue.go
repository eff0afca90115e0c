package diagnose

import (
	"fmt"

	"github.com/tpviz/tpviz/internal/setting"
	"github.com/tpviz/tpviz/internal/units"
)

// A burst can fill the queue and drain between two samples, so only the rejections show it.
var shortQueue = rule{id: "short-queue", title: "Queue too short", summary: "bursts are turned away by a mostly idle pool", check: checkEachPool(func(p poolWindow) *ruleResult {
	rejectedCount := p.countRejections(func(*sampleSummary) bool { return true })
	// A queue that is seen full belongs to a sustained overload, even if that has only just begun.
	rejectedCount -= p.countRejections(func(s *sampleSummary) bool {
		return s.pool(p.index).backlog >= max(p.getLimit(setting.QueueLimit)/2, 1) && p.current().backlog > 0
	})
	share, isSignificant := p.getRejectedShare(rejectedCount)
	if !isSignificant || !p.holdsMostly(func(s *sampleSummary) bool {
		return s.pool(p.index).backlog == 0 && p.countIdleCapacity(s) > 0 && p.hasSpareThread(s)
	}) {
		return nil
	}
	return &ruleResult{
		evidence: fmt.Sprintf("%s of tasks are turned away, though the queue of %.0f is mostly empty", units.FormatPercent(share), p.getLimit(setting.QueueLimit)),
		advice:   "raise queue-limit to hold a whole burst, or set when-full to block: the pool has time to spare",
		severity: rejectedCount,
	}
})}
