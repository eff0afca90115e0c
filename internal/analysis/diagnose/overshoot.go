package diagnose

import (
	"fmt"

	"github.com/tpviz/tpviz/internal/setting"
)

const checkpointAdvice = "put a checkpoint after each wait and in long tasks: workers that come back run on beside their fillers until they can be held"

// minOvershootShare is a fraction of the busy workers. Tasks that wait and then compute always overshoot slightly
// under load, and parking them gains little.
const minOvershootShare = 0.25

var overshoot = rule{id: "overshoot", title: "Overshoot", summary: "more workers run than the active limit", check: checkEachPool(func(p poolWindow) *ruleResult {
	limit := p.getLimit(setting.ActiveLimit)
	if !p.holdsMostly(func(s *sampleSummary) bool { return p.countPermitsInUse(s) > limit }) {
		return nil
	}
	runningCount := p.computeMean(p.countPermitsInUse)
	blockedCount := p.computeMean(func(s *sampleSummary) float64 { return p.sumOverSharedLimit(s, getBlocked) })
	if !p.reaches(runningCount-limit, max(0.8, minOvershootShare*(runningCount+blockedCount))) {
		return nil
	}
	return &ruleResult{
		evidence: fmt.Sprintf("%s against an active limit of %.0f", formatMean(runningCount, "running worker"), limit),
		advice:   checkpointAdvice,
		severity: runningCount - limit,
	}
})}
