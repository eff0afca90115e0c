package report

import (
	"strings"

	"github.com/tpviz/tpviz/internal/analysis/diagnose"
	"github.com/tpviz/tpviz/internal/analysis/metrics"
	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/setting"
	"github.com/tpviz/tpviz/internal/units"
	"github.com/tpviz/tpviz/topology"
)

// Report returns the report on the samples so far.
func (b *Builder) Report() *Report {
	w, info := b.window, b.info
	if w.To == nil {
		w = metrics.New(info).Whole()
	}
	measured := w
	if b.runPeriod.window.To != nil {
		measured = b.runPeriod.window
	}
	process, steals := w.Process(), b.machine.Steals(w)
	r := &Report{
		Source: info.Kind, Simulated: info.Kind.Traits().Simulated, Name: info.Name, Variant: info.Variant,
		Machine: info.Machine, PID: info.PID, Seed: info.Seed, CPUs: b.machine.AllowedCPUCount, Seconds: NullableFloat(w.Seconds()),

		TaskStats:   buildTaskStats(w, metrics.Window.TaskStats, &b.runPeriod, sample.RunScope, w.ListLoads()),
		WorkerStats: buildWorkerStats(w.Pools(), &b.allPools),

		Steals: NullableFloat(steals.Total), StealsByDistance: map[string]NullableFloat{},
		MeasuredSeconds: NullableFloat(measured.Seconds()), CPUSeconds: NullableFloat(process.CPUs * w.Seconds()),
		CPUsUsed: NullableFloat(measured.Process().CPUs), CPUsUsedByOthers: NullableFloat(diagnose.CountCPUsUsedByOthers(measured, b.machine)),
		RunQueueSeconds: NullableFloat(process.RunQueue * w.Seconds()), FrozenSeconds: NullableFloat(process.Frozen * w.Seconds()),
		Switches: NullableFloat(process.Switches), Migrations: NullableFloat(process.Migrations), MemoryBytes: b.memory.getGauge(),
		Quota:    buildQuota(w, measured),
		Findings: []Finding{}, Pools: []Pool{}, Loads: []Load{}, Locks: []Lock{},
		Workers: b.workers.listWorkers(b.quota.restoreQuota(w)), EventsDropped: NullableFloat(metrics.Value(w.To.EventsDropped)),
	}
	b.quota.apply(r, w)
	for distance := topology.Sibling; distance < topology.DistanceCount; distance++ {
		r.StealsByDistance[formatKey(distance.String())] = NullableFloat(steals.ByDistance[distance])
	}
	for _, lowered := range metrics.ListLoweredSettings(w.To) {
		r.LoweredSettings = append(r.LoweredSettings, units.SanitizeText(metrics.DescribeLoweredSetting(w.To, lowered)))
	}
	r.Inconclusive = b.diagnoser.ExplainInconclusive()
	for _, f := range b.diagnoser.All() {
		r.Findings = append(r.Findings, Finding{f.ID, f.Title, f.Pool, f.Evidence, f.Advice, NullableFloat(f.First.Seconds()), NullableFloat(f.Last.Seconds())})
	}
	for i := range w.To.Pools {
		r.Pools = append(r.Pools, b.buildPool(w, i))
		r.Threads.Peak = max(r.Threads.Peak, r.Pools[i].Threads.Peak)
	}
	for i, load := range w.To.Loads {
		taskStats := buildTaskStats(w, func(w metrics.Window) metrics.TaskStats { return w.LoadTaskStats(i) }, &b.loadPeriods[i], sample.LoadScope, []int{i})
		r.Loads = append(r.Loads, Load{Name: load.Name, Pool: w.To.Pools[load.Pool].Name, Injected: load.Injected, TaskStats: taskStats})
	}
	for i := range w.To.Locks {
		r.Locks = append(r.Locks, buildLock(w.Lock(i)))
	}
	b.service.fill(r, w)
	return r
}

func buildLock(l metrics.Lock) Lock {
	getMeanMS := func(total metrics.Seconds) NullableFloat {
		return NullableFloat(metrics.Ratio(float64(total)*1000, l.Acquired))
	}
	return Lock{Name: l.Name, Acquired: NullableFloat(l.Acquired), HoldMS: getMeanMS(l.Held), WaitMS: getMeanMS(l.Waited)}
}

// formatKey converts a label to a JSON key.
func formatKey(label string) string {
	return strings.NewReplacer(" ", "_", "-", "_").Replace(strings.ToLower(label))
}

var pinningNames = [...]string{"unknown", "pinned", "off", "failed", "unsupported"}

