package sim

import (
	"fmt"
	"strings"
	"time"

	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/source/sim/clock"
)

const maxClauseCount = 3 // in the trace of one simulation event

// eventLog holds the events of the next sample.
type eventLog struct {
	tracing            bool
	clauses            []string // the trace of the current simulation event
	omittedClauseCount int
	decisionCount      int64

	clock *clock.Clock
	sample.EventLimiter
}

func (j *eventLog) newEvent(kind sample.EventKind, pool, cpuID int, text string) sample.Event {
	return sample.NewEvent(j.clock.Now(), kind, pool, cpuID, text)
}

// addPriorityEvent logs an event that is exempt from rate limiting.
func (j *eventLog) addPriorityEvent(kind sample.EventKind, pool, cpuID int, text string) {
	j.AddPriority(j.newEvent(kind, pool, cpuID, text))
}

func (w *worker) newEvent(kind sample.EventKind, otherID int, duration time.Duration) sample.Event {
	p := w.pool
	e := p.events.newEvent(kind, p.index, p.getCPUID(w.Home()), "")
	e.Worker, e.OtherID, e.Duration = w.ID, otherID, sample.Nanos(duration)
	return e
}

// recordEvent logs an event of w.
func (w *worker) recordEvent(kind sample.EventKind, otherID int, duration time.Duration) {
	j, e := &w.pool.events, w.newEvent(kind, otherID, duration)
	if w.exemptEventCount > 0 {
		w.exemptEventCount--
		j.AddPriority(e)
	} else {
		j.Add(e)
	}
}

// tracef adds a clause to the trace of the current simulation event. Callers check tracing first, so
// that no argument is allocated while it is off.
func (j *eventLog) tracef(format string, args ...any) {
	if len(j.clauses) < maxClauseCount {
		j.clauses = append(j.clauses, fmt.Sprintf(format, args...))
	} else {
		j.omittedClauseCount++
	}
}

func (j *eventLog) flushTrace() {
	if len(j.clauses) == 0 {
		return
	}
	if j.omittedClauseCount > 0 {
		j.clauses = append(j.clauses, fmt.Sprintf("and %d more", j.omittedClauseCount))
	}
	j.Add(j.newEvent(sample.EventDecision, sample.Unknown, sample.Unknown, strings.Join(j.clauses, "; ")))
	j.clauses, j.omittedClauseCount = j.clauses[:0], 0
	j.decisionCount++
}

// setTracing turns the trace of decisions on or off. It changes no decision.
func (sim *simulation) setTracing(enabled bool) {
	sim.events.tracing, sim.kernel.Trace = enabled, nil
	for _, p := range sim.pools {
		if stealing, ok := p.design.(*stealingPool); ok {
			stealing.setTracing(enabled)
		}
	}
	if enabled {
		sim.kernel.Trace = func(sentence string) { sim.events.tracef("%s", sentence) }
	}
}
