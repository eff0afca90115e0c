package workload

import (
	"math"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/tpviz/tpviz/internal/sample"
)

const futexWait, futexWake = 128, 129 // with FUTEX_PRIVATE_FLAG

// sleepOnce waits on a futex for d or until Cancel. Go's timers would round d up to a millisecond.
func (r *Runner) sleepOnce(d time.Duration) {
	timeout := unix.NsecToTimespec(int64(d))
	_, _, _ = unix.Syscall6(unix.SYS_FUTEX, uintptr(unsafe.Pointer(&r.cancelled)), futexWait, 0, uintptr(unsafe.Pointer(&timeout)), 0, 0)
}

func (r *Runner) wakeSleepers() {
	_, _, _ = unix.Syscall(unix.SYS_FUTEX, uintptr(unsafe.Pointer(&r.cancelled)), futexWake, math.MaxInt32)
}

// MinimizeTimerSlack lowers the calling thread's timer slack from 50 µs to 1 µs. The thread must exit with
// its goroutine.
func MinimizeTimerSlack() { _ = unix.Prctl(unix.PR_SET_TIMERSLACK, uintptr(time.Microsecond), 0, 0, 0) }

// RequestShortTimeSlice lowers the calling thread's scheduler slice, which reduces its wake-up latency
// without changing its CPU share (Linux 6.12 and later). The thread must exit with its goroutine.
func RequestShortTimeSlice() {
	if attr, err := unix.SchedGetAttr(0, 0); err == nil && attr.Policy == unix.SCHED_NORMAL {
		attr.Runtime = uint64(100 * time.Microsecond)
		_ = unix.SchedSetAttr(0, attr, 0)
	}
}

// IncreaseNice permanently adds levels to the calling thread's nice value. The thread must exit with its
// goroutine.
func IncreaseNice(levels int) {
	const thisThread, rawNeutral = 0, 20 // getpriority returns 20 minus the nice value
	if raw, err := unix.Getpriority(unix.PRIO_PROCESS, thisThread); err == nil {
		_ = unix.Setpriority(unix.PRIO_PROCESS, thisThread, rawNeutral-raw+levels)
	}
}

// CurrentCPU returns the ID of the CPU that the caller is on, or sample.Unknown.
func CurrentCPU() int {
	var cpu uint32
	if _, _, errno := unix.RawSyscall(unix.SYS_GETCPU, uintptr(unsafe.Pointer(&cpu)), 0, 0); errno != 0 {
		return sample.Unknown
	}
	return int(cpu)
}
