package report

import (
	"cmp"

	"github.com/tpviz/tpviz/internal/analysis/metrics"
	"github.com/tpviz/tpviz/internal/sample"
)

// periodTracker finds the samples that bound the arrival period of one scope, so that neither the idle time before
// it nor the drain after it dilutes a rate or a mean.
type periodTracker struct {
	window metrics.Window // To is nil until the period has begun

	// For recordings that do not store the period. A load whose submissions grew in two intervals has a rate.
	growthCounts map[int]int
}

// advance takes the interval between two consecutive samples, and reports whether it extends the period.
func (p *periodTracker) advance(step metrics.Window, scope sample.Scope, loads []int) bool {
	var extends bool
	if stored, isKnown := step.ArrivalPeriod(scope, loads); isKnown {
		extends = step.To.At > stored.Start && step.From.At < stored.End
	} else {
		extends = p.infer(step, loads)
	}
	if extends {
		p.window = metrics.Window{From: cmp.Or(p.window.From, step.From), To: step.To}
	}
	return extends
}

// infer extends the period while a load with a rate arrives, or else while any task is under way.
func (p *periodTracker) infer(step metrics.Window, loads []int) bool {
	// Arrivals at less than this share of the rate so far stopped part-way through the interval.
	const fullIntervalShare = 0.5
	if p.growthCounts == nil {
		p.growthCounts = map[int]int{}
	}
	var hasRate, isArriving, isActive bool
	for _, i := range loads {
		tasks, total := step.CountTasks(i), metrics.Window{To: step.To}.CountTasks(i)
		if tasks.Submitted > 0 && !step.To.Loads[i].Injected {
			p.growthCounts[i]++
		}
		isActive = isActive || tasks.Completed > 0 || total.Pending() > 0
		if p.growthCounts[i] > 1 {
			hasRate = true
			isArriving = isArriving || step.Rate(tasks.Submitted) >= fullIntervalShare*total.Submitted/step.To.At.Seconds()
		}
	}
	return isArriving || isActive && !hasRate
}

// measureThroughput is exact where the samples store the period, and otherwise covers the inferred one.
func (p *periodTracker) measureThroughput(whole metrics.Window, scope sample.Scope, loads []int) float64 {
	if _, isKnown := whole.ArrivalPeriod(scope, loads); isKnown || p.window.To == nil {
		return whole.MeasureThroughput(scope, loads)
	}
	var completed float64
	for _, i := range loads {
		completed += p.window.CountTasks(i).Completed
	}
	return p.window.Rate(completed)
}
