package tui

import (
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/tpviz/tpviz/tui/view"
	"github.com/tpviz/tpviz/tui/widget"
)

// handleInput dispatches msg to the dialog, the value prompt or the dashboard, in that priority.
func (d *Dashboard) handleInput(msg tea.Msg) tea.Cmd {
	key, isKey := msg.(tea.KeyPressMsg)
	if d.CapturesInput() && isKey && key.String() == "q" && !d.options.Embedded && !d.acceptsText() {
		return tea.Quit
	}
	switch {
	case d.dialog != nil:
		cmd, done := d.dialog.update(msg)
		if done {
			d.dialog = nil
		}
		return cmd
	case d.controls.typing:
		return d.handleValueInput(msg)
	case isKey:
		return d.handleKey(key.String())
	}
	switch msg := msg.(type) {
	case tea.MouseWheelMsg:
		d.moveSelection(widget.GetWheelDelta(msg))
	case tea.MouseClickMsg:
		if target, xFraction, ok := d.render.HitTest(msg.X, msg.Y); ok && msg.Button == tea.MouseLeft {
			return d.handleClick(target, xFraction)
		}
	case tea.MouseMotionMsg:
		if target, xFraction, ok := d.render.HitTest(msg.X, msg.Y); ok && (target.Kind == view.ScrubTarget || target.Kind == view.TimeTarget) {
			return d.handleClick(target, xFraction)
		}
	}
	return nil
}

// acceptsText reports whether "q" is text input. The value prompt accepts only numbers and durations.
func (d *Dashboard) acceptsText() bool {
	p, picking := d.dialog.(*picker)
	return picking && p.Searching()
}

func (d *Dashboard) handleClick(target view.Target, xFraction float64) tea.Cmd {
	switch target.Kind {
	case view.CPUTarget:
		d.render.CPUIndex, d.controls.focused = target.Index, false
	case view.RowTarget:
		d.controls.focused = false
		if selector, ok := d.views[d.tabIndex].(view.RowSelector); ok {
			selector.Select(d.render, target.Index)
		}
	case view.ColumnTarget:
		if workers, ok := d.views[d.tabIndex].(*view.Workers); ok {
			workers.Sort(target.Index)
		}
	case view.TimeTarget:
		if scheduleView, ok := d.views[d.tabIndex].(*view.Schedule); ok {
			scheduleView.PlaceCursor(target.Index, xFraction)
		}
	case view.TabTarget:
		d.showTab(target.Index)
	case view.ControlTarget:
		if controls := d.listControls(); target.Index < len(controls) {
			d.controls.selected, d.controls.focused = controls[target.Index].name, true
		}
	case view.KeyTarget:
		return d.handleKey(string(rune(target.Index)))
	case view.ScrubTarget:
		d.Monitor().Seek(d.snapshot.Oldest + time.Duration(xFraction*float64(d.snapshot.Newest-d.snapshot.Oldest)))
	}
	return nil
}

func (d *Dashboard) showTab(tab int) {
	d.tabIndex, d.controls.focused, d.render.OpenedWorker = tab, false, view.NoWorker
	d.syncTracing()
}

func (d *Dashboard) moveSelection(rows int) {
	d.controls.focused = false
	if navigable, ok := d.views[d.tabIndex].(view.Navigable); ok {
		navigable.MoveSelection(d.render, rows)
	} else {
		d.render.CPUIndex = max(min(d.render.CPUIndex+rows, len(d.render.Tree.Order)-1), 0)
		d.notice.show("selected cpu "+view.FormatInteger(float64(d.render.SelectedCPUID())), false)
	}
}

// getOpenHint returns the label of the view's Enter action, or "" if there is none or a control has the focus.
func (d *Dashboard) getOpenHint() string {
	if navigable, ok := d.views[d.tabIndex].(view.Navigable); ok && (!d.controls.focused || !d.canChange()) {
		return navigable.OpenHint(d.render)
	}
	return ""
}

func (d *Dashboard) handleEnter() {
	if navigable, ok := d.views[d.tabIndex].(view.Navigable); ok && d.getOpenHint() != "" {
		navigable.Open(d.render)
	} else if d.render.OpenedWorker == view.NoWorker || d.controls.focused {
		d.startTyping()
	}
}

func (d *Dashboard) handleEscape() {
	if navigable, ok := d.views[d.tabIndex].(view.Navigable); ok && navigable.Back(d.render) {
		return
	}
	d.controls.focused = false
	if d.snapshot.Rewound && !d.snapshot.Replay {
		d.Monitor().SeekToLatest()
	}
}
