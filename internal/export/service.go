package export

import (
	"github.com/tpviz/tpviz/internal/analysis/metrics"
	"github.com/tpviz/tpviz/internal/analysis/report"
	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/units"
)

func writePoolRows(s *csvWriter, current step) {
	for i := range current.To.Pools {
		p := current.Pool(i)
		s.addNumbers(current.To.At.Seconds()).addTexts(current.To.Pools[i].Name)
		s.addNumbers(p.Threads, p.MaxThreads, p.Running, p.Blocked, p.Idle, p.Asleep, p.Queued, current.Rate(p.Tasks.Completed)).endRow()
	}
}

func writeWaitRows(s *csvWriter, current step) {
	for i := range current.To.Pools {
		pool := &current.To.Pools[i]
		for _, wait := range sample.GroupWaits(pool, metrics.ListPoolWorkers(current.To, i)) {
			s.addNumbers(current.To.At.Seconds()).addTexts(pool.Name, wait.Reason.String(), wait.Target)
			s.addNumbers(metrics.Value(wait.OwnerTID), metrics.Value(wait.WaiterCount)).endRow()
		}
	}
}

func writeListenerRows(s *csvWriter, current step) {
	for _, l := range listListeners(current.To) {
		s.addNumbers(current.To.At.Seconds()).addTexts(l.Address)
		s.addNumbers(metrics.Value(l.Queued), metrics.Value(l.BacklogLimit), metrics.Value(l.Unread)).endRow()
	}
}

func writeResourceRows(s *csvWriter, current step) {
	for _, r := range current.To.Resources {
		s.addNumbers(current.To.At.Seconds()).addTexts(r.Name)
		s.addNumbers(metrics.Value(r.Permits), metrics.Value(r.InUse), metrics.Value(r.Waiters)).endRow()
	}
}

func listListeners(s *sample.Sample) []sample.Listener {
	if s.Service == nil {
		return nil
	}
	return s.Service.Listeners
}

// formatWaitReason returns "" for a worker that has no known wait.
func formatWaitReason(w *sample.Worker) string {
	if w.State == sample.Running || w.WaitReason == sample.WaitUnknown {
		return ""
	}
	return w.WaitReason.String()
}

// addServiceCounters writes the counters of executors, listeners, resources and the garbage collector.
func (p *perfettoWriter) addServiceCounters(w metrics.Window) {
	at := w.To.At
	for i, pool := range w.To.Pools {
		if pool.Executor != nil {
			gauges := w.Pool(i)
			p.writeCounter(p.pools[i], "queued", at, gauges.Queued)
			p.writeCounter(p.pools[i], "running", at, gauges.Running)
			p.writeCounter(p.pools[i], "blocked", at, gauges.Blocked)
			p.writeCounter(p.pools[i], "idle", at, gauges.Idle)
		}
	}
	for _, listener := range listListeners(w.To) {
		p.writeCounter(p.overview, "accept queue "+units.SanitizeText(listener.Address), at, metrics.Value(listener.Queued))
	}
	for _, resource := range w.To.Resources {
		p.writeCounter(p.overview, "waiters for "+units.SanitizeText(resource.Name), at, metrics.Value(resource.Waiters))
	}
	p.writeCounter(p.overview, "gc_pause_share", w.From.At, w.GC().PauseShare)
}

// addCoverage writes a slice over the whole range for each signal that could not be read.
func (p *perfettoWriter) addCoverage(summary rangeSummary) {
	for _, u := range summary.report.Unavailable {
		name := "unavailable: " + units.SanitizeText(u.Signal)
		p.writeSlice(p.newTrack(p.overview, name), "coverage", name, summary.first.At, summary.last.At, eventArgs{Evidence: u.Reason, Advice: u.Remedy})
	}
}

func buildServiceTables(r *report.Report) []table {
	var tables []table
	for _, source := range r.ListServiceTables() {
		t := table{Header: append([]string{source.Title}, source.Header[1:]...)}
		for _, row := range source.Rows[:min(len(source.Rows), maxChangeCount)] {
			t.addRow(row...)
		}
		tables = append(tables, t)
	}
	return tables
}

// listRuntimeSettings returns the settings of an uninstrumented process's runtime and executors.
func listRuntimeSettings(s *sample.Sample) []settingValue {
	if s.Service == nil {
		return nil
	}
	all := []settingValue{{"runtime", units.SanitizeText((&report.Runtime{Name: s.Service.RuntimeName, Version: s.Service.RuntimeVersion}).Describe())}}
	add := func(prefix string, settings ...sample.RuntimeSetting) {
		for _, setting := range settings {
			value := settingValue{units.SanitizeText(prefix + setting.Name), formatExact(report.NullableFloat(metrics.Value(setting.Value)))}
			if setting.Name != "" && value != all[len(all)-1] {
				all = append(all, value)
			}
		}
	}
	add("", s.Service.Settings...)
	for _, pool := range s.Pools {
		if pool.Executor != nil {
			add(pool.Name+": ", pool.Executor.MinThreads, pool.Executor.MaxThreads)
		}
	}
	return all
}
