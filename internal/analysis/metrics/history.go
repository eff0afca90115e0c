package metrics

import (
	"slices"
	"time"

	"github.com/tpviz/tpviz/internal/sample"
)

// HistoryLength is the number of points kept: two minutes at ten samples a second.
const HistoryLength = 1200

// Point is one unsmoothed step of the timelines, which covers the interval from At-Span to At.
type Point struct {
	At, Span time.Duration

	Throughput, Arrivals, Rejected, Steals, Created float64 // per second
	Goodput, TimedOut, Retried                      float64 // per second; NaN unless the source runs a scenario

	// Of the tasks that ended in the span; NaN if none did.
	WaitP50, WaitP99, RunP50, RunP99, LatencyP50, LatencyP99 Seconds

	Threads, Running, Blocked, Held, Idle, Asleep float64
	Queued, Overshoot                             float64
	MinThreads, MaxThreads, ActiveLimit           float64

	CPUs, RunQueue, Switches float64 // CPUs used, workers in a run queue, and context switches per second
	Frozen                   float64 // workers frozen by the quota
	QuotaLimit, QuotaUsed    float64 // CPUs
	ThrottledShare           float64 // of the periods that ended in the span

	Scopes Scopes
}

func newPoint(w Window) Point {
	process, quota := w.Process(), w.Quota()
	point := Point{
		At: w.To.At, Span: w.To.At - w.From.At, Steals: w.Rate(w.StealCount()),
		CPUs: process.CPUs, RunQueue: process.RunQueue, Frozen: process.Frozen, Switches: w.Rate(process.Switches),
		QuotaLimit: quota.Limit, QuotaUsed: quota.Used, ThrottledShare: quota.ThrottledShare,
	}
	point.setTaskStats(w, w.TaskStats())
	point.setPool(w, w.Pools())
	point.Scopes = computeScopes(w, point)
	return point
}

// pointScheduler selects the samples that end a point. A command causes an early sample, whose short interval
// would give a spike, so an interval under half the median of the last three is merged into the next.
type pointScheduler struct {
	start     *sample.Sample
	previous  time.Duration
	intervals [3]time.Duration
}

// advance returns the first sample of the point that s ends, or nil if s ends none.
func (p *pointScheduler) advance(s *sample.Sample) *sample.Sample {
	if p.start == nil {
		p.start, p.previous = s, s.At
	}
	if s.At == p.previous {
		return nil
	}
	p.intervals = [3]time.Duration{p.intervals[1], p.intervals[2], s.At - p.previous}
	p.previous = s.At
	sorted := p.intervals
	slices.Sort(sorted[:])
	if s.At-p.start.At < sorted[1]/2 {
		return nil
	}
	start := p.start
	p.start = s
	return start
}
