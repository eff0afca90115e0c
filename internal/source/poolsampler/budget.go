package poolsampler

import (
	"github.com/tpviz/tpviz/internal/setting"
	"github.com/tpviz/tpviz/internal/sys/threadlimit"
)

// ThreadBudget returns the maximum worker count of all pools together. The Go runtime aborts if thread
// creation fails. A GC can need one more thread per worker, and exiting threads still count.
func ThreadBudget() int {
	const helperThreadCount = 16
	spare := threadlimit.ReadSpareCount()
	return min(max((spare-helperThreadCount)/5*2, 1), setting.MaxThreadCount)
}
