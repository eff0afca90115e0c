package osthread

import (
	"os"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"
)

// maxCPUCount is the largest CONFIG_NR_CPUS.
const maxCPUCount = 8192

// Thread is one thread of this process.
type Thread struct {
	id     int
	closed bool // guarded by its statFile's mu
}

var processID = os.Getpid()

// CurrentID returns the ID of the calling thread.
func CurrentID() int { return unix.Gettid() }

// Yield relinquishes the CPU to another runnable thread.
func Yield() { _, _, _ = unix.RawSyscall(unix.SYS_SCHED_YIELD, 0, 0, 0) }

func isMainThread() bool { return CurrentID() == processID }

func initCurrentThread(name string) *Thread {
	var comm [16]byte
	copy(comm[:len(comm)-1], name)
	_, _, _ = unix.RawSyscall(unix.SYS_PRCTL, unix.PR_SET_NAME, uintptr(unsafe.Pointer(&comm)), 0)
	t := &Thread{id: CurrentID()}
	t.getStatFile().addThread(t)
	return t
}

func (t *Thread) close() { t.getStatFile().removeThread(t) }

// SetAffinity restricts the thread to cpus, which must be sorted and not empty.
func (t *Thread) SetAffinity(cpus ...int) error {
	mask := unix.NewCPUSet(cpus[len(cpus)-1] + 1)
	for _, cpu := range cpus {
		mask.Set(cpu)
	}
	return unix.SchedSetaffinityDynamic(t.id, mask)
}

// SetPreferredCPU migrates the calling thread to cpu, then resets its affinity to allowed. Linux has no
// ideal processor, so call it after every wake-up.
func (t *Thread) SetPreferredCPU(cpu int, allowed []int) error {
	var current uint32
	_, _, _ = unix.RawSyscall(unix.SYS_GETCPU, uintptr(unsafe.Pointer(&current)), 0, 0)
	if int(current) == cpu {
		return nil
	}
	if err := t.SetAffinity(cpu); err != nil {
		return err
	}
	return t.SetAffinity(allowed...)
}

// AffinityDiffers reports whether the thread's affinity is readable and differs from cpus.
func (t *Thread) AffinityDiffers(cpus ...int) bool {
	actual := readAffinity(t.id)
	return actual != nil && !slices.Equal(actual, cpus)
}

// ReadProcessAffinity returns the CPUs that the process may use now, or nil if that is unknown.
func ReadProcessAffinity() []int { return readAffinity(processID) }

func readAffinity(id int) []int {
	mask := unix.NewCPUSet(maxCPUCount)
	if unix.SchedGetaffinityDynamic(id, mask) != nil {
		return nil
	}
	cpus := make([]int, 0, mask.Count())
	for cpu := 0; len(cpus) < cap(cpus); cpu++ {
		if mask.IsSet(cpu) {
			cpus = append(cpus, cpu)
		}
	}
	return cpus
}

// ReadCPUClock returns a reading that advances exactly when the thread runs.
func (t *Thread) ReadCPUClock() (reading int64, known bool) {
	const perThreadSchedulerClock = 6
	var now unix.Timespec
	// RawSyscall keeps the caller's P, and clock_gettime never blocks.
	_, _, errno := unix.RawSyscall(unix.SYS_CLOCK_GETTIME, uintptr(^t.id<<3|perThreadSchedulerClock), uintptr(unsafe.Pointer(&now)), 0)
	return now.Nano(), errno == 0
}
