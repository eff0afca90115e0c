package sim

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/tpviz/tpviz/internal/sample"
)

const (
	// MinSpeed is the lowest speed, in simulated seconds per second.
	MinSpeed = 0.001
	// SlowMotion is the speed up to which single tasks and decisions are shown.
	SlowMotion = 0.1

	maxAdvance = time.Minute // of simulated time between two paced samples

	// A step that finds no decision ends at the first of these two limits.
	maxStepDuration  = 10 * time.Second
	maxEventsPerStep = 1 << 18
)

// pacer ties simulated time to the wall clock.
type pacer struct {
	speed            float64
	paused           bool
	pendingStepCount int           // requested and not yet taken
	wallTime         time.Time     // the wall time that has been simulated
	computeTime      time.Duration // of the previous interval
}

func (p *pacer) isSlowMotion() bool { return p.paused || p.speed <= SlowMotion }

func (s *Source) controlClock(command sample.Command) error {
	if !s.info.Capabilities.ControlClock {
		return errors.New("this simulation is not paced, so its time cannot be controlled")
	}
	p := &s.pacer
	switch command.Type {
	case sample.Pause:
		p.paused = true
	case sample.Resume:
		p.paused, p.pendingStepCount = false, 0
	case sample.Step:
		p.paused = true
		p.pendingStepCount++
	default:
		if !(command.Argument >= MinSpeed) {
			return fmt.Errorf("the speed must be at least %v, not %v", MinSpeed, command.Argument)
		}
		p.speed = command.Argument
	}
	p.wallTime, p.computeTime = time.Now(), 0
	s.simulation.setTracing(p.isSlowMotion())
	return nil
}

// runPaced simulates interval of wall time at the current speed. It waits first and computes last,
// so that a command applies to the moment on the screen. A simulation that cannot keep up runs
// slower than requested, and does not try to catch up later.
func (s *Source) runPaced(ctx context.Context, interval time.Duration) error {
	p := &s.pacer
	if earliest := time.Now().Add(-interval); p.wallTime.Before(earliest) {
		p.wallTime = earliest
	}
	end := p.wallTime.Add(interval)
	if p.pendingStepCount == 0 {
		hasCommand, err := s.waitForCommand(ctx, time.Until(end)-p.computeTime)
		if err != nil {
			return err
		}
		if hasCommand {
			end = time.Now()
		}
	}
	if p.pendingStepCount > 0 {
		s.takeCommandSignal()
		p.pendingStepCount--
		s.simulation.runToNextDecision()
	}
	if p.paused || end.Before(p.wallTime) || end.Equal(p.wallTime) {
		return nil
	}
	advance := time.Duration(min(p.speed*float64(end.Sub(p.wallTime)), float64(maxAdvance)))
	startTime, computeDeadline := time.Now(), end.Add(interval/8)
	p.wallTime = end
	err := s.runUntil(ctx, s.simulation.clock.Now()+advance, func() bool { return len(s.commandApplied) > 0 || time.Now().After(computeDeadline) })
	p.computeTime = time.Since(startTime)
	return err
}

// waitForCommand sleeps for duration, or indefinitely while paused, and returns early after a command.
func (s *Source) waitForCommand(ctx context.Context, duration time.Duration) (hasCommand bool, err error) {
	var due <-chan time.Time
	if !s.pacer.paused {
		due = time.After(duration)
	}
	s.mu.Unlock()
	defer s.mu.Lock()
	select {
	case <-s.commandApplied:
		return true, nil
	case <-due:
	case <-s.closed:
	case <-ctx.Done():
	}
	return s.takeCommandSignal(), s.checkInterrupted(ctx)
}

func (s *Source) takeCommandSignal() bool {
	select {
	case <-s.commandApplied:
		return true
	default:
		return false
	}
}

// runToNextDecision runs up to the next decision.
func (sim *simulation) runToNextDecision() {
	deadline, decisionCount := sim.clock.Now()+maxStepDuration, sim.events.decisionCount
	for range maxEventsPerStep {
		if !sim.fireEvents(deadline, 1) || sim.events.decisionCount != decisionCount {
			break
		}
	}
	if sim.events.decisionCount == decisionCount {
		sim.events.tracef("nothing has needed a decision")
		sim.events.flushTrace()
	}
}
