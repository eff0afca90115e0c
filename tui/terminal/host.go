package terminal

import (
	"context"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"github.com/tpviz/tpviz/tui/canvas"
	"github.com/tpviz/tpviz/tui/theme"
)

// The messages for SIGTSTP, SIGCONT and SIGWINCH.
type (
	stopMsg     struct{}
	continueMsg struct{}
	resizeMsg   struct{}
)

// host is the one Bubble Tea model.
type host struct {
	ctx             context.Context
	page            Page
	console         *console
	signals         signals
	screen          *screen
	appearance      theme.Appearance
	palette         *canvas.Palette
	queryBackground bool
	frame           canvas.Canvas
}

func (h *host) Init() tea.Cmd {
	if h.queryBackground {
		_, _ = h.console.output.WriteString(ansi.RequestBackgroundColor)
	}
	return h.page.Init()
}

func (h *host) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	switch msg := msg.(type) {
	case tea.BackgroundColorMsg:
		if h.queryBackground && h.appearance.Light == msg.IsDark() {
			h.appearance.Light = !h.appearance.Light
			h.palette = h.appearance.NewPalette()
		}
	case stopMsg:
		return h, h.suspend(false)
	case continueMsg: // SIGSTOP cannot be caught, and the shell may have reset the terminal since
		h.acquireTerminal()
	case tea.KeyPressMsg:
		switch key := msg.String(); {
		case key == "ctrl+c":
			return h, tea.Quit
		case key == "ctrl+l":
			h.screen.invalidate()
		case key == "ctrl+z" && h.signals.canStop():
			return h, h.suspend(true)
		}
	}
	return h, h.page.Update(msg)
}

func (h *host) View() tea.View {
	if h.console.isForeground() {
		h.page.Draw(h.frame.Reset(h.console.getSize()))
		h.screen.paint(&h.frame, h.palette)
	}
	return tea.View{}
}

// suspend stops the process, and returns once it runs in the foreground again.
func (h *host) suspend(wholeGroup bool) tea.Cmd {
	suspendCommand := h.page.Update(SuspendingMsg{})
	h.releaseTerminal()
	h.signals.stopProcess(wholeGroup)
	h.acquireTerminal()
	return tea.Batch(suspendCommand, h.page.Update(tea.ResumeMsg{}))
}

func (h *host) acquireTerminal() {
	if !h.console.isForeground() {
		h.screen.leave()
	}
	if h.console.waitForForeground(h.ctx) {
		h.console.setRawMode()
		h.screen.invalidate()
	}
}

func (h *host) releaseTerminal() {
	h.screen.leave()
	if h.console.isForeground() { // otherwise the modes are the shell's
		h.console.restoreModes()
	}
}
