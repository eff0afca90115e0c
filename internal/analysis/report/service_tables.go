package report

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/tpviz/tpviz/internal/analysis/metrics"
	"github.com/tpviz/tpviz/internal/units"
)

// Table is a section that the text report and the HTML page both show. Its cells are not sanitized.
type Table struct {
	Title  string
	Header []string // the first, for the rows' names, is empty
	Rows   [][]string
}

// ListServiceTables returns the tables of executors, waits, listeners and resources that have rows.
func (r *Report) ListServiceTables() []Table {
	executors := Table{Title: "Executors", Header: []string{"", "threads", "running", "blocked", "idle", "queued", "done/s"}}
	waits := Table{Title: "Waits, at their peak", Header: []string{"", "waiters", "reason", "target"}}
	for _, p := range r.Pools {
		if e := p.Executor; e != nil {
			executors.Rows = append(executors.Rows, []string{
				p.Name, p.Threads.Alive.FormatDecimal() + "/" + e.MaxThreads.format(Number), p.Running.Mean.formatMean(), p.Blocked.Mean.formatMean(),
				p.Idle.Mean.formatMean(), p.Queued.Mean.formatMean(), p.Throughput.format(Number),
			})
		}
	}
	type poolWait struct {
		Wait
		pool string
	}
	var all []poolWait
	for _, p := range r.Pools {
		for _, wait := range p.Waits {
			all = append(all, poolWait{wait, p.Name})
		}
	}
	slices.SortStableFunc(all, func(a, b poolWait) int { return cmp.Compare(b.ThreadCount, a.ThreadCount) })
	for _, wait := range all {
		if r.Runtime != nil {
			waits.Rows = append(waits.Rows, []string{wait.pool, strconv.FormatInt(wait.ThreadCount, 10), wait.Reason, cmp.Or(wait.Target, "-")})
		}
	}
	listeners := Table{Title: "Accept queues", Header: []string{"", "queued", "peak", "limit", "longest wait", "unread"}}
	for _, l := range r.Listeners {
		longestWait := l.OldestWaitMS.Peak.format(Milliseconds)
		if l.IsWaitLowerBound && l.OldestWaitMS.Peak >= 0 {
			longestWait = metrics.LowerBoundPrefix + longestWait
		}
		listeners.Rows = append(listeners.Rows, []string{l.Address, l.Queued.Mean.formatMean(), l.Queued.Peak.formatInteger(), l.BacklogLimit.formatInteger(), longestWait, l.Unread.Mean.formatMean()})
	}
	resources := Table{Title: "Resources", Header: []string{"", "permits", "in use", "waiters", "peak", "mean hold", "mean wait"}}
	for _, s := range r.Resources {
		resources.Rows = append(resources.Rows, []string{
			s.Name, s.Permits.formatInteger(), s.InUse.Mean.formatMean(), s.Waiters.Mean.formatMean(), s.Waiters.Peak.formatInteger(),
			s.HoldMS.format(Milliseconds), s.WaitMS.format(Milliseconds),
		})
	}
	return slices.DeleteFunc([]Table{executors, waits, listeners, resources}, func(t Table) bool { return len(t.Rows) == 0 })
}

func (f NullableFloat) formatMean() string { return units.FormatNumber(float64(f)) }

// Describe returns the runtime's name and version.
func (r *Runtime) Describe() string {
	return strings.TrimSpace(cmp.Or(r.Name, "unknown") + " " + r.Version)
}

func (r *Report) writeRuntime(w *textWriter) {
	if r.Runtime == nil {
		return
	}
	items := []string{r.Runtime.Describe()}
	for _, name := range slices.Sorted(maps.Keys(r.Runtime.Settings)) {
		items = append(items, name+" "+r.Runtime.Settings[name].formatInteger())
	}
	w.writeList("runtime", items...)
	w.writeList("GC", r.Runtime.GCPauseCount.formatCount("collections"), r.Runtime.GCPauseSeconds.formatQuantity(Seconds, "paused"))
}

// CoverageNote is one statement on what the findings cover.
type CoverageNote struct{ Label, Text string }

// ListCoverageNotes returns what was checked, what could not be seen and why, and the remedies.
// Signals that are unavailable for one reason share a note.
func (r *Report) ListCoverageNotes() []CoverageNote {
	var notes []CoverageNote
	if len(r.Checked) > 0 {
		notes = append(notes, CoverageNote{"checked", strings.Join(r.Checked, ", ")})
	}
	var signals []string
	for i, u := range r.Unavailable {
		signals = append(signals, u.Signal)
		if next := i + 1; next < len(r.Unavailable) && r.Unavailable[next].Reason == u.Reason && r.Unavailable[next].Remedy == u.Remedy {
			continue
		}
		notes = append(notes, CoverageNote{"not seen", strings.Join(signals, ", ") + ": " + u.Reason})
		if u.Remedy != "" {
			notes = append(notes, CoverageNote{"remedy", u.Remedy})
		}
		signals = nil
	}
	for _, blindSpot := range r.BlindSpots {
		notes = append(notes, CoverageNote{"not seen", blindSpot})
	}
	return notes
}

// HasBlindSpots reports whether a cause of waiting could be present without a finding.
func (r *Report) HasBlindSpots() bool {
	return r.Inconclusive != "" || len(r.Unavailable) > 0 || len(r.BlindSpots) > 0
}

// NoVisibleFindings replaces "none" in a report that has blind spots.
const NoVisibleFindings = "Nothing found in what tpviz can see, which does not show that the service is healthy."
