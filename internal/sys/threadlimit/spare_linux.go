package threadlimit

import (
	"fmt"
	"io/fs"
	"math"
	"os"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/tpviz/tpviz/internal/sys/cgroup"
	"github.com/tpviz/tpviz/internal/sys/sparefd"
)

// ampleSpareCount is more threads than the Go runtime lets a process have.
const ampleSpareCount = 10_000

var getCgroups = sync.OnceValue(cgroup.Host)

// ReadSpareCount returns how many more threads pids.max and RLIMIT_NPROC allow this process now.
// Both limits count the threads of other processes too.
func ReadSpareCount() int {
	limit := unix.Rlimit{Cur: math.MaxInt}
	_ = unix.Getrlimit(unix.RLIMIT_NPROC, &limit)
	userSpareCount := getUserSpareCount(os.DirFS("/proc"), int(min(limit.Cur, math.MaxInt)), os.Getuid(), countOwnThreads())
	return min(getCgroups().ReadAvailableThreads(), userSpareCount)
}

// getUserSpareCount returns limit less the threads that count against it: those of real user uid.
func getUserSpareCount(proc fs.FS, limit, uid, ownThreadCount int) int {
	// The kernel's own threads are root's, and root is exempt unless it is in a user namespace.
	if uid == 0 {
		return max(limit-ownThreadCount, 0)
	}
	// The system's total is an upper bound that takes one read instead of one for each process.
	var load float64
	var runnableCount, totalCount int
	loadavg, _ := sparefd.Retry(func() ([]byte, error) { return fs.ReadFile(proc, "loadavg") })
	_, err := fmt.Sscanf(string(loadavg), "%f %f %f %d/%d", &load, &load, &load, &runnableCount, &totalCount)
	if err == nil && limit-totalCount >= ampleSpareCount {
		return limit - totalCount
	}
	return max(limit-max(countUserThreads(proc, uid), ownThreadCount), 0)
}

func countUserThreads(proc fs.FS, uid int) (count int) {
	entries, _ := fs.ReadDir(proc, ".")
	for _, entry := range entries {
		if first := entry.Name()[0]; first < '0' || first > '9' {
			continue
		}
		status, err := fs.ReadFile(proc, entry.Name()+"/status")
		if err == nil && parseStatusField(string(status), "Uid") == uid {
			count += max(parseStatusField(string(status), "Threads"), 1)
		}
	}
	return count
}

// parseStatusField returns the first number of a line of /proc/PID/status, or -1.
func parseStatusField(status, name string) int {
	_, text, _ := strings.Cut(status, "\n"+name+":")
	value := -1
	_, _ = fmt.Sscan(text, &value)
	return value
}
