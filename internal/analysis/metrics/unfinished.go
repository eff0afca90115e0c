package metrics

import (
	"slices"
	"strings"

	"github.com/tpviz/tpviz/internal/sample"
)

// Statistic identifies one field of a DurationSummary.
type Statistic uint8

// The statistics of a DurationSummary.
const (
	Mean Statistic = iota
	P50
	P90
	P99
	Max
	Statistics = iota
)

func (s Statistic) String() string { return [Statistics]string{"mean", "p50", "p90", "p99", "max"}[s] }

var quantiles = [Statistics]float64{P50: 0.5, P90: 0.9, P99: 0.99, Max: 1}

// LowerBoundPrefix marks a formatted value as a lower bound.
const LowerBoundPrefix = ">"

func (s *DurationSummary) getField(statistic Statistic) *Seconds {
	return [Statistics]*Seconds{&s.Mean, &s.P50, &s.P90, &s.P99, &s.Max}[statistic]
}

// Format formats one statistic, with LowerBoundPrefix if it is a lower bound.
func (s DurationSummary) Format(statistic Statistic) string {
	text := s.getField(statistic).String()
	if s.IsLowerBound[statistic] {
		return LowerBoundPrefix + text
	}
	return text
}

// censoredTimes accumulates the durations of ended tasks and the ages of unfinished ones.
type censoredTimes struct {
	ended, all      histogramDelta
	unfinishedCount float64 // with or without an age
}

func (c *censoredTimes) add(from, to, ages sample.Histogram, withoutAgeCount float64) {
	c.ended.add(from, to)
	c.all.add(from, to)
	c.all.add(sample.Histogram{}, ages)
	c.unfinishedCount += float64(ages.Total()) + withoutAgeCount
}

// summarize marks a percentile as a lower bound if it could still rise by more than one bucket.
func (c *censoredTimes) summarize() DurationSummary {
	const bucketRatio = 1.07
	s := c.all.summarize()
	if s.Count == 0 || !(c.unfinishedCount > 0) {
		return s
	}
	ended := c.ended.histogram()
	endedCount := float64(ended.Total())
	for statistic := range Statistic(Statistics) {
		// The quantile of the ended tasks that this one becomes if every unfinished task outlasts them.
		q := quantiles[statistic] * (endedCount + c.unfinishedCount) / endedCount
		s.IsLowerBound[statistic] = statistic == Mean || q > 1 || getSecondsDelta(0, ended.Quantile(q)) > *s.getField(statistic)*bucketRatio
	}
	return s
}

// IncludeUnfinished returns the statistics of the loads with these indexes, in which each task that is unfinished
// at the window's end counts at its age.
func (w Window) IncludeUnfinished(loads []int) TaskStats {
	stats := w.computeTaskStats(loads)
	var wait, run, latency censoredTimes
	for _, i := range w.selectTimedLoads(loads) {
		from, to := getOrZero(w.from().Loads, i), &w.To.Loads[i]
		ages, withoutAgeCount := to.Unfinished, 0.0
		if ages == nil {
			ages, withoutAgeCount = &sample.Unfinished{}, w.countUnfinishedWithoutAge(to)
		}
		wait.add(from.Wait, to.Wait, ages.Wait, withoutAgeCount)
		run.add(from.Run, to.Run, ages.Run, withoutAgeCount)
		latency.add(from.Latency, to.Latency, ages.Latency, withoutAgeCount)
	}
	stats.Wait, stats.Run, stats.Latency = wait.summarize(), run.summarize(), latency.summarize()
	return stats
}

// countUnfinishedWithoutAge returns the unfinished tasks of a load that reports no ages: the pending ones, and
// those cancelled to end a drain, which only a note in the last sample tells from dropped ones.
func (w Window) countUnfinishedWithoutAge(load *sample.Load) float64 {
	tasks := getTaskDeltas(sample.Tasks{}, load.Tasks)
	count := tasks.Pending()
	if slices.ContainsFunc(w.To.Events, isStallNote) {
		count += tasks.Cancelled
	}
	// The histograms may hold only a sample of the tasks.
	count *= min(Ratio(float64(load.Latency.Total()), tasks.Completed+tasks.Failed), 1)
	if !(count > 0) {
		return 0
	}
	return count
}

func isStallNote(e sample.Event) bool {
	return e.Kind == sample.EventNote && strings.HasSuffix(e.Text, "so the rest is cancelled")
}

// RaiseToUnfinished is like IncludeUnfinished, for a short window. There a long queue of young tasks
// would outnumber the ended ones, so the unfinished may only raise a statistic.
func (w Window) RaiseToUnfinished(loads []int) TaskStats {
	if len(loads) == 0 {
		return w.TaskStats()
	}
	stats, all := w.computeTaskStats(loads), w.IncludeUnfinished(loads)
	stats.Wait.raiseTo(all.Wait)
	stats.Run.raiseTo(all.Run)
	stats.Latency.raiseTo(all.Latency)
	return stats
}

func (s *DurationSummary) raiseTo(other DurationSummary) {
	for statistic := range Statistic(Statistics) {
		if value := *other.getField(statistic); other.Count > 0 && !(value <= *s.getField(statistic)) {
			*s.getField(statistic), s.IsLowerBound[statistic] = value, other.IsLowerBound[statistic]
		}
	}
}
