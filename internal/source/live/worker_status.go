package live

import (
	"math"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/workload"
)

// workerStatus holds a worker's current task and wait reason. Only that worker writes it; the sampler reads
// it atomically.
type workerStatus struct {
	load         atomic.Pointer[loadStats] // nil between tasks
	taskID       atomic.Int64
	startTime    atomic.Int64
	waitReason   atomic.Uint32
	lockName     atomic.Pointer[string] // name of the awaited lock
	stepDeadline atomic.Int64           // when the current sleep ends, deadlineComputing, or 0
	resourceName atomic.Pointer[string] // name of the awaited resource
	waitStart    atomic.Int64           // of the wait for that resource
	niceness     int32
	_            [60]byte
}

// deadlineComputing is the stepDeadline of a worker in a CPU step.
const deadlineComputing = math.MinInt64

func (d *workerStatus) setWaitReason(reason sample.WaitReason) { d.waitReason.Store(uint32(reason)) }

type workerKey int64

func makeWorkerKey(pool, worker int) workerKey { return workerKey(worker)<<8 | workerKey(pool) }

// workerStatusMap holds the status of each live worker or generator that has run a task.
type workerStatusMap struct {
	byWorker sync.Map // workerKey to *workerStatus
	count    atomic.Int64
}

func (d *workerStatusMap) len() int { return int(d.count.Load()) }

func (d *workerStatusMap) find(key workerKey) *workerStatus {
	if found, ok := d.byWorker.Load(key); ok {
		return found.(*workerStatus)
	}
	return nil
}

// getWorkerStatus returns the calling worker's status, creating it on first use, and applies the target nice
// value to the thread.
func (s *Source) getWorkerStatus(pool, worker int) *workerStatus {
	key := makeWorkerKey(pool, worker)
	status := s.statuses.find(key)
	if status == nil {
		status = new(workerStatus)
		workload.MinimizeTimerSlack()
		s.statuses.byWorker.Store(key, status)
		if s.statuses.count.Add(1) > s.procs.workerCapacity.Load() {
			notify(s.supervisorWakeup)
		}
	}
	if target := s.niceness.Load(); target > status.niceness && worker != noWorker {
		workload.IncreaseNice(int(target - status.niceness))
		status.niceness = target
	}
	return status
}

func (d *workerStatusMap) remove(key workerKey) {
	if _, loaded := d.byWorker.LoadAndDelete(key); loaded {
		d.count.Add(-1)
	}
}

// hasTimedStep reports whether any task is computing or sleeping until a deadline.
func (d *workerStatusMap) hasTimedStep() bool {
	for _, found := range d.byWorker.Range {
		if found.(*workerStatus).stepDeadline.Load() != 0 {
			return true
		}
	}
	return false
}

// annotateWorkers adds the current task to each worker in snapshot, and removes the statuses of exited
// workers.
func (d *workerStatusMap) annotateWorkers(snapshot *sample.Sample) {
	found := 0
	for i := range snapshot.Workers {
		if w := &snapshot.Workers[i]; d.find(makeWorkerKey(w.Pool, w.ID)).annotateWorker(w, snapshot.At) {
			found++
		}
	}
	if found == d.len() {
		return
	}
	alive := make(map[workerKey]bool, len(snapshot.Workers))
	for _, w := range snapshot.Workers {
		alive[makeWorkerKey(w.Pool, w.ID)] = true
	}
	for found := range d.byWorker.Range {
		key := found.(workerKey)
		if pool, worker := key&0xff, key>>8; !alive[key] && worker != noWorker && sample.Count(worker) < snapshot.Pools[pool].Created {
			d.remove(key)
		}
	}
}

func (d *workerStatus) annotateWorker(w *sample.Worker, now time.Duration) (exists bool) {
	if d == nil {
		return false
	}
	stats := d.load.Load()
	if stats == nil || w.State == sample.Idle {
		return true
	}
	w.Task, w.TaskID, w.TaskStart = stats.name, d.taskID.Load(), sample.Nanos(min(d.startTime.Load(), int64(now)))
	reason := sample.WaitReason(d.waitReason.Load())
	if w.State != sample.Blocked || reason == sample.WaitUnknown && w.WaitReason == reason {
		return true
	}
	w.WaitReason = max(w.WaitReason, reason)
	step := [sample.WaitReasonCount]string{sample.WaitIO: "asleep, as on I/O", sample.WaitLock: "waiting for a lock", sample.WaitTask: "waiting for a child task"}[w.WaitReason]
	if name := d.lockName.Load(); name != nil && w.WaitReason == sample.WaitLock {
		step, w.WaitTarget = "waiting for lock "+*name, *name
	}
	if w.WaitReason == sample.WaitSemaphore {
		w.WaitTarget, w.WaitStart = *d.resourceName.Load(), sample.Nanos(min(d.waitStart.Load(), int64(now)))
		step = "waiting for a permit of " + w.WaitTarget
	}
	if w.BlockedAt != "" {
		step += "\n" + w.BlockedAt
	}
	w.BlockedAt = step
	return true
}
