package recording

import "github.com/tpviz/tpviz/internal/sample"

func newServiceField() field[sample.Sample] {
	return optionalField("service", func(s *sample.Sample) **sample.Service { return &s.Service },
		stringField("runtime_name", func(s *sample.Service) *string { return &s.RuntimeName }),
		stringField("runtime_version", func(s *sample.Service) *string { return &s.RuntimeVersion }),
		listField("settings", func(s *sample.Service) *[]sample.RuntimeSetting { return &s.Settings }, newRuntimeSettingFields()...),
		nullableField("gc_pause_time", func(s *sample.Service) *nanos { return &s.GCPauseTime }),
		nullableField("gc_pause_count", func(s *sample.Service) *count { return &s.GCPauseCount }),
		nullableField("safepoint_time", func(s *sample.Service) *nanos { return &s.SafepointTime }),
		stringField("allowed_cpus", func(s *sample.Service) *string { return &s.AllowedCPUs }),
		listField("listeners", func(s *sample.Service) *[]sample.Listener { return &s.Listeners },
			stringField("address", func(l *sample.Listener) *string { return &l.Address }),
			nullableField("queued", func(l *sample.Listener) *count { return &l.Queued }),
			nullableField("backlog_limit", func(l *sample.Listener) *count { return &l.BacklogLimit }),
			nullableField("unread", func(l *sample.Listener) *count { return &l.Unread }),
			nullableField("oldest_wait", func(l *sample.Listener) *nanos { return &l.OldestWait }),
			boolField("is_wait_lower_bound", func(l *sample.Listener) *bool { return &l.IsWaitLowerBound }),
		),
		listField("neighbors", func(s *sample.Service) *[]sample.Neighbor { return &s.Neighbors },
			integerField("pid", func(n *sample.Neighbor) *int { return &n.PID }),
			stringField("name", func(n *sample.Neighbor) *string { return &n.Name }),
			floatField("cpus_used", func(n *sample.Neighbor) *float64 { return &n.CPUsUsed }),
			boolField("shares_quota", func(n *sample.Neighbor) *bool { return &n.SharesQuota }),
		),
	)
}

func newRuntimeSettingFields() []field[sample.RuntimeSetting] {
	return []field[sample.RuntimeSetting]{
		stringField("name", func(s *sample.RuntimeSetting) *string { return &s.Name }),
		nullableField("value", func(s *sample.RuntimeSetting) *count { return &s.Value }),
	}
}

func newExecutorField() field[sample.Pool] {
	return optionalField("executor", func(p *sample.Pool) **sample.Executor { return &p.Executor },
		stringField("kind", func(e *sample.Executor) *string { return &e.Kind }),
		structField("min_threads", func(e *sample.Executor) *sample.RuntimeSetting { return &e.MinThreads }, newRuntimeSettingFields()...),
		structField("max_threads", func(e *sample.Executor) *sample.RuntimeSetting { return &e.MaxThreads }, newRuntimeSettingFields()...),
		nullableField("queue_limit", func(e *sample.Executor) *count { return &e.QueueLimit }),
		boolField("grows_when_queue_full", func(e *sample.Executor) *bool { return &e.GrowsWhenQueueFull }),
		boolField("replaces_blocked_threads", func(e *sample.Executor) *bool { return &e.ReplacesBlockedThreads }),
		nullableField("iteration_time", func(e *sample.Executor) *nanos { return &e.IterationTime }),
		nullableField("reserved_threads", func(e *sample.Executor) *count { return &e.ReservedThreads }),
		listField("local_queued", func(e *sample.Executor) *[]count { return &e.LocalQueued }, nullableField("count", identity[count])),
		listField("blocked_tasks", func(e *sample.Executor) *[]sample.WaitGroup { return &e.BlockedTasks },
			integerField("reason", func(g *sample.WaitGroup) *sample.WaitReason { return &g.Reason }),
			stringField("target", func(g *sample.WaitGroup) *string { return &g.Target }),
			nullableField("owner_tid", func(g *sample.WaitGroup) *count { return &g.OwnerTID }),
			nullableField("waiter_count", func(g *sample.WaitGroup) *count { return &g.WaiterCount }),
			nullableField("oldest_start", func(g *sample.WaitGroup) *nanos { return &g.OldestStart }),
		),
	)
}

func newResourcesField() field[sample.Sample] {
	return listField("resources", func(s *sample.Sample) *[]sample.Resource { return &s.Resources },
		stringField("name", func(r *sample.Resource) *string { return &r.Name }),
		stringField("limit_name", func(r *sample.Resource) *string { return &r.LimitName }),
		nullableField("permits", func(r *sample.Resource) *count { return &r.Permits }),
		nullableField("in_use", func(r *sample.Resource) *count { return &r.InUse }),
		nullableField("waiters", func(r *sample.Resource) *count { return &r.Waiters }),
		nullableField("acquired", func(r *sample.Resource) *count { return &r.Acquired }),
		nullableField("held", func(r *sample.Resource) *nanos { return &r.Held }),
		nullableField("waited", func(r *sample.Resource) *nanos { return &r.Waited }),
	)
}

func newUnavailableField() field[sample.Sample] {
	return listField("unavailable", func(s *sample.Sample) *[]sample.Unavailable { return &s.Unavailable },
		stringField("signal", func(u *sample.Unavailable) *string { return &u.Signal }),
		stringField("reason", func(u *sample.Unavailable) *string { return &u.Reason }),
		stringField("remedy", func(u *sample.Unavailable) *string { return &u.Remedy }),
	)
}
