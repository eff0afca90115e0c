package sim

import (
	"time"

	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/sched"
	"github.com/tpviz/tpviz/internal/setting"
	"github.com/tpviz/tpviz/internal/source/client"
	"github.com/tpviz/tpviz/internal/source/sim/clock"
	"github.com/tpviz/tpviz/internal/source/sim/kernel"
	"github.com/tpviz/tpviz/scenarios"
)

// generator submits one pool's arrivals, one after another. Its CPU time is helper time, and
// it has a thread only while caller-runs makes it run a task.
type generator struct {
	pool         *pool
	arrivals     arrivalBuffer
	lookahead    *scenarios.Stream // runs ahead while the generator is delayed, to count overdue arrivals
	timer        clock.Timer
	wakeTime     time.Duration // it submits the arrivals due by then, and sleeps again
	blockedTask  *task         // waits for queue capacity
	notified     bool          // notifyNotFull has been called for it
	isSleeping   bool          // until the next arrival
	callerThread *worker

	clients          *client.Group // nil unless one of the pool's loads has clients
	isSubmitting     bool          // inside onTimer
	idleTime         time.Duration // when its latest submission ends
	previousWakeTime time.Duration // wakeTime before the current sleep
}

func (g *generator) start(p *pool, endless bool) {
	g.pool, g.lookahead = p, p.scenario.PoolStream(p.index, endless)
	g.arrivals.open(p.scenario.PoolStream(p.index, endless))
	g.timer = p.clock.NewTimer(g.onTimer)
	g.wakeTime = -p.costs.MinArrivalInterval - 1
	g.scheduleNext(0)
}

func (g *generator) onTimer() {
	p := g.pool
	if g.callerThread != nil && !g.callerThread.thread.IsSleeping() { // its thread continues with the next arrival
		return
	}
	if g.isSleeping {
		p.pendingOverhead += p.costs.Wake + p.costs.Switch
	}
	g.isSubmitting = true
	g.submitNext()
	g.isSubmitting = false
	if g.callerThread != nil && g.callerThread.task != nil {
		p.kernel.Wake(&g.callerThread.thread)
		g.callerThread.thread.Charge(p.takeOverhead())
		return
	}
	now, idleTime := p.clock.Now(), p.kernel.ChargeHelperTime(p.takeOverhead())
	// A large machine has several threads that submit, or one would limit its load.
	if submitterCount := p.layout.Len() / kernel.HelperCPUGroupSize; submitterCount > 1 {
		idleTime = now + (idleTime-now)/time.Duration(submitterCount)
	}
	g.scheduleNext(idleTime)
}

// scheduleNext sets the timer for the next arrival, for a generator that is busy until idleTime.
func (g *generator) scheduleNext(idleTime time.Duration) {
	p, due := g.pool, g.peekTime()
	g.idleTime = idleTime
	if g.blockedTask != nil || due == scenarios.Never {
		return
	}
	g.isSleeping = due > g.wakeTime
	if g.isSleeping {
		g.previousWakeTime = g.wakeTime
		g.wakeTime = max(idleTime, max(due, g.wakeTime+p.costs.MinArrivalInterval)+p.costs.TimerSlack+p.costs.IdleExit)
		g.isSleeping, idleTime = g.wakeTime > idleTime, g.wakeTime
	}
	p.clock.Set(g.timer, idleTime)
}

func (g *generator) submitNext() {
	p, t := g.pool, g.blockedTask
	g.blockedTask, g.notified, g.isSleeping = nil, false, false
	if t == nil {
		t = g.takeArrival()
		switch {
		case t == nil:
			return
		case p.inFlightCount > scenarios.MaxInFlight:
			p.limits.PendingRejections++
			g.reject(t, "tpviz's own limit on pending tasks is reached")
			return
		case p.payloadBytes > scenarios.MaxPayloadBytes:
			p.limits.PayloadRejections++
			g.reject(t, "tpviz's own payload limit is reached")
			return
		}
	}
	if p.isFullAfterGrowth() {
		g.submitWhenFull(t)
		return
	}
	p.admit(t)
}

func (g *generator) reject(t *task, reason string) {
	p := g.pool
	if p.events.tracing {
		p.events.tracef("%s is rejected: %s", t, reason)
	}
	p.pendingOverhead += p.costs.Submit
	p.resolveTask(t, rejected)
}

func (g *generator) submitWhenFull(t *task) {
	p := g.pool
	policy := p.settings[setting.WhenFull]
	if policy == setting.FullDropOldest && p.isDirectHandOff() {
		policy = setting.FullReject
	}
	switch policy {
	case setting.FullReject:
		p.tasks.Submitted++
		p.tasks.Rejected++
		g.reject(t, "the queue is full")
	case setting.FullDropOldest:
		for p.isFullAfterGrowth() {
			oldest := p.design.takeOldest()
			if p.events.tracing {
				p.events.tracef("the queue is full, so %s is dropped", oldest)
			}
			p.tasks.Cancelled++
			p.resolveTask(oldest, cancelled)
		}
		p.admit(t)
	case setting.FullCallerRuns:
		if p.events.tracing {
			p.events.tracef("the queue is full, so the submitter runs %s itself", t)
		}
		if g.callerThread == nil {
			g.callerThread = p.newThread(sched.NewWorker[*worker](sample.Unknown, sched.AnyCPU))
			g.callerThread.runBetweenTasks, g.callerThread.thread.Exempt = g.runBetweenTasks, true
		}
		p.tasks.Submitted++
		g.callerThread.beginTask(t)
	default:
		if p.events.tracing {
			p.events.tracef("the queue is full, so the submitter of %s waits for capacity", t)
		}
		g.blockedTask = t
		if p.isDirectHandOff() {
			p.design.awaitHandOff()
		}
	}
}

// runBetweenTasks is the generator's program while it runs on its own thread.
func (g *generator) runBetweenTasks(w *worker) {
	if now := g.pool.clock.Now(); !g.notified && (g.blockedTask != nil || g.peekTime() > now) {
		w.thread.Sleep()
		g.scheduleNext(now)
		return
	}
	g.pool.clock.Set(g.timer, clock.Never)
	g.submitNext()
	w.chargeOverhead()
}

// notifyNotFull makes a generator that waits for capacity retry.
func (g *generator) notifyNotFull() {
	if p := g.pool; g.blockedTask != nil && !g.notified {
		g.notified, g.isSleeping = true, true
		p.pendingOverhead += p.costs.Signal
		p.clock.Set(g.timer, p.clock.Now()+p.costs.IdleExit)
	}
}

// countDue counts each load's arrivals that are due by deadline, if the generator is delayed.
// Its usual latency does not count: lookahead would have to draw every arrival a second time.
func (g *generator) countDue(deadline time.Duration) {
	g.advanceClients()
	if g.arrivals.peekTime() > deadline-time.Millisecond {
		return
	}
	for g.lookahead.Peek() <= deadline {
		arrival, _ := g.lookahead.Next()
		l := g.pool.loads[arrival.Load]
		l.dueCount++
		l.ages.MarkDue(int64(l.dueCount), arrival.At)
	}
}

// abort counts the arrivals that were never submitted as if they had been.
func (g *generator) abort() {
	g.countDue(scenarios.Never - 1)
	g.blockedTask = nil
	if g.clients != nil {
		g.clients.Abort()
	}
	for _, l := range g.pool.loads {
		if l.pool == g.pool {
			l.tasks.Submitted = max(l.tasks.Submitted, l.dueCount)
		}
	}
}
