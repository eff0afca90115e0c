package sched

import (
	"time"

	"github.com/tpviz/tpviz/internal/setting"
)

// The intervals between two polls of the block detector.
const (
	// IdlePollInterval applies while nothing is starved, so that nothing depends on the result.
	IdlePollInterval = 10 * time.Millisecond
	// BacklogPollInterval applies while something is starved, and for backlogHoldDuration after, so
	// that an intermittent backlog does not reset the timer each time.
	BacklogPollInterval = 700 * time.Microsecond
	backlogHoldDuration = 5 * time.Millisecond
	// FastPollInterval replaces BacklogPollInterval for fastPollDuration after a block was detected.
	FastPollInterval = 200 * time.Microsecond
	fastPollDuration = 100 * time.Millisecond
	// ConfirmDelay precedes the poll that confirms a Suspect.
	ConfirmDelay = 40 * time.Microsecond
)

// ProbeResult is what a driver concludes about one worker in one poll.
type ProbeResult uint8

// The results.
const (
	Unchanged ProbeResult = iota
	Awake
	Suspect  // asleep, and another poll must confirm it
	Sleeping // asleep in its task
	Presumed // probably asleep in its task; one such worker per poll is believed
)

// Observation is one worker's ProbeResult.
type Observation[T any] struct {
	Worker      *Worker[T]
	Result      ProbeResult
	AsleepSince time.Duration // for Sleeping and Presumed
}

// PollSchedule is the block detector's timing. In the zero value it is stopped.
type PollSchedule struct {
	Armed      bool // PollTimer is set
	HasBacklog bool // the interval is short already

	backlogUntil, fastUntil time.Duration
}

// ApplyPoll blocks and resumes workers according to the poll that began at now, and arms PollTimer
// again unless the pool is idle.
func (p *Pool[T]) ApplyPoll(now time.Duration, observations []Observation[T]) {
	for _, o := range observations { // first, since a worker that has resumed can make a filler unnecessary
		if o.Result == Awake && o.Worker.IsDetectedBlocked() {
			p.unblock(o.Worker)
		}
	}
	hasSuspect, hasPresumed := false, false
	for _, o := range observations {
		hasSuspect = hasSuspect || o.Result == Suspect
		if o.Worker.State == Running && (o.Result == Sleeping || o.Result == Presumed && !hasPresumed) {
			hasPresumed = hasPresumed || o.Result == Presumed
			p.block(o.Worker, DetectedBlock, o.AsleepSince)
			p.Poll.fastUntil = now + fastPollDuration
		}
	}
	p.scheduler.Reschedule(AnyCPU)
	p.scheduleNextPoll(now, hasSuspect)
}

func (p *Pool[T]) scheduleNextPoll(now time.Duration, hasSuspect bool) {
	poll := &p.Poll
	if p.scheduler.Starved {
		poll.backlogUntil = now + backlogHoldDuration
	}
	// With max-threads all blocked there is no block to detect and no filler to wake.
	allThreadsBlocked := p.BlockedCount >= max(len(p.Workers), p.Settings().Int(setting.MaxThreads))
	poll.HasBacklog = p.IsActive() && now < poll.backlogUntil
	poll.Armed = p.IsActive() || hasSuspect || p.Counters.Wakeups != p.polledWakeupCount
	p.polledWakeupCount = p.Counters.Wakeups

	interval, isFast := IdlePollInterval, poll.HasBacklog && now < poll.fastUntil
	switch {
	case allThreadsBlocked && isFast:
		interval = BacklogPollInterval
	case allThreadsBlocked:
	case hasSuspect && poll.HasBacklog:
		interval = ConfirmDelay
	case hasSuspect || isFast:
		interval = FastPollInterval
	case poll.HasBacklog:
		interval = BacklogPollInterval
	}
	if poll.Armed {
		p.driver.SetTimer(PollTimer, interval)
	}
}

// advancePoll brings the next poll forward, for a pool that has become active or has begun to starve.
func (p *Pool[T]) advancePoll() {
	p.Poll.Armed, p.Poll.HasBacklog = true, p.scheduler.Starved
	p.Waits.Until = p.driver.Now() // the tasks that are queued now have not waited since the last poll
	interval := IdlePollInterval
	if p.scheduler.Starved {
		interval = FastPollInterval
	}
	p.driver.SetTimer(PollTimer, interval)
}
