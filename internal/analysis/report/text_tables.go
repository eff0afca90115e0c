package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tpviz/tpviz/internal/analysis/metrics"
	"github.com/tpviz/tpviz/internal/sample"
)

func (s DurationSummary) formatRow(label string) []string {
	return []string{label, s.Format(metrics.Mean), s.Format(metrics.P50), s.Format(metrics.P90), s.Format(metrics.P99), s.Format(metrics.Max)}
}

func (r *Report) formatWaitTable() string {
	type wait struct {
		where   string
		seconds NullableFloat
	}
	var waits []wait
	for cause := range sample.Cause(sample.CauseCount) {
		waits = append(waits, wait{"queue: " + cause.String(), r.WaitSeconds[formatKey(cause.String())]})
	}
	waits = append(waits, wait{"kernel: run queue", r.RunQueueSeconds})
	if r.Quota != nil {
		waits = append(waits, wait{"kernel: frozen by the quota", r.FrozenSeconds})
	}
	waits = slices.DeleteFunc(waits, func(w wait) bool { return !w.seconds.Known() || w.seconds <= 0 })
	if len(waits) == 0 {
		return ""
	}
	const barWidth = 20
	maxSeconds := slices.MaxFunc(waits, func(a, b wait) int { return cmp.Compare(a.seconds, b.seconds) }).seconds
	rows := [][]string{{"", "in all", "per task"}}
	for _, w := range waits {
		bar := strings.Repeat("#", int(w.seconds/maxSeconds*barWidth+0.5))
		rows = append(rows, []string{w.where, w.seconds.format(Seconds), r.divideByTasks(w.seconds).format(Seconds), fmt.Sprintf("%-*s", barWidth, bar)})
	}
	if !r.Tasks.Completed.Known() {
		for i := range rows {
			rows[i] = slices.Delete(rows[i], 2, 3)
		}
	}
	return FormatTable(rows)
}

// formatList formats up to maxTableRows items as a table, followed by the number omitted.
func formatList[T any](items []T, header []string, row func(T) []string) string {
	if len(items) == 0 {
		return ""
	}
	rows := [][]string{header}
	for _, item := range items[:min(len(items), maxTableRows)] {
		rows = append(rows, row(item))
	}
	if omittedCount := len(items) - maxTableRows; omittedCount > 0 {
		return FormatTable(rows) + fmt.Sprintf("  and %d more, which --json lists\n", omittedCount)
	}
	return FormatTable(rows)
}

func (r *Report) formatLoadTable() string {
	loads := slices.DeleteFunc(slices.Clone(r.Loads), func(l Load) bool { return l.Injected && l.Tasks.Submitted == 0 })
	if len(loads) < 2 {
		return ""
	}
	return formatList(loads, []string{"", "completed", "lost", "wait p99", "run p99", "latency p99"}, func(l Load) []string {
		lost := l.Tasks.Failed + l.Tasks.Rejected + l.Tasks.Cancelled
		return []string{l.Name, l.Tasks.Completed.formatInteger(), lost.formatInteger(), l.QueueWait.Format(metrics.P99), l.Run.Format(metrics.P99), l.Latency.Format(metrics.P99)}
	})
}

func (r *Report) formatPoolTable() string {
	if !r.Source.Traits().ObservesTasks {
		return r.formatThreadGroupTable()
	}
	if len(r.Pools) < 2 {
		return ""
	}
	return formatList(r.Pools, []string{"", "threads", "running", "blocked", "queued", "latency p99"}, func(p Pool) []string {
		return []string{p.Name, p.Threads.Peak.formatInteger(), p.Running.Mean.format(Number), p.Blocked.Mean.format(Number), p.Queued.Mean.format(Number), p.Latency.Format(metrics.P99)}
	})
}

// formatThreadGroupTable formats the pools of an uninstrumented process, busiest first.
func (r *Report) formatThreadGroupTable() string {
	used, waiting := map[string]NullableFloat{}, map[string]NullableFloat{}
	for _, w := range r.Workers {
		if w.Seconds > 0 {
			used[w.Pool] += w.CPUsUsed * w.Seconds / r.Seconds
			waiting[w.Pool] += w.RunQueue * w.Seconds / r.Seconds
		}
	}
	pools := slices.Clone(r.Pools)
	slices.SortStableFunc(pools, func(a, b Pool) int { return cmp.Compare(used[b.Name], used[a.Name]) })
	return formatList(pools, []string{"", "threads", "exited", "runnable", "CPUs used", "in run queue"}, func(p Pool) []string {
		return []string{p.Name, p.Threads.Peak.formatInteger(), p.Threads.Exited.formatInteger(), p.Running.Mean.format(CPUs), used[p.Name].format(CPUs), waiting[p.Name].format(CPUs)}
	})
}

func (r *Report) formatLockTable() string {
	locks := slices.DeleteFunc(slices.Clone(r.Locks), func(l Lock) bool { return l.Acquired == 0 })
	return formatList(locks, []string{"", "acquired", "mean hold", "mean wait"}, func(l Lock) []string {
		return []string{l.Name, l.Acquired.formatInteger(), l.HoldMS.format(Milliseconds), l.WaitMS.format(Milliseconds)}
	})
}

func (r *Report) formatWorkerTable() string {
	return formatList(r.Workers, WorkerTableHeader(""), Worker.FormatRow)
}

// WorkerTableHeader returns the column names of Worker.FormatRow. The first is title.
func WorkerTableHeader(title string) []string {
	return []string{title, "tid", "CPU", "run queue", "frozen", "sleeps", "preempted", "migrations"}
}

// FormatRow returns a thread's table cells.
func (w Worker) FormatRow() []string {
	return []string{w.Name, strings.ReplaceAll(w.TID.formatInteger(), ",", ""), w.CPUsUsed.format(Share), w.RunQueue.format(Share), w.Frozen.format(Share),
		w.Voluntary.formatInteger(), w.Preempted.formatInteger(), w.Migrations.formatInteger()}
}
