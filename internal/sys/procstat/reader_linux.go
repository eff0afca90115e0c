package procstat

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/sys/cpuclock"
)

// Reader reads one process. Use either Fill or Threads on it, not both.
type Reader struct {
	pid       int
	isSelf    bool
	directory string
	tasks     *os.File // stays with the process when its ID is reused
	hasSched  bool
	statm     cachedFile

	threads       map[int]*trackedThread
	listed        []*trackedThread // by Threads, oldest first
	generation    int
	total         Counters
	lastFillTicks int64 // when Fill last ended, in ticks since boot

	cpuTime, lastClock sample.Nanos

	buffer []byte
	mask   unix.CPUSetDynamic
}

// Open starts to read a process. The ID of a thread stands for its process.
func Open(pid int) (*Reader, error) { return openIn("/proc", pid) }

func openIn(proc string, pid int) (*Reader, error) {
	r := &Reader{threads: map[int]*trackedThread{}, total: unknownCounters, buffer: make([]byte, 8192), mask: newKernelSizedMask()}
	status, err := readOnce(proc, "/"+strconv.Itoa(pid)+"/status", r.buffer)
	if leader := parseLabeledCount(status, "\nTgid"); leader > 0 {
		pid = int(leader)
	}
	r.pid, r.isSelf, r.directory = pid, pid == os.Getpid(), proc+"/"+strconv.Itoa(pid)+"/"
	if !errors.Is(err, fs.ErrPermission) {
		r.tasks, err = os.Open(r.directory + "task")
	}
	// With hidepid=2 another user's process is not in /proc at all. getpriority still finds it.
	_, lookupErr := unix.Getpriority(unix.PRIO_PROCESS, pid)
	switch {
	case errors.Is(err, fs.ErrPermission), errors.Is(err, fs.ErrNotExist) && pid > 0 && pid == int(int32(pid)) && lookupErr == nil:
		return nil, fmt.Errorf("process %d is hidden from this user (is /proc mounted with hidepid?): run tpviz as its owner or as root", pid)
	case errors.Is(err, fs.ErrNotExist):
		return nil, newNoProcessError(pid)
	case err != nil:
		return nil, err
	}
	_, err = readOnce(r.directory, "sched", r.buffer)
	r.hasSched, r.lastClock = err == nil, cpuclock.ReadProcess(pid)
	return r, nil
}

// newKernelSizedMask returns a mask as wide as the kernel's.
func newKernelSizedMask() unix.CPUSetDynamic {
	for cpus := 64; ; cpus *= 2 {
		if mask := unix.NewCPUSet(cpus); cpus >= 8192 || unix.SchedGetaffinityDynamic(0, mask) == nil {
			return mask
		}
	}
}

// PID returns the process's ID.
func (r *Reader) PID() int { return r.pid }

// Name returns the process's name.
func (r *Reader) Name() string {
	text, _ := readOnce(r.directory, "stat", r.buffer)
	s, _ := parseStat(text)
	return string(s.name)
}

// Fill sets the kernel's fields of each worker from its TID. It forgets threads that are not among them.
func (r *Reader) Fill(workers []sample.Worker) {
	r.generation++
	for i := range workers {
		w := &workers[i]
		t := r.threads[w.TID]
		if t == nil && w.TID > 0 {
			t = r.addThread(w.TID)
		}
		if t == nil {
			unknownThread.CopyTo(w)
			continue
		}
		t.idlePollCount = 0 // a pool changes its workers' masks as they sleep
		alive := r.refreshThread(t)
		t.CopyTo(w)
		if !alive {
			r.removeThread(t)
		}
	}
	for _, t := range r.threads {
		if t.generation != r.generation {
			r.refreshThread(t)
			r.removeThread(t)
		}
	}
	var uptime unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_BOOTTIME, &uptime)
	r.lastFillTicks = uptime.Nano() / int64(clockTick)
}

// ReadThreads reads every living thread, oldest first, and appends them to into. A thread keeps its
// address for life, and the next call changes it in place. The error is ErrExited.
func (r *Reader) ReadThreads(destination []*Thread) ([]*Thread, error) {
	r.generation++
	removeIfExited := func(t *trackedThread) bool {
		if t.generation == r.generation || r.refreshThread(t) {
			return false
		}
		r.removeThread(t)
		return true
	}
	before := len(r.listed)
	r.listed = slices.DeleteFunc(r.listed, removeIfExited)
	// Listing costs as much as reading, so it is done only if the thread count changed, and periodically.
	if len(r.listed) != before || len(r.listed) != r.readThreadCount() || r.generation%fullReadInterval == 0 {
		for _, tid := range r.listTIDs() {
			if r.threads[tid] == nil {
				r.listed = append(r.listed, r.addThread(tid))
			}
		}
		r.listed = slices.DeleteFunc(r.listed, removeIfExited)
	}
	if len(r.listed) == 0 {
		return destination, ErrExited
	}
	for _, t := range r.listed {
		destination = append(destination, &t.Thread)
	}
	return destination, nil
}

func (r *Reader) readThreadCount() int {
	info, err := r.tasks.Stat()
	if err != nil {
		return 0
	}
	return int(info.Sys().(*syscall.Stat_t).Nlink) - 2 // "." and ".."
}

func (r *Reader) listTIDs() []int {
	_, _ = r.tasks.Seek(0, 0)
	names, _ := r.tasks.Readdirnames(0) // fails only once the process is gone
	return parseNumberedNames(names)
}

// ReadProcess returns the process's counters, with the sums of the threads read so far.
func (r *Reader) ReadProcess() sample.Process {
	clock := cpuclock.ReadProcess(r.pid)
	r.cpuTime, r.lastClock = sample.AddDelta(r.cpuTime, r.lastClock, clock), clock
	p := sample.Process{CPUTime: r.cpuTime, RunQueueWait: r.total.RunQueueWait, Migrations: r.total.Migrations, Switches: sample.Unknown, Memory: sample.Unknown}
	if r.total.Voluntary != sample.Unknown {
		p.Switches = r.total.Voluntary + max(r.total.Preempted, 0)
	}
	text, _ := r.statm.read(r.directory, "statm", r.buffer)
	var pages [2]int64
	parseIntegers(text, pages[:])
	if pages[1] <= 0 && len(r.listed) > 0 { // the main thread has exited
		text, _ = readOnce(r.listed[0].directory, "statm", r.buffer)
		parseIntegers(text, pages[:])
	}
	if pages[1] > 0 {
		p.Memory = sample.Count(pages[1]) * sample.Count(os.Getpagesize())
	}
	return p
}

// Close releases the open files.
func (r *Reader) Close() {
	for _, t := range r.threads {
		r.removeThread(t)
	}
	r.listed = nil
	r.statm.close()
	_ = r.tasks.Close()
}
