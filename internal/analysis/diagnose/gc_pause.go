package diagnose

import (
	"fmt"

	"github.com/tpviz/tpviz/internal/analysis/metrics"
	"github.com/tpviz/tpviz/internal/units"
)

var gcPause = rule{id: "gc-pause", title: "GC pauses", summary: "the runtime keeps pausing every thread", checkService: func(w *ruleWindow) *ruleResult {
	const minPausedShare = 0.15
	gc := w.GC()
	if w.Seconds() < 1 || !w.reaches(gc.PauseShare, minPausedShare) {
		return nil
	}
	evidence := "garbage collection pauses the service for " + units.FormatPercent(gc.PauseShare) + " of the time"
	if gc.PauseCount > 0 {
		evidence += fmt.Sprintf(", %s per collection", metrics.Seconds(gc.PauseShare*w.Seconds()/gc.PauseCount))
	}
	advice := "give the heap more room (-Xmx, and -Xmn for the young generation), or allocate less"
	if w.To.Service.RuntimeName == "go" {
		advice = "raise GOGC or GOMEMLIMIT, or allocate less"
	}
	return &ruleResult{evidence: evidence + w.describeGCShare(), advice: advice, severity: gc.PauseShare}
}}
