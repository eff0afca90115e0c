package osthread

import (
	"unsafe"

	"golang.org/x/sys/windows"
)

var (
	kernel32          = windows.NewLazySystemDLL("kernel32.dll")
	setGroupAffinity  = kernel32.NewProc("SetThreadGroupAffinity")
	getGroupAffinity  = kernel32.NewProc("GetThreadGroupAffinity")
	setIdealProcessor = kernel32.NewProc("SetThreadIdealProcessorEx")
	setDescription    = kernel32.NewProc("SetThreadDescription")
	switchToThread    = kernel32.NewProc("SwitchToThread")
	queryCycleTime    = kernel32.NewProc("QueryThreadCycleTime")
	queryInformation  = windows.NewLazySystemDLL("ntdll.dll").NewProc("NtQueryInformationThread")

	// Package initialisation runs on the main thread.
	mainThreadID = CurrentID()
)

// A CPU's ID is its processor group times groupSize, plus its number in the group.
const groupSize = 64

// Thread is one thread of this process.
type Thread struct {
	id     int
	handle windows.Handle
}

// CurrentID returns the ID of the calling thread.
func CurrentID() int { return int(windows.GetCurrentThreadId()) }

// Yield relinquishes the CPU to another runnable thread.
func Yield() { _, _, _ = switchToThread.Call() }

func isMainThread() bool { return CurrentID() == mainThreadID }

func initCurrentThread(name string) *Thread {
	t := &Thread{id: CurrentID()}
	t.handle, _ = windows.OpenThread(windows.THREAD_SET_INFORMATION|windows.THREAD_QUERY_INFORMATION, false, uint32(t.id))
	if text, err := windows.UTF16PtrFromString(name); err == nil && setDescription.Find() == nil {
		_, _, _ = setDescription.Call(uintptr(t.handle), uintptr(unsafe.Pointer(text)))
	}
	return t
}

func (t *Thread) close() { _ = windows.CloseHandle(t.handle) }

type groupAffinity struct {
	mask  uintptr
	group uint16
	_     [3]uint16
}

// newGroupAffinity keeps only the CPUs in the processor group of cpus[0]: an affinity cannot span groups.
func newGroupAffinity(cpus []int) groupAffinity {
	a := groupAffinity{group: uint16(cpus[0] / groupSize)}
	for _, cpu := range cpus {
		if cpu/groupSize == int(a.group) {
			a.mask |= 1 << (cpu % groupSize)
		}
	}
	return a
}

// SetAffinity restricts the thread to cpus, which must be sorted and not empty.
func (t *Thread) SetAffinity(cpus ...int) error {
	a := newGroupAffinity(cpus)
	ok, _, err := setGroupAffinity.Call(uintptr(t.handle), uintptr(unsafe.Pointer(&a)), 0)
	if ok == 0 {
		return err
	}
	return nil
}

// SetPreferredCPU makes cpu the thread's ideal processor.
func (t *Thread) SetPreferredCPU(cpu int, _ []int) error {
	ideal := struct {
		group     uint16
		number, _ uint8
	}{group: uint16(cpu / groupSize), number: uint8(cpu % groupSize)}
	ok, _, err := setIdealProcessor.Call(uintptr(t.handle), uintptr(unsafe.Pointer(&ideal)), 0)
	if ok == 0 {
		return err
	}
	return nil
}

// AffinityDiffers reports whether the thread's affinity is readable and differs from cpus.
func (t *Thread) AffinityDiffers(cpus ...int) bool {
	var actual groupAffinity
	ok, _, _ := getGroupAffinity.Call(uintptr(t.handle), uintptr(unsafe.Pointer(&actual)))
	return ok != 0 && actual != newGroupAffinity(cpus)
}

// ReadProcessAffinity returns nil: Windows itself refuses an affinity outside the process's.
func ReadProcessAffinity() []int { return nil }

// ReadCPUClock returns a reading that advances only when the thread runs.
func (t *Thread) ReadCPUClock() (reading int64, known bool) {
	ok, _, _ := queryCycleTime.Call(uintptr(t.handle), uintptr(unsafe.Pointer(&reading)))
	return reading, ok != 0
}

// IsSleeping reports whether the thread is neither on a CPU nor waiting for one.
func (t *Thread) IsSleeping() (sleeping, known bool) {
	const systemThreadInformation, waiting = 40, 5
	var info struct { // SYSTEM_THREAD_INFORMATION
		_        [3]int64
		_        uint32
		_        [3]uintptr
		_        [3]uint32
		state, _ uint32
	}
	status, _, _ := queryInformation.Call(uintptr(t.handle), systemThreadInformation, uintptr(unsafe.Pointer(&info)), unsafe.Sizeof(info), 0)
	return info.state == waiting, status == 0
}
