package recording

import (
	"time"

	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/setting"
)

type (
	count = sample.Count
	nanos = sample.Nanos
)

// schema stores a sample. Column names are part of the format: add them in any order, but never rename one.
var schema = assignColumnIndexes(groupFields("",
	integerField("at", func(s *sample.Sample) *time.Duration { return &s.At }),
	nullableField("events_dropped", func(s *sample.Sample) *count { return &s.EventsDropped }),
	newServiceField(), newResourcesField(), newUnavailableField(),
	listField("pools", func(s *sample.Sample) *[]sample.Pool { return &s.Pools },
		stringField("name", func(p *sample.Pool) *string { return &p.Name }),
		stringField("design", func(p *sample.Pool) *string { return (*string)(&p.Design) }),
		boolField("shares_limit", func(p *sample.Pool) *bool { return &p.SharesLimit }),
		integerField("pinning", func(p *sample.Pool) *sample.Pinning { return &p.Pinning }),
		integerField("role", func(p *sample.Pool) *sample.Role { return &p.Role }),
		newExecutorField(),
		nullableField("queued", func(p *sample.Pool) *count { return &p.Queued }),
		nullableField("running", func(p *sample.Pool) *count { return &p.Running }),
		nullableField("blocked", func(p *sample.Pool) *count { return &p.Blocked }),
		nullableField("held", func(p *sample.Pool) *count { return &p.Held }),
		nullableField("idle", func(p *sample.Pool) *count { return &p.Idle }),
		nullableField("peak", func(p *sample.Pool) *count { return &p.PeakThreads }),
		counterFields("", sample.PoolCounterNames[:], func(p *sample.Pool, i int) *count { return p.Fields()[i] }),
		optionalField("settings", func(p *sample.Pool) **setting.Values { return &p.Settings }, settingFields()...),
		tasksField(func(p *sample.Pool) *sample.Tasks { return &p.Tasks }),
		waitTimeField("wakeup", sample.CauseWakeup),
		waitTimeField("active_limit", sample.CauseActiveLimit),
		waitTimeField("blocked_slot", sample.CauseBlockedWorkers),
		waitTimeField("max_threads", sample.CauseMaxThreads),
		waitTimeField("not_growing", sample.CauseNotGrowing),
		waitTimeField("busy_home", sample.CauseBusyHome),
	),
	listField("loads", func(s *sample.Sample) *[]sample.Load { return &s.Loads },
		stringField("name", func(l *sample.Load) *string { return &l.Name }),
		integerField("pool", func(l *sample.Load) *int { return &l.Pool }),
		boolField("injected", func(l *sample.Load) *bool { return &l.Injected }),
		nullableField("overdue", func(l *sample.Load) *count { return &l.Overdue }),
		tasksField(func(l *sample.Load) *sample.Tasks { return &l.Tasks }),
		histogramField("wait", func(l *sample.Load) *sample.Histogram { return &l.Wait }),
		histogramField("run", func(l *sample.Load) *sample.Histogram { return &l.Run }),
		histogramField("latency", func(l *sample.Load) *sample.Histogram { return &l.Latency }),
		optionalField("unfinished", func(l *sample.Load) **sample.Unfinished { return &l.Unfinished },
			histogramField("wait", func(u *sample.Unfinished) *sample.Histogram { return &u.Wait }),
			histogramField("run", func(u *sample.Unfinished) *sample.Histogram { return &u.Run }),
			histogramField("latency", func(u *sample.Unfinished) *sample.Histogram { return &u.Latency }),
		),
		optionalField("arrivals", func(l *sample.Load) **sample.Arrivals { return &l.Arrivals }, newArrivalsFields()...),
		newRequestsField(),
	),
	listField("locks", func(s *sample.Sample) *[]sample.Lock { return &s.Locks },
		stringField("name", func(l *sample.Lock) *string { return &l.Name }),
		nullableField("waiters", func(l *sample.Lock) *count { return &l.Waiters }),
		nullableField("acquired", func(l *sample.Lock) *count { return &l.Acquired }),
		nullableField("held", func(l *sample.Lock) *nanos { return &l.Held }),
		nullableField("waited", func(l *sample.Lock) *nanos { return &l.Waited }),
	),
	listField("cpus", func(s *sample.Sample) *[]sample.CPU { return &s.CPUs },
		nullableField("busy", func(c *sample.CPU) *nanos { return &c.Busy }),
		nullableField("queued", func(c *sample.CPU) *count { return &c.Queued }),
		nullableField("completed", func(c *sample.CPU) *count { return &c.Completed }),
		nullableField("failed_steals", func(c *sample.CPU) *count { return &c.FailedSteals }),
		listField("front", func(c *sample.CPU) *[]sample.QueuedTask { return &c.Front },
			integerField("id", func(t *sample.QueuedTask) *int64 { return &t.ID }),
			integerField("load", func(t *sample.QueuedTask) *int { return &t.Load }),
		),
	),
	sortedListField("workers", func(s *sample.Sample) *[]sample.Worker { return &s.Workers },
		func(w *sample.Worker) int64 { return int64(w.Pool)<<40 + int64(w.ID) },
		integerField("id", func(w *sample.Worker) *int { return &w.ID }),
		integerField("pool", func(w *sample.Worker) *int { return &w.Pool }),
		nullableField("tid", func(w *sample.Worker) *int { return &w.TID }),
		stringField("name", func(w *sample.Worker) *string { return &w.Name }),
		integerField("state", func(w *sample.Worker) *sample.State { return &w.State }),
		boolField("filler", func(w *sample.Worker) *bool { return &w.Filler }),
		nullableField("born", func(w *sample.Worker) *nanos { return &w.StartTime }),
		placementField(),
		nullableField("completed", func(w *sample.Worker) *count { return &w.Completed }),
		stringField("task", func(w *sample.Worker) *string { return &w.Task }),
		nullableField("task_id", func(w *sample.Worker) *int64 { return &w.TaskID }),
		nullableField("task_start", func(w *sample.Worker) *nanos { return &w.TaskStart }),
		boolField("declared", func(w *sample.Worker) *bool { return &w.Declared }),
		integerField("waits_for", func(w *sample.Worker) *sample.WaitReason { return &w.WaitReason }),
		stringField("stuck", func(w *sample.Worker) *string { return &w.BlockedAt }),
		stringField("wait_target", func(w *sample.Worker) *string { return &w.WaitTarget }),
		nullableField("wait_owner_tid", func(w *sample.Worker) *count { return &w.WaitOwnerTID }),
		nullableField("wait_start", func(w *sample.Worker) *nanos { return &w.WaitStart }),
		boolField("wait_has_timeout", func(w *sample.Worker) *bool { return &w.WaitHasTimeout }),
		integerField("cpu_state", func(w *sample.Worker) *sample.CPUState { return &w.CPUState }),
		boolField("stopped", func(w *sample.Worker) *bool { return &w.Stopped }),
		nullableField("cpu_time", func(w *sample.Worker) *nanos { return &w.CPUTime }),
		nullableField("run_queue_wait", func(w *sample.Worker) *nanos { return &w.RunQueueWait }),
		nullableField("voluntary", func(w *sample.Worker) *count { return &w.Voluntary }),
		nullableField("preempted", func(w *sample.Worker) *count { return &w.Preempted }),
		nullableField("migrations", func(w *sample.Worker) *count { return &w.Migrations }),
	),
	sparseListField("steals", func(s *sample.Sample) *[]sample.Steal { return &s.Steals },
		(*sample.Steal).Key,
		integerField("thief", func(s *sample.Steal) *int32 { return &s.Thief }),
		integerField("victim", func(s *sample.Steal) *int32 { return &s.Victim }),
		nullableField("tasks", func(s *sample.Steal) *count { return &s.Tasks }),
	),
	structField("process", func(s *sample.Sample) *sample.Process { return &s.Process },
		nullableField("cpu_time", func(p *sample.Process) *nanos { return &p.CPUTime }),
		nullableField("run_queue_wait", func(p *sample.Process) *nanos { return &p.RunQueueWait }),
		nullableField("switches", func(p *sample.Process) *count { return &p.Switches }),
		nullableField("migrations", func(p *sample.Process) *count { return &p.Migrations }),
		nullableField("memory", func(p *sample.Process) *count { return &p.Memory }),
	),
	optionalField("quota", func(s *sample.Sample) **sample.Quota { return &s.Quota },
		stringField("group", func(q *sample.Quota) *string { return &q.Group }),
		integerField("version", func(q *sample.Quota) *int { return &q.Version }),
		boolField("inherited", func(q *sample.Quota) *bool { return &q.Inherited }),
		floatField("cpus", func(q *sample.Quota) *float64 { return &q.CPUs }),
		integerField("period", func(q *sample.Quota) *time.Duration { return &q.Period }),
		nullableField("burst", func(q *sample.Quota) *nanos { return &q.Burst }),
		nullableField("periods", func(q *sample.Quota) *count { return &q.Periods }),
		nullableField("throttled_periods", func(q *sample.Quota) *count { return &q.ThrottledPeriods }),
		nullableField("throttled", func(q *sample.Quota) *nanos { return &q.Throttled }),
		nullableField("used", func(q *sample.Quota) *nanos { return &q.Used }),
		nullableField("pressure", func(q *sample.Quota) *nanos { return &q.Pressure }),
		listField("ended", func(q *sample.Quota) *[]sample.Period { return &q.Ended },
			integerField("end", func(p *sample.Period) *time.Duration { return &p.End }),
			nullableField("used", func(p *sample.Period) *nanos { return &p.Used }),
			nullableField("throttled", func(p *sample.Period) *nanos { return &p.Throttled }),
			boolField("was_throttled", func(p *sample.Period) *bool { return &p.WasThrottled }),
		),
	),
	optionalField("limits", func(s *sample.Sample) **sample.Limits { return &s.Limits },
		nullableField("max_payload_bytes", func(l *sample.Limits) *count { return &l.MaxPayloadBytes }),
		nullableField("max_pending_tasks", func(l *sample.Limits) *count { return &l.MaxPendingTasks }),
		nullableField("payload_rejections", func(l *sample.Limits) *count { return &l.PayloadRejections }),
		nullableField("pending_rejections", func(l *sample.Limits) *count { return &l.PendingRejections }),
		nullableField("inlined_forks", func(l *sample.Limits) *count { return &l.InlinedForks }),
		nullableField("refused_changes", func(l *sample.Limits) *count { return &l.RefusedChanges }),
		nullableField("client_lag", func(l *sample.Limits) *nanos { return &l.ClientLag }),
		stringField("last_refusal", func(l *sample.Limits) *string { return &l.LastRefusal }),
		listField("lowered_settings", func(l *sample.Limits) *[]sample.LoweredSetting { return &l.LoweredSettings },
			integerField("pool", func(l *sample.LoweredSetting) *int { return &l.Pool }),
			stringField("name", func(l *sample.LoweredSetting) *string { return &l.Name }),
			nullableField("requested", func(l *sample.LoweredSetting) *count { return &l.Requested }),
			nullableField("value", func(l *sample.LoweredSetting) *count { return &l.Value }),
			boolField("by_system", func(l *sample.LoweredSetting) *bool { return &l.BySystem }),
		),
	),
	listField("events", func(s *sample.Sample) *[]sample.Event { return &s.Events },
		integerField("at", func(e *sample.Event) *time.Duration { return &e.At }),
		integerField("kind", func(e *sample.Event) *sample.EventKind { return &e.Kind }),
		integerField("pool", func(e *sample.Event) *int { return &e.Pool }),
		nullableField("cpu", func(e *sample.Event) *int { return &e.CPU }),
		nullableField("worker", func(e *sample.Event) *int { return &e.Worker }),
		nullableField("other", func(e *sample.Event) *int { return &e.OtherID }),
		nullableField("took", func(e *sample.Event) *nanos { return &e.Duration }),
		stringField("text", func(e *sample.Event) *string { return &e.Text }),
	),
))

