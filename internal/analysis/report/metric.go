package report

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/tpviz/tpviz/internal/analysis/metrics"
	"github.com/tpviz/tpviz/internal/units"
)

// Unit is the unit of a metric.
type Unit string

// The units of metrics.
const (
	Number       Unit = ""
	PerSecond    Unit = "/s"
	Milliseconds Unit = "ms"
	Seconds      Unit = "s"
	CPUs         Unit = "CPUs"
	Share        Unit = "share"
	Bytes        Unit = "bytes"
)

// Format formats v in this unit. NaN is "?".
func (u Unit) Format(v float64) string {
	if !NullableFloat(v).Known() {
		return units.Unknown
	}
	switch u {
	case PerSecond:
		return units.FormatNumber(v) + "/s"
	case Milliseconds:
		return metrics.Seconds(v / 1000).String()
	case Seconds:
		return metrics.Seconds(v).String()
	case CPUs:
		return fmt.Sprintf("%.2f", v)
	case Share:
		return units.FormatPercent(v)
	case Bytes:
		return units.FormatBytes(int64(v))
	default:
		if v != 0 && math.Abs(v) < 0.995 {
			return fmt.Sprintf("%.2f", v)
		}
		return units.FormatNumber(v)
	}
}

// Direction is the direction in which a metric improves.
type Direction int8

// The directions.
const (
	LowerIsBetter  Direction = -1
	NoDirection    Direction = 0
	HigherIsBetter Direction = 1
)

// Metric is one named value of a report.
type Metric struct {
	Name, Label string
	Unit        Unit
	Direction   Direction

	// Exactly one getter is set. Task metrics can be narrowed to a load or a pool, and worker metrics to a pool.
	getFromTasks   func(*TaskStats) NullableFloat
	getFromWorkers func(*WorkerStats) NullableFloat
	getFromReport  func(*Report) NullableFloat
	scope          string

	isLowerBound func(*TaskStats) bool // nil unless the metric is a time per task
}

// Format formats v in the metric's unit.
func (m Metric) Format(v float64) string { return m.Unit.Format(v) }

// Read returns the metric's value in its unit, or NaN.
func (m Metric) Read(r *Report) float64 {
	taskStats, workerStats := r.findScope(m.scope)
	switch {
	case m.getFromTasks != nil && taskStats != nil:
		return float64(m.getFromTasks(taskStats))
	case m.getFromWorkers != nil && workerStats != nil:
		return float64(m.getFromWorkers(workerStats))
	case m.getFromReport != nil:
		return float64(m.getFromReport(r))
	}
	return math.NaN()
}

// IsLowerBound reports whether unfinished tasks could still raise the metric's value.
func (m Metric) IsLowerBound(r *Report) bool {
	taskStats, _ := r.findScope(m.scope)
	return m.isLowerBound != nil && taskStats != nil && m.isLowerBound(taskStats)
}

// FormatFrom formats the metric's value in r, marked if it is a lower bound.
func (m Metric) FormatFrom(r *Report) string {
	if m.IsLowerBound(r) {
		return metrics.LowerBoundPrefix + m.Format(m.Read(r))
	}
	return m.Format(m.Read(r))
}

func (r *Report) findScope(name string) (taskStats *TaskStats, workerStats *WorkerStats) {
	if name == "" {
		return &r.TaskStats, &r.WorkerStats
	}
	if i := slices.IndexFunc(r.Pools, func(p Pool) bool { return strings.EqualFold(p.Name, name) }); i >= 0 {
		taskStats, workerStats = &r.Pools[i].TaskStats, &r.Pools[i].WorkerStats
	}
	if i := slices.IndexFunc(r.Loads, func(l Load) bool { return strings.EqualFold(l.Name, name) }); i >= 0 {
		taskStats = &r.Loads[i].TaskStats
	}
	return taskStats, workerStats
}

// LookupMetric finds a metric by name, such as "latency-p99", or "latency-p99:api" for one load
// or pool.
func LookupMetric(name string) (Metric, error) {
	base, scope, _ := strings.Cut(name, ":")
	base, scope = units.NormalizeKey(base), strings.TrimSpace(scope)
	i := slices.IndexFunc(Metrics, func(m Metric) bool { return m.Name == base })
	if i < 0 {
		return Metric{}, fmt.Errorf("no metric is called %q: there are %s", base, strings.Join(MetricNames(), ", "))
	}
	m := Metrics[i]
	if scope != "" && m.getFromReport != nil {
		return Metric{}, fmt.Errorf("%s covers the whole process, and cannot be narrowed to %q", base, scope)
	}
	return m.narrow(scope), nil
}

// NarrowToLoad narrows a metric of tasks to the load with this name. Other metrics stay as they are.
func (m Metric) NarrowToLoad(load string) Metric {
	if m.getFromTasks == nil {
		return m
	}
	return m.narrow(load)
}

func (m Metric) narrow(scope string) Metric {
	if scope != "" {
		m.Name, m.Label, m.scope = m.Name+":"+scope, units.SanitizeText(scope)+" "+m.Label, scope
	}
	return m
}

// MetricNames returns the name of every metric.
func MetricNames() []string {
	names := make([]string, len(Metrics))
	for i, m := range Metrics {
		names[i] = m.Name
	}
	return names
}
