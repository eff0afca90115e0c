package cgroup

import "time"

// pollScheduler chooses when to read the counters. A fixed interval would split every period at an
// arbitrary phase, so it estimates the period boundary and polls around it: about three reads per period,
// the last within period/50 after the boundary.
type pollScheduler struct {
	from, until time.Duration // the interval in which the current period is expected to end
	previous    time.Duration // the time of the previous reading
}

// recordPoll updates the estimate with a reading taken at the time at.
func (p *pollScheduler) recordPoll(at, period time.Duration, periodEnded bool) {
	if periodEnded {
		p.from, p.until = max(p.previous, at-period/8)+period, at+period
	}
	p.previous = at
}

// getNextDelay returns the time from now to the next reading.
func (p *pollScheduler) getNextDelay(now, period time.Duration) time.Duration {
	const minDelay = time.Millisecond
	fineInterval := max(period/50, minDelay)
	switch {
	case now < p.from:
		return max(p.from-now, minDelay)
	case now <= p.until+fineInterval:
		return fineInterval
	}
	return max(period/4, minDelay) // an idle group has no periods
}
