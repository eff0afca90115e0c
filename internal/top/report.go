package top

import (
	"cmp"
	"encoding/json"
	"math"
	"strconv"

	"github.com/tpviz/tpviz/internal/analysis/report"
	"github.com/tpviz/tpviz/internal/units"
)

// MarshalJSON encodes the report of tpviz top --json.
func (s *Snapshot) MarshalJSON() ([]byte, error) {
	type number = report.NullableFloat
	type entry struct {
		Path                     string `json:"path"`
		Name                     string `json:"name"`
		Program                  string `json:"program"`
		PIDs                     []int  `json:"pids"`
		Unreadable               bool   `json:"unreadable"`
		QuotaCPUs                number `json:"quota_cpus"`
		CPUsUsed                 number `json:"cpus_used"`
		CPUsUsedIsLowerBound     bool   `json:"cpus_used_is_lower_bound"`
		Pressure                 number `json:"pressure"`
		Periods                  number `json:"periods"`
		ThrottledPeriods         number `json:"throttled_periods"`
		LifetimePeriods          number `json:"lifetime_periods"`
		LifetimeThrottledPeriods number `json:"lifetime_throttled_periods"`
	}
	entries := make([]entry, len(s.Groups))
	for i, g := range s.Groups {
		entries[i] = entry{
			units.SanitizeText(g.Path), units.SanitizeText(g.Name), units.SanitizeText(g.Program), append([]int{}, g.PIDs...), g.Unreadable,
			number(g.QuotaCPUs), number(g.CPUsUsed), g.CPUsUsedIsLowerBound, number(g.Pressure),
			number(g.Periods), number(g.ThrottledPeriods), number(g.LifetimePeriods), number(g.LifetimeThrottledPeriods),
		}
	}
	return json.Marshal(struct {
		Seconds number  `json:"seconds"`
		Version int     `json:"cgroup_version"`
		Cgroups []entry `json:"cgroups"`
	}{number(s.Window.Seconds()), s.Version, entries})
}

// FormatText returns the groups as a table.
func (s *Snapshot) FormatText() string {
	rows := [][]string{{"cgroup", "program", "pids", "quota", "CPUs", "throttled", "lifetime", "pressure"}}
	for i := range s.Groups {
		g := &s.Groups[i]
		rows = append(rows, []string{
			units.SanitizeText(g.Name), cmp.Or(units.SanitizeText(g.Program), "-"), strconv.Itoa(len(g.SubtreePIDs)),
			g.FormatQuota(), g.FormatCPUsUsed(), g.FormatThrottled(), g.FormatLifetime(), units.FormatPercent(g.Pressure),
		})
	}
	return report.FormatTable(rows)
}

// FormatQuota returns the quota in CPUs, or "-" if there is none.
func (g *Group) FormatQuota() string {
	if math.IsNaN(g.QuotaCPUs) {
		return g.formatAbsent()
	}
	return strconv.FormatFloat(g.QuotaCPUs, 'g', 4, 64)
}

// FormatCPUsUsed returns the CPU usage, with ">=" before a lower bound.
func (g *Group) FormatCPUsUsed() string {
	text := strconv.FormatFloat(g.CPUsUsed, 'f', 2, 64)
	switch {
	case math.IsNaN(g.CPUsUsed):
		return units.Unknown
	case g.CPUsUsedIsLowerBound:
		return ">=" + text
	}
	return text
}

// FormatThrottled returns the throttled and all periods of the window, as "3/100".
func (g *Group) FormatThrottled() string {
	switch {
	case math.IsNaN(g.QuotaCPUs) && !(g.Periods > 0):
		return g.formatAbsent()
	case math.IsNaN(g.Periods):
		return units.Unknown
	}
	return strconv.Itoa(int(g.ThrottledPeriods)) + "/" + strconv.Itoa(int(g.Periods))
}

// FormatLifetime returns the share of the group's periods that were throttled since its creation.
func (g *Group) FormatLifetime() string {
	if !(g.LifetimePeriods > 0) {
		return g.formatAbsent()
	}
	share := g.LifetimeThrottledPeriods / g.LifetimePeriods
	if share > 0 && share < 0.01 {
		return "<1%"
	}
	return units.FormatPercent(share)
}

func (g *Group) formatAbsent() string {
	if g.Unreadable {
		return units.Unknown
	}
	return "-"
}