func tasksField[R any](at func(*R) *sample.Tasks) field[R] {
	return counterFields("tasks.", sample.TaskCounterNames[:], func(row *R, i int) *count { return at(row).Fields()[i] })
}

// counterFields stores one nullable column for each of names.
func counterFields[R any](prefix string, names []string, at func(row *R, index int) *count) field[R] {
	var fields []field[R]
	for i, name := range names {
		fields = append(fields, nullableField(name, func(row *R) *count { return at(row, i) }))
	}
	return groupFields(prefix, fields...)
}

func arrivalPeriodField(name string, scope sample.Scope) field[sample.Arrivals] {
	return structField(name, func(a *sample.Arrivals) *sample.ArrivalPeriod { return &a.Periods[scope] },
		integerField("start", func(p *sample.ArrivalPeriod) *time.Duration { return &p.Start }),
		integerField("end", func(p *sample.ArrivalPeriod) *time.Duration { return &p.End }),
		nullableField("excluded", func(p *sample.ArrivalPeriod) *count { return &p.Excluded }),
	)
}

func histogramField[R any](name string, at func(*R) *sample.Histogram) field[R] {
	return structField(name, at,
		integerField("first", func(h *sample.Histogram) *int { return &h.First }),
		nullableField("sum", func(h *sample.Histogram) *nanos { return &h.Sum }),
		nullableField("max", func(h *sample.Histogram) *nanos { return &h.Max }),
		listField("buckets", func(h *sample.Histogram) *[]int64 { return &h.Counts }, integerField("count", identity[int64])),
	)
}

func waitTimeField(name string, cause sample.Cause) field[sample.Pool] {
	return nullableField("waited."+name, func(p *sample.Pool) *nanos { return &p.WaitTimes[cause] })
}

func assignColumnIndexes(f field[sample.Sample]) field[sample.Sample] {
	for i, col := range f.columns {
		col.index = i
	}
	return f
}
