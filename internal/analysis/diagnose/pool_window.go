package diagnose

import (
	"math"

	"github.com/tpviz/tpviz/internal/analysis/metrics"
	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/setting"
)

// poolWindow is a ruleWindow restricted to one pool, with that pool's latest sample.
type poolWindow struct {
	*ruleWindow
	*sample.Pool
	index int
}

func (p poolWindow) getMetrics() metrics.Pool { return p.Window.Pool(p.index) }

func (p poolWindow) current() *poolSummary { return p.newest().pool(p.index) }

func (p poolWindow) computePoolMean(gauge func(*poolSummary) float64) float64 {
	return p.computeMean(func(s *sampleSummary) float64 { return gauge(s.pool(p.index)) })
}

func getThreads(s *poolSummary) float64  { return s.threads }
func getRunning(s *poolSummary) float64  { return s.running }
func getBlocked(s *poolSummary) float64  { return s.blocked }
func getBusy(s *poolSummary) float64     { return s.running + s.blocked }
func getCPUsUsed(s *poolSummary) float64 { return s.cpusUsed }
func getBacklog(s *poolSummary) float64  { return s.backlog }

// getLimit returns a numeric setting, or +Inf if it is unknown or does not apply.
func (p poolWindow) getLimit(id setting.ID) float64 {
	if bound := metrics.EffectiveLimit(p.Pool, id); !math.IsNaN(bound) {
		return bound
	}
	return math.Inf(1)
}

func (p poolWindow) hasSetting(id setting.ID, choice setting.Value) bool {
	return p.Settings != nil && p.Settings[id] == choice
}

// getParallelism returns the number of workers that can run simultaneously.
func (p poolWindow) getParallelism() float64 {
	return min(p.getLimit(setting.ActiveLimit), p.cpuCount())
}

// countPermitsInUse counts the running workers under this pool's active limit.
func (p poolWindow) countPermitsInUse(s *sampleSummary) float64 {
	return p.sumOverSharedLimit(s, getRunning)
}

// sumOverSharedLimit sums gauge over the pools that share this pool's active limit.
func (p poolWindow) sumOverSharedLimit(s *sampleSummary, gauge func(*poolSummary) float64) float64 {
	if !p.SharesLimit {
		return gauge(s.pool(p.index))
	}
	var sum float64
	for i := range s.pools {
		if s.Pools[i].SharesLimit {
			sum += gauge(&s.pools[i])
		}
	}
	return sum
}

// countIdleCapacity returns how many more of this pool's workers could have been running.
func (p poolWindow) countIdleCapacity(s *sampleSummary) float64 {
	return max(min(p.getLimit(setting.ActiveLimit)-p.countPermitsInUse(s), p.cpuCount()-s.running), 0)
}

// isStalled reports whether tasks were queued although there was idle capacity.
func (p poolWindow) isStalled(s *sampleSummary) bool {
	return s.pool(p.index).backlog > 0 && p.countIdleCapacity(s) > 0
}

// getWaitShare returns the fraction of queue wait due to causes, or NaN if there was no wait.
func (p poolWindow) getWaitShare(causes ...sample.Cause) float64 {
	var part, all metrics.Seconds
	waited := p.getMetrics().Waited
	for _, w := range waited {
		all += w
	}
	for _, cause := range causes {
		part += waited[cause]
	}
	return metrics.Ratio(float64(part), float64(all))
}
