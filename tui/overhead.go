package tui

import (
	"os"
	"strconv"
	"time"

	"github.com/tpviz/tpviz/internal/analysis/metrics"
	"github.com/tpviz/tpviz/internal/monitor"
	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/units"
)

const overheadInterval = 2 * time.Second

// cpuOverhead is the CPU utilization of this process excluding pool workers: sampling, rendering, and load
// generation or simulation.
type cpuOverhead struct {
	share float64
	known bool

	measuredAt time.Time
	cpuTime    time.Duration  // process CPU time at measuredAt
	baseline   *sample.Sample // the sample at measuredAt, if the workers run in this process
}

func (c *cpuOverhead) update(v *monitor.View) {
	if v.Model == nil || time.Since(c.measuredAt) < overheadInterval {
		return
	}
	previous := *c
	*c = cpuOverhead{measuredAt: time.Now()}
	if v.Replay || v.Info.PID != os.Getpid() {
		c.cpuTime = getProcessCPUTime()
		c.share = float64(c.cpuTime-previous.cpuTime) / float64(c.measuredAt.Sub(previous.measuredAt))
		c.known = !previous.measuredAt.IsZero() && c.cpuTime > 0
		return
	}
	c.baseline = v.Model.Latest()
	if previous.baseline == nil || previous.baseline.At >= c.baseline.At {
		return
	}
	window := metrics.Window{From: previous.baseline, To: c.baseline}
	c.share = window.Process().CPUs
	for i := range c.baseline.Workers {
		c.share -= window.Worker(i).Utilization
	}
	// The CPU time of exited workers is missing from the sample, so it cannot be subtracted.
	c.known = window.Pools().Exited == 0 && c.share >= 0
}

func (c *cpuOverhead) String() string {
	if !c.known {
		return units.Unknown
	}
	return strconv.FormatFloat(c.share*100, 'f', 1, 64) + "%"
}
