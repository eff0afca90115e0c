// Package versusscreen is the screen of --vs: two simulations side by side, on shared axes.
package versusscreen

import (
	"context"
	"errors"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/tpviz/tpviz/internal/experiment/versus"
	"github.com/tpviz/tpviz/internal/sample"
)

// MaxSpeed limits the simulated time of one step, during which the screen does not change.
const MaxSpeed = 100

var speeds = []float64{0.001, 0.01, 0.1, 0.25, 0.5, 1, 2, 4, 10, 30, MaxSpeed}

var injectionsByKey = map[string]sample.Injection{
	"b": sample.InjectBlock, "B": sample.InjectBlockAll, "c": sample.InjectHog,
	"u": sample.InjectBurst, "x": sample.InjectCrash, "l": sample.InjectLock,
}

// Options configure a Screen.
type Options struct {
	Open    func() ([2]sample.Source, error) // returns two unpaced simulations at time 0
	Labels  [2]string
	Refresh time.Duration
	Speed   float64 // simulated seconds per second
	Paused  bool
}

// Screen is a terminal.Page. At most one step runs at a time, outside the UI goroutine, and only
// that step accesses pair.
type Screen struct {
	ctx     context.Context
	options Options
	pair    *versus.Pair
	frame   versus.Frame
	notice  string

	poolIndex  int // the target of injections
	isStepping bool
	lastStep   time.Time
	pending    request
}

// request is what the next step does before it advances the clock.
type request struct {
	commands  []sample.Command
	restart   bool
	stepCount int // single steps while paused
}

type (
	tickMsg struct{}
	stepMsg struct {
		pair  *versus.Pair
		frame versus.Frame
		err   error
	}
)

// New opens the simulations. A step in progress ends when ctx is cancelled.
func New(ctx context.Context, options Options) (*Screen, error) {
	options.Speed = min(options.Speed, MaxSpeed)
	s := &Screen{ctx: ctx, options: options}
	first := openPair(ctx, options)
	s.pair, s.frame = first.pair, first.frame
	return s, first.err
}

func openPair(ctx context.Context, options Options) (msg stepMsg) {
	sources, err := options.Open()
	if err != nil {
		return stepMsg{err: err}
	}
	msg.pair, msg.frame, msg.err = versus.New(ctx, sources)
	return msg
}

// Init implements terminal.Page.
func (s *Screen) Init() tea.Cmd { return s.scheduleTick() }

// Update implements terminal.Page.
func (s *Screen) Update(msg tea.Msg) tea.Cmd {
	switch msg := msg.(type) {
	case tickMsg:
		return s.startStep()
	case stepMsg:
		s.isStepping = false
		if msg.err != nil {
			s.notice = msg.err.Error()
		}
		if msg.frame.Sides[0].Model != nil {
			s.pair, s.frame = msg.pair, msg.frame
		}
		return s.scheduleTick()
	case tea.KeyPressMsg:
		if key := msg.String(); key == "q" || key == "Q" {
			return tea.Quit
		}
		s.handleKey(msg.String())
		return s.scheduleTick()
	}
	return nil
}

func (s *Screen) handleKey(key string) {
	s.notice = ""
	switch key {
	case "space":
		s.options.Paused = !s.options.Paused
	case ".":
		s.options.Paused = true
		s.pending.stepCount++
	case "<":
		s.options.Speed = findAdjacentSpeed(s.options.Speed, -1)
	case ">":
		s.options.Speed = findAdjacentSpeed(s.options.Speed, 1)
	case "p":
		s.poolIndex = (s.poolIndex + 1) % max(len(s.frame.Sides[0].Model.Latest().Pools), 1)
	case "r":
		s.pending = request{restart: true}
	}
	if injection, ok := injectionsByKey[key]; ok {
		s.pending.commands = append(s.pending.commands, sample.Command{Type: sample.Inject, Pool: s.poolIndex, Injection: injection, CPU: sample.Unknown})
	}
}

// findAdjacentSpeed returns the nearest of speeds above speed, or below it if direction is negative.
func findAdjacentSpeed(speed float64, direction int) float64 {
	for i := range speeds {
		if lower := speeds[len(speeds)-1-i]; direction < 0 && lower < speed {
			return lower
		}
		if direction > 0 && speeds[i] > speed {
			return speeds[i]
		}
	}
	return speed
}

func (s *Screen) hasEnded() bool { return s.frame.Sides[0].Ended && s.frame.Sides[1].Ended }

// scheduleTick starts a step now for a pending request, and otherwise one refresh after the last.
func (s *Screen) scheduleTick() tea.Cmd {
	switch {
	case s.isStepping:
		return nil
	case s.pending.restart || s.pending.stepCount > 0 || len(s.pending.commands) > 0 && s.options.Paused:
		return s.startStep()
	case s.options.Paused || s.hasEnded():
		return nil
	}
	s.isStepping = true
	return tea.Tick(s.options.Refresh-time.Since(s.lastStep), func(time.Time) tea.Msg { return tickMsg{} })
}

func (s *Screen) startStep() tea.Cmd {
	ctx, options, pair, pending := s.ctx, s.options, s.pair, s.pending
	s.isStepping, s.lastStep, s.pending = true, time.Now(), request{}
	interval := time.Duration(options.Speed * float64(options.Refresh))
	if options.Paused {
		interval *= time.Duration(pending.stepCount)
	}
	return func() tea.Msg {
		if pending.restart {
			return openPair(ctx, options)
		}
		var sendErr error
		for _, command := range pending.commands {
			sendErr = errors.Join(sendErr, pair.Send(command))
		}
		frame, err := pair.Advance(ctx, interval)
		return stepMsg{pair, frame, errors.Join(sendErr, err)}
	}
}
