package jvm

import (
	"slices"
	"strings"

	"github.com/tpviz/tpviz/internal/probe"
	"github.com/tpviz/tpviz/internal/probe/jvm/hotspot"
	"github.com/tpviz/tpviz/internal/sample"
)

const (
	jettyPoolClass = "org/eclipse/jetty/util/thread/QueuedThreadPool"

	// maxJettyElements bounds the leases, selectors and reserved threads of one pool.
	maxJettyElements = 1 << 14
)

// jettyPool decodes Jetty's QueuedThreadPool, which does not count completed tasks. Its threads
// also serve as acceptors, selectors and reserved threads, and the last two roles move between them.
type jettyPool struct{}

func (jettyPool) isWorker(object, _ hotspot.Object) bool {
	return object.Class.Is(jettyPoolClass + "$Runner")
}

func (jettyPool) readPoolObject(worker hotspot.Object) hotspot.Object {
	return worker.ReadPath("this$0")
}

func (kind jettyPool) readWorker(p *jvmProbe, worker hotspot.Object, context workerContext) (probe.Activity, sample.Count) {
	object := kind.readPoolObject(worker)
	activity := probe.ActivityBusy
	switch {
	case isPartOfQueue(context.blocker, object.ReadPath("_jobs")):
		activity = probe.ActivityIdle
	case strings.Contains(context.name, "-acceptor-"), p.isReservedThread(object, context.blocker), p.isSelecting(object, context.thread):
		activity = probe.ActivityReserved
	}
	return activity, sample.Unknown
}

func (jettyPool) readPool(p *jvmProbe, record *pool, object hotspot.Object) probe.Pool {
	// The low half of _counts is the number of idle threads minus the number of queued jobs.
	netIdleCount := sample.Count(int32(object.ReadPath("_counts").GetInt("value")))
	_, capacity := p.readQueue(record, object.ReadPath("_jobs"))
	return probe.Pool{
		Name:       object.ReadPath("_name").ReadString(),
		Kind:       "jetty",
		MinThreads: sample.RuntimeSetting{Name: "minThreads", Value: p.checkCount(object.GetInt("_minThreads"))},
		MaxThreads: sample.RuntimeSetting{Name: "maxThreads", Value: p.checkCount(object.GetInt("_maxThreads"))},
		QueueLimit: capacity,
		Queued:     max(-netIdleCount, 0),
		Completed:  sample.Unknown,
	}
}

// isPartOfQueue reports whether blocker is what a consumer of queue parks on: the queue itself, or
// a condition or a transferer in one of its fields.
func isPartOfQueue(blocker, queue hotspot.Object) bool {
	holdsBlocker := func(field hotspot.Field) bool {
		return field.IsReference() && queue.DecodeAddress(field) == blocker.Address
	}
	return !blocker.IsNull() && (blocker.Address == queue.Address || slices.ContainsFunc(queue.ListFields(), holdsBlocker))
}

// isReservedThread reports whether blocker is what a reserved thread parks on between tasks.
func (p *jvmProbe) isReservedThread(object, blocker hotspot.Object) bool {
	if blocker.IsNull() {
		return false
	}
	reserved := object.ReadPath("_tryExecutor")
	switch {
	case !reserved.Class.Is("org/eclipse/jetty/util/thread/ReservedThreadExecutor"):
		return false
	case reserved.HasField("_queue"): // up to Jetty 11, all share one SynchronousQueue
		return isPartOfQueue(blocker, reserved.ReadPath("_queue"))
	case !blocker.Class.Is(semaphoreClass) || !reserved.HasField("_threads"):
		return false
	}
	// In Jetty 12 each has a Semaphore.
	slots := reserved.ReadPath("_threads", "_items", "array").ReadAddresses(maxJettyElements)
	return slices.ContainsFunc(slots, func(address uint64) bool {
		return address != 0 && p.vm.ReadObject(address).ReadPath("_semaphore").GetAddress("sync") == blocker.Address
	})
}

// isSelecting reports whether thread is in the select method of one of the pool's own selectors,
// rather than of one that a task opened.
func (p *jvmProbe) isSelecting(object, thread hotspot.Object) bool {
	fieldName := "nioBlocker"
	if !thread.HasField(fieldName) { // JDK 17
		fieldName = "blocker"
	}
	interruptHandler := thread.ReadPath(fieldName)
	if !interruptHandler.Class.Is("java/nio/channels/spi/AbstractSelector$1") || object.GetAddress("_budget") == 0 {
		return false
	}
	selectorAddress := interruptHandler.GetAddress("this$0")
	ownsSelector := func(address uint64) bool {
		return address != 0 && p.vm.ReadObject(address).GetAddress("_selector") == selectorAddress
	}
	leases := object.ReadPath("_budget", "leases", "al", "array").ReadAddresses(maxJettyElements)
	return slices.ContainsFunc(leases, func(address uint64) bool {
		manager := p.vm.ReadObject(address).ReadPath("leasee")
		return manager.Class.Is("org/eclipse/jetty/io/SelectorManager") &&
			slices.ContainsFunc(manager.ReadPath("_selectors").ReadAddresses(maxJettyElements), ownsSelector)
	})
}
