package monitor

import (
	"github.com/tpviz/tpviz/internal/sample"
)

// SetTracing asks for View.Schedule, or stops asking. Options.Trace keeps tracing on regardless.
func (m *Monitor) SetTracing(enabled bool) {
	m.requests.push(func(c *playbackController) {
		c.showsSchedule = enabled
		if m.source != nil && !m.alwaysTraces {
			setSourceTracing(m.source, enabled)
		}
	})
}

func setSourceTracing(source sample.Source, enabled bool) {
	command := sample.Command{Type: sample.Trace}
	if enabled {
		command.Argument = 1
	}
	_ = source.Send(command) // a source that cannot trace says so in its samples, or has ended
}

// loadReplaySchedule publishes the part of a recording's schedule around the time shown.
func (c *playbackController) loadReplaySchedule() error {
	m, at := c.monitor, c.at
	if m.replay == nil || !c.showsSchedule || at >= c.loadedSchedule.Start && at < c.loadedSchedule.End {
		return nil
	}
	history, valid, err := m.replay.LoadSchedule(at)
	c.loadedSchedule = valid
	m.updateView(func(v *View) bool {
		v.Schedule = history
		return true
	})
	return err
}
