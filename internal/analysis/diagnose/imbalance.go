package diagnose

import (
	"fmt"

	"github.com/tpviz/tpviz/internal/analysis/metrics"
	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/setting"
)

var imbalance = rule{
	id: "imbalance", title: "Imbalance", summary: "idle workers leave another CPU's queue alone",
	check: checkQueueImbalance, checkService: checkRunQueueImbalance,
}

var checkQueueImbalance = checkEachPool(func(p poolWindow) *ruleResult {
	if !p.reaches(p.getWaitShare(sample.CauseBusyHome), 0.5) && !p.hasSetting(setting.Steal, setting.StealOff) || !p.holdsMostly(p.isStalled) {
		return nil
	}
	cpu, depth := p.findMaxCPU(func(s *sampleSummary, cpu int) float64 { return metrics.Value(s.CPUs[cpu].Queued) })
	idle := p.computeMean(p.countIdleCapacity)
	if !p.reaches(depth, 4) || !p.reaches(idle, 0.15*p.getParallelism()) || p.getWaitShare(sample.CauseBusyHome) < 0.3 {
		return nil
	}
	return &ruleResult{
		evidence: fmt.Sprintf("%s queued on cpu %d beside %s", formatCount(depth, "task"), cpu, formatMean(idle, "idle CPU")),
		advice:   "turn steal on, or spread the submissions over the CPUs",
		severity: depth,
	}
})

// checkRunQueueImbalance uses the kernel's run queues, because an uninstrumented process has no per-CPU task
// queues.
func checkRunQueueImbalance(w *ruleWindow) *ruleResult {
	if !w.canExplainRunDelay() || !w.reaches(w.Process().RunQueue, 0.7) {
		return nil
	}
	idle := 0.0
	for i, cpu := range w.machine.Topology.CPUs {
		if cpu.Allowed && w.BusyShare(i) < 0.3 {
			idle++
		}
	}
	cpu, depth := w.findMaxCPU(func(s *sampleSummary, cpu int) float64 { return float64(s.runningByCPU[cpu]) })
	if idle == 0 || !w.reaches(depth, 1.8) {
		return nil
	}
	return &ruleResult{
		evidence: fmt.Sprintf("%s on cpu %d beside %s", formatMean(depth, "runnable thread"), cpu, formatCount(idle, "idle CPU")),
		advice:   "widen those threads' affinity, or pin them to different CPUs",
		severity: depth,
	}
}

// findMaxCPU returns the ID of the CPU with the highest mean of gauge, and that mean.
func (w *ruleWindow) findMaxCPU(gauge func(s *sampleSummary, cpu int) float64) (id int, maximum float64) {
	for i, cpu := range w.machine.Topology.CPUs {
		if mean := w.computeMean(func(s *sampleSummary) float64 { return gauge(s, i) }); mean > maximum {
			id, maximum = cpu.ID, mean
		}
	}
	return id, maximum
}
