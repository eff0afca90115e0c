package tui

import (
	"errors"
	"slices"
	"sync"

	tea "charm.land/bubbletea/v2"

	"github.com/tpviz/tpviz/internal/monitor"
)

// session owns the running monitor. Starting and stopping a source is slow, so it runs outside the UI goroutine
// and can overlap with close.
type session struct {
	mu       sync.Mutex
	monitor  *monitor.Monitor
	closeErr error
	closed   bool

	// Only the UI goroutine accesses these fields.
	restarting    bool
	restartFailed bool // the displayed monitor is closed and has no replacement
}

func (s *session) replaceMonitor(open func(scenario, variant string) (*monitor.Monitor, error), scenario, variant string) (m *monitor.Monitor, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return nil, errors.New("the dashboard has closed")
	}
	s.closeMonitor()
	s.monitor, err = open(scenario, variant)
	return s.monitor, err
}

func (s *session) closeMonitor() {
	if s.monitor != nil {
		s.closeErr, s.monitor = errors.Join(s.closeErr, s.monitor.Close()), nil
	}
}

func (s *session) close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed = true
	s.closeMonitor()
	return s.closeErr
}

type openedMsg struct {
	session           *session
	monitor           *monitor.Monitor
	scenario, variant string
	err               error
}

// Restart replaces the current run with scenario and variant. It does nothing during another restart.
func (d *Dashboard) Restart(scenario, variant string) tea.Cmd {
	s, open := d.session, d.options.Open
	if s.restarting || open == nil {
		return nil
	}
	s.restarting = true
	d.notice.show("starting "+scenario+" "+variant, false)
	return func() tea.Msg {
		m, err := s.replaceMonitor(open, scenario, variant)
		return openedMsg{s, m, scenario, variant, err}
	}
}

func (d *Dashboard) handleOpened(msg openedMsg) tea.Cmd {
	if msg.session != d.session {
		return nil
	}
	d.session.restarting, d.session.restartFailed = false, msg.err != nil
	if msg.err != nil {
		stopped := *d.snapshot
		stopped.Ended = true
		d.snapshot, d.render.Frozen, d.notice.text = &stopped, true, ""
		d.dialog = &textDialog{title: "could not start " + msg.scenario, write: newTextWriter(msg.err.Error() + "\n\nr tries " + d.options.Scenario + " again; s picks another scenario.")}
		return nil
	}
	d.options.Scenario, d.options.Variant = msg.scenario, msg.variant
	d.setMonitor(msg.monitor)
	return d.Init()
}

// listVariants returns the scenario's variants, the default ("") first, or nil if it has no others.
func (d *Dashboard) listVariants() []string {
	i := slices.IndexFunc(d.options.Scenarios, func(s Scenario) bool { return s.Name == d.options.Scenario })
	if i < 0 || len(d.options.Scenarios[i].Variants) == 0 {
		return nil
	}
	return append([]string{""}, d.options.Scenarios[i].Variants...)
}
