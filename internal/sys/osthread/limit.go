package osthread

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/tpviz/tpviz/internal/sys/threadlimit"
)

const (
	// reservedThreadCount is left for the Go runtime, which aborts when it is refused a thread.
	reservedThreadCount = 8
	minReadInterval     = 10 * time.Millisecond
	maxReadInterval     = 250 * time.Millisecond
	// readIntervalFactor bounds the time spent reading the limits to one part in this many.
	readIntervalFactor = 50
)

var processLimiter = limiter{readSpareCount: threadlimit.ReadSpareCount}

// GetAvailableCount returns how many more times Go may be called now without bringing the process
// close to a system limit on threads. Other processes share those limits, so ask before each call.
func GetAvailableCount() int { return processLimiter.getAvailableCount(time.Now()) }

// limiter caches the system's spare thread count, and subtracts the threads started since.
type limiter struct {
	readSpareCount func() int

	requestedCount atomic.Int64 // calls of Go
	startedCount   atomic.Int64 // of those, the ones that have a thread
	exitedCount    atomic.Int64

	mu                sync.Mutex
	requestLimit      int64 // the requestedCount at which no thread is available
	exitedCountAtRead int64
	expiry            time.Time
}

func (l *limiter) getAvailableCount(now time.Time) int {
	l.mu.Lock()
	defer l.mu.Unlock()
	exitedCount := l.exitedCount.Load()
	mayHaveRisen := exitedCount != l.exitedCountAtRead && l.requestedCount.Load() >= l.requestLimit
	if mayHaveRisen || !now.Before(l.expiry) {
		l.exitedCountAtRead = exitedCount
		startedCount, readStart := l.startedCount.Load(), time.Now()
		spareCount := int64(min(l.readSpareCount(), 1<<30))
		// Half a thread is also reserved for each locked one: the runtime starts threads of its
		// own to take over the Ps of blocked ones.
		lockedCount := startedCount - exitedCount
		l.requestLimit = startedCount + (2*(spareCount-reservedThreadCount)-lockedCount)/3
		l.expiry = now.Add(min(max(minReadInterval, readIntervalFactor*time.Since(readStart)), maxReadInterval))
	}
	return int(max(l.requestLimit-l.requestedCount.Load(), 0))
}
