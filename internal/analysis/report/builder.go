package report

import (
	"cmp"
	"math"

	"github.com/tpviz/tpviz/internal/analysis/diagnose"
	"github.com/tpviz/tpviz/internal/analysis/metrics"
	"github.com/tpviz/tpviz/internal/sample"
)

// Builder accumulates samples into a Report, deterministically. It is not safe for concurrent use.
type Builder struct {
	info      sample.Info
	machine   *metrics.Machine
	diagnoser *diagnose.Diagnoser

	window   metrics.Window // To is nil until there is a sample
	allPools poolGauges
	pools    []poolGauges
	waits    []peakWaits // by pool
	service  serviceTracker
	memory   gaugeAccumulator
	workers  threadTracker
	quota    quotaSpan

	runPeriod                periodTracker
	poolPeriods, loadPeriods []periodTracker
}

// NewBuilder returns a builder of the report since the source started.
func NewBuilder(info sample.Info) *Builder {
	return &Builder{info: info, machine: metrics.NewMachine(info.Topology), diagnoser: diagnose.New(info)}
}

// NewBuilderFrom returns a builder of the report on the interval after from.
func NewBuilderFrom(info sample.Info, from *sample.Sample) *Builder {
	b := NewBuilder(info)
	b.Add(from)
	b.window.From = b.window.To
	return b
}

// Between returns the report on the interval between two samples; a nil from is the start of the source. Gauge
// means are more accurate from a Builder that receives every sample.
func Between(info sample.Info, from, to *sample.Sample) *Report {
	b := NewBuilderFrom(info, from)
	b.Add(to)
	return b.Report()
}

// Findings returns the diagnoser that the builder feeds.
func (b *Builder) Findings() *diagnose.Diagnoser { return b.diagnoser }

// Add appends the next sanitized sample. A sample older than the previous one is ignored.
func (b *Builder) Add(s *sample.Sample) {
	if s == nil || b.window.To != nil && s.At < b.window.To.At {
		return
	}
	b.diagnoser.Add(s)
	step := metrics.Window{From: cmp.Or(b.window.To, s), To: s}
	b.window.To = s
	weight := b.advancePeriods(step)
	b.allPools.add(b.window.Pools(), weight)
	b.machine = b.machine.FollowAffinity(s)
	b.service.add(s, weight)
	b.pools, b.waits = extendTo(b.pools, len(s.Pools)), extendTo(b.waits, len(s.Pools))
	for i := range s.Pools {
		b.waits[i].add(s, i)
		b.pools[i].add(b.window.Pool(i), weight)
	}
	b.memory.add(metrics.Value(s.Process.Memory), weight)
	if b.info.Kind.Traits().Attached {
		b.workers.add(s)
		b.quota.add(step)
	}
}

// advancePeriods returns the weight in the means of the interval between two consecutive samples.
func (b *Builder) advancePeriods(step metrics.Window) intervalWeight {
	b.poolPeriods = extendTo(b.poolPeriods, len(step.To.Pools))
	b.loadPeriods = extendTo(b.loadPeriods, len(step.To.Loads))
	if step.Seconds() == 0 || b.info.Kind.Traits().Attached { // another process's arrivals have no known end
		return intervalWeight{seconds: step.Seconds()}
	}
	for i := range step.To.Pools {
		b.poolPeriods[i].advance(step, sample.PoolScope, step.ListPoolLoads(i))
	}
	for i := range step.To.Loads {
		b.loadPeriods[i].advance(step, sample.LoadScope, []int{i})
	}
	hadBegun := b.runPeriod.window.To != nil
	extends := b.runPeriod.advance(step, sample.RunScope, step.ListLoads())
	return intervalWeight{seconds: step.Seconds(), beginsPeriod: extends && !hadBegun, extendsPeriod: extends}
}

// intervalWeight is the length of an interval, and its relation to the run's arrival period.
type intervalWeight struct {
	seconds                     float64
	beginsPeriod, extendsPeriod bool
}

// poolGauges accumulates the gauges of a pool.
type poolGauges struct{ threads, queued, running, blocked, idle, overshoot gaugeAccumulator }

func (l *poolGauges) add(p metrics.Pool, weight intervalWeight) {
	l.threads.add(p.Threads, weight)
	l.queued.add(p.Queued, weight)
	l.running.add(p.Running, weight)
	l.blocked.add(p.Blocked, weight)
	l.idle.add(p.Idle, weight)
	l.overshoot.add(p.Overshoot, weight)
}

// gaugeAccumulator tracks a peak over the whole run, and a time-weighted mean over the arrival period, if any.
type gaugeAccumulator struct {
	hasValue        bool
	peak            float64
	total, inPeriod weightedSum // total restarts with the period
}

type weightedSum struct{ sum, seconds float64 }

func (l *gaugeAccumulator) add(value float64, w intervalWeight) {
	if w.beginsPeriod {
		l.total = weightedSum{}
	}
	if !math.IsNaN(value) {
		l.hasValue, l.peak = true, max(l.peak, value)
		// The conversion forbids a fused multiply-add, which would round differently on arm64.
		l.total = weightedSum{l.total.sum + float64(value*w.seconds), l.total.seconds + w.seconds}
	}
	if w.extendsPeriod {
		l.inPeriod = l.total
	}
}

func (l *gaugeAccumulator) getGauge() Gauge {
	mean := cmp.Or(l.inPeriod, l.total)
	switch {
	case !l.hasValue:
		return Gauge{unknown(), unknown()}
	case mean.seconds == 0:
		return Gauge{NullableFloat(l.peak), NullableFloat(l.peak)}
	}
	return Gauge{NullableFloat(mean.sum / mean.seconds), NullableFloat(l.peak)}
}

func unknown() NullableFloat { return NullableFloat(math.NaN()) }
