package metrics

import (
	"time"

	"github.com/tpviz/tpviz/internal/sample"
)

// ArrivalPeriod returns the period that the loads with these indices share in a scope, and whether
// the source reports one. For loads with a count, End is when they finished, or the window's end.
func (w Window) ArrivalPeriod(scope sample.Scope, loads []int) (period sample.ArrivalPeriod, isKnown bool) {
	var lastCompletion time.Duration
	for _, i := range loads {
		load := &w.To.Loads[i]
		if load.Arrivals == nil {
			return period, false
		}
		period = load.Arrivals.Periods[scope]
		lastCompletion = max(lastCompletion, load.Arrivals.LastCompletion)
		if getTaskDeltas(sample.Tasks{}, load.Tasks).Pending() > 0 {
			lastCompletion = w.To.At
		}
	}
	if period.End == 0 {
		period.End = lastCompletion
	}
	return period, len(loads) > 0
}

// MeasureThroughput returns the completions a second in the part of the window that lies in the
// loads' arrival period. Where no part does, or the period is unknown, it covers the whole window.
func (w Window) MeasureThroughput(scope sample.Scope, loads []int) float64 {
	var completed, excluded float64
	for _, i := range loads {
		from, to := getOrZero(w.from().Loads, i), &w.To.Loads[i]
		completed += Delta(from.Tasks.Completed, to.Tasks.Completed)
		excluded += Delta(getExcluded(from.Arrivals, scope), getExcluded(to.Arrivals, scope))
	}
	return w.measureRateInPeriod(scope, loads, completed, excluded)
}

// measureRateInPeriod returns the rate of completed events, of which excluded lie outside the arrival period.
func (w Window) measureRateInPeriod(scope sample.Scope, loads []int, completed, excluded float64) float64 {
	period, isKnown := w.ArrivalPeriod(scope, loads)
	start, end := max(period.Start, w.from().At), min(period.End, w.To.At)
	if !isKnown || end <= start {
		return w.Rate(completed)
	}
	return max(completed-excluded, 0) / (end - start).Seconds()
}

func getExcluded(arrivals *sample.Arrivals, scope sample.Scope) sample.Count {
	if arrivals == nil {
		return 0
	}
	return arrivals.Periods[scope].Excluded
}
