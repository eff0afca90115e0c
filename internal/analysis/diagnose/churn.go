package diagnose

import (
	"cmp"
	"fmt"
	"time"

	"github.com/tpviz/tpviz/internal/analysis/metrics"
	"github.com/tpviz/tpviz/internal/setting"
	"github.com/tpviz/tpviz/internal/units"
)

var churn = rule{
	id: "churn", title: "Thread churn", summary: "threads keep starting and exiting",
	check: checkEachPool(checkChurn), checkService: checkEachPool(checkChurn),
}

// minServiceChurnDuration excludes one burst of short-lived children, such as a startup script's.
const minServiceChurnDuration = 700 * time.Millisecond

func checkChurn(p poolWindow) *ruleResult {
	if p.index < len(p.From.Pools) && p.Exited == p.From.Pools[p.index].Exited {
		return nil
	}
	// Growing and shrinking once is normal, so count only threads created after others exited.
	var unreplacedCount, recreatedCount float64
	var firstTime, lastTime time.Duration
	for i, s := range p.summaries[1:] {
		if p.index < len(s.Pools) {
			step := metrics.Window{From: p.summaries[i].Sample, To: s.Sample}.Pool(p.index)
			replacedCount := min(unreplacedCount+step.Exited, step.Created)
			unreplacedCount, recreatedCount = unreplacedCount+step.Exited-replacedCount, recreatedCount+replacedCount
			if replacedCount > 0 {
				firstTime, lastTime = cmp.Or(firstTime, s.At), s.At
			}
		}
	}
	if p.isUninstrumented() && lastTime-firstTime < minServiceChurnDuration {
		return nil
	}
	if !p.reaches(recreatedCount, max(8, 4*p.Seconds(), 0.25*p.computePoolMean(getThreads))) {
		return nil
	}
	f := p.getMetrics()
	advice := "raise idle-timeout or min-threads, so that threads outlast the gaps in the load"
	switch {
	case f.Died > f.Exited/2:
		advice = "tasks are killing their workers: mend the crash"
	case p.isUninstrumented():
		advice = "reuse threads: run the tasks on a pool, or raise its core size or keep-alive time"
	case p.Design.Spec().ThreadPerTask || p.getLimit(setting.IdleTimeout) > 2*float64(windowSpan):
		advice = "reuse threads: run the tasks on a pool"
	}
	return &ruleResult{
		evidence: fmt.Sprintf("%s threads start and %s exit each second", units.FormatNumber(p.Rate(f.Created)), units.FormatNumber(p.Rate(f.Exited))),
		advice:   advice,
		severity: recreatedCount,
	}
}
