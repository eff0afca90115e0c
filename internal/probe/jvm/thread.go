package jvm

import (
	"slices"

	"github.com/tpviz/tpviz/internal/probe"
	"github.com/tpviz/tpviz/internal/probe/jvm/hotspot"
	"github.com/tpviz/tpviz/internal/sample"
)

const (
	threadClass        = "java/lang/Thread"
	carrierThreadClass = "jdk/internal/misc/CarrierThread"

	threadBatchSize = 64
)

// threadView is one consistent reading of a Java thread.
type threadView struct {
	object, holder, nameObject, worker hotspot.Reference

	name      string
	isCarrier bool     // of virtual threads
	executor  executor // nil if it is not a worker
	activity  probe.Activity
	completed sample.Count
	wait      wait
}

func (p *jvmProbe) readThreads() {
	var outdated []*thread
	for _, t := range p.threads.all {
		if t.address != 0 && (!t.hasCurrentView() || p.isRefreshDue(t.kernel.NamespaceTID)) {
			outdated = append(outdated, t)
		}
	}
	var references []hotspot.Reference
	for batch := range slices.Chunk(outdated, threadBatchSize) {
		// A thread usually leads to the same objects as when it was last read.
		references = references[:0]
		for _, t := range batch {
			references = append(references, t.view.worker)
			if t.view.executor != (threadPoolExecutor{}) || t.view.activity != probe.ActivityIdle {
				references = append(references, t.view.object, t.view.holder, t.view.wait.object)
			}
		}
		p.vm.Prefetch(references)
		for _, t := range batch {
			p.updateView(t)
		}
	}
	p.vm.Prefetch(nil)
}

func (p *jvmProbe) updateView(t *thread) {
	isRefresh := p.isRefreshDue(t.kernel.NamespaceTID)
	if isRefresh {
		t.nativeReadAt = 0
	}
	var view threadView
	var workerPool *pool
	err := p.readState(func() { view, workerPool = p.readThread(t, isRefresh) })
	p.recordResult(err, &t.failureCount)
	if err != nil {
		return
	}
	if t.lock != nil && (!t.hasCurrentView() || view.wait.lockClass != t.lock.class) {
		t.lock, t.previousLock = nil, t.lock
	}
	t.view, t.viewReadAt, t.pool = view, p.snapshotCount, workerPool
	p.pools.addPool(workerPool)
}

// readThread returns the thread's new view, and its pool or nil.
func (p *jvmProbe) readThread(t *thread, isRefresh bool) (threadView, *pool) {
	view := t.view
	view.activity, view.completed, view.wait = probe.ActivityUnknown, sample.Unknown, wait{}
	if p.vm.HeapErr != nil {
		view.wait = p.readMonitorWait(p.readNative(t).PendingMonitor)
		return view, nil
	}

	// Most threads that ran are workers that are idle again, which can take one read to establish.
	worker := p.vm.Reload(view.worker)
	if view.executor == (threadPoolExecutor{}) && !worker.IsNull() && !isRefresh {
		view.activity, view.completed = view.executor.readWorker(p, worker, workerContext{})
		if view.activity == probe.ActivityIdle {
			return view, t.pool
		}
	}

	object := p.readThreadObject(t)
	if object.IsNull() {
		return threadView{completed: sample.Unknown}, nil
	}
	isNew := view.object == hotspot.Reference{}
	view.object, view.isCarrier = object.GetReference(), object.Class.Is(carrierThreadClass)
	if object.GetAddress("name") != p.vm.GetAddress(view.nameObject) {
		nameObject := object.ReadPath("name")
		view.name, view.nameObject = nameObject.ReadString(), nameObject.GetReference()
	}
	if worker.IsNull() && (isNew || view.executor != nil) {
		worker, view.executor = p.findWorker(object)
		view.worker = worker.GetReference()
	}
	blocker := p.readBlocker(t, object)
	var workerPool *pool
	if view.executor != nil {
		view.activity, view.completed = view.executor.readWorker(p, worker, workerContext{object, blocker, view.name})
		workerPool = t.pool
		if workerPool == nil {
			workerPool = p.findPool(view.executor, worker)
		}
	}
	if view.executor == nil || view.activity == probe.ActivityBusy {
		holder := readFieldHolder(object)
		if holder.Address != object.Address {
			view.holder = holder.GetReference()
		}
		view.wait = p.readWait(t, holder.GetInt("threadStatus"), blocker)
	}
	return view, workerPool
}

// readThreadObject returns the thread's java.lang.Thread, or null while it attaches or exits.
func (p *jvmProbe) readThreadObject(t *thread) hotspot.Object {
	object := p.vm.Reload(t.view.object)
	if !object.IsNull() {
		return object
	}
	handle := t.native.ObjectHandle
	if handle == 0 {
		handle = p.readNative(t).ObjectHandle
	}
	object = p.vm.ReadHandle(handle)
	if object.IsNull() || object.GetInt("eetop") == 0 {
		return p.vm.ReadObject(0)
	}
	// The handle of a thread that has exited can belong to another one.
	if !object.Class.Is(threadClass) || uint64(object.GetInt("eetop")) != t.address {
		p.vm.Failf("the handle of JavaThread %#x refers to another object", t.address)
	}
	return object
}

// readFieldHolder returns the object that has a thread's task and status: Thread.holder since JDK
// 19, and the Thread itself before.
func readFieldHolder(object hotspot.Object) hotspot.Object {
	if object.HasField("holder") && object.GetField("holder").Class == threadClass {
		return object.ReadPath("holder")
	}
	return object
}

// readBlocker returns the argument of LockSupport.park, also for a virtual thread that is pinned to t.
func (p *jvmProbe) readBlocker(t *thread, object hotspot.Object) hotspot.Object {
	if object.Class.Is(carrierThreadClass) {
		object = p.vm.ReadHandle(p.readNative(t).VirtualThreadHandle)
	}
	return object.ReadPath("parkBlocker")
}

// readJavaThreadAddress returns the JavaThread that runs a java.lang.Thread, or 0.
func readJavaThreadAddress(object hotspot.Object) uint64 {
	if object.Class.Is("java/lang/VirtualThread") {
		object = object.ReadPath("carrierThread")
	}
	if object.IsNull() {
		return 0
	}
	return uint64(object.GetInt("eetop"))
}
