package metrics

import (
	"math"

	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/setting"
)

// Pool is one pool in a window, or the sum of all of them.
type Pool struct {
	// At the end of the window.
	Threads, Running, Blocked, Held, Idle float64
	Asleep                                float64 // threads of an uninstrumented process that are not running
	Queued                                float64
	Overdue                               float64 // arrivals that are due but not yet queued
	Overshoot                             float64 // running workers above the active limit
	MinThreads, MaxThreads                float64
	ActiveLimit, QueueLimit               float64

	// Counts within the window; Window.Rate makes rates of them.
	sample.PoolCounters[float64]
	Tasks  Tasks                      // includes forked children and resumed continuations
	Waited [sample.CauseCount]Seconds // queue wait, summed over tasks
}

// Pool returns the metrics of To.Pools[index].
func (w Window) Pool(index int) Pool {
	var p Pool
	p.add(getOrZero(w.from().Pools, index), &w.To.Pools[index], true)
	for i := range w.To.Loads {
		if w.To.Loads[i].Pool == index {
			p.Overdue += Value(max(w.To.Loads[i].Overdue, 0))
		}
	}
	p.countWorkerStates(ListPoolWorkers(w.To, index))
	return p
}

// countWorkerStates fills in the gauges that the source left unknown. If some workers are Asleep,
// Idle is the number of those that are known to be idle, or NaN if none is.
func (p *Pool) countWorkerStates(workers []sample.Worker) {
	if !math.IsNaN(p.Threads) {
		return
	}
	var counts [sample.StateCount]float64
	for i := range workers {
		counts[workers[i].State]++
	}
	p.Threads, p.Asleep = float64(len(workers)), counts[sample.Asleep]
	if math.IsNaN(p.Idle) && counts[sample.Idle] > 0 {
		p.Idle = counts[sample.Idle]
	}
}

// EffectiveLimit returns the bound that setting id imposes on p, or NaN if it is unknown or p's design has no such
// bound.
func EffectiveLimit(p *sample.Pool, id setting.ID) float64 {
	design := p.Design.Spec()
	switch {
	case p.Executor != nil && id == setting.MinThreads:
		return Value(p.Executor.MinThreads.Value)
	case p.Executor != nil && id == setting.MaxThreads:
		return Value(p.Executor.MaxThreads.Value)
	case p.Executor != nil && id == setting.QueueLimit:
		return Value(p.Executor.QueueLimit)
	case p.Settings == nil, !design.HasSetting(id):
		return math.NaN()
	case design.IsFixedSize() && id == setting.MaxThreads:
		return float64(max(p.Settings[setting.MinThreads], 1))
	}
	return float64(p.Settings[id])
}

// Pools returns the sum of every pool. An active limit that pools share counts once.
func (w Window) Pools() Pool {
	var sum Pool
	if len(w.To.Pools) == 0 {
		sum.add(sample.Pool{}, &unknownPool, true)
		return sum
	}
	var sharedRunning, sharedLimit float64
	for i := range w.To.Pools {
		to := &w.To.Pools[i]
		sum.add(getOrZero(w.from().Pools, i), to, !to.SharesLimit)
		if to.SharesLimit {
			sharedRunning += Value(to.Running)
			sharedLimit = max(sharedLimit, EffectiveLimit(to, setting.ActiveLimit))
		}
	}
	sum.ActiveLimit += sharedLimit
	sum.Overshoot += max(sharedRunning-sharedLimit, 0)
	for i := range w.To.Loads {
		sum.Overdue += Value(max(w.To.Loads[i].Overdue, 0))
	}
	sum.countWorkerStates(w.To.Workers)
	return sum
}

var unknownPool = sample.NewUnknown[sample.Pool]()

// add adds one pool's gauges at to, and the increase of its counters since from.
func (p *Pool) add(from sample.Pool, to *sample.Pool, addsActiveLimit bool) {
	p.Running += Value(to.Running)
	p.Blocked += Value(to.Blocked)
	p.Held += Value(to.Held)
	p.Idle += Value(to.Idle)
	p.Threads = p.Running + p.Blocked + p.Held + p.Idle
	p.Queued += Value(to.Queued)
	p.MinThreads += EffectiveLimit(to, setting.MinThreads)
	p.MaxThreads += EffectiveLimit(to, setting.MaxThreads)
	p.QueueLimit += EffectiveLimit(to, setting.QueueLimit)
	if to.Design.Spec().HasDispatcher { // the dispatcher is in addition to min-threads
		p.MaxThreads++
	}
	if addsActiveLimit {
		limit := EffectiveLimit(to, setting.ActiveLimit)
		p.ActiveLimit += limit
		p.Overshoot += max(Value(to.Running)-limit, 0)
	}
	addTaskDeltas(&p.Tasks, from.Tasks, to.Tasks)
	for i, counter := range p.Fields() {
		*counter += Delta(*from.Fields()[i], *to.Fields()[i])
	}
	for cause := range p.Waited {
		p.Waited[cause] += getSecondsDelta(from.WaitTimes[cause], to.WaitTimes[cause])
	}
}

// Waits breaks waiting down by cause. Each value is a mean number of waiters, which equals seconds of waiting per
// second, so all are comparable.
type Waits struct {
	Queue    [sample.CauseCount]float64 // tasks, by cause
	Queued   float64                    // the sum of Queue
	RunQueue float64                    // workers that wait for a CPU, Quota excluded
	Quota    float64                    // workers frozen by the quota
}

// Waits returns the waits of all pools.
func (w Window) Waits() Waits {
	var waits Waits
	waits.RunQueue, waits.Quota = w.splitRunDelay()
	for cause, waited := range w.Pools().Waited {
		waits.Queue[cause] = w.Rate(float64(waited))
		waits.Queued += waits.Queue[cause]
	}
	return waits
}
