package kernel

import (
	"slices"
	"time"

	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/source/sim/clock"
)

// maxBufferedPeriods limits the ended periods that are buffered between samples.
const maxBufferedPeriods = 4096

// quota is the CPU bandwidth state of the cgroup that contains every non-exempt thread.
type quota struct {
	cpus                 float64
	limit, period, burst time.Duration // limit is 0 without a quota

	remaining         time.Duration
	credit            time.Duration // CPU time that is not charged, because helper work or an idle exit uses it
	chargedUntil      time.Duration // remaining and the counters are up to date at this time
	runningCount      int           // threads that are on a CPU; counted only under a limit
	throttled         bool
	throttledThreads  []*Thread
	throttledCPUCount int

	periodTimer, exhaustionTimer clock.Timer
	periodEnd                    time.Duration
	current                      sample.Period
	total                        sample.Quota
}

// SetQuota limits the process to cpus times period of CPU time per period, and lets it accumulate up to
// burst. If cpus is 0, it removes the limit. As in Linux's tg_set_cfs_bandwidth, a change refills the
// runtime and unthrottles the threads, and the current period still ends on time.
func (k *Kernel) SetQuota(cpus float64, period, burst time.Duration) {
	q := &k.quota
	wasLimited := q.limit > 0
	if wasLimited {
		k.chargeQuota()
	} else {
		q.remaining = 0
	}
	q.cpus, q.period, q.burst = cpus, period, burst
	q.limit = time.Duration(cpus * float64(period))
	q.chargedUntil, q.runningCount = k.clock.Now(), 0
	for i := range k.cpus {
		q.runningCount += countCharged(k.cpus[i].current)
	}
	if wasLimited && q.limit > 0 {
		k.refillQuota()
	} else {
		k.endPeriod()
	}
}

func (k *Kernel) endPeriod() {
	k.closePeriod()
	k.openPeriod()
}

// closePeriod counts a period, unless the process was idle throughout: Linux stops its period timer then.
func (k *Kernel) closePeriod() {
	k.chargeQuota()
	q := &k.quota
	if q.current.Used > 0 || q.current.WasThrottled {
		q.total.Periods++
		if q.current.WasThrottled {
			q.total.ThrottledPeriods++
		}
		q.current.End = k.clock.Now()
		k.tracePeriodEnd(q.current.End, q.current.WasThrottled)
		if len(q.total.Ended) < maxBufferedPeriods {
			q.total.Ended = append(q.total.Ended, q.current)
		}
	}
	q.current = sample.Period{}
}

func (k *Kernel) openPeriod() {
	q := &k.quota
	q.periodEnd = k.clock.Now() + q.period
	if q.limit == 0 {
		q.periodEnd = clock.Never
	}
	k.clock.Set(q.periodTimer, q.periodEnd)
	k.refillQuota()
}

func (k *Kernel) refillQuota() {
	q := &k.quota
	q.remaining = q.limit + min(q.remaining, q.burst, q.limit)
	if q.throttled {
		k.unthrottle()
	}
	k.armQuotaTimer()
}

func countCharged(t *Thread) int {
	if t == nil || t.Exempt {
		return 0
	}
	return 1
}

// chargeQuota charges the quota up to now. It must precede each change to the running or throttled threads.
func (k *Kernel) chargeQuota() {
	q := &k.quota
	elapsed := k.clock.Now() - q.chargedUntil
	q.chargedUntil += elapsed
	used := elapsed * time.Duration(q.runningCount)
	credited := min(used, q.credit)
	q.credit -= credited
	used -= credited
	q.remaining -= used
	q.current.Used += sample.Nanos(used)
	q.total.Used += sample.Nanos(used)
	throttledTime := sample.Nanos(elapsed) * sample.Nanos(q.throttledCPUCount)
	q.current.Throttled += throttledTime
	q.total.Throttled += throttledTime
	if q.throttledCPUCount > 0 {
		q.total.Pressure += sample.Nanos(elapsed)
	}
}

// adjustQuotaUsage adds delta to the running thread count, and credit to the CPU time that is not charged.
func (k *Kernel) adjustQuotaUsage(delta int, credit time.Duration) {
	k.chargeQuota()
	k.quota.credit += credit
	k.quota.runningCount += delta
	k.armQuotaTimer()
}

// armQuotaTimer sets a timer for the time at which the running threads exhaust the quota.
func (k *Kernel) armQuotaTimer() {
	q := &k.quota
	exhaustionTime := clock.Never
	if running := time.Duration(q.runningCount); q.limit > 0 && running > 0 {
		exhaustionTime = k.clock.Now() + (q.remaining+q.credit+running-1)/running
	}
	if exhaustionTime >= q.periodEnd {
		exhaustionTime = clock.Never
	}
	k.clock.Set(q.exhaustionTimer, exhaustionTime)
}

// throttle deschedules every non-exempt thread until the period ends, even if it holds a lock.
func (k *Kernel) throttle() {
	k.quota.throttled, k.quota.current.WasThrottled = true, true
	for i := range k.cpus {
		p := &k.cpus[i]
		for index, t := range slices.Backward(p.runQueue) {
			if !t.Exempt {
				k.throttleThread(k.dequeue(p, index), p)
			}
		}
	}
	for i := range k.cpus {
		p := &k.cpus[i]
		if t := p.current; countCharged(t) > 0 {
			k.updateCurrent(p)
			k.switchOut(p)
			t.usage.Preempted++
			k.throttleThread(t, p)
		}
	}
	k.traceQuota("the quota is exhausted: the kernel throttles every thread until the period ends")
}

func (k *Kernel) throttleThread(t *Thread, p *cpu) {
	t.state, t.cpu, t.readySince = stateThrottled, p.index, k.clock.Now()
	k.traceThread(t)
	k.quota.throttledThreads = append(k.quota.throttledThreads, t)
	if !p.throttled {
		k.chargeQuota()
		p.throttled = true
		k.quota.throttledCPUCount++
	}
}

func (k *Kernel) unthrottle() {
	q := &k.quota
	k.traceQuota("the quota is refilled, and the threads resume")
	q.throttled, q.throttledCPUCount = false, 0
	for _, t := range q.throttledThreads {
		k.cpus[t.cpu].throttled = false
		t.usage.RunQueueWait += k.clock.Now() - t.readySince
		k.activate(t, k.selectCPU(t))
	}
	q.throttledThreads = q.throttledThreads[:0]
}

func (k *Kernel) traceQuota(message string) {
	if k.Trace != nil {
		k.Trace(message)
	}
}

// SampleQuota returns the quota with the periods that ended since the last call, or nil.
func (k *Kernel) SampleQuota() *sample.Quota {
	q := &k.quota
	if q.limit == 0 {
		return nil
	}
	k.chargeQuota()
	s := q.total
	s.Group, s.CPUs, s.Period, s.Burst = "simulated", q.cpus, q.period, sample.Nanos(q.burst)
	q.total.Ended = nil
	return &s
}
