package terminal

import (
	"context"
	"os"

	tea "charm.land/bubbletea/v2"
	"golang.org/x/sys/windows"
)

var watchdogIgnoredSignals = []os.Signal{os.Interrupt}

func (c *console) enableEscapeSequences() {
	addConsoleMode(c.input, windows.ENABLE_VIRTUAL_TERMINAL_INPUT)
	addConsoleMode(c.output, windows.ENABLE_VIRTUAL_TERMINAL_PROCESSING|windows.DISABLE_NEWLINE_AUTO_RETURN)
}

func addConsoleMode(file *os.File, flags uint32) {
	var mode uint32
	if handle := windows.Handle(file.Fd()); windows.GetConsoleMode(handle, &mode) == nil {
		_ = windows.SetConsoleMode(handle, mode|flags)
	}
}

// Windows has no job control, and reports a resize as console input.

func (*console) isForeground() bool                     { return true }
func (*console) waitForForeground(context.Context) bool { return true }

type signals struct{}

func subscribeToSignals() signals                     { return signals{} }
func (signals) forward(context.Context, *tea.Program) {}
func (signals) canStop() bool                         { return false }
func (signals) stopProcess(bool)                      {}
func (signals) close()                                {}
