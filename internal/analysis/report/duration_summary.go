package report

import (
	"slices"

	"github.com/tpviz/tpviz/internal/analysis/metrics"
)

// DurationSummary summarizes a distribution, in milliseconds. An unfinished task counts at its age.
type DurationSummary struct {
	Mean NullableFloat `json:"mean"`
	P50  NullableFloat `json:"p50"`
	P90  NullableFloat `json:"p90"`
	P99  NullableFloat `json:"p99"`
	Max  NullableFloat `json:"max"`

	LowerBounds []string `json:"lower_bounds,omitempty"` // the keys above that unfinished tasks could still raise
}

func (s DurationSummary) getValue(statistic metrics.Statistic) NullableFloat {
	return [metrics.Statistics]NullableFloat{s.Mean, s.P50, s.P90, s.P99, s.Max}[statistic]
}

// IsLowerBound reports whether unfinished tasks could still raise a statistic.
func (s DurationSummary) IsLowerBound(statistic metrics.Statistic) bool {
	return slices.Contains(s.LowerBounds, statistic.String())
}

// Format formats one statistic, marked if it is a lower bound.
func (s DurationSummary) Format(statistic metrics.Statistic) string {
	text := s.getValue(statistic).format(Milliseconds)
	if s.IsLowerBound(statistic) {
		return metrics.LowerBoundPrefix + text
	}
	return text
}

// LowerBoundNote explains the mark on a lower bound.
const LowerBoundNote = metrics.LowerBoundPrefix + " marks a lower bound: tasks that had not finished count at their age so far"

// HasLowerBounds reports whether any duration statistic is a lower bound.
func (f *TaskStats) HasLowerBounds() bool {
	return len(f.QueueWait.LowerBounds)+len(f.Run.LowerBounds)+len(f.Latency.LowerBounds) > 0
}
