package sim

import (
	"time"

	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/sched"
	"github.com/tpviz/tpviz/internal/source/accounting"
	"github.com/tpviz/tpviz/internal/source/client"
	"github.com/tpviz/tpviz/scenarios"
)

// load accounts for one class of tasks.
type load struct {
	name         string
	index        int
	pool         *pool
	priority     sched.Priority
	payloadBytes int64
	injected     bool
	eventsExempt bool // its workers' events are exempt from rate limiting

	tasks              sample.Tasks
	dueCount           sample.Count // arrivals so far, as last counted ahead of a delayed generator
	lastSample         sample.Load  // whose histograms the next sample may share
	wait, run, latency sample.HistogramRecorder

	offeredCount int64 // arrivals that the generator has taken
	ages         accounting.Ages
	completions  *accounting.Completions
}

var priorities = [...]sched.Priority{scenarios.Normal: sched.Normal, scenarios.High: sched.High, scenarios.Low: sched.Low}

// task is an arrival, or a child of one.
type task struct {
	next   *task // in a queue; while it runs, the task below it on the worker's stack
	cursor scenarios.Cursor
	op     scenarios.Op // the current step
	load   *load
	id     int64
	ticket int64 // its order of admission to its current pool
	cpu    int   // that it was submitted to, or sched.AnyCPU

	arrivalTime, startTime time.Duration    // startTime is negative until the task starts
	ageEntry               accounting.Entry // zero for a child
	attempt                client.Handle    // zero unless a client sent it

	parent              *task
	worker              *worker // that runs it
	forkedCount         int32   // children of op that exist
	unstartedChildCount int32   // of those, the ones pushed to the worker's deque and not popped by it
	pendingChildCount   int32   // and the ones that have not ended
	phase               phase
	childCancelled      bool // a child was dropped or failed
}

// phase is what a task does when its worker next runs.
type phase uint8

const (
	stepping       phase = iota
	firstStepDrawn       // op is its first step
	computing
	locking
	forking
	joining
	offloaded
)

type outcome uint8

const (
	completed outcome = iota
	failed
	rejected
	cancelled
)

func (o outcome) addTo(tasks *sample.Tasks) {
	switch o {
	case completed:
		tasks.Completed++
	case failed:
		tasks.Failed++
	case rejected:
		tasks.Rejected++
	case cancelled:
		tasks.Cancelled++
	}
}

func (sim *simulation) newTask(l *load, cursor scenarios.Cursor, cpu int) *task {
	t := sim.freeTasks
	if t == nil {
		t = new(task)
	}
	sim.freeTasks = t.next
	sim.lastTaskID++
	sim.inFlightCount++
	*t = task{}
	t.cursor, t.load, t.id, t.cpu, t.startTime = cursor, l, sim.lastTaskID, cpu, -1
	return t
}

func (sim *simulation) newArrival(l *load, cursor scenarios.Cursor, cpu int, at time.Duration, ageEntry accounting.Entry) *task {
	t := sim.newTask(l, cursor, cpu)
	t.arrivalTime, t.ageEntry = at, ageEntry
	l.offeredCount++
	l.tasks.Submitted++
	sim.payloadBytes += l.payloadBytes
	return t
}

// resolveTask ends a task whose last segment its pool has counted.
func (sim *simulation) resolveTask(t *task, o outcome) {
	parent, l := t.parent, t.load
	if o != completed {
		sim.releaseHeldPermits(t)
	}
	if t.attempt != (client.Handle{}) {
		l.pool.generator.finishAttempt(t.attempt, o == completed)
	}
	if parent == nil {
		o.addTo(&l.tasks)
		t.ageEntry.Finish()
		if o == completed {
			l.completions.Record(sim.clock.Now())
		}
		sim.payloadBytes -= l.payloadBytes
		if now := sim.clock.Now(); o == completed || o == failed {
			l.wait.Record(t.startTime - t.arrivalTime)
			l.run.Record(now - t.startTime)
			l.latency.Record(now - t.arrivalTime)
		}
	}
	t.next, sim.freeTasks = sim.freeTasks, t
	sim.inFlightCount--
	if parent != nil {
		sim.onChildDone(parent, o)
	}
	if sim.inFlightCount == 0 {
		sim.endIfDrained()
	}
}

// fifo is a queue of tasks.
type fifo struct{ first, last *task }

func (q *fifo) push(t *task) {
	t.next = nil
	if q.first == nil {
		q.first = t
	} else {
		q.last.next = t
	}
	q.last = t
}

func (q *fifo) pushFront(t *task) {
	if q.first == nil {
		q.last = t
	}
	t.next, q.first = q.first, t
}

// pop returns nil if the queue is empty.
func (q *fifo) pop() *task {
	t := q.first
	if t != nil {
		q.first = t.next
	}
	return t
}
