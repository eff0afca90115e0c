package threadlimit

import "golang.org/x/sys/unix"

// ReadSpareCount returns how many more threads kern.num_taskthreads allows this process.
func ReadSpareCount() int { return getTaskSpareCount(unix.SysctlUint32, countOwnThreads()) }
