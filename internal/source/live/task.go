package live

import (
	"errors"
	"sync"
	"time"

	"github.com/tpviz/tpviz/internal/source/accounting"
	"github.com/tpviz/tpviz/internal/source/client"
	"github.com/tpviz/tpviz/internal/timerheap"
	"github.com/tpviz/tpviz/pool"
	"github.com/tpviz/tpviz/scenarios"
)

// The outcomes of a task that does not complete.
var (
	errRejected  = errors.New("rejected")
	errCancelled = errors.New("cancelled")
	errCrashed   = errors.New("crashed")
)

// task is an arrival or a queued child of one. One goroutine owns it at a time. A segment is the part of it
// between two suspensions.
type task struct {
	source     *Source
	load       *loadStats
	steps      scenarios.Cursor
	id         int64
	cpu        int // target CPU, or AnyCPU
	pool       int // index of its current pool
	payload    []byte
	tracked    bool // its worker's events are exempt from rate limiting
	hasStarted bool

	ageEntry         accounting.Entry // zero for a child
	attempt          client.Handle    // zero unless a client sent it
	arrival, started time.Duration
	finished         time.Duration // end of its latest segment
	worker           int           // ID of the last worker that ran it
	suspendOp        scenarios.Op  // the step that suspended it, if any
	onComplete       func(error)   // set for a child, which is not counted in load

	next  *task                  // link in a taskList
	timer timerheap.Timer[*task] // while it is in the timerQueue

	// Bound once, so that a recycled task allocates nothing.
	body   pool.Func
	onDone pool.Option
}

var taskPool sync.Pool

func (s *Source) newTask(stats *loadStats, steps scenarios.Cursor, cpu int) *task {
	t, _ := taskPool.Get().(*task)
	if t == nil {
		t = new(task)
		t.body, t.onDone = t.runInPool, pool.OnDone(t.onSegmentDone)
	}
	t.source, t.load, t.steps, t.cpu = s, stats, steps, cpu
	return t
}

func (t *task) newChild(steps scenarios.Cursor, cpu int, onComplete func(error)) *task {
	child := t.source.newTask(t.load, steps, cpu)
	child.id, child.onComplete = t.id, onComplete
	return child
}

// submit queues the task, or ends it with the executor's error.
func (t *task) submit(poolIndex int, mode admissionMode) {
	if err := t.trySubmit(poolIndex, mode); err != nil {
		t.end(err)
	}
}

func (t *task) trySubmit(poolIndex int, mode admissionMode) error {
	t.pool = poolIndex
	return t.source.executors[poolIndex].submit(t, mode)
}

func (t *task) runInPool(handle *pool.Task) error { return t.run(handle.Worker(), handle) }

// run runs the task's next segment. worker is noWorker if the submitter runs it.
func (t *task) run(worker int, handle *pool.Task) error {
	s, now := t.source, t.source.clock.now()
	if !t.hasStarted {
		t.started, t.hasStarted = now, true
		t.load.ages.Start(&t.ageEntry, now)
	}
	t.worker = max(worker, 0)
	if t.tracked {
		s.trackWorker(t.pool, worker)
		defer s.scheduleSample()
	}
	defer func() { t.finished = s.clock.now() }() // a crash step never returns
	return s.newExecution(t, worker, handle).runAsCurrentTask(&t.steps, now)
}

// onSegmentDone is called once for each accepted submission.
func (t *task) onSegmentDone(err error) {
	op := t.suspendOp
	t.suspendOp = scenarios.Op{}
	switch {
	case err != nil || op.Step == nil:
		t.end(err)
	case op.Kind == scenarios.OpAsync:
		t.source.timers.add(t, t.source.clock.now()+op.Time)
	default:
		t.newChild(op.Child(0), scenarios.AnyCPU, t.resume).submit(op.Pool, admitOverLimit)
	}
}

// resume queues the task's next segment, or ends the task if err is not nil.
func (t *task) resume(err error) {
	if err != nil {
		t.end(err)
		return
	}
	t.submit(t.load.pool, admitOverLimit)
}

func (t *task) end(err error) {
	s, onComplete := t.source, t.onComplete
	if err != nil {
		s.releaseHeldPermits(&t.steps)
	}
	if onComplete == nil {
		t.recordResult(err)
		s.finishAttempt(t.load, t.attempt, err == nil)
		s.memory.freePayload(t.payload)
	}
	t.recycle()
	if onComplete != nil {
		onComplete(err)
	} else {
		s.releaseInFlight(1)
	}
}

func (t *task) recycle() {
	*t = task{body: t.body, onDone: t.onDone}
	taskPool.Put(t)
}

func (t *task) recordResult(err error) {
	stats, clock := t.load, t.source.clock
	t.ageEntry.Finish()
	if err == nil {
		stats.completions.Record(t.finished)
	}
	switch {
	case err == nil || errors.Is(err, errCrashed) || errors.Is(err, pool.ErrGoexit):
		stats.record(t.worker, err != nil, !clock.isPaused(), max(t.started-t.arrival, 0), max(t.finished-t.started, 0))
	case errors.Is(err, errRejected):
		stats.rejected.Add(1)
	default:
		stats.cancelled.Add(1)
	}
}

// blockDetectionDelay is long enough for the pool to detect a blocked task.
const blockDetectionDelay = 15 * time.Millisecond

// trackWorker exempts the worker's next events from rate limiting, and requests a sample before a busy pool
// overwrites them.
func (s *Source) trackWorker(poolIndex, worker int) {
	s.sampler.ExemptWorker(poolIndex, worker)
	s.scheduleSample()
}

func (s *Source) scheduleSample() {
	time.AfterFunc(blockDetectionDelay, func() { notify(s.sampleReady) })
}
