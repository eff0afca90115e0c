// Package live runs a scenario on OS threads, with package pool or one of the simpler designs that the
// lessons compare it with.
//
// One generator per pool submits arrivals on schedule. Each task is counted in its load's loadStats and
// publishes its state in its worker's workerStatus. A supervisor goroutine ends the run.
package live

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/source/poolsampler"
	"github.com/tpviz/tpviz/internal/workload"
	"github.com/tpviz/tpviz/scenarios"
	"github.com/tpviz/tpviz/topology"
)

// Options configures a run.
type Options struct {
	// Endless generates load until Close. Otherwise arrivals stop, the pools drain, and Next returns io.EOF.
	Endless bool

	stallTimeout time.Duration // overrides scenarios.StallTimeout in tests
}

// Source is a running scenario.
type Source struct {
	scenario  *scenarios.Scenario
	options   Options
	info      sample.Info
	clock     *clock
	runner    *workload.Runner
	sampler   *poolsampler.Sampler
	executors []executor
	statuses  workerStatusMap
	locks     []lock
	resources []*resource
	clients   []*clientGroup // by pool
	memory    taskMemory
	timers    *timerQueue
	procs     procsReservation
	registry  loadRegistry

	inFlight       atomic.Int64 // admitted tasks that have not ended, and their forks
	generatorCount atomic.Int32 // generators with arrivals left
	niceness       atomic.Int32 // target nice value of workers
	lastID         atomic.Int64

	limits limitCounters

	helpers          sync.WaitGroup // generators and timers
	supervisorWakeup chan struct{}  // wakes the supervisor
	sampleReady      chan struct{}  // wakes Next
	stopped          chan struct{}  // closed once everything has stopped
	finalSample      *sample.Sample // set before stopped is closed, unless Close ended the run
	failure          atomic.Pointer[error]
	commandMutex     sync.RWMutex // held by Send, so that no task is injected behind the final count
	sampleMutex      sync.Mutex
	closing          chan struct{}
	closeOnce        sync.Once

	firstSample    *sample.Sample // only Next accesses this and the next field
	finalDelivered bool
}

var errEnded = errors.New("the run has ended")

// Open starts a scenario that was resolved for machine. The parent process applies the scenario's quota and
// its timed changes.
func Open(scenario *scenarios.Scenario, machine *topology.Topology, options Options) (*Source, error) {
	if feature := scenario.NeedsSimulator(); feature != "" {
		return nil, fmt.Errorf("%s uses %s, which only the simulator has", scenario.Name, feature)
	}
	scenario, note := fitThreadLimits(scenario, poolsampler.ThreadBudget())
	s := &Source{
		scenario: scenario, options: options, clock: newClock(), runner: workload.NewRunner(),
		locks: make([]lock, len(scenario.Locks)), supervisorWakeup: make(chan struct{}, 1), sampleReady: make(chan struct{}, 1),
		stopped: make(chan struct{}), closing: make(chan struct{}),
		info: sample.Info{
			Kind: sample.Live, Name: scenario.Name, Variant: scenario.Variant, PID: os.Getpid(), Seed: scenario.Seed,
			StartTime: time.Now(), Topology: machine, Capabilities: sample.Capabilities{Set: true, Inject: true},
		},
	}
	for _, spec := range scenario.Resources {
		s.resources = append(s.resources, newResource(spec, s.clock))
	}
	s.memory.allocate(scenario)
	s.registry.init(scenario, options.Endless)
	if err := s.startExecutors(); err != nil {
		s.stopWork()
		s.releaseResources()
		return nil, err
	}
	if note != "" {
		s.sampler.AddEvent(sample.EventNote, 0, sample.Unknown, note)
	}
	s.firstSample = s.takeSample()
	s.startGenerators()
	return s, nil
}

