//go:build unix

package tui

import (
	"syscall"
	"time"
)

// getProcessCPUTime returns the CPU time of this process, or 0 if it is unknown.
func getProcessCPUTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
