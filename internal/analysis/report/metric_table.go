package report

import (
	"cmp"
	"slices"

	"github.com/tpviz/tpviz/internal/analysis/metrics"
)

// Metrics is the table of named metrics for lessons, sweeps and comparisons.
var Metrics = []Metric{
	{Name: "throughput", Label: "throughput", Unit: PerSecond, Direction: HigherIsBetter, getFromTasks: func(f *TaskStats) NullableFloat { return f.Throughput }},
	newTimeMetric("wait-mean", "queue wait mean", getQueueWait, metrics.Mean),
	newTimeMetric("wait-p50", "queue wait p50", getQueueWait, metrics.P50),
	newTimeMetric("wait-p99", "queue wait p99", getQueueWait, metrics.P99),
	newTimeMetric("run-mean", "run time mean", getRunTime, metrics.Mean),
	newTimeMetric("run-p50", "run time p50", getRunTime, metrics.P50),
	newTimeMetric("run-p99", "run time p99", getRunTime, metrics.P99),
	newTimeMetric("latency-mean", "latency mean", getLatency, metrics.Mean),
	newTimeMetric("latency-p50", "latency p50", getLatency, metrics.P50),
	newTimeMetric("latency-p99", "latency p99", getLatency, metrics.P99),
	newTimeMetric("latency-max", "latency max", getLatency, metrics.Max),
	{Name: "completed", Label: "tasks completed", Direction: HigherIsBetter, getFromTasks: func(f *TaskStats) NullableFloat { return f.Tasks.Completed }},
	{Name: "failed", Label: "tasks failed", Direction: LowerIsBetter, getFromTasks: func(f *TaskStats) NullableFloat { return f.Tasks.Failed }},
	{Name: "rejected", Label: "tasks rejected", Direction: LowerIsBetter, getFromTasks: func(f *TaskStats) NullableFloat { return f.Tasks.Rejected }},
	{Name: "cancelled", Label: "tasks cancelled", Direction: LowerIsBetter, getFromTasks: func(f *TaskStats) NullableFloat { return f.Tasks.Cancelled }},
	{Name: "pending", Label: "tasks pending", Direction: LowerIsBetter, getFromTasks: func(f *TaskStats) NullableFloat { return f.Tasks.Pending }},
	{Name: "seconds", Label: "time taken", Unit: Seconds, Direction: LowerIsBetter, getFromReport: func(r *Report) NullableFloat { return r.Seconds }},
	{Name: "threads-created", Label: "threads created", Direction: LowerIsBetter, getFromWorkers: func(s *WorkerStats) NullableFloat { return s.Threads.Created }},
	{Name: "threads-peak", Label: "peak threads", Direction: LowerIsBetter, getFromWorkers: func(s *WorkerStats) NullableFloat { return s.Threads.Peak }},
	{Name: "threads-mean", Label: "mean threads", Direction: LowerIsBetter, getFromWorkers: func(s *WorkerStats) NullableFloat { return s.Threads.Mean }},
	{Name: "threads-alive", Label: "threads alive", getFromWorkers: func(s *WorkerStats) NullableFloat { return s.Threads.Alive }},
	{Name: "threads-died", Label: "workers killed", Direction: LowerIsBetter, getFromWorkers: func(s *WorkerStats) NullableFloat { return s.Threads.Died }},
	{Name: "queued-mean", Label: "mean queue", Direction: LowerIsBetter, getFromWorkers: func(s *WorkerStats) NullableFloat { return s.Queued.Mean }},
	{Name: "queued-peak", Label: "peak queue", Direction: LowerIsBetter, getFromWorkers: func(s *WorkerStats) NullableFloat { return s.Queued.Peak }},
	{Name: "running", Label: "running workers", getFromWorkers: func(s *WorkerStats) NullableFloat { return s.Running.Mean }},
	{Name: "blocked", Label: "blocked workers", getFromWorkers: func(s *WorkerStats) NullableFloat { return s.Blocked.Mean }},
	{Name: "idle", Label: "idle workers", getFromWorkers: func(s *WorkerStats) NullableFloat { return s.Idle.Mean }},
	{Name: "overshoot", Label: "overshoot", Direction: LowerIsBetter, getFromWorkers: func(s *WorkerStats) NullableFloat { return s.Overshoot.Mean }},
	{Name: "fillers", Label: "fillers released", getFromWorkers: func(s *WorkerStats) NullableFloat { return s.Fillers }},
	{Name: "running-per-cpu", Label: "runnable per CPU", getFromReport: func(r *Report) NullableFloat { return divide(r.Running.Mean, NullableFloat(r.CPUs)) }},
	{Name: "cpus-used", Label: "CPUs used", Unit: CPUs, getFromReport: func(r *Report) NullableFloat { return r.CPUsUsed }},
	{Name: "cpu-per-task", Label: "CPU time per task", Unit: Milliseconds, Direction: LowerIsBetter, getFromReport: func(r *Report) NullableFloat { return r.divideByTasks(r.CPUSeconds * 1000) }},
	{Name: "overhead-share", Label: "overhead share", Unit: Share, Direction: LowerIsBetter, getFromReport: func(r *Report) NullableFloat { return r.getOverheadShare() }},
	{Name: "throughput-per-cpu", Label: "tasks per busy CPU", Unit: PerSecond, Direction: HigherIsBetter, getFromReport: func(r *Report) NullableFloat { return divide(r.Throughput, r.CPUsUsed) }},
	{Name: "switches-per-task", Label: "switches per task", Direction: LowerIsBetter, getFromReport: func(r *Report) NullableFloat { return r.divideByTasks(r.Switches) }},
	{Name: "wakeups-per-task", Label: "wake-ups per task", Direction: LowerIsBetter, getFromReport: func(r *Report) NullableFloat { return r.divideByTasks(r.Wakeups) }},
	{Name: "futile-wakeups-per-task", Label: "futile wake-ups per task", Direction: LowerIsBetter, getFromReport: func(r *Report) NullableFloat { return r.divideByTasks(r.FutileWakeups) }},
	{Name: "run-queue-per-task", Label: "run-queue wait per task", Unit: Milliseconds, Direction: LowerIsBetter, getFromReport: func(r *Report) NullableFloat { return r.divideByTasks(r.RunQueueSeconds * 1000) }},
	{Name: "frozen-per-task", Label: "time frozen per task", Unit: Milliseconds, Direction: LowerIsBetter, getFromReport: func(r *Report) NullableFloat { return r.divideByTasks(r.FrozenSeconds * 1000) }},
	{Name: "migrations", Label: "migrations", Direction: LowerIsBetter, getFromReport: func(r *Report) NullableFloat { return r.Migrations }},
	{Name: "steals", Label: "steals", getFromReport: func(r *Report) NullableFloat { return r.Steals }},
	{Name: "remote-steals", Label: "remote steals", Direction: LowerIsBetter, getFromReport: func(r *Report) NullableFloat { return r.StealsByDistance["remote"] }},
	{Name: "lock-hold", Label: "lock hold time", Unit: Milliseconds, Direction: LowerIsBetter, getFromReport: func(r *Report) NullableFloat { return r.findBusiestLock().HoldMS }},
	{Name: "lock-wait", Label: "lock wait", Unit: Milliseconds, Direction: LowerIsBetter, getFromReport: func(r *Report) NullableFloat { return r.findBusiestLock().WaitMS }},
	{Name: "resource-hold", Label: "permit hold time", Unit: Milliseconds, Direction: LowerIsBetter, getFromReport: func(r *Report) NullableFloat { return r.findBusiestResource().HoldMS }},
	{Name: "resource-wait", Label: "permit wait", Unit: Milliseconds, Direction: LowerIsBetter, getFromReport: func(r *Report) NullableFloat { return r.findBusiestResource().WaitMS }},
	{Name: "goodput", Label: "goodput", Unit: PerSecond, Direction: HigherIsBetter, getFromTasks: func(f *TaskStats) NullableFloat { return f.Goodput }},
	{Name: "requests-sent", Label: "requests sent", getFromTasks: func(f *TaskStats) NullableFloat { return f.Requests.Sent }},
	{Name: "requests-failed", Label: "requests failed", Direction: LowerIsBetter, getFromTasks: func(f *TaskStats) NullableFloat { return f.Requests.Failed }},
	{Name: "timed-out", Label: "attempts timed out", Direction: LowerIsBetter, getFromTasks: func(f *TaskStats) NullableFloat { return f.Requests.TimedOut }},
	{Name: "retried", Label: "retries", Direction: LowerIsBetter, getFromTasks: func(f *TaskStats) NullableFloat { return f.Requests.Retried }},
	{Name: "throttled-share", Label: "periods throttled", Unit: Share, Direction: LowerIsBetter, getFromReport: func(r *Report) NullableFloat { return r.getThrottledShare() }},
	{Name: "accept-queue", Label: "mean accept queue", Direction: LowerIsBetter, getFromReport: (*Report).sumAcceptQueues},
	{Name: "gc-pause-share", Label: "time in GC pauses", Unit: Share, Direction: LowerIsBetter, getFromReport: (*Report).getGCPauseShare},
	{Name: "memory-peak", Label: "peak memory", Unit: Bytes, Direction: LowerIsBetter, getFromReport: func(r *Report) NullableFloat { return r.MemoryBytes.Peak }},
}

