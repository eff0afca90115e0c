package process

import "time"

// dutyCycle limits work whose cost depends on the machine or the target to 1% of the time. The
// zero value is due.
type dutyCycle struct {
	isUrgent bool // it may take five times its share
	dueTime  time.Time
	lastCost time.Duration
}

// run calls work if it is due, and delays the next run by at least minInterval.
func (d *dutyCycle) run(minInterval time.Duration, work func()) {
	const maxInterval = 3 * time.Second
	start := time.Now()
	if start.Before(d.dueTime) {
		return
	}
	work()
	intervalPerCost := time.Duration(100)
	if d.isUrgent {
		intervalPerCost = 20
	}
	// One slow run, such as the first or a preempted one, does not predict the cost of the next.
	cost := time.Since(start)
	d.dueTime = start.Add(max(minInterval, min(intervalPerCost*min(cost, d.lastCost), maxInterval)))
	d.lastCost = cost
}
