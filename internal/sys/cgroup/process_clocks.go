package cgroup

import (
	"path"
	"strconv"
	"strings"

	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/sys/cpuclock"
)

// maxProcessClocks limits the number of process clocks, which are read several times per period.
const maxProcessClocks = 256

// processClocks sums the CPU time of a group's processes, for a v1 group without cpuacct. It misses a
// process that starts and exits between two calls of setProcesses.
type processClocks struct {
	clocks map[int]sample.Nanos // by PID, as last read
	total  sample.Nanos
}

func (c *processClocks) setProcesses(pids []int) {
	c.readTotal()
	previous := c.clocks
	c.clocks = map[int]sample.Nanos{}
	if len(pids) > maxProcessClocks {
		return
	}
	for _, pid := range pids {
		clock, isKnown := previous[pid]
		if !isKnown {
			clock = cpuclock.ReadProcess(pid)
		}
		c.clocks[pid] = clock
	}
}

func (c *processClocks) readTotal() sample.Nanos {
	if len(c.clocks) == 0 {
		return sample.Unknown
	}
	for pid, previous := range c.clocks {
		current := cpuclock.ReadProcess(pid)
		c.total, c.clocks[pid] = max(sample.AddDelta(c.total, previous, current), 0), current
	}
	return c.total
}

// listSubtreeProcesses returns the PIDs in directory and its descendants, or a part if they exceed maxProcessClocks.
func (t *Tree) listSubtreeProcesses(directory string) []int {
	pids := parsePIDs(t.readFile(directory, "cgroup.procs"))
	for _, name := range t.listSubdirectories(directory) {
		if len(pids) <= maxProcessClocks {
			pids = append(pids, t.listSubtreeProcesses(path.Join(directory, name))...)
		}
	}
	return pids
}

// parsePIDs omits 0, which stands for a process outside the reader's PID namespace.
func parsePIDs(text string) (pids []int) {
	for field := range strings.FieldsSeq(text) {
		if pid, _ := strconv.Atoi(field); pid > 0 {
			pids = append(pids, pid)
		}
	}
	return pids
}
