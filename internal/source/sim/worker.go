package sim

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/sched"
	"github.com/tpviz/tpviz/internal/schedule"
	"github.com/tpviz/tpviz/internal/source/sim/kernel"
)

// worker is a thread that runs tasks.
type worker struct {
	// In a simple pool the home CPU is sched.AnyCPU. A generator's thread has the ID sample.Unknown.
	sched.Worker[*worker]
	pool            *pool
	simulation      *simulation
	runBetweenTasks func(*worker) // its program between tasks
	task            *task         // the top of its stack

	startTime, taskStart time.Duration
	completedCount       sample.Count
	waitReason           sample.WaitReason // why its task sleeps, if it does
	exemptEventCount     int               // the number of its next events that are exempt from rate limiting
	name                 string

	stealingWorkerState
	assignedTask *task // in a simple pool: the task that it was woken for
	thread       kernel.Thread
}

func (w *worker) String() string {
	if w.ID == sample.Unknown {
		return "the submitter"
	}
	if len(w.pool.pools) > 1 {
		return w.pool.spec.Name + " worker " + strconv.Itoa(w.ID)
	}
	return "worker " + strconv.Itoa(w.ID)
}

func (t *task) String() string { return "task " + strconv.FormatInt(t.id, 10) }

// Resume implements kernel.Program.
func (w *worker) Resume() {
	if remaining := w.startTime + w.pool.spec.ThreadStart - w.pool.clock.Now(); remaining > 0 && w.stealing != nil {
		w.simulation.kernel.SleepFor(&w.thread, remaining)
		return
	}
	for w.thread.NeedsWork() {
		if w.task != nil {
			w.advanceTask()
		}
		if w.task == nil && w.thread.NeedsWork() {
			w.runBetweenTasks(w)
		}
	}
	w.thread.Charge(w.simulation.takeOverhead())
}

// chargeOverhead makes the thread spend the pending overhead now, rather than with its next work.
func (w *worker) chargeOverhead() {
	w.thread.Charge(w.pool.takeOverhead())
	w.thread.ApplyOverhead()
}

func (p *pool) newThread(initial sched.Worker[*worker]) *worker {
	w := &worker{Worker: initial, pool: p, simulation: p.simulation, startTime: p.clock.Now()}
	w.Owner = w
	p.kernel.Create(&w.thread, w)
	w.thread.Priority = int(p.spec.ThreadPriority)
	return w
}

// addWorker adds a worker whose thread sleeps.
func (p *pool) addWorker(initial sched.Worker[*worker], fetch func(*worker)) *worker {
	w := p.newThread(initial)
	w.runBetweenTasks = fetch
	p.workers = append(p.workers, w)
	p.created++
	p.peakThreads = max(p.peakThreads, sample.Count(len(p.workers)))
	p.pendingOverhead += p.costs.ThreadCreate
	w.thread.Compute(p.costs.ThreadStart)
	w.recordEvent(sample.EventStarted, sample.Unknown, sample.Unknown)
	return w
}

// wake makes w's thread runnable. The cost goes to the thread that caused the current event.
func (w *worker) wake() {
	if w.thread.IsSleeping() {
		w.simulation.pendingOverhead += w.simulation.costs.Signal
		w.thread.Compute(w.simulation.costs.Relay)
		w.simulation.kernel.Wake(&w.thread)
	}
}

// remove takes a worker out of its pool. Its thread exits when it next runs.
func (w *worker) remove() {
	p := w.pool
	i, _ := slices.BinarySearchFunc(p.workers, w.ID, func(other *worker, id int) int { return cmp.Compare(other.ID, id) })
	p.workers = slices.Delete(p.workers, i, i+1)
	w.State, w.runBetweenTasks = sched.Terminated, func(w *worker) { w.thread.Exit() }
	w.thread.Compute(p.costs.ThreadExit)
}

// beginTask puts a task on top of the worker's stack.
func (w *worker) beginTask(t *task) {
	p, now := w.pool, w.pool.clock.Now()
	t.next, t.worker, w.task, w.taskStart = w.task, w, t, now
	w.pool.kernel.SetTask(&w.thread, int32(t.id))
	if t.startTime < 0 {
		t.startTime = now
		t.load.ages.Start(&t.ageEntry, now)
	}
	if t.load.eventsExempt {
		w.exemptEventCount = sample.ExemptEventCount
	}
	p.pendingOverhead += p.costs.Dispatch
}

// endSegment takes the top task off the worker's stack, and counts it in the pool.
func (w *worker) endSegment(o outcome) {
	p := w.pool
	w.task = w.task.next
	taskID := int32(schedule.NoTask)
	if w.task != nil {
		taskID = int32(w.task.id)
	}
	w.pool.kernel.SetTask(&w.thread, taskID)
	o.addTo(&p.tasks)
	if o == completed && w.ID != sample.Unknown {
		w.completedCount++
		if w.stealing != nil {
			p.cpus[w.Home()].completed++
		} else {
			p.cpus[w.thread.CPU()].completed++
		}
	}
	if w.taskStart == p.clock.Now() { // or a queue of empty tasks would take no time
		w.chargeOverhead()
	}
}

// sleepOn puts w's thread to sleep in its task.
func (w *worker) sleepOn(reason sample.WaitReason) {
	w.waitReason = reason
	w.thread.Sleep()
	if w.stealing != nil {
		w.seenAsleep = false
		w.stealing.detector.watch(w)
	}
}

// onWakeup follows sleepOn, once the thread runs again.
func (w *worker) onWakeup() {
	w.waitReason = sample.WaitUnknown
	if w.stealing != nil && w.State == sched.Blocked {
		w.stealing.onWakeup(w)
	}
}
