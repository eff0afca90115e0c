package lesson

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"sync/atomic"

	"github.com/tpviz/tpviz/internal/analysis/report"
	"github.com/tpviz/tpviz/internal/monitor"
	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/scenarios"
)

// Request describes one run of a scenario.
type Request struct {
	File      *scenarios.File
	Variant   string
	Endless   bool
	Simulated bool

	// OwnMachine selects the file's simulated machine, even if the user chose another.
	OwnMachine bool
}

// Host is the machine on which lessons run.
type Host struct {
	Open      func(Request) (sample.Source, error)
	CPUs      int
	Linux     bool
	Simulated bool // the user chose the simulator for every run
}

// Runner runs a scenario live if the host can, and otherwise on the simulator.
type Runner struct {
	host              Host
	file              *scenarios.File
	needs             scenarios.Requirement
	speed             float64
	maxCPUs           int
	isMachineTooLarge atomic.Bool
	simulationReason  atomic.Pointer[string]
}

// NewRunner returns the Runner of file.
func (h Host) NewRunner(file *scenarios.File) *Runner {
	r, reason := &Runner{host: h, file: file}, ""
	if file.Lesson != nil {
		r.needs, r.speed, r.maxCPUs = file.Lesson.Needs, file.Lesson.Speed, file.Lesson.MaxCPUs
	}
	switch {
	case h.Simulated:
	case r.speed > 0:
		reason = "it runs in slow motion"
	case r.needs == scenarios.NeedsSimulator:
		reason = "a program cannot set this up on a real machine"
	case r.needs != scenarios.NeedsNothing && !h.Linux:
		reason = "it needs Linux to run live"
	case h.CPUs < 2:
		reason = "it needs two CPUs to run live"
	}
	r.simulationReason.Store(&reason)
	if !h.Simulated {
		r.applyCPULimit(h.CPUs)
	}
	return r
}

// applyCPULimit reports whether cpuCount exceeds the lesson's limit, and if so selects its own machine.
func (r *Runner) applyCPULimit(cpuCount int) bool {
	if r.maxCPUs == 0 || cpuCount <= r.maxCPUs {
		return false
	}
	r.isMachineTooLarge.Store(true)
	r.simulationReason.Store(new(fmt.Sprintf("it needs a machine of at most %d CPUs", r.maxCPUs)))
	return true
}

// SimulationReason says why the host cannot run the scenario live, or is empty. A missing right to
// create a cgroup is detected only by the first run.
func (r *Runner) SimulationReason() string { return *r.simulationReason.Load() }

// Open starts a variant.
func (r *Runner) Open(variant string, endless bool) (sample.Source, error) {
	request := Request{File: r.file, Variant: variant, Endless: endless, Simulated: r.host.Simulated || r.SimulationReason() != ""}
	request.OwnMachine = r.needs == scenarios.NeedsSimulator && r.file.Machine != "" || r.isMachineTooLarge.Load()
	source, err := r.host.Open(request)
	if err != nil && !request.Simulated && r.needs == scenarios.NeedsQuota {
		r.simulationReason.Store(new("no CPU quota could be made here (tpviz run --quota says what it takes)"))
		return r.Open(variant, endless)
	}
	// The size of a simulated machine is known only now.
	if err == nil && !request.OwnMachine && r.applyCPULimit(len(source.Info().Topology.Allowed())) {
		if err := source.Close(); err != nil {
			return nil, err
		}
		return r.Open(variant, endless)
	}
	if err != nil || r.speed == 0 || !source.Info().Capabilities.ControlClock {
		return source, err
	}
	if err := source.Send(sample.Command{Type: sample.SetSpeed, Argument: r.speed}); err != nil {
		return nil, errors.Join(err, source.Close())
	}
	return source, nil
}

// StartMeasuredRun starts a finite run of a variant, which records each of charts over time.
func (r *Runner) StartMeasuredRun(variant string, charts ...report.Metric) (*MeasuredRun, error) {
	debug.FreeOSMemory() // or the previous run would count toward this one's memory
	source, err := r.Open(variant, false)
	if err != nil {
		return nil, err
	}
	return newMeasuredRun(source, r.file.Duration, charts), nil
}

// MeasureVariants measures each variant in turn, without a screen. It calls progress for every sample.
func (r *Runner) MeasureVariants(ctx context.Context, progress func(variant string, now *sample.Sample)) (Results, error) {
	var results Results
	for _, variant := range r.file.VariantNames() {
		result, err := r.measureVariant(ctx, variant, func(now *sample.Sample) { progress(variant, now) })
		if err != nil {
			return nil, err
		}
		results = append(results, result)
	}
	return results, nil
}

func (r *Runner) measureVariant(ctx context.Context, variant string, progress func(*sample.Sample)) (*report.Report, error) {
	run, err := r.StartMeasuredRun(variant)
	if err != nil {
		return nil, err
	}
	result, err := monitor.Run(ctx, run, monitor.RunOptions{Progress: progress})
	return result, errors.Join(err, run.Close(), ctx.Err())
}
