package export

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tpviz/tpviz/internal/analysis/metrics"
	"github.com/tpviz/tpviz/internal/analysis/report"
	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/setting"
	"github.com/tpviz/tpviz/internal/units"
)

// tile is one key metric at the top of the page.
type tile struct{ Label, Value, Detail string }

type table struct {
	Header []string
	Rows   [][]string
}

func (t *table) addRow(cells ...string) {
	for i, cell := range cells {
		cells[i] = units.SanitizeText(cell)
	}
	t.Rows = append(t.Rows, cells)
}

func formatTitle(info sample.Info) string {
	name := cmp.Or(info.Name, "recording")
	if info.Variant != "" {
		name += " (" + info.Variant + ")"
	}
	return units.SanitizeText(name)
}

func formatMachine(info sample.Info) string {
	t := metrics.NewMachine(info.Topology).Topology
	size := fmt.Sprintf("%d CPUs", len(t.CPUs))
	if allowed := len(t.Allowed()); allowed < len(t.CPUs) {
		size = fmt.Sprintf("%d of %s", allowed, size)
	}
	if name := cmp.Or(info.Machine, t.Model); name != "" {
		return units.SanitizeText(name) + ", " + size
	}
	return size
}

func formatSubtitle(info sample.Info, summary rangeSummary) string {
	if info.Topology == nil {
		return "cut before its header"
	}
	parts := []string{formatTime(summary.last.At)}
	if summary.hasStart {
		parts[0] = "from " + formatTime(summary.first.At) + " to " + parts[0]
	}
	if runtime := summary.report.Runtime; runtime != nil {
		parts = append(parts, units.SanitizeText(runtime.Describe()))
	}
	parts = append(parts, formatMachine(info))
	if !info.Kind.Traits().Attached {
		parts = append(parts, fmt.Sprint("seed ", info.Seed))
	} else {
		parts = append(parts, fmt.Sprint("PID ", info.PID))
	}
	if !info.StartTime.IsZero() {
		parts = append(parts, "started "+info.StartTime.Format(time.DateTime+" -07:00"))
	}
	return strings.Join(parts, " · ")
}

func buildTiles(r *report.Report) []tile {
	var all []tile
	if len(r.Loads) > 0 {
		all = []tile{
			{"Throughput", units.FormatNumber(float64(r.Throughput)) + "/s", units.FormatNumber(float64(r.Tasks.Completed)) + " completed"},
			{"Latency p99", r.Latency.Format(metrics.P99), "p50 " + r.Latency.Format(metrics.P50)},
			{"Queue wait p99", r.QueueWait.Format(metrics.P99), "p50 " + r.QueueWait.Format(metrics.P50)},
			{"Run time p99", r.Run.Format(metrics.P99), "p50 " + r.Run.Format(metrics.P50)},
		}
	}
	if r.Requests.HasClients {
		all = slices.Insert(all, 1, tile{"Goodput", units.FormatNumber(float64(r.Goodput)) + "/s", units.FormatNumber(float64(r.Requests.TimedOut)) + " attempts timed out"})
	}
	all = append(all,
		tile{"CPUs used", formatPrecise(float64(r.CPUsUsed)), "run queue " + units.FormatNumber(float64(r.RunQueueSeconds/r.Seconds))},
		tile{"Threads", units.FormatNumber(float64(r.Threads.Alive)), "at the end"})
	if q := r.Quota; q != nil {
		all = append(all, tile{"Periods throttled", units.FormatPercent(float64(q.ThrottledPeriods / max(q.Periods, 1))), formatPrecise(float64(q.CPUs)) + "-CPU quota, frozen " + units.FormatNumber(float64(r.FrozenSeconds/r.Seconds))})
	}
	return all
}

