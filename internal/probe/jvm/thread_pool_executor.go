package jvm

import (
	"strings"

	"github.com/tpviz/tpviz/internal/probe"
	"github.com/tpviz/tpviz/internal/probe/jvm/hotspot"
	"github.com/tpviz/tpviz/internal/sample"
)

const (
	scheduledExecutorClass = "java/util/concurrent/ScheduledThreadPoolExecutor"
	scheduledExecutorKind  = "ScheduledThreadPoolExecutor"
	tomcatQueueClass       = "org/apache/tomcat/util/threads/TaskQueue"
)

// threadPoolExecutor decodes java.util.concurrent.ThreadPoolExecutor, its subclasses, and Tomcat's
// copy of it.
type threadPoolExecutor struct{}

func (threadPoolExecutor) isWorker(object, thread hotspot.Object) bool {
	isWorkerClass := object.Class.Is("java/util/concurrent/ThreadPoolExecutor$Worker") ||
		object.Class.Is("org/apache/tomcat/util/threads/ThreadPoolExecutor$Worker")
	return isWorkerClass && object.GetAddress("thread") == thread.Address
}

func (threadPoolExecutor) readPoolObject(worker hotspot.Object) hotspot.Object {
	return worker.ReadPath("this$0")
}

// readWorker uses no context: a Worker is a lock that it holds while it runs a task, and that is
// also held until its thread starts. getActiveCount counts the same.
func (threadPoolExecutor) readWorker(p *jvmProbe, worker hotspot.Object, _ workerContext) (probe.Activity, sample.Count) {
	activity := probe.ActivityBusy
	if worker.GetInt("state") == 0 {
		activity = probe.ActivityIdle
	}
	return activity, p.checkCount(worker.GetInt("completedTasks"))
}

func (threadPoolExecutor) readPool(p *jvmProbe, record *pool, object hotspot.Object) probe.Pool {
	state := probe.Pool{
		Kind:       "ThreadPoolExecutor",
		MinThreads: sample.RuntimeSetting{Name: "corePoolSize", Value: p.checkCount(object.GetInt("corePoolSize"))},
		MaxThreads: sample.RuntimeSetting{Name: "maximumPoolSize", Value: p.checkCount(object.GetInt("maximumPoolSize"))},
	}
	queue := object.ReadPath("workQueue")
	if queue.IsNull() {
		p.vm.Failf("executor %#x has no queue", object.Address)
		return state
	}
	state.Queued, state.QueueLimit = p.readQueue(record, queue)
	state.Completed = p.readCompletedCount(record, object)
	switch {
	case queue.Class.Is(tomcatQueueClass):
		state.Kind, state.MinThreads.Name, state.MaxThreads.Name = "tomcat", "minSpareThreads", "maxThreads"
	case object.Class.Is(scheduledExecutorClass):
		// Its queue is never full, so maximumPoolSize has no effect. It always starts one thread.
		state.Kind = scheduledExecutorKind
		state.MaxThreads = sample.RuntimeSetting{Name: "corePoolSize", Value: max(state.MinThreads.Value, 1)}
	default:
		// The usual reason to subclass a queue is to make its offer method start threads sooner.
		state.GrowsWhenQueueFull = strings.HasPrefix(queue.Class.Name, "java/")
	}
	return state
}

// workerSetVersion changes whenever a worker is added to an executor or removed from it.
type workerSetVersion struct{ modificationCount, size, exitedCompletedCount int64 }

func readWorkerSetVersion(object hotspot.Object) (workerSetVersion, hotspot.Object) {
	workers := object.ReadPath("workers", "map")
	return workerSetVersion{workers.GetInt("modCount"), workers.GetInt("size"), object.GetInt("completedTaskCount")}, workers
}

// readCompletedCount computes getCompletedTaskCount: the tasks of the workers that have exited, plus
// those of each current worker.
func (p *jvmProbe) readCompletedCount(record *pool, object hotspot.Object) sample.Count {
	version, workers := readWorkerSetVersion(object)
	total := p.checkCount(version.exitedCompletedCount)
	if version == record.verifiedWorkerSet && int(version.size) == len(record.workers) {
		for _, t := range record.workers {
			if !t.hasCurrentView() {
				return sample.Unknown
			}
			total += t.view.completed
		}
		return total
	}

	// The threads that were read can differ from the set, and an exiting one would count twice.
	workerCount, areAllKnown := int64(0), true
	p.visitHashMapKeys(workers, func(worker hotspot.Object) {
		total += p.checkCount(worker.GetInt("completedTasks"))
		workerCount++
		t := p.threads.byAddress[readJavaThreadAddress(worker.ReadPath("thread"))]
		areAllKnown = areAllKnown && t != nil && t.pool == record
	})
	// mainLock is held between adding a worker's count to the total and removing it from the set.
	isLocked := object.ReadPath("mainLock", "sync").GetInt("state") != 0
	finalVersion, _ := readWorkerSetVersion(p.vm.ReadObject(object.Address))
	if isLocked || finalVersion != version || workerCount != version.size {
		return sample.Unknown
	}
	if areAllKnown {
		record.verifiedWorkerSet = version
	}
	return total
}

func (p *jvmProbe) visitHashMapKeys(hashMap hotspot.Object, visit func(key hotspot.Object)) {
	if hashMap.GetAddress("table") == 0 {
		return
	}
	remaining := min(hashMap.GetInt("size"), maxTraversalLength)
	for _, address := range hashMap.ReadPath("table").ReadAddresses(maxTraversalLength) {
		for node := p.vm.ReadObject(address); !node.IsNull() && remaining > 0; node = node.ReadPath("next") {
			visit(node.ReadPath("key"))
			remaining--
		}
	}
}
