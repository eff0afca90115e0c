// Package top measures CPU usage and throttling of every cgroup on the host.
package top

import (
	"cmp"
	"io/fs"
	"math"
	"slices"
	"time"

	"github.com/tpviz/tpviz/internal/analysis/metrics"
	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/sys/cgroup"
)

// Group holds the metrics of one cgroup. An unknown value is NaN. Its strings are untrusted.
type Group struct {
	Path        string
	Name        string // of the container, pod or unit
	Program     string // of a direct member
	PIDs        []int  // the direct members and, if the group has a quota, those of its descendants
	SubtreePIDs []int
	Unreadable  bool

	QuotaCPUs float64 // NaN without a quota
	Period    time.Duration

	// Over the last interval between scans.
	CPUsUsed             float64
	CPUsUsedIsLowerBound bool
	Pressure             float64 // the share of time in which some thread waited for a CPU

	// Over the Collector's window.
	Periods, ThrottledPeriods float64

	LifetimePeriods, LifetimeThrottledPeriods float64
	SinceThrottled                            metrics.Seconds // NaN unless the Collector has seen the group throttled
}

// Snapshot is the result of one scan. It is never modified.
type Snapshot struct {
	Version int           // of cgroups
	Window  time.Duration // the time that Group.Periods covers
	Groups  []Group       // most throttled first, then busiest
}

// Collector derives metrics from consecutive scans. It is not safe for concurrent use.
type Collector struct {
	scanner  *cgroup.Scanner
	names    *nameResolver
	window   time.Duration
	start    time.Time
	statuses []cgroup.Status
	groups   map[string]*groupHistory
}

// reading is a group's counters at one scan.
type reading struct {
	at time.Duration
	cgroup.Counters
	pressure sample.Nanos
}

type groupHistory struct {
	readings      []reading // oldest first; the first is the start of the window
	lastThrottled time.Duration
	programPIDs   []int // the members when program was read
	program, name string
}

// NewCollector returns a Collector for the host whose file system is root. It counts periods over
// at least the last window.
func NewCollector(root fs.FS, window time.Duration) (*Collector, error) {
	scanner, err := cgroup.Open(root).NewScanner()
	if err != nil {
		return nil, err
	}
	return &Collector{scanner: scanner, names: &nameResolver{root: root}, window: window, start: time.Now()}, nil
}

// Collect scans the cgroups. The rates are unknown in a group's first snapshot.
func (c *Collector) Collect() *Snapshot {
	c.statuses = c.scanner.Scan(c.statuses[:0])
	snapshot := &Snapshot{Groups: make([]Group, len(c.statuses))}
	histories := make(map[string]*groupHistory, len(c.statuses))
	for i := range c.statuses {
		status := &c.statuses[i]
		history := c.groups[status.Group]
		if history == nil {
			history = &groupHistory{name: c.names.resolve(status.Group)}
		}
		history.add(reading{status.ReadTime.Sub(c.start), status.Counters, status.Pressure}, c.window)
		if !slices.Equal(history.programPIDs, status.PIDs) {
			history.programPIDs, history.program = status.PIDs, c.names.readProgram(status.PIDs)
			history.name = c.names.resolve(status.Group) // a runtime can publish the name after it creates the group
		}
		histories[status.Group], snapshot.Groups[i] = history, history.buildGroup(status)
		snapshot.Version = status.Version
		snapshot.Window = max(snapshot.Window, history.readings[len(history.readings)-1].at-history.readings[0].at)
	}
	c.groups = histories
	slices.SortFunc(snapshot.Groups, compareGroups)
	return snapshot
}

func (h *groupHistory) add(current reading, window time.Duration) {
	if len(h.readings) > 0 {
		previous := h.readings[len(h.readings)-1]
		if current.Periods < previous.Periods || current.Used < previous.Used && current.Used != sample.Unknown {
			h.readings, h.lastThrottled = nil, 0 // the group was recreated
		} else if metrics.Delta(previous.ThrottledPeriods, current.ThrottledPeriods) > 0 {
			h.lastThrottled = current.at
		}
	}
	h.readings = append(h.readings, current)
	for len(h.readings) > 2 && current.at-h.readings[1].at >= window {
		h.readings = slices.Delete(h.readings, 0, 1)
	}
}

func (h *groupHistory) buildGroup(status *cgroup.Status) Group {
	nan, first, last := math.NaN(), h.readings[0], h.readings[len(h.readings)-1]
	g := Group{
		Path: status.Group, Name: h.name, Program: h.program, PIDs: status.PIDs, SubtreePIDs: status.SubtreePIDs, Unreadable: status.Unreadable,
		QuotaCPUs: nan, CPUsUsed: nan, Pressure: nan, Periods: nan, ThrottledPeriods: nan, SinceThrottled: metrics.Seconds(nan),
		CPUsUsedIsLowerBound: status.UsedIsLowerBound,
		LifetimePeriods:      metrics.Value(last.Periods), LifetimeThrottledPeriods: metrics.Value(last.ThrottledPeriods),
	}
	if status.Quota > 0 && status.Period > 0 {
		g.QuotaCPUs, g.Period, g.PIDs = status.CPUs(), status.Period, status.SubtreePIDs
	}
	if len(h.readings) > 1 {
		previous := h.readings[len(h.readings)-2]
		interval := float64(last.at - previous.at)
		g.CPUsUsed = metrics.Ratio(metrics.Delta(previous.Used, last.Used), interval)
		g.Pressure = min(metrics.Ratio(metrics.Delta(previous.pressure, last.pressure), interval), 1)
		g.Periods, g.ThrottledPeriods = metrics.Delta(first.Periods, last.Periods), metrics.Delta(first.ThrottledPeriods, last.ThrottledPeriods)
	}
	if h.lastThrottled > 0 {
		g.SinceThrottled = metrics.Seconds((last.at - h.lastThrottled).Seconds())
	}
	return g
}

// compareGroups orders by the time spent in throttled periods, by how recent the last one was, by
// CPU usage, and by lifetime throttling. cmp.Compare orders NaN before any number.
func compareGroups(a, b Group) int {
	return cmp.Or(
		cmp.Compare(b.getThrottledTime(), a.getThrottledTime()),
		cmp.Compare(-b.SinceThrottled, -a.SinceThrottled),
		cmp.Compare(b.CPUsUsed, a.CPUsUsed),
		cmp.Compare(b.LifetimeThrottledPeriods, a.LifetimeThrottledPeriods),
		cmp.Compare(a.Path, b.Path))
}

func (g *Group) getThrottledTime() float64 {
	if g.ThrottledPeriods > 0 {
		return g.ThrottledPeriods * float64(g.Period)
	}
	return 0
}
