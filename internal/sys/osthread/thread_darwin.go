package osthread

import (
	"os"
	"syscall"
	"unsafe"
)

// Thread is one thread of this process.
type Thread struct{ id int }

// Package initialisation runs on the main thread.
var mainThreadID = CurrentID()

// CurrentID returns the ID of the calling thread.
func CurrentID() int {
	id, _, _ := syscall.RawSyscall(syscall.SYS_THREAD_SELFID, 0, 0, 0)
	return int(id)
}

// Yield does nothing: threads are not pinned, so none waits for this CPU in particular.
func Yield() {}

func isMainThread() bool { return CurrentID() == mainThreadID }

func initCurrentThread(string) *Thread { return &Thread{id: CurrentID()} }

func (t *Thread) close() {}

// SetAffinity returns ErrUnsupported.
func (t *Thread) SetAffinity(...int) error { return ErrUnsupported }

// SetPreferredCPU returns ErrUnsupported.
func (t *Thread) SetPreferredCPU(int, []int) error { return ErrUnsupported }

// AffinityDiffers returns false: this platform has no thread affinity.
func (t *Thread) AffinityDiffers(...int) bool { return false }

// ReadProcessAffinity returns nil: the process may run anywhere.
func ReadProcessAffinity() []int { return nil }

// threadInfo is struct proc_threadinfo in sys/proc_info.h.
type threadInfo struct {
	user, system uint64
	_            [2]int32
	state        int32
	_            [5]int32
	_            [64]byte
}

func (t *Thread) readInfo() (info threadInfo, known bool) {
	const callPIDInfo, byThreadID = 2, 15
	n, _, errno := syscall.RawSyscall6(syscall.SYS_PROC_INFO, callPIDInfo, uintptr(os.Getpid()), byThreadID,
		uintptr(t.id), uintptr(unsafe.Pointer(&info)), unsafe.Sizeof(info))
	return info, errno == 0 && n == unsafe.Sizeof(info)
}

// ReadCPUClock returns a reading that advances only when the thread runs.
func (t *Thread) ReadCPUClock() (reading int64, known bool) {
	info, known := t.readInfo()
	return int64(info.user + info.system), known
}

// IsSleeping reports whether the thread is neither on a CPU nor waiting for one.
func (t *Thread) IsSleeping() (sleeping, known bool) {
	const waiting, uninterruptible = 3, 4
	info, known := t.readInfo()
	return info.state == waiting || info.state == uninterruptible, known
}