func (s *Source) startExecutors() (err error) {
	s.timers, err = newTimerQueue(s)
	if err != nil {
		return err
	}
	s.helpers.Go(s.timers.run)
	if err := s.createClientGroups(); err != nil {
		return err
	}
	var members []poolsampler.NamedPool
	for i, p := range s.scenario.Pools {
		c, err := s.newExecutor(i)
		if err != nil {
			return err
		}
		s.executors = append(s.executors, c)
		members = append(members, poolsampler.NamedPool{Pool: c, Name: p.Name, Design: p.Design, SharesLimit: p.SharesLimit})
	}
	s.reserveProcs()
	s.sampler = poolsampler.New(s.info.Topology, s.clock.now, members...)
	return nil
}

// Info describes the run.
func (s *Source) Info() sample.Info { return s.info }

// Next returns a sample after interval, or earlier after a command or an injected task's event.
func (s *Source) Next(ctx context.Context, interval time.Duration) (*sample.Sample, error) {
	if first := s.firstSample; first != nil {
		s.firstSample = nil
		return first, nil
	}
	timer := time.NewTimer(interval)
	defer timer.Stop()
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case <-timer.C:
	case <-s.sampleReady:
	case <-s.stopped:
	}
	if snapshot := s.takeSampleIfRunning(); snapshot != nil {
		return snapshot, nil
	}
	<-s.stopped
	if s.finalSample != nil && !s.finalDelivered {
		s.finalDelivered = true
		return s.finalSample, nil
	}
	if failure := s.failure.Load(); failure != nil {
		return nil, *failure
	}
	return nil, io.EOF
}

// Send applies a command.
func (s *Source) Send(command sample.Command) error {
	s.commandMutex.RLock()
	defer s.commandMutex.RUnlock()
	if s.runner.IsCancelled() {
		return errEnded
	}
	err := s.applyCommand(command)
	if err == nil {
		notify(s.sampleReady)
	}
	return err
}

func (s *Source) applyCommand(command sample.Command) error {
	switch command.Type {
	case sample.Set:
		defer notify(s.supervisorWakeup)
		return s.sampler.Set(command)
	case sample.Inject:
		return s.inject(command)
	case sample.SetQuota:
		return errors.New("cannot change the quota: the run was started without --quota")
	case sample.SetPermits:
		return s.setPermits(command)
	case sample.Annotate:
		s.sampler.AddEvent(sample.EventChanged, command.Pool, sample.Unknown, command.Text)
	case sample.Pause:
		s.clock.pause()
	case sample.Resume:
		s.clock.resume()
	case sample.Focus:
		s.sampler.Focus(command)
	default:
		return errors.New("stepping and speed control require --sim")
	}
	return nil
}

func (s *Source) inject(command sample.Command) error {
	if inFlightCount := s.inFlight.Load(); inFlightCount >= scenarios.MaxInFlight {
		return fmt.Errorf("cannot inject: %d tasks are in flight, and the limit is %d", inFlightCount, scenarios.MaxInFlight)
	}
	injection, err := s.sampler.ResolveInjection(command)
	if err != nil {
		return err
	}
	stats, steps := s.registry.getInjectedLoad(injection.LoadName, command.Pool), scenarios.NewInjectedTask(injection.InjectionSpec)
	for _, cpu := range slices.Repeat(injection.CPUs, injection.Count) {
		stats.offered.Add(1)
		s.inFlight.Add(1)
		t := s.newTask(stats, steps, cpu)
		t.id, t.arrival, t.tracked = s.lastID.Add(1), s.clock.now(), injection.Count == 1
		t.ageEntry = stats.ages.Arrive(t.arrival)
		t.submit(command.Pool, admitAtFront)
	}
	return nil
}

// Close interrupts the running tasks and returns once no thread is running one.
func (s *Source) Close() error {
	s.closeOnce.Do(func() { close(s.closing) })
	<-s.stopped
	return nil
}

// fail aborts the run with an internal error, which Next returns.
func (s *Source) fail(err error) {
	s.failure.CompareAndSwap(nil, &err)
	notify(s.supervisorWakeup)
}

func notify(ch chan<- struct{}) {
	select {
	case ch <- struct{}{}:
	default:
	}
}
