package procstat

import (
	"bytes"
	"fmt"

	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/topology"
)

type idleReader struct {
	stat   cachedFile
	buffer []byte
}

// read sets the idle time of each CPU that the kernel lists.
func (r *idleReader) read(machine *topology.Topology, idle []sample.Nanos) {
	const maxLineBytes = 160
	if r.buffer == nil {
		r.buffer = make([]byte, (len(machine.CPUs)+len(machine.Offline)+1)*maxLineBytes)
	}
	text, _ := r.stat.read("/proc/", "stat", r.buffer)
	parseIdle(text, machine, idle)
}

// parseIdle leaves every CPU unknown if the last one has no line, since lxcfs then renumbers the others from 0.
func parseIdle(text []byte, machine *topology.Topology, idle []sample.Nanos) {
	if lastID := machine.CPUs[len(machine.CPUs)-1].ID; !bytes.Contains(text, fmt.Appendf(nil, "cpu%d ", lastID)) {
		return
	}
	for line := range bytes.Lines(text) {
		rest, isCPU := bytes.CutPrefix(line, []byte("cpu"))
		if !isCPU || !bytes.HasSuffix(rest, []byte("\n")) {
			return
		}
		var fields [6]int64
		parseIntegers(rest, fields[:])
		id, user, idleTicks, ioWaitTicks := fields[0], fields[1], fields[4], fields[5]
		// Some sandboxes show only zeros.
		if i, online := machine.Index(int(id)); online && rest[0] != ' ' && min(idleTicks, ioWaitTicks) >= 0 && user+idleTicks > 0 {
			idle[i] = sample.Nanos(idleTicks+ioWaitTicks) * clockTick
		}
	}
}

func (r *idleReader) close() { r.stat.close() }
