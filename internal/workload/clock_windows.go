package workload

import (
	"sync"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"
)

var (
	kernel32           = windows.NewLazySystemDLL("kernel32.dll")
	performanceCounter = kernel32.NewProc("QueryPerformanceCounter")

	frequency = sync.OnceValue(func() int64 { return queryInt64(kernel32.NewProc("QueryPerformanceFrequency")) })
)

func queryInt64(proc *windows.LazyProc) (n int64) {
	_, _, _ = syscall.SyscallN(proc.Addr(), uintptr(unsafe.Pointer(&n)))
	return n
}

// Now reads a monotonic clock with sub-microsecond resolution. On Windows, time.Now advances in timer ticks.
func Now() time.Duration {
	ticks, perSecond := queryInt64(performanceCounter), frequency()
	return time.Duration(ticks/perSecond)*time.Second + time.Duration(ticks%perSecond*int64(time.Second)/perSecond)
}
