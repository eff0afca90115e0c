package diagnose

import (
	"math"
	"slices"
	"time"

	"github.com/tpviz/tpviz/internal/analysis/metrics"
	"github.com/tpviz/tpviz/internal/sample"
)

const (
	minSampleInterval = 80 * time.Millisecond // closer samples are skipped, which bounds the cost
	windowSpan        = 2 * time.Second
	minWindowSpan     = 400 * time.Millisecond // no rule is evaluated on a shorter window
	minIntervalCount  = 3
	hysteresisFactor  = 0.7 // scales an active finding's thresholds, so that it does not flap
)

// ruleWindow is the input of the rules: about windowSpan of summarized samples. Its Window has no workers.
type ruleWindow struct {
	metrics.Window
	kind    sample.Kind
	pid     int
	machine *metrics.Machine
	cores   [][]int

	latest           *sample.Sample // with its workers
	summaries        []*sampleSummary
	hysteresisActive bool // the rule being checked is active
	reportedPool     int  // index of the pool for which it is active
}

// add appends s unless it is within minSampleInterval, and reports whether the rules must be evaluated.
func (w *ruleWindow) add(s *sample.Sample) bool {
	if w.latest != nil && s.At-w.latest.At < minSampleInterval {
		return false
	}
	if machine := w.machine.FollowAffinity(s); machine != w.machine {
		w.machine, w.cores = machine, nil
	}
	w.summaries = append(w.summaries, w.summarize(s))
	w.latest = s
	for len(w.summaries) > minIntervalCount+1 && s.At-w.summaries[1].At >= windowSpan {
		w.summaries = slices.Delete(w.summaries, 0, 1)
	}
	w.From, w.To = w.summaries[0].Sample, w.newest().Sample
	return len(w.summaries) > 2 && w.To.At-w.From.At >= minWindowSpan
}

func (w *ruleWindow) newest() *sampleSummary { return w.summaries[len(w.summaries)-1] }

// getQuotaWindow returns the suffix of the window in which the quota had its current value.
func (w *ruleWindow) getQuotaWindow() metrics.Window {
	window := metrics.Window{From: w.To, To: w.To}
	for _, s := range slices.Backward(w.summaries) {
		if s.Quota == nil || w.To.Quota == nil || s.Quota.CPUs != w.To.Quota.CPUs {
			break
		}
		window.From = s.Sample
	}
	return window
}

// reaches reports whether value is known and at least threshold, with hysteresis.
func (w *ruleWindow) reaches(value, threshold float64) bool {
	if w.hysteresisActive {
		threshold *= hysteresisFactor
	}
	return value >= threshold
}

// computeMean returns the time-weighted mean of gauge over the window.
func (w *ruleWindow) computeMean(gauge func(*sampleSummary) float64) float64 {
	var sum float64
	for i, s := range w.summaries[1:] {
		sum += gauge(s) * float64(s.At-w.summaries[i].At)
	}
	return sum / float64(w.To.At-w.From.At)
}

// computeShare returns the fraction of the window's time in which holds is true.
func (w *ruleWindow) computeShare(holds func(*sampleSummary) bool) float64 {
	return w.computeMean(func(s *sampleSummary) float64 {
		if holds(s) {
			return 1
		}
		return 0
	})
}

// holdsMostly reports whether holds is true for at least 70% of the window.
func (w *ruleWindow) holdsMostly(holds func(*sampleSummary) bool) bool {
	return w.reaches(w.computeShare(holds), 0.7)
}

func (w *ruleWindow) isUninstrumented() bool { return !w.kind.Traits().ObservesTasks }

func (w *ruleWindow) cpuCount() float64 { return float64(w.machine.AllowedCPUCount) }

// isThrottled reports whether the quota distorts run times and run-queue waits.
func (w *ruleWindow) isThrottled() bool { return w.Quota().ThrottledShare >= 0.1 }

// checkEachPool returns a check that applies check to every pool and returns the most severe result.
func checkEachPool(check func(poolWindow) *ruleResult) func(*ruleWindow) *ruleResult {
	return func(w *ruleWindow) (worst *ruleResult) {
		active := w.hysteresisActive
		defer func() { w.hysteresisActive = active }()
		for i := range w.To.Pools {
			w.hysteresisActive = active && i == w.reportedPool
			result := check(w.getPool(i))
			if result == nil || worst != nil && result.severity <= worst.severity {
				continue
			}
			worst, result.pool, result.poolName = result, i, w.To.Pools[i].Name
			if len(w.To.Pools) > 1 {
				result.evidence = "in " + w.To.Pools[i].Name + ", " + result.evidence
			}
		}
		return worst
	}
}

func (w *ruleWindow) getPool(index int) poolWindow {
	return poolWindow{ruleWindow: w, index: index, Pool: &w.To.Pools[index]}
}

// holdsFor reports whether holds has been true in every sample of the last duration.
func (w *ruleWindow) holdsFor(duration time.Duration, holds func(*sampleSummary) bool) bool {
	for _, s := range slices.Backward(w.summaries) {
		if !holds(s) {
			return false
		}
		if w.To.At-s.At >= duration {
			return true
		}
	}
	return false
}

// getCPUCapacity returns the number of threads that the allowed CPUs and the quota can keep running.
func (w *ruleWindow) getCPUCapacity() float64 {
	if w.To.Quota == nil {
		return w.cpuCount()
	}
	return min(w.cpuCount(), max(math.Floor(w.To.Quota.CPUs), 1))
}
