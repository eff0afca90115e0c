package main

import (
	"os"
	"runtime"
	"time"

	"github.com/shirou/gopsutil/v4/process"
	"golang.org/x/sys/unix"
)

func readResourceUsage() (cpu time.Duration, switches int64) {
	var u unix.Rusage
	exitOnError(unix.Getrusage(unix.RUSAGE_SELF, &u))
	return time.Duration(u.Utime.Nano() + u.Stime.Nano()), u.Nvcsw + u.Nivcsw
}

func getCurrentProcess() *process.Process { return &process.Process{Pid: int32(os.Getpid())} }

func countProcessThreads() int {
	n, err := getCurrentProcess().NumThreads()
	exitOnError(err)
	return int(n)
}

// newStartLatencyWorkload measures submit-to-start latency with one task in flight at a time, and gap
// between tasks.
func newStartLatencyWorkload(gap time.Duration) func(poolHandle) []float64 {
	return func(r poolHandle) []float64 {
		delays := make([]time.Duration, 4000)
		started := make(chan time.Time)
		task := func() { started <- time.Now() }
		for i := range delays {
			compute(gap)
			submitted := time.Now()
			r.submit(task)
			delays[i] = (<-started).Sub(submitted)
		}
		return []float64{microseconds(computeQuantile(delays, 0.5)), microseconds(computeQuantile(delays, 0.99))}
	}
}

func measureSparseTasks(r poolHandle) []float64 {
	const tasks = 300
	before, _ := readResourceUsage()
	for range tasks {
		r.submit(noop)
		time.Sleep(time.Millisecond)
	}
	after, _ := readResourceUsage()
	return []float64{microseconds(after-before) / tasks}
}

// measureIdleSwitches counts the whole process's context switches, its own sleep's included.
func measureIdleSwitches(r poolHandle) []float64 {
	for range 1000 {
		r.submit(noop)
	}
	time.Sleep(100 * time.Millisecond)
	_, before := readResourceUsage()
	time.Sleep(time.Second)
	_, after := readResourceUsage()
	return []float64{float64(after - before)}
}

// measureOverloadMemory reports resident memory while a submitter outruns the workers.
func measureOverloadMemory(r poolHandle) []float64 {
	readResidentMB := func() float64 {
		memory, err := getCurrentProcess().MemoryInfo()
		exitOnError(err)
		return float64(memory.RSS) / 1e6
	}
	task := func() { compute(time.Duration(runtime.NumCPU()) * 50 * time.Nanosecond) }
	var early float64
	for i := range 10_000_000 {
		r.submit(task)
		if i == 1_000_000 {
			early = readResidentMB()
		}
	}
	return []float64{readResidentMB(), early}
}
