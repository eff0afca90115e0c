package decode

import "time"

// intervalPerRead holds a traversal to about 0.5% of a CPU, as a read takes about a microsecond.
const intervalPerRead = 200 * time.Microsecond

// Throttle limits the rate of work whose cost depends on the target. The zero value is due.
type Throttle struct {
	dueTime, retryDelay time.Duration
}

// IsDue reports whether the work may run at now.
func (t *Throttle) IsDue(now time.Duration) bool { return now >= t.dueTime }

// ChargeReads delays the next run in proportion to readCount.
func (t *Throttle) ChargeReads(now time.Duration, readCount int) {
	t.dueTime = now + time.Duration(readCount)*intervalPerRead
}

// DelayRetry doubles the delay before the next run, from 50 ms up to a minute. A runtime that is
// still starting is soon retried, and one that cannot be decoded costs little.
func (t *Throttle) DelayRetry(now time.Duration) {
	t.retryDelay = min(max(2*t.retryDelay, 50*time.Millisecond), time.Minute)
	t.dueTime = now + t.retryDelay
}
