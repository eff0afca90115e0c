// Package sim runs a scenario on a discrete-event model of a machine, its operating system and
// the pools. The work-stealing design is a driver of internal/sched, as package pool
// is. docs/simulator.md describes the model.
package sim

import (
	"context"
	"errors"
	"io"
	"sync"
	"time"

	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/source/sim/cost"
	"github.com/tpviz/tpviz/scenarios"
	"github.com/tpviz/tpviz/topology"
)

// Config says what to simulate.
type Config struct {
	Scenario *scenarios.Scenario
	Topology *topology.Topology // the one that Scenario was resolved for
	Machine  string             // its name
	Ideal    bool               // only the tasks' steps take time, and all CPUs are identical
	Endless  bool               // arrivals continue until Close

	// Paced ties simulated time to the wall clock, and lets commands pause and step it.
	// Otherwise Next advances exactly its interval, and no sample depends on the host.
	Paced bool
}

// Costs returns the costs of the usual or the ideal machine.
func Costs(ideal bool) *cost.Model {
	if ideal {
		return &cost.Model{}
	}
	return new(cost.Default)
}

// Source is a running simulation. It has no goroutine: time moves only inside Next.
type Source struct {
	info           sample.Info
	commandApplied chan struct{}
	closed         chan struct{}
	closeOnce      sync.Once

	mu               sync.Mutex // guards the rest
	simulation       *simulation
	pacer            pacer
	started, drained bool // the first and the last sample have been returned
}

// New returns a simulation at time 0.
func New(config Config) *Source {
	s := config.Scenario
	return &Source{
		info: sample.Info{
			Kind: sample.Sim, Name: s.Name, Variant: s.Variant, Machine: config.Machine, Seed: s.Seed, Topology: config.Topology,
			Capabilities: sample.Capabilities{Set: true, Inject: true, SetQuota: true, ControlClock: config.Paced},
		},
		commandApplied: make(chan struct{}, 1), closed: make(chan struct{}),
		simulation: newSimulation(config), pacer: pacer{speed: 1},
	}
}

// Info describes the simulation.
func (s *Source) Info() sample.Info { return s.info }

// Next implements sample.Source. The last sample is taken at the moment that the pools have drained.
// While a paced simulation is paused, Next returns only after a command.
func (s *Source) Next(ctx context.Context, interval time.Duration) (*sample.Sample, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	err := s.checkInterrupted(ctx)
	switch {
	case err != nil:
	case s.drained:
		err = io.EOF
	case !s.started:
		s.started, s.pacer.wallTime = true, time.Now()
	case s.info.Capabilities.ControlClock:
		err = s.runPaced(ctx, interval)
	default:
		err = s.runUntil(ctx, s.simulation.clock.Now()+interval, func() bool { return false })
	}
	if err != nil {
		return nil, err
	}
	s.drained = s.simulation.ended
	return s.simulation.takeSample(s.pacer.isSlowMotion()), nil
}

// eventBatchSize keeps a command or Close from waiting for more than about a millisecond.
const eventBatchSize = 4096

// runUntil fires events up to the simulated time deadline. It returns early if shouldStop
// returns true, ctx is cancelled or the source is closed.
func (s *Source) runUntil(ctx context.Context, deadline time.Duration, shouldStop func() bool) error {
	for s.simulation.fireEvents(deadline, eventBatchSize) && !shouldStop() {
		s.mu.Unlock()
		err := s.checkInterrupted(ctx)
		s.mu.Lock()
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *Source) checkInterrupted(ctx context.Context) error {
	select {
	case <-s.closed:
		return io.EOF
	default:
		return ctx.Err()
	}
}

// Send applies a command at the current simulated time.
func (s *Source) Send(command sample.Command) (err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.simulation.ended || s.checkInterrupted(context.Background()) != nil {
		return errors.New("the simulation has ended")
	}
	switch command.Type {
	case sample.Pause, sample.Resume, sample.Step, sample.SetSpeed:
		err = s.controlClock(command)
	default:
		err = s.simulation.applyCommand(command)
		s.simulation.events.flushTrace()
	}
	if err == nil {
		select {
		case s.commandApplied <- struct{}{}:
		default:
		}
	}
	return err
}

// Close ends the simulation. Next then returns io.EOF.
func (s *Source) Close() error {
	s.closeOnce.Do(func() { close(s.closed) })
	return nil
}
