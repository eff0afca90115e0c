package osthread

import (
	"testing"
	"time"
)

func TestLimiterFollowsThreadsUsedByOtherProcesses(t *testing.T) {
	spareCount, now := 38, time.Now()
	l := limiter{readSpareCount: func() int { return spareCount }}
	expect := func(step string, expected int) {
		t.Helper()
		if count := l.getAvailableCount(now); count != expected {
			t.Errorf("%s: %d threads are available, expected %d", step, count, expected)
		}
	}
	expect("at first", 20)
	l.requestedCount.Add(20)
	expect("after 20 requests", 0)
	now = now.Add(maxReadInterval)
	expect("while the system has yet to count them", 0)
	l.startedCount.Add(20)
	l.exitedCount.Add(20)
	expect("after they have exited", 20)
	spareCount, now = reservedThreadCount, now.Add(maxReadInterval)
	expect("after another process has taken the rest", 0)
}
