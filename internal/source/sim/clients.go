package sim

import (
	"time"

	"github.com/tpviz/tpviz/internal/source/client"
	"github.com/tpviz/tpviz/scenarios"
)

// peekTime returns the time of the next arrival or client event.
func (g *generator) peekTime() time.Duration {
	if g.clients == nil {
		return g.arrivals.peekTime()
	}
	g.advanceClients()
	return min(g.arrivals.peekTime(), g.clients.Peek())
}

// onClientsChanged reschedules an idle generator after the time of the clients' next event changed.
func (g *generator) onClientsChanged() {
	isOnCallerThread := g.callerThread != nil && (g.callerThread.task != nil || !g.callerThread.thread.IsSleeping())
	if g.clients == nil || g.isSubmitting || g.blockedTask != nil || isOnCallerThread {
		return
	}
	if g.wakeTime > g.pool.clock.Now() { // cancel the current sleep
		g.wakeTime = g.previousWakeTime
	}
	g.scheduleNext(max(g.idleTime, g.pool.clock.Now()))
}

// advanceClients precedes every use of the clients, so that their state does not depend on when
// samples are taken.
func (g *generator) advanceClients() {
	for isDone := g.clients == nil; !isDone; {
		isDone = g.clients.Advance(g.pool.clock.Now())
	}
}

func (g *generator) isFinished() bool {
	return g.arrivals.peekTime() == scenarios.Never && (g.clients == nil || g.clients.IsFinished())
}

// takeArrival returns the next task to submit, or nil if a client event has produced none.
func (g *generator) takeArrival() *task {
	p := g.pool
	g.advanceClients()
	if g.clients != nil && (g.clients.Peek() < g.arrivals.peekTime() || g.arrivals.peekTime() > p.clock.Now()) {

		attempt, found := g.clients.Pop()
		if !found {
			p.endIfDrained()
			return nil
		}
		t := p.newArrival(p.loads[attempt.Load], attempt.Task, p.getCPUIndex(attempt.CPU), attempt.At, attempt.AgeEntry)
		t.attempt = attempt.Handle
		return t
	}
	arrival := g.arrivals.peek()
	l := p.loads[arrival.Load]
	t := p.newArrival(l, arrival.Task, p.getCPUIndex(arrival.CPU), arrival.At, l.ages.Arrive(arrival.At))
	t.op, t.phase = arrival.firstOp, firstStepDrawn
	g.arrivals.advance()
	return t
}

func (g *generator) finishAttempt(handle client.Handle, isCompleted bool) {
	g.advanceClients()
	g.clients.Finish(handle, g.pool.clock.Now(), isCompleted)
	g.onClientsChanged()
}
