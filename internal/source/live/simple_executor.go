package live

import (
	"slices"
	"sync"
	"time"

	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/setting"
	"github.com/tpviz/tpviz/internal/source/poolsampler"
	"github.com/tpviz/tpviz/internal/sys/osthread"
	"github.com/tpviz/tpviz/internal/workload"
	"github.com/tpviz/tpviz/pool"
)

// simpleExecutor runs tasks on unpinned threads with one mutex-guarded queue. Its design assigns tasks to
// threads.
type simpleExecutor struct {
	source      *Source
	index       int
	design      design
	liveThreads sync.WaitGroup

	mu       sync.Mutex
	notFull  sync.Cond // blocked submitters wait on it
	settings setting.Values
	queue    taskList
	threads  []*thread // ordered by ID
	closed   bool
	stats    executorStats
}

// thread is one thread of a simpleExecutor, whose lock guards its fields.
type thread struct {
	id, tid      int
	startTime    time.Time
	idle         bool
	status       *workerStatus
	completed    int64
	task         *task     // assigned or running
	taskAssigned sync.Cond // signalled by the dispatcher
}

func (s *Source) newSimpleExecutor(index int) *simpleExecutor {
	spec := s.scenario.Pools[index]
	c := &simpleExecutor{source: s, index: index, settings: spec.Settings}
	c.notFull.L, c.stats.completedOn = &c.mu, map[int]int64{}
	c.design = newDesign(spec.Design.Spec(), c)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.design.resize()
	return c
}

func (c *simpleExecutor) Settings() setting.Values {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.settings
}

func (c *simpleExecutor) Set(id setting.ID, value setting.Value) (err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.settings, err = c.settings.With(id, value)
	c.design.resize()
	c.notFull.Broadcast()
	return err
}

func (c *simpleExecutor) submit(t *task, mode admissionMode) error {
	c.mu.Lock()
	c.stats.Submitted++
	var dropped *task
	for dropped == nil && !c.closed && mode <= admitIfNotFull && c.queue.len >= c.getCapacity() {
		switch policy := c.settings[setting.WhenFull]; {
		case mode == admitIfNotFull || policy == setting.FullReject || policy == setting.FullDropOldest && c.isDirectHandOff():
			c.stats.Rejected++
			c.mu.Unlock()
			return errRejected
		case policy == setting.FullCallerRuns:
			c.mu.Unlock()
			c.finishSegment(nil, t, t.run(noWorker, nil))
			return nil
		case policy == setting.FullDropOldest:
			dropped = c.dequeue()
			c.stats.Cancelled++
		default:
			c.notFull.Wait()
		}
	}
	if c.closed {
		c.stats.Cancelled++
		c.mu.Unlock()
		return errCancelled
	}
	c.accumulateQueueWait()
	c.queue.push(t, mode == admitAtFront)
	c.design.notifyTask()
	c.mu.Unlock()
	if dropped != nil {
		dropped.onSegmentDone(errCancelled)
	}
	return nil
}

func (c *simpleExecutor) isDirectHandOff() bool { return c.settings[setting.QueueLimit] == 0 }

// getCapacity returns the queue limit or, under direct hand-off, the number of workers that have no task.
func (c *simpleExecutor) getCapacity() int {
	if !c.isDirectHandOff() {
		return c.settings.Int(setting.QueueLimit)
	}
	freeCount := max(c.settings.Int(setting.MinThreads), 1)
	if c.source.scenario.Pools[c.index].Design.Spec().ThreadPerTask {
		freeCount = c.settings.Int(setting.MaxThreads)
	}
	for _, w := range c.threads {
		if w.task != nil {
			freeCount--
		}
	}
	return freeCount
}

// dequeue removes the first task. The queue must not be empty.
func (c *simpleExecutor) dequeue() *task {
	c.accumulateQueueWait()
	c.notFull.Signal()
	return c.queue.pop()
}

// spawn starts a thread, which runs main with the lock held.
func (c *simpleExecutor) spawn(main func(*thread)) *thread {
	w := &thread{id: int(c.stats.Created), startTime: time.Now()}
	w.taskAssigned.L = &c.mu
	c.threads = append(c.threads, w)
	c.stats.Created++
	c.stats.PeakThreads = max(c.stats.PeakThreads, len(c.threads))
	c.stats.recordEvent(pool.WorkerStarted, w, sample.Unknown)
	c.liveThreads.Add(1)
	osthread.Go(poolsampler.ThreadName(w.id), func(osThread *osthread.Thread) {
		defer c.liveThreads.Done()
		defer c.onThreadExit(w)
		status := c.source.getWorkerStatus(c.index, w.id)
		c.mu.Lock()
		w.tid, w.status = osThread.ID(), status
		main(w)
		c.retire(w, pool.WorkerRetired)
		c.mu.Unlock()
	})
	return w
}

// execute runs w.task and releases the lock meanwhile.
func (c *simpleExecutor) execute(w *thread) {
	t := w.task
	c.mu.Unlock()
	c.finishSegment(w, t, t.run(w.id, nil))
	c.mu.Lock()
}

// finishSegment counts a finished segment of t. w is nil if the submitter ran it.
func (c *simpleExecutor) finishSegment(w *thread, t *task, err error) {
	cpu := workload.CurrentCPU()
	c.mu.Lock()
	c.stats.countResult(cpu, err)
	if c.isDirectHandOff() {
		c.notFull.Signal()
	}
	if w != nil {
		w.task = nil
		if err == nil {
			w.completed++
		}
	}
	c.mu.Unlock()
	t.onSegmentDone(err)
}

// onThreadExit is deferred by each thread. If w.task is set, that task called runtime.Goexit.
func (c *simpleExecutor) onThreadExit(w *thread) {
	c.source.statuses.remove(makeWorkerKey(c.index, w.id))
	c.mu.Lock()
	t := w.task
	if t != nil {
		c.stats.Died++
		c.retire(w, pool.WorkerDied)
	}
	c.mu.Unlock()
	if t != nil {
		c.finishSegment(w, t, errCrashed)
	}
}

func (c *simpleExecutor) retire(w *thread, kind pool.EventKind) {
	c.accumulateQueueWait()
	c.threads = slices.DeleteFunc(c.threads, func(other *thread) bool { return other == w })
	replacement := int(c.stats.Created)
	c.design.resize()
	if kind != pool.WorkerDied || replacement == int(c.stats.Created) {
		replacement = sample.Unknown
	}
	c.stats.recordEvent(kind, w, replacement)
}

// onTick starts the threads that a system limit refused earlier, if it now allows them.
func (c *simpleExecutor) onTick(time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.stats.SystemThreadLimit > 0 {
		c.design.resize()
	}
}

func (c *simpleExecutor) cancel() {
	c.mu.Lock()
	c.closed = true
	queued := c.queue
	c.queue = taskList{}
	c.stats.Cancelled += int64(queued.len)
	c.design.resize()
	c.notFull.Broadcast()
	c.mu.Unlock()
	for queued.len > 0 {
		queued.pop().onSegmentDone(errCancelled)
	}
	c.liveThreads.Wait()
}

// taskList is an intrusive singly linked queue.
type taskList struct {
	first, last *task
	len         int
}

func (l *taskList) push(t *task, atFront bool) {
	switch {
	case l.len == 0:
		l.first, l.last = t, t
	case atFront:
		t.next, l.first = l.first, t
	default:
		l.last.next, l.last = t, t
	}
	l.len++
}

func (l *taskList) pop() *task {
	t := l.first
	l.first, t.next = t.next, nil
	l.len--
	return t
}
