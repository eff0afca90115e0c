package sweep

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/tpviz/tpviz/internal/analysis/report"
)

// Without a goal, a run is as good as the best within these margins.
const (
	throughputMargin = 0.95
	p99Margin        = 1.25
)

// Goal is the target of a sweep. A zero field is no constraint.
type Goal struct {
	P99        time.Duration // of latency, at most
	Throughput float64       // tasks a second, at least
	Load       string        // the load that both are read from; empty for all
}

// IsSet reports whether g has any constraint.
func (g Goal) IsSet() bool { return g.P99 > 0 || g.Throughput > 0 }

func (g Goal) String() string {
	var parts []string
	if g.P99 > 0 {
		parts = append(parts, "p99 at most "+g.P99.String())
	}
	if g.Throughput > 0 {
		parts = append(parts, fmt.Sprintf("at least %g tasks a second", g.Throughput))
	}
	if g.Load != "" {
		return strings.Join(parts, " and ") + " for " + g.Load
	}
	return strings.Join(parts, " and ")
}

func (g Goal) getMetric(name string) report.Metric {
	m, _ := report.LookupMetric(name) // the zero Metric reads as NaN
	return m.NarrowToLoad(g.Load)
}

func (g Goal) readMetric(metric string, r Run) float64 { return g.getMetric(metric).Read(r.Report) }

// formatMetric formats a metric of the goal's load for display, marked if it is a lower bound.
func (g Goal) formatMetric(metric string, r Run) string {
	return g.getMetric(metric).FormatFrom(r.Report)
}

func (g Goal) isP99LowerBound(r Run) bool { return g.getMetric("latency-p99").IsLowerBound(r.Report) }

func (g Goal) readP99(r Run) float64 { return g.readMetric("latency-p99", r) }

// readThroughput returns the goodput of a run with clients, since a late response is worth nothing to them.
func (g Goal) readThroughput(r Run) float64 {
	if r.Report.Requests.HasClients {
		return g.readMetric("goodput", r)
	}
	return g.readMetric("throughput", r)
}

// countLost counts rejected and cancelled tasks, which have no latency and so bias p99 downwards. In a
// run with clients it counts failed requests instead.
func (g Goal) countLost(r Run) float64 {
	if r.Report.Requests.HasClients {
		return g.readMetric("requests-failed", r)
	}
	return g.readMetric("rejected", r) + g.readMetric("cancelled", r)
}

func (g Goal) maxP99Milliseconds() float64 { return float64(g.P99) / float64(time.Millisecond) }

// IsMetBy reports whether a finished run reaches the goal and loses no task. A lower bound on p99 never does.
func (g Goal) IsMetBy(r Run) bool {
	return g.countLost(r) == 0 && g.readThroughput(r) >= g.Throughput && (g.P99 == 0 || g.readP99(r) <= g.maxP99Milliseconds() && !g.isP99LowerBound(r))
}

// Recommendation is the outcome of a sweep.
type Recommendation struct {
	Run  int // index of the recommended run, or -1
	Text string
}

// Recommend picks the smallest finished run that meets the goal or, without a goal, the smallest
// that is about as good as the best.
func (s *Sweep) Recommend() Recommendation {
	recommendation := s.chooseRun()
	recommendation.Text += s.describeInternalLimits() + s.describeInconclusiveRuns()
	return recommendation
}

func (s *Sweep) chooseRun() Recommendation {
	runs, g := s.FinishedRuns(), s.Goal
	best := s.findBestRun()
	if best < 0 {
		return Recommendation{-1, "No run completed a task, so there is nothing to recommend."}
	}
	smallest := "the smallest"
	if !s.Axes[0].isOrdered() {
		smallest = "the first"
	}
	if !g.IsSet() {
		i := slices.IndexFunc(runs, func(r Run) bool {
			return g.countLost(r) <= g.countLost(runs[best]) && g.readThroughput(r) >= throughputMargin*g.readThroughput(runs[best]) && g.readP99(r) <= p99Margin*g.readP99(runs[best]) &&
				(!g.isP99LowerBound(r) || g.isP99LowerBound(runs[best]))
		})
		return Recommendation{i, fmt.Sprintf("Choose %s: %s that is about as good as the best (%s).%s", runs[i].Label, smallest, s.formatResult(runs[i]), formatFirstFinding(runs[i]))}
	}
	i := slices.IndexFunc(runs, g.IsMetBy)
	if i < 0 {
		return Recommendation{-1, fmt.Sprintf("None meets the goal of %s. The best is %s (%s).%s", g, runs[best].Label, s.formatResult(runs[best]), formatFirstFinding(runs[best]))}
	}
	text := fmt.Sprintf("Choose %s: %s that meets the goal of %s (%s).%s", runs[i].Label, smallest, g, s.formatResult(runs[i]), formatFirstFinding(runs[i]))
	if j := slices.IndexFunc(runs[i:], func(r Run) bool { return !g.IsMetBy(r) }); j > 0 && len(s.Axes) == 1 && s.Axes[0].isOrdered() {
		text += fmt.Sprintf(" More is not safer: %s misses it.", runs[i+j].Label)
	}
	return Recommendation{i, text}
}

// findBestRun returns the index of the run with the lowest p99 among those with the fewest lost tasks and a
// throughput within throughputMargin of the maximum, or -1.
func (s *Sweep) findBestRun() int {
	runs, g := s.FinishedRuns(), s.Goal
	minLostCount, maxThroughput, best := math.Inf(1), 0.0, -1
	for _, r := range runs {
		if g.readP99(r) >= 0 {
			minLostCount = min(minLostCount, g.countLost(r))
		}
	}
	for _, r := range runs {
		if g.countLost(r) == minLostCount && g.readP99(r) >= 0 {
			maxThroughput = max(maxThroughput, g.readThroughput(r))
		}
	}
	for i, r := range runs {
		if g.countLost(r) == minLostCount && g.readThroughput(r) >= throughputMargin*maxThroughput && g.readP99(r) >= 0 && (best < 0 || g.hasLowerP99(r, runs[best])) {
			best = i
		}
	}
	return best
}

// hasLowerP99 ranks a measured p99 before any lower bound.
func (g Goal) hasLowerP99(a, b Run) bool {
	if g.isP99LowerBound(a) != g.isP99LowerBound(b) {
		return g.isP99LowerBound(b)
	}
	return g.readP99(a) < g.readP99(b)
}

func (s *Sweep) formatResult(r Run) string {
	text := fmt.Sprintf("p99 %s at %s", s.Goal.formatMetric("latency-p99", r), report.PerSecond.Format(s.Goal.readThroughput(r)))
	if lost := s.Goal.countLost(r); lost > 0 && r.Report.Requests.HasClients {
		text += fmt.Sprintf(", %.0f requests failed", lost)
	} else if lost > 0 {
		text += fmt.Sprintf(", %.0f tasks lost", lost)
	}
	return text
}

func formatFirstFinding(r Run) string {
	if len(r.Report.Findings) == 0 {
		return ""
	}
	f := r.Report.Findings[0]
	return fmt.Sprintf(" That run reports %s: %s.", f.ID, f.Advice)
}