func getQueueWait(f *TaskStats) DurationSummary { return f.QueueWait }
func getRunTime(f *TaskStats) DurationSummary   { return f.Run }
func getLatency(f *TaskStats) DurationSummary   { return f.Latency }

func newTimeMetric(name, label string, getSummary func(*TaskStats) DurationSummary, statistic metrics.Statistic) Metric {
	return Metric{
		Name: name, Label: label, Unit: Milliseconds, Direction: LowerIsBetter,
		getFromTasks: func(f *TaskStats) NullableFloat { return getSummary(f).getValue(statistic) },
		isLowerBound: func(f *TaskStats) bool { return getSummary(f).IsLowerBound(statistic) },
	}
}

func divide(a, b NullableFloat) NullableFloat {
	return NullableFloat(metrics.Ratio(float64(a), float64(b)))
}

func (r *Report) divideByTasks(amount NullableFloat) NullableFloat {
	return divide(amount, r.Tasks.Completed)
}

// getOverheadShare returns the fraction of CPU time spent outside tasks. It is unknown if tasks mostly block, or
// if preemption makes their run time exceed their CPU time.
func (r *Report) getOverheadShare() NullableFloat {
	const rounding = 0.02
	share := 1 - divide(r.Run.Mean, r.divideByTasks(r.CPUSeconds*1000))
	if r.Blocked.Mean > r.Running.Mean || share < -rounding {
		return unknown()
	}
	return max(share, 0)
}

func (r *Report) findBusiestLock() Lock {
	if len(r.Locks) == 0 {
		return Lock{HoldMS: unknown(), WaitMS: unknown()}
	}
	return slices.MaxFunc(r.Locks, func(a, b Lock) int { return cmp.Compare(a.HoldMS*a.Acquired, b.HoldMS*b.Acquired) })
}

func (r *Report) getThrottledShare() NullableFloat {
	if r.Quota == nil {
		return unknown()
	}
	return divide(r.Quota.ThrottledPeriods, max(r.Quota.Periods, 1))
}

func (r *Report) sumAcceptQueues() (sum NullableFloat) {
	if len(r.Listeners) == 0 {
		return unknown()
	}
	for _, listener := range r.Listeners {
		sum += listener.Queued.Mean
	}
	return sum
}

func (r *Report) getGCPauseShare() NullableFloat {
	if r.Runtime == nil {
		return unknown()
	}
	return divide(r.Runtime.GCPauseSeconds, r.Seconds)
}
