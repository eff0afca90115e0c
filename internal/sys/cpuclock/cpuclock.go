// Package cpuclock reads the kernel's CPU-time clocks, which count nanoseconds where /proc counts ticks.
package cpuclock

import "github.com/tpviz/tpviz/internal/sample"

// ReadProcess returns the CPU time of any process, exited threads included. It is Unknown if the
// process is gone, and on systems other than Linux.
func ReadProcess(pid int) sample.Nanos { return readClock(pid, processClock) }

// ReadThread returns the CPU time of a thread of this process, or Unknown.
func ReadThread(tid int) sample.Nanos { return readClock(tid, threadClock) }

// The low bits of a Linux CPU clock's ID.
const (
	processClock = 2
	threadClock  = 6
)
