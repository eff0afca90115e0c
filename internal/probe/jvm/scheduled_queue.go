package jvm

import (
	"github.com/tpviz/tpviz/internal/probe/jvm/hotspot"
	"github.com/tpviz/tpviz/internal/sample"
)

const scheduledTaskClass = scheduledExecutorClass + "$ScheduledFutureTask"

// countDueTasks counts the tasks in a DelayedWorkQueue whose time has come. The queue is a binary
// heap ordered by time, so the descendants of a task that is not due need no visit.
func (p *jvmProbe) countDueTasks(queue hotspot.Object) (depth sample.Count, visitedCount int) {
	size := int(queue.GetInt("size"))
	if size == 0 {
		return 0, 0
	}
	now, err := p.target.ReadMonotonicTime() // the clock of System.nanoTime
	if err != nil {
		p.vm.Failf("read the JVM's clock: %w", err)
	}
	array := queue.ReadPath("queue")
	var addresses []uint64
	pendingIndexes := []int{0}
	for ; visitedCount < len(pendingIndexes); visitedCount++ {
		index := pendingIndexes[visitedCount]
		if index >= len(addresses) {
			// Most queues have many tasks and few that are due, so the array is read as needed.
			addresses = array.ReadAddresses(min(size, 16*(index+1), maxTraversalLength))
		}
		if index >= len(addresses) {
			return sample.Unknown, visitedCount
		}
		task := p.vm.ReadObject(addresses[index])
		if task.IsNull() { // removed since size was read
			continue
		}
		if !task.Class.Is(scheduledTaskClass) { // replaced by an override of decorateTask
			return sample.Unknown, visitedCount
		}
		if task.GetInt("time")-int64(now) > 0 {
			continue
		}
		depth++
		for child := 2*index + 1; child <= 2*index+2 && child < size; child++ {
			pendingIndexes = append(pendingIndexes, child)
		}
	}
	return depth, visitedCount
}
