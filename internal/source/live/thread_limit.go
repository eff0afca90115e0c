package live

import "github.com/tpviz/tpviz/internal/sys/osthread"

// getAvailableThreadCount is a variable so that tests can simulate a system limit.
var getAvailableThreadCount = osthread.GetAvailableCount

// limitNewThreads returns how many of requestedCount new threads the system allows now. The design
// may always have minCount threads in all, without which no task would run.
func (c *simpleExecutor) limitNewThreads(requestedCount, minCount int) int {
	if requestedCount <= 0 {
		return 0
	}
	allowedCount := min(requestedCount, max(getAvailableThreadCount(), minCount-len(c.threads)))
	c.stats.SystemThreadLimit = 0
	if allowedCount < requestedCount {
		c.stats.SystemThreadLimit = len(c.threads) + allowedCount
	}
	return allowedCount
}
