//go:build unix && !linux

package terminal

import "golang.org/x/sys/unix"

// resetStopSignal does nothing: once the Go runtime has handled SIGTSTP, only cgo could restore
// its default action.
func resetStopSignal() {}

// raiseStopSignal uses SIGTTOU, which has the same default action as SIGTSTP.
func raiseStopSignal() { _ = unix.Kill(unix.Getpid(), unix.SIGTTOU) }
