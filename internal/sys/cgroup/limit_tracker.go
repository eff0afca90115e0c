package cgroup

import (
	"cmp"
	"slices"
	"time"

	"github.com/tpviz/tpviz/internal/sample"
)

// totals are the counters of a limit since sampling began.
type totals struct {
	Counters
	pressure sample.Nanos
}

// add adds the known values of earlier to the known values of t.
func (t totals) add(earlier totals) totals {
	return totals{Counters{
		addKnown(t.Periods, earlier.Periods), addKnown(t.ThrottledPeriods, earlier.ThrottledPeriods),
		addKnown(t.Throttled, earlier.Throttled), addKnown(t.Used, earlier.Used),
	}, addKnown(t.pressure, earlier.pressure)}
}

func addKnown[T sample.Count | sample.Nanos](value, earlier T) T {
	if value == sample.Unknown {
		return value
	}
	return value + max(earlier, 0)
}

// accumulator sums the increases of a cumulative time.
type accumulator struct{ total, last sample.Nanos }

func (a *accumulator) update(current sample.Nanos) {
	a.total, a.last = sample.AddDelta(a.total, a.last, current), current
}

// limitTracker accumulates the counters of one limit. Every limit on a service has one, so that
// the counts are complete whichever of them turns out to throttle.
type limitTracker struct {
	Limit
	periods                periodTracker
	pressure, ownThrottled accumulator
	clocks                 processClocks
	serviceCPU             *accumulator // a lower bound on the usage that, unlike clocks, includes short-lived processes

	throttledAtRescan sample.Count
	isThrottling      bool // between the last two rescans
}

// rescan updates the limit's parameters and counters at the time at.
func (l *limitTracker) rescan(limit Limit, at time.Duration) {
	previous := l.Limit
	l.Limit = limit
	if !l.hasUsageCounter() {
		l.clocks.setProcesses(l.tree.listSubtreeProcesses(limit.directory))
	}
	if previous.directory == "" {
		l.periods.reset(l.readCounters(), at)
		l.pressure.last = l.tree.readPressure(limit)
	}
	if previous.memberDirectory != limit.memberDirectory {
		l.ownThrottled = accumulator{total: l.periods.total.Throttled, last: l.tree.readMemberThrottled(limit)}
	}
	l.pollCounters(at)
	l.pollWaits()
	throttledCount := l.periods.total.ThrottledPeriods
	l.isThrottling, l.throttledAtRescan = throttledCount > l.throttledAtRescan, throttledCount
}

func (l *limitTracker) hasUsageCounter() bool {
	return l.cpuacctDirectory != "" || l.unifiedDirectory != ""
}

// recordServiceCPU takes the cumulative CPU time of a service whose threads are all under the limit.
func (l *limitTracker) recordServiceCPU(cpuTime sample.Nanos) {
	if l.serviceCPU == nil {
		l.serviceCPU = &accumulator{last: cpuTime}
	}
	l.serviceCPU.update(cpuTime)
}

// hasQuotaChanged lets each sample carry the quota under which its usage was measured.
func (l *limitTracker) hasQuotaChanged() bool {
	current := l.Limit
	l.tree.readLimit(&current)
	return current != l.Limit
}

func (l *limitTracker) readCounters() Counters {
	counters := l.tree.ReadCounters(l.Limit)
	if counters.Used == sample.Unknown {
		counters.Used = l.clocks.readTotal()
	}
	return counters
}

// pollCounters reports whether a period has ended since the last poll.
func (l *limitTracker) pollCounters(at time.Duration) bool {
	return l.periods.record(l.readCounters(), at, l.Period)
}

func (l *limitTracker) pollWaits() {
	l.pressure.update(l.tree.readPressure(l.Limit))
	l.ownThrottled.update(l.tree.readMemberThrottled(l.Limit))
}

// getTotals excludes from Throttled the time that only other groups under an inherited limit waited.
func (l *limitTracker) getTotals() totals {
	t := totals{l.periods.total, l.pressure.total}
	if l.ownThrottled.last != sample.Unknown {
		t.Throttled = l.ownThrottled.total
	}
	if l.serviceCPU != nil && t.Used != sample.Unknown && !l.hasUsageCounter() {
		t.Used = max(t.Used, l.serviceCPU.total)
	}
	return t
}

func (l *limitTracker) resetTotals() {
	l.serviceCPU = nil
	l.periods.total, l.pressure.total, l.ownThrottled.total, l.throttledAtRescan = Counters{}, 0, 0, 0
}

// mergeLimits returns the union of the limits of two threads, lowest first.
func mergeLimits(limits, others []Limit) []Limit {
	for _, other := range others {
		i := slices.IndexFunc(limits, func(l Limit) bool { return l.directory == other.directory })
		if i < 0 {
			limits = append(limits, other)
		} else if limits[i].memberDirectory != other.memberDirectory {
			limits[i].Inherited, limits[i].memberDirectory = limits[i].Inherited && other.Inherited, ""
		}
	}
	slices.SortStableFunc(limits, func(a, b Limit) int { return cmp.Compare(a.CPUs(), b.CPUs()) })
	return limits
}
