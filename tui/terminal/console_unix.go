//go:build unix

package terminal

import (
	"context"
	"os"
	"os/signal"
	"time"

	tea "charm.land/bubbletea/v2"
	"golang.org/x/sys/unix"
)

// Ignoring SIGTTOU lets the watchdog set the terminal's modes after the shell has taken it back.
var watchdogIgnoredSignals = []os.Signal{unix.SIGINT, unix.SIGTERM, unix.SIGHUP, unix.SIGQUIT, unix.SIGTSTP, unix.SIGTTOU}

func (*console) enableEscapeSequences() {}

// isForeground reports whether this process may use the terminal. That is always so if it is not
// the controlling terminal, for which TIOCGPGRP fails.
func (c *console) isForeground() bool {
	foregroundGroup, err := unix.IoctlGetInt(int(c.input.Fd()), unix.TIOCGPGRP)
	ownGroup, _ := unix.Getpgid(0)
	return err != nil || foregroundGroup == ownGroup
}

// signalDeliveryDelay lets a SIGTERM that came with a SIGCONT, as from the shell's kill, cancel
// the context before the process stops again.
const signalDeliveryDelay = 100 * time.Millisecond

// waitForForeground keeps a background job stopped until fg. It returns false if ctx ends first.
func (c *console) waitForForeground(ctx context.Context) bool {
	for !c.isForeground() {
		select {
		case <-ctx.Done():
			return false
		case <-time.After(signalDeliveryDelay):
		}
		if !c.isForeground() {
			_ = unix.Kill(0, unix.SIGTTOU)
		}
	}
	return true
}

// signals receives the signals of job control and resizing.
type signals chan os.Signal

var signalMessages = map[os.Signal]tea.Msg{unix.SIGTSTP: stopMsg{}, unix.SIGCONT: continueMsg{}, unix.SIGWINCH: resizeMsg{}}

func subscribeToSignals() signals {
	s := make(signals, len(signalMessages))
	for subscribed := range signalMessages {
		signal.Notify(s, subscribed)
	}
	return s
}

// forward sends the signals to program as messages until ctx ends.
func (s signals) forward(ctx context.Context, program *tea.Program) {
	for {
		select {
		case <-ctx.Done():
			return
		case received := <-s:
			program.Send(signalMessages[received])
		}
	}
}

func (signals) canStop() bool { return true }

// stopProcess stops this process, and with wholeGroup the rest of its process group, and returns
// when it is continued. It returns at once in an orphaned process group, as under ssh -t: the
// kernel discards the signal there, because no shell could continue the process.
func (s signals) stopProcess(wholeGroup bool) {
	signal.Ignore(unix.SIGTSTP)
	if wholeGroup {
		_ = unix.Kill(0, unix.SIGTSTP)
	}
	raiseStopSignal()
	signal.Notify(s, unix.SIGTSTP)
}

func (s signals) close() {
	signal.Stop(s)
	resetStopSignal()
}
