package terminal

import (
	"os/signal"
	"runtime"
	"unsafe"

	"golang.org/x/sys/unix"
)

// resetStopSignal gives SIGTSTP its default action. After signal.Reset, the Go runtime would keep
// its handler and drop the signal.
func resetStopSignal() {
	signal.Ignore(unix.SIGTSTP) // makes the next signal.Notify install the handler again
	const signalSetBytes = 8
	var defaultAction [4]uint64 // a zeroed struct sigaction is SIG_DFL
	_, _, _ = unix.RawSyscall6(unix.SYS_RT_SIGACTION, uintptr(unix.SIGTSTP), uintptr(unsafe.Pointer(&defaultAction)), 0, signalSetBytes, 0, 0)
}

// raiseStopSignal signals the calling thread, so that the stop happens before it returns.
func raiseStopSignal() {
	resetStopSignal()
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	_ = unix.Tgkill(unix.Getpid(), unix.Gettid(), unix.SIGTSTP)
}
