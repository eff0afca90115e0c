package sim

import (
	"strconv"

	"github.com/tpviz/tpviz/internal/sched"
	"github.com/tpviz/tpviz/topology"
)

func (p *stealingPool) formatQueue(queue int) string {
	if queue == p.layout.SharedQueue() {
		return "the shared queue"
	}
	return "cpu " + strconv.Itoa(p.getCPUID(queue))
}

var distanceTexts = [topology.DistanceCount]string{
	topology.Sibling:     "its sibling hyperthread",
	topology.SharedCache: "which shares its cache",
	topology.SameNode:    "on the same node",
	topology.Remote:      "on another node",
}

func (p *stealingPool) traceDequeue(w *worker, t *task, queue int) {
	switch homeID := p.getCPUID(w.Home()); {
	case queue == w.Home():
		p.events.tracef("%s takes %s from its own queue, on cpu %d", w, t, homeID)
	case queue == p.layout.SharedQueue():
		p.events.tracef("%s on cpu %d takes %s from the shared queue", w, homeID, t)
	case t.load.priority == sched.Front:
		p.events.tracef("%s moves to cpu %d, to which %s was sent", w, p.getCPUID(queue), t)
	default:
		p.events.tracef("%s on cpu %d steals %s from cpu %d, %s", w, homeID, t, p.getCPUID(queue), distanceTexts[p.layout.Distance(w.Home(), queue)])
	}
}

var blockTexts = [...]string{
	sched.DetectedBlock: "is found asleep by the block detector",
	sched.DeclaredBlock: "says that it will block",
	sched.JoinBlock:     "waits for its stolen children",
}

var decisionTexts = [...]string{
	sched.TraceRetire:            "is not needed, and retires",
	sched.TracePause:             "is held at a checkpoint: too many workers are running",
	sched.TraceYieldToLimit:      "is held: too many workers are running",
	sched.TraceYieldToPaused:     "releases its permit to a worker held at a checkpoint",
	sched.TraceYieldToMaxThreads: "stops: there are more than max threads",
	sched.TraceYieldToPool:       "releases its permit to a pool that shares the limit",
	sched.TraceYieldToUnattended: "releases its permit for a queue that has no worker",
}

// setTracing turns the explanation of the scheduler's decisions on or off.
func (p *stealingPool) setTracing(enabled bool) {
	p.core.Trace = nil
	if enabled {
		p.core.Trace = p.traceDecision
	}
}

func (p *stealingPool) traceDecision(w *worker, decision sched.Decision) {
	homeID, role, permitText := p.getCPUID(w.Home()), "", "which releases its permit"
	if w.IsFiller {
		role = " as a filler"
	}
	if w.HasPermit {
		permitText = "but keeps its permit"
	}
	switch decision {
	case sched.TraceSpawn:
		p.events.tracef("%s is created%s on cpu %d", w, role, homeID)
	case sched.TraceWake:
		p.events.tracef("%s is woken%s on cpu %d", w, role, homeID)
	case sched.TraceBlock:
		p.events.tracef("%s %s, %s", w, blockTexts[w.BlockKind], permitText)
	case sched.TraceResume:
		p.events.tracef("%s is back from blocking: %d running, limit %d", w, p.core.PermitCount(), p.scheduler.Permits.Limit())
	case sched.TraceUnpause:
		p.events.tracef("%s continues from its checkpoint, on cpu %d", w, homeID)
	case sched.TraceRebalance:
		p.events.tracef("%s moves from an overcommitted CPU to cpu %d", w, homeID)
	case sched.TraceParkIdle:
		if p.queuedCount > 0 {
			p.events.tracef("%s parks on cpu %d: %d tasks wait elsewhere, but stealing is off", w, homeID, p.queuedCount)
		} else {
			p.events.tracef("%s finds every queue empty, and parks on cpu %d", w, homeID)
		}
	default:
		p.events.tracef("%s %s", w, decisionTexts[decision])
	}
}
