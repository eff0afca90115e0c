package cgroup

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tpviz/tpviz/internal/sample"
)

// Limit is one group's CPU quota.
type Limit struct {
	Group     string
	Version   int
	Inherited bool // the group is an ancestor of the process's own
	Quota     time.Duration
	Period    time.Duration
	Burst     sample.Nanos

	tree            *Tree
	directory       string
	memberDirectory string // of the process's own group if Inherited, and otherwise ""
	// The same group in the cpuacct and the v2 hierarchy, or "" if it does not exist there.
	cpuacctDirectory, unifiedDirectory string
}

// CPUs returns the quota in CPUs.
func (l Limit) CPUs() float64 { return float64(l.Quota) / float64(l.Period) }

// ReadOwnQuota returns the lowest visible quota on this process in CPUs, or 0 if there is none.
func ReadOwnQuota() float64 {
	if limits := Host().ReadLimits(Self); len(limits) > 0 {
		return limits[0].CPUs()
	}
	return 0
}

// ReadLimits returns the visible limits of pid's cgroup and its ancestors, lowest first.
func (t *Tree) ReadLimits(pid int) []Limit { return t.readLimits(t.readMembership(pid)) }

func (t *Tree) readLimits(groups membership) []Limit {
	controller, version := groups.getCPUHierarchy()
	own := groups[controller]
	var limits []Limit
	for _, group := range listAncestors(own) {
		limit := Limit{Group: group, Version: version, Inherited: group != own, tree: t, directory: t.findDirectory(controller, group)}
		if limit.directory == "" || !t.readLimit(&limit) {
			continue
		}
		if limit.Inherited {
			limit.memberDirectory = t.findDirectory(controller, own)
		}
		// In the v2 hierarchy of a v1 host, "/" is the whole machine and not a container.
		if groups["cpuacct"] == own {
			limit.cpuacctDirectory = t.findDirectory("cpuacct", group)
		}
		if groups[unified] == own && (version == 2 || group != "/") {
			limit.unifiedDirectory = t.findDirectory(unified, group)
		}
		limits = append(limits, limit)
	}
	slices.SortStableFunc(limits, func(a, b Limit) int { return cmp.Compare(a.CPUs(), b.CPUs()) })
	return limits
}

// readLimit sets l.Quota, l.Period and l.Burst, and reports whether the group has a quota.
func (t *Tree) readLimit(l *Limit) bool {
	var quota, period string
	burstFile := "cpu.max.burst"
	if l.Version == 1 {
		quota, period, burstFile = t.readFile(l.directory, "cpu.cfs_quota_us"), t.readFile(l.directory, "cpu.cfs_period_us"), "cpu.cfs_burst_us"
	} else {
		quota, period, _ = strings.Cut(t.readFile(l.directory, "cpu.max"), " ")
	}
	l.Quota, l.Period = time.Duration(parseMicroseconds(quota)), time.Duration(parseMicroseconds(period))
	if l.Quota <= 0 || l.Period <= 0 {
		return false
	}
	l.Burst = parseMicroseconds(t.readFile(l.directory, burstFile))
	return true
}

// Counters are a group's cumulative values from cpu.stat. Each may be sample.Unknown.
type Counters struct {
	Periods, ThrottledPeriods sample.Count
	Throttled, Used           sample.Nanos
}

// ReadCounters reads the counters of the group that has the limit l.
func (t *Tree) ReadCounters(l Limit) Counters {
	stat := t.readFile(l.directory, "cpu.stat")
	c := Counters{Periods: parseCount(findValue(stat, "nr_periods")), ThrottledPeriods: parseCount(findValue(stat, "nr_throttled")), Used: sample.Unknown}
	if l.Version == 2 {
		c.Throttled, c.Used = parseMicroseconds(findValue(stat, "throttled_usec")), parseMicroseconds(findValue(stat, "usage_usec"))
		return c
	}
	c.Throttled = sample.Nanos(parseCount(findValue(stat, "throttled_time")))
	c.Used = t.readUsed(l)
	return c
}

func (t *Tree) readUsed(l Limit) sample.Nanos {
	switch {
	case l.cpuacctDirectory != "":
		return sample.Nanos(parseCount(t.readFile(l.cpuacctDirectory, "cpuacct.usage")))
	case l.unifiedDirectory != "":
		return parseMicroseconds(findValue(t.readFile(l.unifiedDirectory, "cpu.stat"), "usage_usec"))
	}
	return sample.Unknown
}

// readMemberThrottled returns how long the group under the inherited limit l was itself throttled.
// The value needs Linux 6.6 or later and, in v2, the cpu controller in that group.
func (t *Tree) readMemberThrottled(l Limit) sample.Nanos {
	if l.memberDirectory == "" {
		return sample.Unknown
	}
	stat := t.readFile(l.memberDirectory, "cpu.stat.local")
	return max(parseMicroseconds(findValue(stat, "throttled_usec")), sample.Nanos(parseCount(findValue(stat, "throttled_time"))))
}

// readPressure returns the total time for which at least one thread of the group waited for a CPU (PSI).
func (t *Tree) readPressure(l Limit) sample.Nanos {
	if l.unifiedDirectory == "" {
		return sample.Unknown
	}
	_, total, _ := strings.Cut(findValue(t.readFile(l.unifiedDirectory, "cpu.pressure"), "some"), "total=")
	return parseMicroseconds(total)
}

// findValue returns the rest of the line of text whose first field is key.
func findValue(text, key string) string {
	for line := range strings.Lines(text) {
		if name, value, _ := strings.Cut(line, " "); name == key {
			return strings.TrimSpace(value)
		}
	}
	return ""
}

func parseCount(text string) sample.Count {
	n, err := strconv.ParseInt(text, 10, 64)
	if err != nil || n < 0 {
		return sample.Unknown
	}
	return sample.Count(n)
}

func parseMicroseconds(text string) sample.Nanos {
	return max(sample.Nanos(parseCount(text))*sample.Nanos(time.Microsecond), sample.Unknown)
}
