package jvm

import (
	"maps"

	"github.com/tpviz/tpviz/internal/probe"
	"github.com/tpviz/tpviz/internal/probe/jvm/hotspot"
	"github.com/tpviz/tpviz/internal/sample"
)

// thread is what the probe remembers of one kernel thread. A member that ends in At is the number
// of a snapshot.
type thread struct {
	kernel probe.KernelThread
	seenAt int // last listed by the kernel
	ranAt  int // last reported to have run

	javaThread
}

// javaThread is the part of a thread that the JVM knows. It is zero for a native thread.
type javaThread struct {
	address  uint64 // of its JavaThread
	listedAt int    // last listed by the JVM

	native       hotspot.Thread
	nativeReadAt int

	view         threadView
	viewReadAt   int
	failureCount int

	pool               *pool
	lock, previousLock *lock
}

// hasCurrentView reports whether the thread has not run since its view was read.
func (t *thread) hasCurrentView() bool { return t.address != 0 && t.viewReadAt >= t.ranAt }

// threadTable joins the kernel's list of threads with the JVM's.
type threadTable struct {
	all       []*thread // in the kernel's order
	byTID     map[int]*thread
	byAddress map[uint64]*thread

	addresses    []uint64
	failureCount int
}

func newThreadTable() threadTable {
	return threadTable{byTID: map[int]*thread{}, byAddress: map[uint64]*thread{}}
}

func (p *jvmProbe) updateThreadTable(kernelThreads []probe.KernelThread) {
	table := &p.threads
	table.all = table.all[:0]
	for _, kernel := range kernelThreads {
		t := table.byTID[kernel.NamespaceTID]
		if t == nil {
			t = &thread{}
			table.byTID[kernel.NamespaceTID] = t
		}
		// A runnable thread can change its state before the kernel accounts for its time.
		if t.seenAt == 0 || !kernel.Unchanged || kernel.State == 'R' {
			t.ranAt = p.snapshotCount
		}
		t.kernel, t.seenAt = kernel, p.snapshotCount
		table.all = append(table.all, t)
	}
	if len(table.byTID) > len(table.all) {
		maps.DeleteFunc(table.byTID, func(_ int, t *thread) bool {
			hasExited := t.seenAt != p.snapshotCount
			if hasExited {
				p.detachThread(t)
			}
			return hasExited
		})
	}
	err := p.vm.ReadNative(func() { table.addresses = p.vm.ListThreads(table.addresses[:0]) })
	p.recordResult(err, &table.failureCount)
	if err == nil {
		p.attachListedThreads()
	}
}

func (p *jvmProbe) attachListedThreads() {
	table := &p.threads
	for _, address := range table.addresses {
		t := table.byAddress[address]
		if t == nil {
			t = p.attachThread(address)
		}
		if t != nil {
			t.listedAt = p.snapshotCount
		}
	}
	for _, t := range table.all {
		if t.address != 0 && t.listedAt != p.snapshotCount {
			p.detachThread(t)
		}
	}
}

// attachThread returns nil for a JavaThread that started after the kernel's list was read.
func (p *jvmProbe) attachThread(address uint64) *thread {
	var tid int
	err := p.vm.ReadNative(func() { tid = p.vm.ReadThreadID(address) })
	t := p.threads.byTID[tid]
	if err != nil || t == nil {
		return nil
	}
	p.detachThread(t) // a native thread can attach to the JVM more than once
	t.address = address
	p.threads.byAddress[address] = t
	return t
}

func (p *jvmProbe) detachThread(t *thread) {
	delete(p.threads.byAddress, t.address)
	t.javaThread, t.ranAt = javaThread{}, p.snapshotCount
}

// readNative returns the thread's JavaThread, which it reads only if the thread has run.
func (p *jvmProbe) readNative(t *thread) *hotspot.Thread {
	if t.nativeReadAt < t.ranAt {
		native := p.vm.ReadThread(t.address)
		if p.vm.HasFailed() {
			return &hotspot.Thread{}
		}
		t.native, t.nativeReadAt = native, p.snapshotCount
	}
	return &t.native
}

func (p *jvmProbe) appendThreads() {
	for _, t := range p.threads.all {
		result := probe.Thread{TID: t.kernel.TID, Name: t.view.name, Pool: probe.NoPool, Completed: sample.Unknown}
		switch {
		case t.pool != nil:
			result.Pool = t.pool.index
		case t.kernel.IsMain && t.address == 0 && t.kernel.Name == "java": // it only waits for the JVM to end
			result.Role = sample.RoleRuntime
		default:
			result.Role = classifyThread(t.kernel.Name, t.view.name, t.address != 0, p.vm.Options.Collector)
		}
		if t.hasCurrentView() {
			result.Activity, result.Completed, result.Wait = t.view.activity, t.view.completed, p.describeWait(t)
		}
		p.snapshot.Threads = append(p.snapshot.Threads, result)
	}
}
