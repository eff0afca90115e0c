package sweep

import (
	"fmt"
	"slices"

	"github.com/tpviz/tpviz/internal/analysis/diagnose"
	"github.com/tpviz/tpviz/internal/analysis/report"
)

// describeInternalLimits returns a sentence on the runs that tpviz's own limits changed, or "".
func (s *Sweep) describeInternalLimits() string {
	return s.describeRuns("In %d of %d runs the metrics show a limit of tpviz, not of the pool (%s: %s).", func(r *report.Report) string {
		i := slices.IndexFunc(r.Findings, func(f report.Finding) bool { return f.ID == diagnose.InternalLimitID })
		if i < 0 {
			return ""
		}
		return r.Findings[i].Evidence
	})
}

// describeInconclusiveRuns returns a sentence on the runs whose findings may be incomplete, or "".
func (s *Sweep) describeInconclusiveRuns() string {
	return s.describeRuns("Findings may be missing from %d of %d runs. With %s, %s.", func(r *report.Report) string { return r.Inconclusive })
}

// describeRuns fills format with the count of runs that have a reason, the count of all runs, and
// the first such run's label and reason. It returns "" if no run has one.
func (s *Sweep) describeRuns(format string, getReason func(*report.Report) string) string {
	runs := slices.DeleteFunc(slices.Clone(s.FinishedRuns()), func(r Run) bool { return getReason(r.Report) == "" })
	if len(runs) == 0 {
		return ""
	}
	return " " + fmt.Sprintf(format, len(runs), len(s.FinishedRuns()), runs[0].Label, getReason(runs[0].Report))
}