func (b *Builder) buildPool(w metrics.Window, i int) Pool {
	last := &w.To.Pools[i]
	p := Pool{
		Name: last.Name, Design: string(last.Design), Pinning: pinningNames[last.Pinning],
		Executor: buildExecutor(last.Executor), Waits: b.waits[i].listWaits(),
		TaskStats:   buildTaskStats(w, func(w metrics.Window) metrics.TaskStats { return w.PoolTaskStats(i) }, &b.poolPeriods[i], sample.PoolScope, w.ListPoolLoads(i)),
		WorkerStats: buildWorkerStats(w.Pool(i), &b.pools[i]),
	}
	// PeakThreads includes peaks between samples, but applies only if it rose within the window.
	if w.From == nil || i >= len(w.From.Pools) || last.PeakThreads > w.From.Pools[i].PeakThreads {
		p.Threads.Peak = max(p.Threads.Peak, NullableFloat(last.PeakThreads))
	}
	if last.Settings != nil {
		p.Settings = map[string]string{}
		for id := range setting.ID(setting.Count) {
			p.Settings[id.String()] = id.Format(last.Settings[id])
		}
	}
	return p
}

func buildTaskStats(w metrics.Window, getStats func(metrics.Window) metrics.TaskStats, arrivals *periodTracker, scope sample.Scope, loads []int) TaskStats {
	f := getStats(w)
	if len(loads) > 0 {
		f = w.IncludeUnfinished(loads)
		f.Throughput = arrivals.measureThroughput(w, scope, loads)
		f.Goodput = w.MeasureGoodput(scope, loads)
	}
	// Tasks that were pending when the window began count as submitted in it, so that the sum holds.
	t := f.Tasks
	pending := max(getStats(metrics.Window{To: w.To}).Tasks.Pending(), 0)
	return TaskStats{
		Tasks: Tasks{
			Submitted: NullableFloat(t.Completed + t.Failed + t.Rejected + t.Cancelled + pending),
			Completed: NullableFloat(t.Completed), Failed: NullableFloat(t.Failed),
			Rejected: NullableFloat(t.Rejected), Cancelled: NullableFloat(t.Cancelled), Pending: NullableFloat(pending),
		},
		Requests: buildRequests(w, f.Requests, loads), Goodput: NullableFloat(f.Goodput),
		Throughput: NullableFloat(f.Throughput), QueueWait: convertSummary(f.Wait), Run: convertSummary(f.Run), Latency: convertSummary(f.Latency),
	}
}

func convertSummary(s metrics.DurationSummary) DurationSummary {
	ms := func(s metrics.Seconds) NullableFloat { return NullableFloat(s * 1000) }
	summary := DurationSummary{Mean: ms(s.Mean), P50: ms(s.P50), P90: ms(s.P90), P99: ms(s.P99), Max: ms(s.Max)}
	for statistic, isLowerBound := range s.IsLowerBound {
		if isLowerBound {
			summary.LowerBounds = append(summary.LowerBounds, metrics.Statistic(statistic).String())
		}
	}
	return summary
}

func buildWorkerStats(p metrics.Pool, l *poolGauges) WorkerStats {
	threads := l.threads.getGauge()
	s := WorkerStats{
		Threads: Threads{
			Created: NullableFloat(p.Created), Peak: threads.Peak, Mean: threads.Mean,
			Alive: NullableFloat(p.Threads), Exited: NullableFloat(p.Exited), Died: NullableFloat(p.Died),
		},
		Queued: l.queued.getGauge(), Running: l.running.getGauge(), Blocked: l.blocked.getGauge(), Idle: l.idle.getGauge(), Overshoot: l.overshoot.getGauge(),
		Fillers: NullableFloat(p.Fillers), Wakeups: NullableFloat(p.Wakeups), FutileWakeups: NullableFloat(p.FutileWakeups),
		WaitSeconds: map[string]NullableFloat{},
	}
	for cause, waited := range p.Waited {
		s.WaitSeconds[formatKey(sample.Cause(cause).String())] = NullableFloat(waited)
	}
	return s
}

func buildQuota(w, measured metrics.Window) *Quota {
	last := w.To.Quota
	if last == nil {
		return nil
	}
	q := w.Quota()
	return &Quota{
		CPUs: NullableFloat(q.Limit), Periods: NullableFloat(q.Periods), ThrottledPeriods: NullableFloat(q.ThrottledPeriods),
		ThrottledSeconds: NullableFloat(q.Throttled * w.Seconds()), CPUsUsed: NullableFloat(measured.Quota().Used),
		PeriodMS: NullableFloat(last.Period.Seconds() * 1000), Group: last.Group, Inherited: last.Inherited,
	}
}
