package metrics

import (
	"math"

	"github.com/tpviz/tpviz/internal/sample"
)

// maxScopedPointCount limits the pools, and the loads, that have a history of their own.
const maxScopedPointCount = 64

// ScopedPoint is a Point whose task metrics, and for a pool its worker metrics, cover one load or pool.
type ScopedPoint struct {
	Index int // in Sample.Loads or Sample.Pools
	Point
}

// Scopes holds the parts of a Point.
type Scopes struct {
	Pools, Loads []ScopedPoint // empty if the source has only one; pools that only group threads by name have none
	Listeners    []sample.Listener
}

func (p *Point) setTaskStats(w Window, stats TaskStats) {
	p.Throughput, p.Arrivals, p.Rejected = stats.Throughput, w.Rate(stats.Tasks.Submitted), w.Rate(stats.Tasks.Rejected)
	p.WaitP50, p.WaitP99, p.RunP50, p.RunP99 = stats.Wait.P50, stats.Wait.P99, stats.Run.P50, stats.Run.P99
	p.LatencyP50, p.LatencyP99 = stats.Latency.P50, stats.Latency.P99
	p.Goodput, p.TimedOut, p.Retried = stats.Goodput, w.Rate(stats.Requests.TimedOut), w.Rate(stats.Requests.Retried)
}

func (p *Point) setPool(w Window, pool Pool) {
	p.Threads, p.Running, p.Blocked, p.Held, p.Idle, p.Asleep = pool.Threads, pool.Running, pool.Blocked, pool.Held, pool.Idle, pool.Asleep
	p.Queued, p.Overshoot, p.Created = pool.Queued, pool.Overshoot, w.Rate(pool.Created)
	p.MinThreads, p.MaxThreads, p.ActiveLimit = pool.MinThreads, pool.MaxThreads, pool.ActiveLimit
}

// computeScopes divides whole, the Point of w, by pool and by load.
func computeScopes(w Window, whole Point) Scopes {
	var scopes Scopes
	for i := range w.To.Pools {
		isDeclared := w.To.Pools[i].Executor != nil || w.To.Pools[i].Queued != sample.Unknown
		if isDeclared && len(w.To.Pools) > 1 && len(scopes.Pools) < maxScopedPointCount {
			part := ScopedPoint{i, whole}
			part.setPool(w, w.Pool(i))
			part.setTaskStats(w, w.PoolTaskStats(i))
			scopes.Pools = append(scopes.Pools, part)
		}
	}
	if loads := w.selectTimedLoads(w.ListLoads()); len(loads) > 1 {
		for _, i := range loads[:min(len(loads), maxScopedPointCount)] {
			part := ScopedPoint{i, whole}
			part.setTaskStats(w, w.LoadTaskStats(i))
			scopes.Loads = append(scopes.Loads, part)
		}
	}
	if w.To.Service != nil {
		scopes.Listeners = w.To.Service.Listeners
	}
	return scopes
}

// ReadScopedPoint returns getValue of the point in parts that has index, or NaN if there is none.
func ReadScopedPoint(parts []ScopedPoint, index int, getValue func(*Point) float64) float64 {
	for i := range parts {
		if parts[i].Index == index {
			return getValue(&parts[i].Point)
		}
	}
	return math.NaN()
}