func buildLoadTable(r *report.Report) *table {
	if len(r.Loads) == 0 {
		return nil
	}
	t := &table{Header: []string{"Load", "submitted", "completed", "failed", "rejected", "cancelled",
		"wait p50", "wait p99", "run p50", "run p99", "latency p50", "latency p99", "latency max"}}
	for _, load := range r.Loads {
		tasks, row := load.Tasks, []string{load.Name}
		if load.Injected && tasks.Submitted == 0 {
			continue
		}
		for _, n := range []report.NullableFloat{tasks.Submitted, tasks.Completed, tasks.Failed, tasks.Rejected, tasks.Cancelled} {
			row = append(row, formatExact(n))
		}
		for _, s := range []report.DurationSummary{load.QueueWait, load.Run, load.Latency} {
			row = append(row, s.Format(metrics.P50), s.Format(metrics.P99))
		}
		t.addRow(append(row, load.Latency.Format(metrics.Max))...)
	}
	return t
}

// buildThreadTable lists the busiest threads of an attached process.
func buildThreadTable(workers []report.Worker) *table {
	const maxThreadRows = 12
	if len(workers) == 0 {
		return nil
	}
	t := &table{Header: report.WorkerTableHeader("Busiest threads")}
	for _, w := range workers[:min(len(workers), maxThreadRows)] {
		t.addRow(w.FormatRow()...)
	}
	return t
}

func formatExact(n report.NullableFloat) string { return cmp.Or(n.FormatDecimal(), units.Unknown) }

func buildTables(summary rangeSummary, changes []metrics.Event) []table {
	settings := table{Header: []string{"Setting", "value"}}
	for _, c := range listSettings(summary) {
		settings.addRow(c.name, c.value)
	}
	pools := table{Header: []string{"Pool", "threads", "created", "exited", "fillers", "wake-ups"}}
	for _, p := range summary.report.Pools {
		pools.addRow(p.Name, formatExact(p.Threads.Alive), formatExact(p.Threads.Created), formatExact(p.Threads.Exited), formatExact(p.Fillers), formatExact(p.Wakeups))
	}
	log := table{Header: []string{"Change", "at"}}
	for i, e := range changes {
		if i == maxChangeCount {
			log.addRow("and more: the CSV table of events has them all", "")
		} else {
			log.addRow(e.Describe(), formatTime(e.At))
		}
	}
	return slices.DeleteFunc([]table{settings, log, pools}, func(t table) bool { return len(t.Rows) == 0 })
}

// settingValue is a setting of a run: "8", or "8 → 4" if it changed.
type settingValue struct{ name, value string }

func listSettings(summary rangeSummary) []settingValue {
	all := listRuntimeSettings(summary.last)
	add := func(name, first, last string) {
		if first != last {
			last = first + " → " + last
		}
		all = append(all, settingValue{units.SanitizeText(name), units.SanitizeText(last)})
	}
	for i, pool := range summary.last.Pools {
		prefix, initial := "", pool.Settings
		if len(summary.last.Pools) > 1 {
			prefix = pool.Name + ": "
		}
		if i < len(summary.first.Pools) {
			initial = cmp.Or(summary.first.Pools[i].Settings, initial)
		}
		if pool.Design != "" {
			add(prefix+"design", string(pool.Design), string(pool.Design))
		}
		if pool.SharesLimit {
			add(prefix+"share-limit", "true", "true")
		}
		for id := setting.ID(0); pool.Settings != nil && id < setting.Count; id++ {
			add(prefix+id.String(), id.Format(initial[id]), id.Format(pool.Settings[id]))
		}
	}
	for i, resource := range summary.last.Resources {
		initial := resource
		if i < len(summary.first.Resources) {
			initial = summary.first.Resources[i]
		}
		if initial.Permits >= 0 && resource.Permits >= 0 {
			add(resource.Name+": "+cmp.Or(resource.LimitName, "permits"), formatDecimal(float64(initial.Permits)), formatDecimal(float64(resource.Permits)))
		}
	}
	quota := func(s *sample.Sample) string {
		if s.Quota == nil {
			return "none"
		}
		return formatDecimal(s.Quota.CPUs)
	}
	add("quota", quota(summary.first), quota(summary.last))
	return all
}
