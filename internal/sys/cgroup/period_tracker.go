package cgroup

import (
	"time"

	"github.com/tpviz/tpviz/internal/sample"
)

// maxBufferedPeriods limits the periods buffered between two calls of Sampler.Sample.
const maxBufferedPeriods = 1024

// periodTracker converts readings of a group's counters into totals since the first reading and into
// per-period records.
type periodTracker struct {
	total              Counters
	ended              []sample.Period
	last               Counters // the previous reading
	lastAt             time.Duration
	periodStart        Counters // the reading at which the current period was first seen
	periodStartIsExact bool     // whether periodStart was read within 1.25 periods of the reading before it
}

// reset makes current the baseline for later readings, which may be of another group.
func (l *periodTracker) reset(current Counters, at time.Duration) {
	l.last, l.lastAt, l.periodStart, l.periodStartIsExact = current, at, current, false
}

// record adds the reading current, taken at the time at, and reports whether a period has ended since the
// previous one.
func (l *periodTracker) record(current Counters, at, period time.Duration) bool {
	if current.Periods == sample.Unknown { // the group was removed
		return false
	}
	if current.Periods < l.last.Periods || l.last.Periods == sample.Unknown { // the group was recreated
		l.reset(current, at)
	}
	periods, throttled := current.Periods-l.last.Periods, current.ThrottledPeriods-l.last.ThrottledPeriods
	l.total.Periods += periods
	l.total.ThrottledPeriods = sample.AddDelta(l.total.ThrottledPeriods, l.last.ThrottledPeriods, current.ThrottledPeriods)
	l.total.Throttled = sample.AddDelta(l.total.Throttled, l.last.Throttled, current.Throttled)
	l.total.Used = sample.AddDelta(l.total.Used, l.last.Used, current.Used)

	// A late reading gives the number of throttled periods, but not the CPU time of each.
	isTimely := periods == 1 && at-l.lastAt <= period+period/4
	gap := min(period, (at-l.lastAt)/time.Duration(max(periods, 1)))
	for age := min(periods, maxBufferedPeriods) - 1; age >= 0; age-- {
		ended := sample.Period{End: at - time.Duration(age)*gap, Used: sample.Unknown, Throttled: sample.Unknown, WasThrottled: age < throttled}
		if isTimely && l.periodStartIsExact {
			ended.Used, ended.Throttled = sample.AddDelta(0, l.periodStart.Used, current.Used), sample.AddDelta(0, l.periodStart.Throttled, current.Throttled)
		}
		l.ended = append(l.ended, ended)
	}
	if periods > 0 {
		l.ended = l.ended[max(0, len(l.ended)-maxBufferedPeriods):]
		l.periodStart, l.periodStartIsExact = current, isTimely
	}
	l.last, l.lastAt = current, at
	return periods > 0
}
