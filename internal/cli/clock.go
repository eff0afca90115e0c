package cli

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tpviz/tpviz/internal/monitor"
	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/source/sim"
)

// clockFlags are --speed and --paused: the initial state of a simulation's or a replay's clock.
type clockFlags struct {
	speed  float64
	paused bool
}

// addClockFlags adds flags that accept a speed above 0 and at least minSpeed.
func addClockFlags(cmd *cobra.Command, minSpeed float64) *clockFlags {
	f := &clockFlags{speed: 1}
	addParsedFlag(cmd, "speed", "run the clock this many times as fast (default 1)", func(text string) (err error) {
		f.speed, err = strconv.ParseFloat(strings.TrimRight(strings.TrimSpace(text), "xX"), 64)
		if err != nil || !(f.speed > 0) {
			return fmt.Errorf("speed must be a number above 0, not %q", text)
		}
		if f.speed < minSpeed {
			return fmt.Errorf("speed must be at least %g, not %s", minSpeed, text)
		}
		return nil
	})
	cmd.Flags().BoolVar(&f.paused, "paused", false, "start with the clock paused")
	return f
}

func (f clockFlags) isDefault() bool { return f == clockFlags{speed: 1} }

var errClockNeedsSimulation = newInputError(errors.New("--speed and --paused apply to a simulation's clock: add --sim " + sim.Presets[0].Name))

// watch starts a monitor on source, with a simulation's clock in the state that the flags give.
func (f clockFlags) watch(source sample.Source, options monitor.Options) *monitor.Monitor {
	if f.isDefault() || !source.Info().Capabilities.ControlClock {
		return monitor.Watch(source, options)
	}
	// The monitor applies its controls asynchronously, by when the clock would have advanced.
	_ = source.Send(sample.Command{Type: sample.SetSpeed, Argument: f.speed}) // the flag's parser has checked it
	if f.paused {
		_ = source.Send(sample.Command{Type: sample.Pause})
	}
	m := monitor.Watch(source, options)
	f.apply(m)
	return m
}

func (f clockFlags) apply(m *monitor.Monitor) {
	if f.paused {
		m.TogglePause()
	}
	m.SetSpeed(f.speed)
}
