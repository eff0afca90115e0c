// Package sampletest generates samples for the tests and benchmarks of their consumers.
package sampletest

import (
	"slices"
	"time"

	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/setting"
	"github.com/tpviz/tpviz/topology"
)

// Script generates samples. Modify State, then call Advance.
type Script struct {
	Info  sample.Info
	State sample.Sample // one pool with default settings, and one load

	times [][3]sample.HistogramRecorder // by load: wait, run, latency
}

// NewScript returns a Script with one pool and no workers. The CPU IDs of machine must be contiguous.
func NewScript(machine *topology.Topology) *Script {
	settings, _ := setting.Resolve(nil, setting.Machine{CPUs: len(machine.CPUs)})
	return &Script{
		Info: sample.Info{Kind: sample.Live, Name: "script", Topology: machine},
		State: sample.Sample{
			Pools: []sample.Pool{{Name: "main", Settings: &settings, Pinning: sample.Pinned}},
			Loads: []sample.Load{{Name: "api"}},
			CPUs:  make([]sample.CPU, len(machine.CPUs)),
		},
	}
}

// Pool returns the first pool.
func (s *Script) Pool() *sample.Pool { return &s.State.Pools[0] }

// Set changes a setting of the first pool.
func (s *Script) Set(id setting.ID, value setting.Value) {
	settings := *s.Pool().Settings
	settings[id] = value
	s.Pool().Settings = &settings
}

// AddWorkers adds n workers to the first pool, round-robin over the CPUs, and returns them.
func (s *Script) AddWorkers(n int, state sample.State) []sample.Worker {
	for range n {
		id := int(s.Pool().Created)
		cpu := id % len(s.State.CPUs)
		s.State.Workers = append(s.State.Workers, sample.Worker{
			ID: id, TID: 1000 + id, Name: "worker", State: state, HomeCPU: cpu, LastCPU: cpu,
			StartTime: sample.Nanos(s.State.At), TaskStart: sample.Unknown,
		})
		s.Pool().Created++
	}
	return s.State.Workers[len(s.State.Workers)-n:]
}

// Submit counts n tasks of a load as submitted.
func (s *Script) Submit(load, n int) {
	s.State.Loads[load].Tasks.Submitted += sample.Count(n)
	s.Pool().Tasks.Submitted += sample.Count(n)
}

// CompleteTasks counts n tasks of a load as submitted and completed.
func (s *Script) CompleteTasks(load, n int, wait, run time.Duration) {
	s.Submit(load, n)
	for len(s.times) <= load {
		s.times = append(s.times, [3]sample.HistogramRecorder{})
	}
	l, times := &s.State.Loads[load], &s.times[load]
	for range n {
		times[0].Record(wait)
		times[1].Record(run)
		times[2].Record(wait + run)
	}
	l.Wait, l.Run, l.Latency = times[0].Histogram(), times[1].Histogram(), times[2].Histogram()
	l.Tasks.Completed += sample.Count(n)
	s.Pool().Tasks.Completed += sample.Count(n)
}

// Advance advances the clock by d, divides each CPU's time among its running workers, and returns the sample.
func (s *Script) Advance(d time.Duration) *sample.Sample {
	now := &s.State
	now.At += d
	var states [sample.StateCount]sample.Count
	runningByCPU := make([]sample.Nanos, len(now.CPUs))
	for _, w := range now.Workers {
		states[w.State]++
		if w.State == sample.Running {
			runningByCPU[w.LastCPU]++
		}
	}
	for i := range now.Workers {
		if w := &now.Workers[i]; w.State == sample.Running {
			cpuTime := sample.Nanos(d) / runningByCPU[w.LastCPU]
			w.CPUTime += cpuTime
			w.RunQueueWait += sample.Nanos(d) - cpuTime
			now.CPUs[w.LastCPU].Busy += cpuTime
			now.Process.CPUTime += cpuTime
			now.Process.RunQueueWait += sample.Nanos(d) - cpuTime
		}
	}
	p := s.Pool()
	p.Running, p.Blocked, p.Held, p.Idle = states[sample.Running], states[sample.Blocked], states[sample.Held], states[sample.Idle]
	if s.Info.Kind == sample.External {
		completedCount := p.Tasks.Completed
		p.Settings, p.Tasks, now.Loads = nil, sample.NewUnknown[sample.Tasks](), nil
		if p.Executor != nil {
			p.Tasks.Completed = completedCount
		} else {
			p.Held, p.Idle, p.Queued = sample.Unknown, sample.Unknown, sample.Unknown
		}
		p.WaitTimes = [sample.CauseCount]sample.Nanos(slices.Repeat([]sample.Nanos{sample.Unknown}, sample.CauseCount))
	}

	out := *now
	out.Pools, out.Loads, out.Locks = slices.Clone(now.Pools), slices.Clone(now.Loads), slices.Clone(now.Locks)
	out.CPUs, out.Workers, out.Steals = slices.Clone(now.CPUs), slices.Clone(now.Workers), slices.Clone(now.Steals)
	if now.Quota != nil {
		out.Quota, now.Quota.Ended = new(*now.Quota), nil
	}
	if now.Service != nil {
		out.Service = new(*now.Service)
	}
	now.Events = nil
	return &out
}

// Busy returns four seconds of a saturated machine, in which each CPU steals from up to 64 others.
func Busy(cpus, threads int) (sample.Info, []*sample.Sample) {
	s := NewScript(topology.Uniform(2, cpus/4, 2))
	s.AddWorkers(cpus, sample.Running)
	s.AddWorkers(threads-cpus, sample.Blocked)
	for thief := range cpus {
		for victim := range min(cpus, 64) {
			s.State.Steals = append(s.State.Steals, sample.Steal{Thief: int32(thief), Victim: int32(victim)})
		}
	}
	var samples []*sample.Sample
	for range 40 {
		for d := time.Microsecond; d < time.Second; d += d / 16 {
			s.CompleteTasks(0, 1, d, d)
		}
		for i := range s.State.Steals {
			s.State.Steals[i].Tasks++
		}
		samples = append(samples, s.Advance(100*time.Millisecond))
	}
	return s.Info, samples
}
