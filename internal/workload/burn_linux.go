package workload

import (
	"time"
	_ "unsafe" // for go:linkname
)

// The runtime keeps these three open to linkname: see go.dev/issue/67401.

//go:linkname entersyscall runtime.entersyscall
func entersyscall()

//go:linkname exitsyscall runtime.exitsyscall
func exitsyscall()

//go:linkname nanotime runtime.nanotime
func nanotime() int64

// burnCPUInSyscall runs a busy loop for d of wall time with the goroutine in the syscall state, like a cgo
// call. Otherwise the runtime would preempt it every 10 ms, adding context switches and blocking, and a GC
// would wait for the kernel to schedule every worker. Between entersyscall and exitsyscall it must not grow
// its stack or write a pointer.
//
//go:nosplit
//go:norace
func (r *Runner) burnCPUInSyscall(d time.Duration) {
	entersyscall()
	state := uint64(d) | 1
	for deadline := nanotime() + int64(d); nanotime() < deadline && state != 0 && r.cancelled == 0; {
		state = xorshift(state)
	}
	exitsyscall()
}
