// Package tui is the dashboard: it renders a monitor's snapshots and maps input to monitor commands.
//
// Package view draws the tabs. This package draws the header, findings, controls and dialogs, and holds the key bindings.
package tui

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/tpviz/tpviz/internal/analysis/metrics"
	"github.com/tpviz/tpviz/internal/monitor"
	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/tui/terminal"
	"github.com/tpviz/tpviz/tui/view"
)

// Options configure a Dashboard.
type Options struct {
	// Monitor watches a source or recording that cannot be restarted. If it is nil, Open is required.
	Monitor *monitor.Monitor

	// Open starts a scenario. It is called after the previous monitor is closed.
	Open              func(scenario, variant string) (*monitor.Monitor, error)
	Scenario, Variant string     // the initial arguments of Open
	Scenarios         []Scenario // the entries of the scenario and variant pickers

	View         string // the name of the initial view
	HideFindings bool   // also the causes of waiting, which name the limit in effect
	Embedded     bool   // the parent page handles quitting and draws the key hints
	Highlight    Highlight
}

// Scenario describes a scenario that Options.Open can start.
type Scenario struct {
	Name, Summary string
	Variants      []string // excluding the default variant, ""
}

// Highlight selects the control, metric and load to emphasize.
type Highlight struct {
	Control string // a setting's name, "quota" or "variant"
	Metric  string // the name of a report's metric
	Load    string // the name of the load to chart
}

// Dashboard is a terminal.Page.
type Dashboard struct {
	options Options
	session *session

	snapshot      *monitor.View
	render        *view.RenderContext
	views         []view.View
	tabIndex      int
	isTracing     bool
	focusedWorker view.WorkerKey // the worker of the last Focus command

	controls    controlBar
	dialog      dialog
	notice      notice
	overhead    cpuOverhead
	keyBindings []binding
}

// New creates a dashboard. The caller must call Close.
func New(options Options) (*Dashboard, error) {
	d := &Dashboard{options: options, session: &session{monitor: options.Monitor}}
	if options.Monitor == nil {
		if _, err := d.session.replaceMonitor(options.Open, options.Scenario, options.Variant); err != nil {
			return nil, err
		}
	}
	d.keyBindings = slices.Concat(d.buildInjectionBindings(), d.buildSettingBindings(), d.buildNavigationBindings(), d.buildPlaybackBindings())
	d.setMonitor(d.session.monitor)
	d.selectInitialView()
	d.SetHighlight(options.Highlight)
	return d, nil
}

// selectInitialView selects Options.View, or else Pools for an uninstrumented process.
func (d *Dashboard) selectInitialView() {
	name := d.options.View
	if name == "" && !d.render.HasTaskData() {
		name = "pools"
	}
	d.showTab(max(slices.IndexFunc(d.views, func(v view.View) bool { return strings.EqualFold(v.Name(), name) }), 0))
}

// syncTracing traces the schedule only while its view is open, because tracing slows the target.
func (d *Dashboard) syncTracing() {
	_, isOpen := d.views[d.tabIndex].(*view.Schedule)
	if isOpen != d.isTracing {
		d.isTracing = isOpen
		d.Monitor().SetTracing(isOpen)
	}
}

// Run shows a dashboard on the terminal until the user quits.
func Run(ctx context.Context, options Options, terminalOptions terminal.Options) error {
	if err := terminal.Check(); err != nil && options.Monitor == nil {
		return err
	}
	d, err := New(options)
	if err != nil {
		return err
	}
	err = terminal.Show(ctx, d, terminalOptions)
	return errors.Join(err, d.Close())
}

// Monitor returns the monitor being shown, which a restart replaces.
func (d *Dashboard) Monitor() *monitor.Monitor { return d.options.Monitor }

// Variant returns the name of the scenario's variant being shown.
func (d *Dashboard) Variant() string { return d.options.Variant }

// CapturesInput reports whether a dialog or the value prompt is open and must receive every key.
func (d *Dashboard) CapturesInput() bool { return d.dialog != nil || d.controls.typing }

