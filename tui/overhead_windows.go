package tui

import (
	"time"

	"golang.org/x/sys/windows"
)

// getProcessCPUTime returns the CPU time of this process, or 0 if it is unknown.
func getProcessCPUTime() time.Duration {
	var created, exited, kernel, user windows.Filetime
	_ = windows.GetProcessTimes(windows.CurrentProcess(), &created, &exited, &kernel, &user)
	ticks := func(t windows.Filetime) time.Duration {
		return time.Duration(t.HighDateTime)<<32 | time.Duration(t.LowDateTime)
	}
	return (ticks(kernel) + ticks(user)) * 100
}
