//go:build !linux

package procstat

import (
	"time"

	"github.com/shirou/gopsutil/v4/process"

	"github.com/tpviz/tpviz/internal/sample"
)

// Reader reads one process. This system has no per-thread statistics.
type Reader struct {
	process            *process.Process
	cpuTime, lastClock sample.Nanos
}

// Open starts to read a process.
func Open(pid int) (*Reader, error) {
	p, err := process.NewProcess(int32(pid))
	if err != nil {
		return nil, newNoProcessError(pid)
	}
	r := &Reader{process: p}
	r.lastClock = r.clock()
	return r, nil
}

// PID returns the process's ID.
func (r *Reader) PID() int { return int(r.process.Pid) }

// Name returns the process's name.
func (r *Reader) Name() string {
	name, _ := r.process.Name()
	return name
}

// Fill marks the kernel's fields of each worker as unknown.
func (r *Reader) Fill(workers []sample.Worker) {
	for i := range workers {
		unknownThread.CopyTo(&workers[i])
	}
}

// ReadWaitChannel is unsupported on this system.
func (r *Reader) ReadWaitChannel(int) string { return "" }

// ReadProcess returns the process's counters.
func (r *Reader) ReadProcess() sample.Process {
	clock := r.clock()
	r.cpuTime, r.lastClock = sample.AddDelta(r.cpuTime, r.lastClock, clock), clock
	p := sample.Process{CPUTime: r.cpuTime, RunQueueWait: sample.Unknown, Switches: sample.Unknown, Migrations: sample.Unknown, Memory: sample.Unknown}
	if memory, err := r.process.MemoryInfo(); err == nil {
		p.Memory = sample.Count(memory.RSS)
	}
	return p
}

func (r *Reader) clock() sample.Nanos {
	times, err := r.process.Times()
	if err != nil {
		return sample.Unknown
	}
	return sample.Nanos((times.User + times.System) * float64(time.Second))
}

// Close has nothing to release on this system.
func (r *Reader) Close() {}
