// Package threadlimit reads the system's limits on the threads of this process.
package threadlimit

import "runtime/metrics"

// countOwnThreads returns the number of threads that the Go runtime owns.
func countOwnThreads() int {
	samples := []metrics.Sample{{Name: "/sched/threads/total:threads"}}
	metrics.Read(samples)
	return int(samples[0].Value.Uint64())
}

// getTaskSpareCount returns how many more threads macOS allows a process that has threadCount.
func getTaskSpareCount(readSysctl func(name string) (uint32, error), threadCount int) int {
	const fallbackLimit = 2048 // that of a Mac with 8 GB
	limit, err := readSysctl("kern.num_taskthreads")
	if err != nil {
		limit = fallbackLimit
	}
	return max(int(limit)-threadCount, 0)
}
