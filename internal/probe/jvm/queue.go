package jvm

import (
	"github.com/tpviz/tpviz/internal/probe/jvm/hotspot"
	"github.com/tpviz/tpviz/internal/sample"
)

const (
	// maxTraversalLength bounds the elements visited in one collection. A longer queue without a
	// counter has an unknown depth.
	maxTraversalLength = 1 << 17

	// traversalBudget is the mean number of elements that one queue may cost in each snapshot. After
	// a longer traversal its depth is unknown for some snapshots.
	traversalBudget = 2000

	synchronousQueueClass = "java/util/concurrent/SynchronousQueue"
)

// readQueue returns the depth and the capacity of a BlockingQueue, or unknown for an unknown class.
func (p *jvmProbe) readQueue(record *pool, queue hotspot.Object) (depth, capacity sample.Count) {
	class := queue.Class
	switch {
	case class.Is("java/util/concurrent/LinkedBlockingQueue"):
		return p.checkCount(queue.ReadPath("count").GetInt("value")), p.checkCount(queue.GetInt("capacity"))
	case class.Is("java/util/concurrent/LinkedBlockingDeque"):
		return p.checkCount(queue.GetInt("count")), p.checkCount(queue.GetInt("capacity"))
	case class.Is("java/util/concurrent/ArrayBlockingQueue"):
		return p.checkCount(queue.GetInt("count")), p.checkCount(queue.ReadPath("items").GetLength())
	case class.Is("java/util/concurrent/PriorityBlockingQueue"):
		return p.checkCount(queue.GetInt("size")), sample.UnboundedQueue
	case class.Is(synchronousQueueClass):
		return 0, 0
	case class.Is("org/eclipse/jetty/util/BlockingArrayQueue"):
		return p.checkCount(queue.ReadPath("_size").GetInt("value")), p.checkCount(queue.GetInt("_maxCapacity"))
	case class.Is("java/util/concurrent/LinkedTransferQueue"):
		return p.traverseQueue(record, queue, p.countTransferNodes), sample.UnboundedQueue
	case class.Is(scheduledExecutorClass + "$DelayedWorkQueue"):
		return p.traverseQueue(record, queue, p.countDueTasks), sample.UnboundedQueue
	}
	return sample.Unknown, sample.Unknown
}

// traverseQueue calls count as often as traversalBudget allows. count returns the depth or unknown,
// and the number of elements that it visited.
func (p *jvmProbe) traverseQueue(record *pool, queue hotspot.Object, count func(hotspot.Object) (sample.Count, int)) sample.Count {
	if p.snapshotCount < record.nextTraversalAt {
		return sample.Unknown
	}
	depth, visitedCount := count(queue)
	record.nextTraversalAt = p.snapshotCount + visitedCount/traversalBudget
	return depth
}

// countTransferNodes counts the unmatched data nodes of a LinkedTransferQueue, as its size method does.
func (p *jvmProbe) countTransferNodes(queue hotspot.Object) (depth sample.Count, visitedCount int) {
	for node := queue.ReadPath("head"); !node.IsNull(); node = node.ReadPath("next") {
		visitedCount++
		isData, hasItem := node.GetInt("isData") != 0, node.GetAddress("item") != 0
		switch {
		case node.GetAddress("next") == node.Address || visitedCount > maxTraversalLength: // a removed node links to itself
			return sample.Unknown, visitedCount
		case isData && hasItem:
			depth++
		case !isData && !hasItem: // a worker waits for a task
			return 0, visitedCount
		}
	}
	return depth, visitedCount
}
