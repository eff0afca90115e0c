package cgroup

import (
	"cmp"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/tpviz/tpviz/internal/sample"
)

// rescanInterval is the delay within which a new limit or a move to another group is detected.
const rescanInterval = 500 * time.Millisecond

// Sampler samples the quota that constrains a service. While there is a limit, it also polls between
// calls of Sample. Its methods are safe for concurrent use.
type Sampler struct {
	start time.Time

	mu          sync.Mutex
	groups      threadGroups
	groupCount  int // of distinct memberships at the last rescan
	unavailable *sample.Unavailable
	limits      []*limitTracker // lowest first
	selected    *limitTracker   // nil without a limit
	retired     totals          // of selected limits that no longer apply
	lastRescan  time.Time
	lastCPUs    float64 // of the previous call of Fill
	scheduler   pollScheduler
	timer       *time.Timer
	closed      bool
}

// Watch returns a Sampler for pid, which may be Self. Its timestamps are relative to start.
func (t *Tree) Watch(pid int, start time.Time) *Sampler {
	s := &Sampler{groups: threadGroups{host: t, pid: pid}, start: start}
	s.RescanLimits()
	return s
}

// Sample returns the quota now, with the periods that ended since the last call; nil without a
// visible limit.
func (s *Sampler) Sample() *sample.Quota {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.poll()
	if time.Since(s.lastRescan) >= rescanInterval || s.selected != nil && s.selected.hasQuotaChanged() {
		s.rescan()
	}
	l := s.selected
	if l == nil {
		return nil
	}
	l.pollWaits()
	total, ended := l.getTotals().add(s.retired), l.periods.ended
	l.periods.ended = nil
	return &sample.Quota{
		Group: l.Group, Version: l.Version, Inherited: l.Inherited, CPUs: l.CPUs(), Period: l.Period, Burst: l.Burst,
		Periods: total.Periods, ThrottledPeriods: total.ThrottledPeriods,
		Throttled: total.Throttled, Used: total.Used, Pressure: total.pressure, Ended: ended,
	}
}

// SampleAt is Sample with timestamps converted to the caller's clock, whose current value is now.
func (s *Sampler) SampleAt(now time.Duration) *sample.Quota {
	quota := s.Sample()
	if quota != nil {
		ahead := time.Since(s.start) - now
		for i, period := range quota.Ended {
			quota.Ended[i].End = max(period.End-ahead, 0)
		}
	}
	return quota
}

// Fill sets next.Quota from the cgroups of the threads in next.Workers, whose TIDs must be in this
// process's PID namespace. It adds an event if the quota has changed.
func (s *Sampler) Fill(next *sample.Sample) {
	s.mu.Lock()
	isFirst := s.groups.workers == nil
	s.groups.workers = next.Workers
	if isFirst {
		s.rescan()
	}
	if s.selected != nil && s.groupCount == 1 {
		s.selected.recordServiceCPU(next.Process.CPUTime)
	}
	s.mu.Unlock()
	next.Quota = s.Sample()

	s.mu.Lock()
	defer s.mu.Unlock()
	cpus := cmp.Or(next.Quota, new(sample.Quota)).CPUs
	if cpus != s.lastCPUs && !isFirst && s.unavailable == nil {
		next.Events = append(next.Events, NewChangeEvent(next.At, s.lastCPUs, cpus))
	}
	s.lastCPUs = cpus
}

// NewChangeEvent returns the event for a change of quota, in CPUs. 0 is no quota.
func NewChangeEvent(at time.Duration, from, to float64) sample.Event {
	format := func(cpus float64) string {
		if cpus == 0 {
			return "none"
		}
		return fmt.Sprintf("%.4g", cpus)
	}
	const unknown = sample.Unknown
	return sample.Event{
		At: at, Kind: sample.EventChanged, CPU: unknown, Worker: unknown, OtherID: unknown, Duration: unknown,
		Text: "quota " + format(from) + " → " + format(to),
	}
}

// ListUnavailable returns one entry if a cgroup of the service is hidden, so that it may have a
// quota that Sample does not report.
func (s *Sampler) ListUnavailable() []sample.Unavailable {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.unavailable == nil {
		return nil
	}
	return []sample.Unavailable{*s.unavailable}
}

// RescanLimits rereads the limits immediately, for a caller that has changed them.
func (s *Sampler) RescanLimits() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.poll()
	s.rescan()
}

// Close stops the polling between samples.
func (s *Sampler) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed = true
	if s.timer != nil {
		s.timer.Stop()
	}
}

// rescan replaces s.limits by the limits on any thread, and updates the counters of each.
func (s *Sampler) rescan() {
	s.lastRescan = time.Now()
	memberships := s.groups.readMemberships()
	if len(memberships) == 0 {
		return // the service has exited: keep its last limit
	}
	var limits []Limit
	s.unavailable, s.groupCount = nil, len(memberships)
	for _, text := range memberships {
		threadLimits, unavailable := s.groups.readLimits(text)
		limits, s.unavailable = mergeLimits(limits, threadLimits), cmp.Or(s.unavailable, unavailable)
	}
	previous := s.limits
	s.limits = nil
	for _, limit := range limits {
		tracker := new(limitTracker)
		if i := slices.IndexFunc(previous, func(l *limitTracker) bool { return l.directory == limit.directory }); i >= 0 {
			tracker = previous[i]
		}
		tracker.rescan(limit, time.Since(s.start))
		s.limits = append(s.limits, tracker)
	}
	s.selectLimit()
}

// selectLimit selects the lowest limit that throttled since the last rescan, unless the selected
// one did too. Before any throttles, that is the lowest.
func (s *Sampler) selectLimit() {
	previous := s.selected
	if previous != nil && !slices.Contains(s.limits, previous) {
		s.retired, s.selected = previous.getTotals().add(s.retired), nil
		for _, l := range s.limits {
			l.resetTotals() // s.retired covers the time until now
		}
	}
	if len(s.limits) > 0 && (s.selected == nil || s.selected.periods.total.ThrottledPeriods <= 0) {
		s.selected = s.limits[0]
	}
	if i := slices.IndexFunc(s.limits, func(l *limitTracker) bool { return l.isThrottling }); i >= 0 && !s.selected.isThrottling {
		s.selected = s.limits[i]
	}
	for _, l := range s.limits {
		if l != previous {
			l.periods.ended = nil // those periods were reported for another limit
		}
	}
	if s.selected != previous {
		s.schedulePoll()
	}
}

func (s *Sampler) poll() {
	if l := s.selected; l != nil {
		at := time.Since(s.start)
		periodEnded := l.pollCounters(at)
		s.scheduler.recordPoll(at, l.Period, periodEnded)
	}
}

func (s *Sampler) schedulePoll() {
	if s.closed || s.selected == nil {
		return
	}
	delay := s.scheduler.getNextDelay(time.Since(s.start), s.selected.Period)
	if s.timer != nil {
		s.timer.Reset(delay)
		return
	}
	s.timer = time.AfterFunc(delay, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.poll()
		s.schedulePoll()
	})
}
