package tui

import (
	"context"
	"io"
	"regexp"
	"testing"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/tpviz/tpviz/internal/monitor"
	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/source/sim"
	"github.com/tpviz/tpviz/scenarios"
	"github.com/tpviz/tpviz/tui/canvas"
)

const waitTimeout = 20 * time.Second

const busyScenario = `
name = "busy"
[[load]]
name = "api"
utilization = 0.7
steps = [{ cpu = "exp(8ms)" }, { block = "exp(20ms)", chance = 0.1 }]
`

// newSimulation returns an endless simulation. Unless paced, Next returns immediately.
func newSimulation(tb testing.TB, scenario, machine string, overrides scenarios.Overrides, paced bool) sample.Source {
	tb.Helper()
	file, err := scenarios.Parse("test.toml", []byte(scenario))
	if err != nil {
		tb.Fatal(err)
	}
	top, err := sim.LoadMachine(machine)
	if err != nil {
		tb.Fatal(err)
	}
	resolved, err := file.Resolve(scenarios.Machine{Topology: top}, overrides)
	if err != nil {
		tb.Fatal(err)
	}
	return sim.New(sim.Config{Scenario: resolved, Topology: top, Machine: machine, Endless: true, Paced: paced})
}

// fakeSource returns its samples immediately, then blocks or returns io.EOF.
type fakeSource struct {
	info        sample.Info
	samples     []*sample.Sample
	endsWithEOF bool
	commands    chan sample.Command
}

// recordSamples records the first samples of a source, and closes it.
func recordSamples(tb testing.TB, source sample.Source, samples int) fakeSource {
	tb.Helper()
	defer source.Close()
	c := fakeSource{info: source.Info()}
	for range samples {
		s, err := source.Next(tb.Context(), 100*time.Millisecond)
		if err != nil {
			tb.Fatal(err)
		}
		c.samples = append(c.samples, s)
	}
	return c
}

func (c *fakeSource) Info() sample.Info { return c.info }
func (c *fakeSource) Close() error      { return nil }

func (c *fakeSource) Send(command sample.Command) error {
	select {
	case c.commands <- command:
	default:
	}
	return nil
}

func (c *fakeSource) Next(ctx context.Context, _ time.Duration) (*sample.Sample, error) {
	switch {
	case len(c.samples) > 0:
		s := c.samples[0]
		c.samples = c.samples[1:]
		return s, nil
	case c.endsWithEOF:
		return nil, io.EOF
	}
	<-ctx.Done()
	return nil, ctx.Err()
}

// testingT is the common subset of testing.TB and rapid.T.
type testingT interface {
	Helper()
	Fatalf(string, ...any)
	Cleanup(func())
}

// driver operates a dashboard without a terminal.
type driver struct {
	*Dashboard
	t             testingT
	width, height int
	canvas        canvas.Canvas
}

func newDriver(t testingT, options Options) *driver {
	t.Helper()
	d, err := New(options)
	if err != nil {
		t.Fatalf("%v", err)
	}
	t.Cleanup(func() { _ = d.Close() })
	return &driver{Dashboard: d, t: t, width: 80, height: 24}
}

// replaySamples opens a dashboard on c and waits for its last sample.
func replaySamples(t testingT, c fakeSource) *driver {
	t.Helper()
	var last time.Duration
	if len(c.samples) > 0 {
		last = c.samples[len(c.samples)-1].At
	}
	ui := newDriver(t, Options{Monitor: monitor.Watch(&c, monitor.Options{})})
	ui.waitUntil("the last sample", func() bool { return ui.snapshot.At >= last && ui.snapshot.Ended == c.endsWithEOF })
	return ui
}

func (ui *driver) renderScreen() string {
	ui.refresh()
	ui.Draw(ui.canvas.Reset(ui.width, ui.height))
	return ui.canvas.String()
}

func (ui *driver) waitUntil(description string, done func() bool) {
	ui.t.Helper()
	deadline := time.After(waitTimeout)
	for ui.refresh(); !done(); ui.refresh() {
		select {
		case <-ui.Monitor().Updates():
		case <-deadline:
			ui.t.Fatalf("timed out waiting for %s; screen:\n%s", description, ui.renderScreen())
		}
	}
}

// waitForScreen waits for the screen to match a regular expression.
func (ui *driver) waitForScreen(pattern string) {
	ui.t.Helper()
	expected := regexp.MustCompile(pattern)
	ui.waitUntil(pattern, func() bool { return expected.MatchString(ui.renderScreen()) })
}

var keyCodes = map[string]rune{
	"up": tea.KeyUp, "down": tea.KeyDown, "left": tea.KeyLeft, "right": tea.KeyRight, "enter": tea.KeyEnter,
	"esc": tea.KeyEscape, "tab": tea.KeyTab, "space": tea.KeySpace, "home": tea.KeyHome, "end": tea.KeyEnd,
	"pgup": tea.KeyPgUp, "pgdown": tea.KeyPgDown, "backspace": tea.KeyBackspace,
}

// pressKeys renders a frame before each key, like the event loop, and reports whether the dashboard quit.
func (ui *driver) pressKeys(keys ...string) (quit bool) {
	for _, key := range keys {
		ui.renderScreen()
		msg := tea.KeyPressMsg{Code: keyCodes[key]}
		if msg.Code == 0 {
			msg.Code, msg.Text = []rune(key)[0], key
		}
		if cmd := ui.Update(msg); cmd != nil {
			result := cmd()
			_, quit = result.(tea.QuitMsg)
			ui.Update(result)
		}
	}
	return quit
}
