package subprocess

import (
	"errors"
	"fmt"
	"time"

	"golang.org/x/sys/unix"
)

// maxStopDuration is how long the child may stay stopped while this process runs.
const maxStopDuration = 2 * time.Second

var errStopped = fmt.Errorf("it was stopped by a signal such as SIGSTOP for more than %v, so tpviz killed it", maxStopDuration)

// waitForExitOrStop returns nil when the child has exited, and errStopped when it has been stopped
// for maxStopDuration. It does not reap the child.
func waitForExitOrStop(pid int) error {
	// Counting polls leaves out time for which this process was itself stopped.
	const pollCount = 20
	for isStopped(pid, 0) {
		for poll := 0; isStopped(pid, unix.WNOHANG); poll++ {
			if poll == pollCount {
				return errStopped
			}
			time.Sleep(maxStopDuration / pollCount)
		}
	}
	return nil
}

// isStopped waits until the child is stopped or has exited, unless options has WNOHANG.
func isStopped(pid, options int) bool {
	const cldStopped = 5 // CLD_STOPPED in signal.h
	for {
		var info unix.Siginfo
		err := unix.Waitid(unix.P_PID, pid, &info, options|unix.WEXITED|unix.WSTOPPED|unix.WNOWAIT, nil)
		if !errors.Is(err, unix.EINTR) {
			return err == nil && info.Code == cldStopped
		}
	}
}
