//go:build !linux

package procstat

import (
	"time"

	"github.com/shirou/gopsutil/v4/cpu"

	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/topology"
)

type idleReader struct{}

func (idleReader) read(_ *topology.Topology, idle []sample.Nanos) {
	times, _ := cpu.Times(true) // without them, every CPU stays unknown
	for i := range min(len(times), len(idle)) {
		idle[i] = sample.Nanos(times[i].Idle * float64(time.Second))
	}
}

func (idleReader) close() {}