// SetHighlight sets the highlight and selects h.Control and h.Load.
func (d *Dashboard) SetHighlight(h Highlight) {
	d.options.Highlight = h
	if h.Load != "" {
		d.render.SelectLoad(h.Load)
	}
	if h.Control != "" {
		d.controls.selected = h.Control
	}
}

// Close stops the source and returns the joined Close errors of all monitors.
func (d *Dashboard) Close() error { return d.session.close() }

// setMonitor switches to m and resets the selection, because m may have a different topology.
func (d *Dashboard) setMonitor(m *monitor.Monitor) {
	d.options.Monitor, d.snapshot, d.views = m, nil, view.NewAll()
	d.options.Variant = cmp.Or(m.View().Info.Variant, d.options.Variant) // canonical spelling
	previous := d.render
	d.render, d.focusedWorker = view.NewRenderContext(metrics.New(m.View().Info)), view.NoWorker
	if previous != nil {
		d.render.SelectLoad(previous.GetLoadName())
	}
	d.notice, d.overhead, d.controls.lastRequest = notice{}, cpuOverhead{}, changeRequest{}
	d.isTracing = false
	d.syncTracing()
	d.refresh()
}

// refresh loads the monitor's latest snapshot.
func (d *Dashboard) refresh() {
	v := d.Monitor().View()
	if v == d.snapshot || d.session.restartFailed {
		return
	}
	if !d.options.HideFindings {
		d.render.Findings = v.Findings
	}
	if v.Model != nil {
		d.render.SetModel(v.Model)
	}
	d.render.Schedule, d.render.Replay = v.Schedule, v.Replay
	d.render.IsFinal = v.Ended && !v.Rewound
	d.render.Frozen, d.render.Changeable = v.Paused || v.Ended, v.Info.Capabilities.Set && !v.Ended
	d.render.SlowMotion = v.Info.Capabilities.ControlClock && v.Speed <= maxSlowMotionSpeed || (v.Paused || v.Replay) && d.isSingleStepped()
	hasNewNotice := d.notice.update(v.Notice)
	if hasNewNotice && v.Notice.Failed {
		d.controls.lastRequest = changeRequest{}
	}
	if !d.render.Frozen {
		d.overhead.update(v)
	}
	d.snapshot = v
}

const maxSlowMotionSpeed = 0.1 // at or below this speed, a simulation reports individual tasks

// isSingleStepped reports whether the latest event is a single scheduling decision.
func (d *Dashboard) isSingleStepped() bool {
	events := &d.render.Model.Events
	return events.Len() > 0 && (events.Ago(0).Kind == sample.EventDecision || events.Ago(0).Kind == sample.EventStole)
}

type updatedMsg struct{ monitor *monitor.Monitor }

// Init implements terminal.Page.
func (d *Dashboard) Init() tea.Cmd {
	m := d.Monitor()
	return func() tea.Msg {
		if _, open := <-m.Updates(); !open {
			return nil
		}
		return updatedMsg{m}
	}
}

// Update implements terminal.Page.
func (d *Dashboard) Update(msg tea.Msg) tea.Cmd {
	switch msg := msg.(type) {
	case updatedMsg:
		if msg.monitor == d.Monitor() {
			d.refresh()
			return d.Init()
		}
	case openedMsg:
		return d.handleOpened(msg)
	case terminal.SuspendingMsg:
		d.Monitor().Send(sample.Command{Type: sample.Pause})
	case tea.ResumeMsg:
		d.Monitor().Send(sample.Command{Type: sample.Resume})
	case tea.KeyPressMsg, tea.PasteMsg, tea.MouseClickMsg, tea.MouseWheelMsg, tea.MouseMotionMsg:
		cmd := d.handleInput(msg)
		d.syncFocusedWorker()
		return cmd
	}
	return nil
}

// syncFocusedWorker sends Focus when the opened worker changes. Stack traces are too costly to sample for all.
func (d *Dashboard) syncFocusedWorker() {
	if opened := d.render.OpenedWorker; opened != d.focusedWorker {
		d.focusedWorker = opened
		d.Monitor().Send(sample.Command{Type: sample.Focus, Pool: opened.Pool, Worker: opened.ID})
	}
}
