package threadwait

import (
	"golang.org/x/sys/unix"

	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/sys/procstat"
)

// The constants of linux/futex.h.
const (
	futexWait, futexLockPI, futexLockPI2 = 0, 6, 13

	futexOperationMask = 0x7f
	futexWaitersBit    = 1 << 31
	futexTIDMask       = 1<<30 - 1
)

const (
	glibcContended = 2
	// glibcOwnerOffset is that of __owner in pthread_mutex_t, and __nusers follows it.
	glibcOwnerOffset = 8
	// muslLockedWithoutOwner is EBUSY, which a mutex of the default type holds in place of a TID.
	muslLockedWithoutOwner = 16
	// A musl condition variable waits for the same value as a glibc mutex, but on its own stack frame.
	maxStackFrameBytes = 512
)

// GetFutex returns the address that call waits on and whether it has a timeout, or 0 if it is no futex wait.
func GetFutex(call procstat.Syscall) (address uint64, hasTimeout bool) {
	if call.Number != unix.SYS_FUTEX {
		return 0, false
	}
	return call.Arguments[0], call.Arguments[3] != 0
}

// classifyFutex recognizes the contended mutexes of glibc and musl. Every other futex is ambiguous.
func classifyFutex(call procstat.Syscall, process Process) Wait {
	address, hasTimeout := GetFutex(call)
	operation, value := call.Arguments[1]&futexOperationMask, uint32(call.Arguments[2])
	lock := Wait{Class: Blocked, Reason: sample.WaitLock, LockAddress: address, HasTimeout: hasTimeout}
	var mutex [glibcOwnerOffset + 8]byte
	readWord := func(offset int) uint32 { return native.Uint32(mutex[offset:]) }
	switch {
	case operation == futexLockPI, operation == futexLockPI2:
		_ = process.ReadMemory(address, mutex[:4]) // on failure the owner stays unknown
		lock.OwnerTID = int(readWord(0) & futexTIDMask)
		return lock
	case operation == futexWait && value&futexWaitersBit != 0:
		// musl's semaphores and read-write locks wait for a value with no TID bits, or all of them.
		owner := int(value & futexTIDMask)
		if owner == 0 || owner == futexTIDMask {
			break
		}
		if owner != muslLockedWithoutOwner {
			lock.OwnerTID = owner
		}
		return lock
	case operation == futexWait && !hasTimeout && value == glibcContended && address-call.StackPointer > maxStackFrameBytes:
		// glibc's internal locks have no owner field, so one needs a plausible count of users.
		hasOwner := process.ReadMemory(address, mutex[:]) == nil && readWord(0) == glibcContended && readWord(glibcOwnerOffset+4)-1 < 1<<16
		if hasOwner {
			lock.OwnerTID = int(readWord(glibcOwnerOffset))
		}
		return lock
	}
	return Wait{HasTimeout: hasTimeout}
}
