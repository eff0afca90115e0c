package diagnose

import (
	"fmt"

	"github.com/tpviz/tpviz/topology"
)

var siblingContention = rule{
	id: "sibling-contention", title: "Sibling contention", summary: "two workers share a core, and another is idle",
	check: checkSiblingContention, checkService: checkSiblingContention,
}

func checkSiblingContention(w *ruleWindow) *ruleResult {
	if w.cores == nil {
		w.cores = groupCPUsByCore(w.machine.Topology)
	}
	if len(w.cores) == w.machine.AllowedCPUCount {
		return nil
	}
	var shared, idle float64
	var example []int
	for _, core := range w.cores {
		var utilization float64
		var busy []int
		for _, i := range core {
			utilization += w.BusyShare(i)
			if w.reaches(w.BusyShare(i), 0.75) && w.reaches(w.computeShare(func(s *sampleSummary) bool { return s.runningByCPU[i] > 0 }), 0.5) {
				busy = append(busy, w.machine.Topology.CPUs[i].ID)
			}
		}
		if utilization < 0.2 {
			idle++
		}
		if len(busy) > 1 {
			shared++
			if example == nil {
				example = busy
			}
		}
	}
	if shared == 0 || idle == 0 {
		return nil
	}
	return &ruleResult{
		evidence: fmt.Sprintf("workers share %s (cpus %d and %d are one), beside %s", formatCount(shared, "core"), example[0], example[1], formatCount(idle, "idle core")),
		advice:   "place running threads on idle cores first: hyperthreads share one core's speed",
		severity: min(shared, idle),
	}
}

// groupCPUsByCore returns the indexes of the allowed CPUs of each core.
func groupCPUsByCore(t *topology.Topology) [][]int {
	cores, indexByCore := [][]int{}, map[int]int{}
	for i, cpu := range t.CPUs {
		if !cpu.Allowed {
			continue
		}
		if _, ok := indexByCore[cpu.Core]; !ok {
			indexByCore[cpu.Core] = len(cores)
			cores = append(cores, nil)
		}
		cores[indexByCore[cpu.Core]] = append(cores[indexByCore[cpu.Core]], i)
	}
	return cores
}
