package diagnose

import (
	"fmt"
	"slices"

	"github.com/tpviz/tpviz/internal/units"
)

// minNeighborShare is the fraction of the allowed CPUs above which other processes explain run-queue wait.
const minNeighborShare = 0.4

var noisyNeighbor = rule{id: "noisy-neighbor", title: "Noisy neighbor", summary: "another process takes the service's CPUs", checkService: func(w *ruleWindow) *ruleResult {
	process, usedByOthers := w.Process(), CountCPUsUsedByOthers(w.Window, w.machine)
	waitShare := process.RunQueue / (process.RunQueue + process.CPUs)
	if !w.canExplainRunDelay() || !w.reaches(process.RunQueue, 0.25) || !w.reaches(waitShare, 0.25) || !w.hasSchedulingDelay() ||
		!w.reaches(usedByOthers, minNeighborShare*w.cpuCount()) || !w.reaches(usedByOthers+process.CPUs, 0.85*w.cpuCount()) || w.Seconds() < 1 {
		return nil
	}
	// A service with a backlog takes whatever CPU time is left, so its threads wait even beside a small neighbor.
	if w.hasBacklog() && !w.reaches(usedByOthers, 1.5*process.CPUs) {
		return nil
	}
	result := &ruleResult{
		evidence: fmt.Sprintf("threads spend %s of their runnable time in the run queue, while other processes use %s of %s",
			units.FormatPercent(waitShare), units.FormatNumber(usedByOthers), formatCount(w.cpuCount(), "CPU")),
		severity: waitShare,
	}
	name := "the other load (tpviz top lists it by cgroup)"
	for _, s := range slices.Backward(w.summaries) {
		// A process outside this PID namespace is not listed, so the busiest listed one can be irrelevant.
		if s.Service != nil && len(s.Service.Neighbors) > 0 && s.Service.Neighbors[0].CPUsUsed >= 0.25*usedByOthers {
			neighbor := s.Service.Neighbors[0]
			name = neighbor.Name
			result.evidence += fmt.Sprintf("; %s (pid %d) uses %s", name, neighbor.PID, units.FormatNumber(neighbor.CPUsUsed))
			result.severity++ // a report prefers the evidence that names a process
			break
		}
	}
	result.advice = "move " + name + " to other CPUs, or lower its priority (renice, cpu.weight): resizing this service's pools will not help"
	return result
}}
