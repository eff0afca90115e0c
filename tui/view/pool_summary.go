package view

import (
	"cmp"
	"math"
	"slices"

	"github.com/tpviz/tpviz/internal/analysis/diagnose"
	"github.com/tpviz/tpviz/internal/analysis/metrics"
	"github.com/tpviz/tpviz/internal/sample"
)

// StateCounts counts workers by state.
type StateCounts [metrics.ThreadStateCount]int

// Total returns the number of workers.
func (c *StateCounts) Total() int {
	total := 0
	for _, count := range c {
		total += count
	}
	return total
}

// WorkerSummary sums the statuses of several workers.
type WorkerSummary struct {
	Counts StateCounts
	Demand metrics.CPUDemand // unknown values count as 0

	hasCPUTime bool
}

func (s *WorkerSummary) add(status *metrics.ThreadStatus) {
	s.Counts[status.State]++
	if isKnown(status.Demand.Running) {
		s.Demand.Running, s.hasCPUTime = s.Demand.Running+status.Demand.Running, true
	}
	if isKnown(status.Demand.Runnable) {
		s.Demand.Runnable += status.Demand.Runnable
		s.Demand.Throttled += status.Demand.Throttled
	}
}

// getUsedCPUs returns the CPUs that the workers use, or NaN.
func (s *WorkerSummary) getUsedCPUs() float64 {
	if !s.hasCPUTime {
		return math.NaN()
	}
	return s.Demand.Running
}

// summarizeWorkers computes the statuses, their sums by pool, CPU and process, and the order of the pools.
func (r *RenderContext) summarizeWorkers() {
	r.statuses = r.Recent.ListThreadStatuses(r.statuses)
	r.poolSummaries, r.cpuStateCounts = make([]WorkerSummary, len(r.Sample.Pools)), make([]StateCounts, len(r.cpus))
	r.processSummary, r.housekeepingSummary, r.longTaskWorkers = WorkerSummary{}, WorkerSummary{}, r.longTaskWorkers[:0]
	for i := range r.statuses {
		w, status := &r.Sample.Workers[i], &r.statuses[i]
		r.poolSummaries[w.Pool].add(status)
		r.processSummary.add(status)
		if r.isHousekeeping(w.Pool) {
			r.housekeepingSummary.add(status)
		}
		if w.TaskID >= 0 && r.getTaskAge(w) > sample.LongTaskThreshold {
			r.longTaskWorkers = append(r.longTaskWorkers, i)
		}
		if cpuIndex := r.findDisplayIndex(metrics.DisplayCPU(w)); cpuIndex >= 0 {
			r.cpuStateCounts[cpuIndex][status.State]++
		}
	}
	r.rankPools()
}

// GetHeaderSummary returns the workers of the selected pool, or all threads of an uninstrumented process.
func (r *RenderContext) GetHeaderSummary() *WorkerSummary {
	if r.HasTaskData() && len(r.poolSummaries) > 0 {
		return &r.poolSummaries[r.PoolIndex]
	}
	return &r.processSummary
}

func (r *RenderContext) isHousekeeping(poolIndex int) bool {
	return r.Sample.Pools[poolIndex].Role != sample.RoleApplication
}

// rankPools lists the application's pools, the troubled ones first. A scenario keeps its own order.
func (r *RenderContext) rankPools() {
	r.rankedPools = r.rankedPools[:0]
	scores := make([]float64, len(r.Sample.Pools))
	for i := range r.Sample.Pools {
		if !r.isHousekeeping(i) && (r.isDeclared(i) || r.poolSummaries[i].Counts.Total() > 0) {
			r.rankedPools, scores[i] = append(r.rankedPools, i), r.scorePool(i)
		}
	}
	if !r.HasTaskData() {
		slices.SortStableFunc(r.rankedPools, func(a, b int) int { return cmp.Compare(scores[b], scores[a]) })
	}
}

// scorePool orders by finding, backlog, being declared, blocked threads, CPU demand and size. Its inputs
// are coarse, so that the order rarely changes between samples.
func (r *RenderContext) scorePool(index int) float64 {
	summary := &r.poolSummaries[index]
	threadCount, demand := summary.Counts.Total(), summary.Demand.Running+summary.Demand.Runnable+summary.Demand.Throttled
	score := 0.0
	for _, isTrue := range []bool{
		r.hasFinding(index), r.hasBacklog(index), r.isDeclared(index), 2*summary.Counts[metrics.Blocked] > threadCount, demand >= 0.5, demand >= 0.05,
	} {
		score *= 2
		if isTrue {
			score++
		}
	}
	return score + float64(threadCount)/float64(threadCount+1)
}

// hasBacklog reports whether a pool had queued tasks at both ends of the recent window.
func (r *RenderContext) hasBacklog(index int) bool {
	before := r.Recent.From
	return r.Sample.Pools[index].Queued > 0 && before != nil && index < len(before.Pools) && before.Pools[index].Queued > 0
}

func (r *RenderContext) hasFinding(poolIndex int) bool {
	return slices.ContainsFunc(r.Findings, func(f diagnose.Finding) bool { return f.Pool != "" && f.Pool == r.Sample.Pools[poolIndex].Name })
}
