package jvm

import (
	"github.com/tpviz/tpviz/internal/probe"
	"github.com/tpviz/tpviz/internal/probe/jvm/hotspot"
	"github.com/tpviz/tpviz/internal/sample"
)

// forkJoinPool decodes java.util.concurrent.ForkJoinPool. A worker is its own thread. The pool
// counts steals but not tasks, so its completed count is unknown.
type forkJoinPool struct{}

func (forkJoinPool) isWorker(object, thread hotspot.Object) bool {
	return object.Address == thread.Address && object.Class.Is("java/util/concurrent/ForkJoinWorkerThread")
}

func (forkJoinPool) readPoolObject(worker hotspot.Object) hotspot.Object {
	return worker.ReadPath("pool")
}

func (forkJoinPool) readWorker(_ *jvmProbe, worker hotspot.Object, context workerContext) (probe.Activity, sample.Count) {
	if context.blocker.Address == worker.GetAddress("pool") {
		return probe.ActivityIdle, sample.Unknown
	}
	return probe.ActivityBusy, sample.Unknown
}

func (forkJoinPool) readPool(p *jvmProbe, record *pool, object hotspot.Object) probe.Pool {
	state := probe.Pool{
		Kind:       "ForkJoinPool",
		MaxThreads: sample.RuntimeSetting{Name: "parallelism"},
		QueueLimit: sample.UnboundedQueue,
		Completed:  sample.Unknown,
	}
	if object.HasField("parallelism") {
		state.MaxThreads.Value = p.checkCount(object.GetInt("parallelism"))
	} else { // JDK 17 keeps it in the low 16 bits
		state.MaxThreads.Value = sample.Count(uint16(object.GetInt("mode")))
	}
	switch {
	case record.workers[0].view.isCarrier:
		state.Kind, state.MaxThreads.Name = "virtual-thread-scheduler", "jdk.virtualThreadScheduler.parallelism"
		state.Name = "virtual-thread carriers" // their own names are those of any ForkJoinPool
	case object.GetAddress("workerNamePrefix") == 0:
		state.MaxThreads.Name = "java.util.concurrent.ForkJoinPool.common.parallelism"
	}

	// Submissions from outside the pool are in the queues at even indexes. Those at odd indexes
	// belong to workers, and are empty while their workers are idle.
	const maxQueueCount = 1 << 16
	for index, address := range object.ReadPath("queues").ReadAddresses(maxQueueCount) {
		if index%2 == 0 && address != 0 {
			state.Queued += getWorkQueueDepth(p.vm.ReadObject(address))
		}
	}
	for _, t := range record.workers {
		if t.hasCurrentView() && t.view.activity == probe.ActivityIdle {
			continue
		}
		worker := p.readWorkerObject(t)
		if !worker.IsNull() {
			state.Queued += getWorkQueueDepth(worker.ReadPath("workQueue"))
		}
	}
	return state
}

// getWorkQueueDepth allows for indexes that wrap around, and that cross while a task is taken.
func getWorkQueueDepth(queue hotspot.Object) sample.Count {
	return sample.Count(max(int32(queue.GetInt("top")-queue.GetInt("base")), 0))
}
