package client

import (
	"time"

	"github.com/tpviz/tpviz/internal/timerheap"
	"github.com/tpviz/tpviz/scenarios"
)

// The minimum times from one attempt of a client to its next. Without them, a client whose attempts
// take no time would stop a simulation's clock.
const (
	minIntervalAfterSuccess = time.Microsecond
	minIntervalAfterFailure = 100 * time.Microsecond
)

// request is one open-loop request, or a closed-loop client and its current request.
type request struct {
	load   *load
	random scenarios.Random

	// attemptNumber identifies the attempt that the client awaits. It increases when an attempt is
	// sent and when the wait ends, so it is odd during a wait and never matches an older Handle.
	attemptNumber int
	attemptCount  int // of the current request
	sendTime      time.Duration

	timer timerheap.Timer[*request] // of the timeout during a wait, and otherwise of the next attempt
}

func (r *request) isWaiting() bool { return r.attemptNumber%2 == 1 }

func (g *Group) onTimer(r *request) {
	at := r.timer.Deadline
	if r.isWaiting() {
		r.load.requests.TimedOut++
		g.endAttempt(r, at, false)
		return
	}
	g.stopTimer(r)
	arrival := scenarios.Arrival{At: at, Load: r.load.index}
	arrival.Task, arrival.CPU = r.load.DrawTask(&r.random)
	g.send(r, arrival)
}

// send starts an attempt. At the limit on stored entries it fails the request without a retry.
func (g *Group) send(r *request, arrival scenarios.Arrival) {
	l := r.load
	if r.attemptCount == 0 {
		l.requests.Sent++
		g.pendingCount++
	} else {
		l.requests.Retried++
	}
	r.attemptCount++
	r.sendTime = arrival.At
	if g.storedCount.Load() >= scenarios.MaxInFlight {
		l.rejectedCount++
		g.endRequest(r, arrival.At, false)
		return
	}
	r.attemptNumber++
	if l.Client.Timeout > 0 {
		g.startTimer(r, arrival.At+l.Client.Timeout+time.Nanosecond) // a result at the deadline is in time
	}
	g.due = append(g.due, Attempt{Arrival: arrival, AgeEntry: l.ages.Arrive(arrival.At), Handle: Handle{r, r.attemptNumber}})
	g.storedCount.Add(1)
	l.dueCount++
}

// Finish reports that the task of an attempt ended at a time. The client ignores it after the timeout.
func (g *Group) Finish(handle Handle, at time.Duration, isCompleted bool) {
	r := handle.request
	if g.isAborted || r.attemptNumber != handle.number {
		return
	}
	if timeout := r.load.Client.Timeout; timeout == 0 || at <= r.sendTime+timeout {
		g.endAttempt(r, max(at, r.sendTime), isCompleted)
	}
}

func (g *Group) endAttempt(r *request, at time.Duration, isSuccess bool) {
	g.stopTimer(r)
	r.attemptNumber++
	client := &r.load.Client
	if isSuccess || r.attemptCount > client.Retries {
		g.endRequest(r, at, isSuccess)
		return
	}
	backoff := float64(client.Backoff.Draw(&r.random))
	for range r.attemptCount - 1 {
		backoff = min(backoff*client.BackoffFactor, float64(scenarios.MaxStepTime))
	}
	g.startTimer(r, max(at+time.Duration(backoff), r.sendTime+minIntervalAfterFailure))
}

func (g *Group) endRequest(r *request, at time.Duration, isSuccess bool) {
	l, minInterval := r.load, minIntervalAfterFailure
	g.pendingCount--
	if isSuccess {
		l.requests.Succeeded++
		l.successes.Record(at)
		minInterval = minIntervalAfterSuccess
	} else {
		l.requests.Failed++
	}
	if l.Client.Count > 0 {
		g.scheduleNextRequest(r, at, r.sendTime+minInterval)
	}
}

// scheduleNextRequest makes a closed-loop client think from now, and send no sooner than earliest.
// Outside the load's interval the client waits for the next cycle, or stops if there is none.
func (g *Group) scheduleNextRequest(r *request, now, earliest time.Duration) {
	l := r.load
	at := max(now+l.Client.Think.Draw(&r.random), earliest)
	switch {
	case l.Start >= l.Stop, g.cycleDuration == 0 && at >= l.Stop:
		return
	case g.cycleDuration > 0:
		if offset := (at - l.Start) % g.cycleDuration; offset >= l.Stop-l.Start {
			// Thinking again keeps the clients from starting the next cycle in step.
			at += g.cycleDuration - offset + l.Client.Think.Draw(&r.random)%(l.Stop-l.Start)
		}
	}
	r.attemptCount = 0
	g.startTimer(r, at)
}
