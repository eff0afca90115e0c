package sim

import (
	"time"

	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/source/sim/clock"
	"github.com/tpviz/tpviz/scenarios"
)

const drainCheckInterval = 100 * time.Millisecond

// drainMonitor detects the end of a run, or its stall, after the last arrival.
type drainMonitor struct {
	started           bool
	hasPendingChanges bool
	stepCount         int64 // ever started, by any task
	lastProgressTime  time.Duration
	progress          progress
}

type progress struct {
	stepCount int64
	cpuTime   time.Duration // by the workers that neither sleep nor spin
}

func (sim *simulation) startDrainMonitor() {
	var timer clock.Timer
	timer = sim.clock.NewTimer(func() {
		current, hasTimedWait := sim.measureProgress()
		if !sim.drain.started || current != sim.drain.progress || hasTimedWait {
			sim.drain.started, sim.drain.progress, sim.drain.lastProgressTime = true, current, sim.clock.Now()
		} else if sim.clock.Now()-sim.drain.lastProgressTime >= scenarios.StallTimeout {
			sim.abortRun()
		}
		sim.clock.Set(timer, sim.clock.Now()+drainCheckInterval)
		sim.endIfDrained()
	})
	sim.clock.Set(timer, sim.scenario.End())
}

// measureProgress also reports whether some task waits only for a timer or a CPU.
func (sim *simulation) measureProgress() (p progress, hasTimedWait bool) {
	p.stepCount, hasTimedWait = sim.drain.stepCount, len(sim.asyncWaits.tasks) > 0
	for _, pool := range sim.pools {
		if clients := pool.generator.clients; clients != nil {
			pool.generator.advanceClients()
			hasTimedWait = hasTimedWait || clients.NextEventTime() != scenarios.Never
		}
		for worker := range pool.allThreads {
			hasTimedWait = hasTimedWait || worker.waitReason == sample.WaitIO && worker.thread.IsSleeping()
			if worker.thread.IsWorking() {
				hasTimedWait = hasTimedWait || !sim.scenario.Sim.Windows // only a priority can starve it indefinitely
				p.cpuTime += sim.kernel.Usage(&worker.thread).CPUTime
			}
		}
	}
	return p, hasTimedWait
}

func (sim *simulation) endIfDrained() {
	if !sim.drain.started || sim.inFlightCount > 0 || sim.drain.hasPendingChanges {
		return
	}
	for _, p := range sim.pools {
		if !p.generator.isFinished() {
			return
		}
	}
	sim.ended = true
}

// abortRun counts everything that is pending as cancelled, and ends the run.
func (sim *simulation) abortRun() {
	cancelPending := func(t *sample.Tasks) { t.Cancelled = t.Submitted - t.Completed - t.Failed - t.Rejected }
	for _, p := range sim.pools {
		p.generator.abort()
		cancelPending(&p.tasks)
	}
	for _, l := range sim.loads {
		cancelPending(&l.tasks)
	}
	sim.events.addPriorityEvent(sample.EventNote, 0, sample.Unknown, scenarios.StalledNote)
	sim.ended = true
}
