package fit

import (
	"fmt"
	"time"

	"github.com/tpviz/tpviz/internal/analysis/metrics"
	"github.com/tpviz/tpviz/internal/sample"
)

// The least evidence for a pool.
const (
	minDuration       = 2 * time.Second
	minSampleCount    = 10
	minCompletedCount = 20
)

// maxPrimitiveCount bounds the locks and semaphores that are followed in one pool.
const maxPrimitiveCount = 1024

// observation accumulates the samples of a recording.
type observation struct {
	first, last *sample.Sample
	pools       []*poolObservation // parallel to Sample.Pools
}

// poolObservation accumulates the intervals that end in a sample in which the pool's state is
// known. A member that ends in Seconds is a count integrated over them.
type poolObservation struct {
	latest          sample.Pool
	peakThreadCount int

	start, end  checkpoint
	sampleCount int
	seconds     float64

	taskSeconds    float64 // queued or in a worker
	busySeconds    float64 // workers in a task
	blockedSeconds float64
	backlogSeconds float64 // the time in which some task was queued or waited for a primitive
	fullSeconds    float64 // the time in which a new task would have been refused

	cpuTime, runQueueWait time.Duration // of the workers, from the start of the recording
	previousWorkers       map[int]sample.Worker

	primitives map[primitiveKey]*primitiveObservation
}

// checkpoint is the cumulative state of a pool in one sample.
type checkpoint struct {
	at                    time.Duration
	completed, rejected   sample.Count
	taskCount             int
	cpuTime, runQueueWait time.Duration
}

// primitiveKey identifies a lock or a semaphore.
type primitiveKey struct {
	reason sample.WaitReason
	name   string
}

// primitiveObservation covers the time in which a lock or a semaphore had waiters.
type primitiveObservation struct {
	seconds, waiterSeconds float64
	activeSeconds          float64 // busy workers that do not wait for it
	runningSeconds         float64 // those of them that run
	ownerSeconds           float64 // the time in which its owner was known
	ownerRunningSeconds    float64
}

func (o *observation) addSample(s *sample.Sample) {
	var seconds float64
	if o.last == nil {
		o.first = s
	} else {
		seconds = (s.At - o.last.At).Seconds()
	}
	o.last = s
	for index := range s.Pools {
		if index == len(o.pools) {
			o.pools = append(o.pools, &poolObservation{primitives: map[primitiveKey]*primitiveObservation{}})
		}
		o.pools[index].addState(s.At, seconds, &s.Pools[index], metrics.ListPoolWorkers(s, index))
	}
}

func (p *poolObservation) addState(at time.Duration, seconds float64, pool *sample.Pool, workers []sample.Worker) {
	p.latest, p.peakThreadCount = *pool, max(p.peakThreadCount, len(workers))
	p.addWorkerTimes(workers)
	var stateCounts [sample.StateCount]int
	for _, worker := range workers {
		stateCounts[min(worker.State, sample.Asleep)]++
	}
	if pool.Queued < 0 || stateCounts[sample.Asleep] > 0 {
		return
	}
	busyCount := stateCounts[sample.Running] + stateCounts[sample.Blocked]
	p.end = checkpoint{at, pool.Tasks.Completed, pool.Tasks.Rejected, int(pool.Queued) + busyCount, p.cpuTime, p.runQueueWait}
	p.sampleCount++
	if p.sampleCount == 1 {
		p.start = p.end
		return
	}
	p.seconds += seconds
	p.taskSeconds += seconds * float64(p.end.taskCount)
	p.busySeconds += seconds * float64(busyCount)
	p.blockedSeconds += seconds * float64(stateCounts[sample.Blocked])
	hasWaiters := p.addWaits(seconds, pool, workers, busyCount, stateCounts[sample.Running])
	if hasWaiters || pool.Queued > 0 {
		p.backlogSeconds += seconds
	}
	if executor := pool.Executor; executor != nil && executor.QueueLimit >= 0 && pool.Queued >= executor.QueueLimit*9/10 && sample.Count(busyCount) >= executor.MaxThreads.Value {
		p.fullSeconds += seconds
	}
}

// addWorkerTimes misses what a worker used between its last sample and its exit.
func (p *poolObservation) addWorkerTimes(workers []sample.Worker) {
	current := make(map[int]sample.Worker, len(workers))
	for _, worker := range workers {
		current[worker.ID] = worker
		previous := p.previousWorkers[worker.ID]
		p.cpuTime += time.Duration(max(worker.CPUTime-max(previous.CPUTime, 0), 0))
		p.runQueueWait += time.Duration(max(worker.RunQueueWait-max(previous.RunQueueWait, 0), 0))
	}
	p.previousWorkers = current
}

// addWaits reports whether a worker waits for a lock or a semaphore.
func (p *poolObservation) addWaits(seconds float64, pool *sample.Pool, workers []sample.Worker, busyCount, runningCount int) (hasWaiters bool) {
	for _, group := range sample.GroupWaits(pool, workers) {
		key := primitiveKey{group.Reason, group.Target}
		if key.reason != sample.WaitLock && key.reason != sample.WaitSemaphore || p.primitives[key] == nil && len(p.primitives) == maxPrimitiveCount {
			continue
		}
		if p.primitives[key] == nil {
			p.primitives[key] = &primitiveObservation{}
		}
		primitive := p.primitives[key]
		hasWaiters = true
		primitive.seconds += seconds
		primitive.waiterSeconds += seconds * float64(group.WaiterCount)
		primitive.activeSeconds += seconds * float64(busyCount-int(group.WaiterCount))
		primitive.runningSeconds += seconds * float64(runningCount)
		for _, worker := range workers {
			if group.OwnerTID <= 0 || sample.Count(worker.TID) != group.OwnerTID {
				continue
			}
			primitive.ownerSeconds += seconds
			if worker.State == sample.Running {
				primitive.ownerRunningSeconds += seconds
			}
		}
	}
	return hasWaiters
}

func (p *poolObservation) isExecutor() bool {
	return p.latest.Role == sample.RoleApplication && (p.latest.Executor != nil || p.latest.Settings != nil)
}

func (p *poolObservation) isActiveExecutor() bool {
	return p.isExecutor() && (p.taskSeconds > 0 || p.end.completed > p.start.completed || p.sampleCount == 0)
}

// findMissingEvidence returns "" if a model can be fitted.
func (p *poolObservation) findMissingEvidence() string {
	duration, completedCount := p.end.at-p.start.at, p.end.completed-p.start.completed
	switch {
	case p.sampleCount == 0:
		return "its queue and its workers' states were never readable together"
	case p.start.completed < 0 || p.end.completed < 0:
		return "its runtime keeps no count of completed tasks, so the time of a task is unknown"
	case duration < minDuration || p.sampleCount < minSampleCount:
		return fmt.Sprintf("it was seen in %d samples over %v, and at least %d over %v are needed; record for longer",
			p.sampleCount, duration.Round(time.Millisecond), minSampleCount, minDuration)
	case completedCount < minCompletedCount:
		return fmt.Sprintf("it completed %d tasks, and the time of a task needs at least %d; record for longer, or while tasks still finish", completedCount, minCompletedCount)
	}
	return ""
}
