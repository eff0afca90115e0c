package fit

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/tpviz/tpviz/internal/sample"
)

const (
	// minContendedShare is the share of the workers' busy time that they must wait for a primitive for
	// it to be modelled. A shorter wait becomes part of the blocked time.
	minContendedShare = 0.1

	// A backlog that exists for minBacklogShare of the time, and changes by less than maxStableGrowth
	// of the completed tasks, means that the clients wait for their answers.
	minBacklogShare = 0.9
	maxStableGrowth = 0.05

	minFullShare = 0.2

	// minRunQueueShare is the share of a task's time in the run queue from which the scenario mentions it.
	minRunQueueShare = 0.1
)

// poolModel is one pool and its load. Times are mean seconds for each task.
type poolModel struct {
	*poolObservation
	throughput, arrivalRate float64
	isDelayedByRunQueue     bool
	clientCount             int  // 0 for an open loop
	isQueueFull             bool // rejections that cannot be seen hide the arrival rate

	runQueueTime float64 // which the scenario has only if its own threads cause it
	outside      work
	primitive    *primitiveModel // nil unless one is contended
}

type work struct{ cpuTime, blockedTime float64 }

type primitiveModel struct {
	primitiveKey
	permitCount         int
	isPermitCountStated bool
	inside              work
}

func (p *poolObservation) fitModel(resources []sample.Resource) poolModel {
	seconds := (p.end.at - p.start.at).Seconds()
	completedCount := float64(p.end.completed - p.start.completed)
	growth := float64(p.end.taskCount - p.start.taskCount)
	model := poolModel{
		poolObservation: p,
		throughput:      completedCount / seconds,
		arrivalRate:     max(completedCount+growth+float64(p.end.rejected-p.start.rejected), 1) / seconds,
		isQueueFull:     p.end.rejected < 0 && p.fullSeconds > minFullShare*p.seconds,
	}
	meanTaskCount := p.taskSeconds / p.seconds
	isStable := math.Abs(growth) <= maxStableGrowth*completedCount && p.end.rejected == p.start.rejected
	if model.isQueueFull || isStable && p.backlogSeconds > minBacklogShare*p.seconds {
		model.clientCount = max(int(math.Round(meanTaskCount)), 1)
	}

	key, contended := p.findContendedPrimitive()
	activeSeconds := p.busySeconds
	if contended != nil {
		activeSeconds -= contended.waiterSeconds
	}
	// CPU time and run-queue wait are exact, so sampling affects only the remainder.
	activeTime := activeSeconds / p.seconds / model.throughput
	model.outside.cpuTime = (p.end.cpuTime - p.start.cpuTime).Seconds() / completedCount
	model.runQueueTime = (p.end.runQueueWait - p.start.runQueueWait).Seconds() / completedCount
	model.isDelayedByRunQueue = model.runQueueTime > minRunQueueShare*activeTime
	if p.blockedSeconds > p.busySeconds-activeSeconds {
		model.outside.blockedTime = max(activeTime-model.outside.cpuTime-model.runQueueTime, 0)
	}
	if contended != nil {
		model.primitive = contended.fitModel(key, resources, model.outside, activeTime)
		model.outside.cpuTime -= model.primitive.inside.cpuTime
		model.outside.blockedTime -= model.primitive.inside.blockedTime
	}
	return model
}

// findContendedPrimitive returns the lock or semaphore that workers wait for the longest, or nil.
func (p *poolObservation) findContendedPrimitive() (primitiveKey, *primitiveObservation) {
	if len(p.primitives) == 0 {
		return primitiveKey{}, nil
	}
	key := slices.MaxFunc(slices.Collect(maps.Keys(p.primitives)), func(a, b primitiveKey) int {
		return cmp.Or(cmp.Compare(p.primitives[a].waiterSeconds, p.primitives[b].waiterSeconds), strings.Compare(b.name, a.name), cmp.Compare(a.reason, b.reason))
	})
	if p.primitives[key].waiterSeconds <= minContendedShare*p.busySeconds {
		return primitiveKey{}, nil
	}
	return key, p.primitives[key]
}

// fitModel divides total, the work of a task, at the primitive. While it has waiters, every permit
// is held, so the holders' share of the active workers is the share of activeTime that holds one.
// activeTime is total plus the wait for a CPU, which is attributed to the time outside first.
func (o *primitiveObservation) fitModel(key primitiveKey, resources []sample.Resource, total work, activeTime float64) *primitiveModel {
	meanActiveCount := o.activeSeconds / o.seconds
	model := &primitiveModel{primitiveKey: key, permitCount: 1, isPermitCountStated: true}
	if key.reason == sample.WaitSemaphore {
		index := slices.IndexFunc(resources, func(resource sample.Resource) bool { return resource.Name == key.name && resource.Permits > 0 })
		model.permitCount, model.isPermitCountStated = max(int(math.Round(meanActiveCount)), 1), index >= 0
		if index >= 0 {
			model.permitCount = int(resources[index].Permits)
		}
	}
	insideShare := min(float64(model.permitCount)/meanActiveCount, 1)
	cpuShare := insideShare
	if o.ownerSeconds > 0 && o.runningSeconds > 0 {
		cpuShare = min(o.ownerRunningSeconds/o.ownerSeconds/(o.runningSeconds/o.seconds), 1)
	}
	holdTime := min(insideShare*activeTime, total.cpuTime+total.blockedTime)
	model.inside.blockedTime = min(max(holdTime-cpuShare*total.cpuTime, 0), total.blockedTime)
	model.inside.cpuTime = min(holdTime-model.inside.blockedTime, total.cpuTime)
	return model
}
