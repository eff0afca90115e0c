package jvm

import (
	"strings"

	"github.com/tpviz/tpviz/internal/probe"
	"github.com/tpviz/tpviz/internal/probe/jvm/hotspot"
	"github.com/tpviz/tpviz/internal/sample"
)

const (
	semaphoreClass     = "java/util/concurrent/Semaphore$Sync"
	ownableLockClass   = "java/util/concurrent/locks/AbstractOwnableSynchronizer"
	reentrantLockClass = "java/util/concurrent/locks/ReentrantLock$Sync"
	readWriteLockClass = "java/util/concurrent/locks/ReentrantReadWriteLock$Sync"
)

// Bits of Thread.threadStatus, as JVMTI defines them.
const (
	statusTimed          = 0x20
	statusSleeping       = 0x40
	statusInObjectWait   = 0x100
	statusParked         = 0x200
	statusBlockedOnEnter = 0x400
)

// wait is what one thread waits for. The Target and owner of a lock or a semaphore are in its lock
// record. Futures and conditions are many and short-lived, so their Target is only their class.
type wait struct {
	probe.Wait

	object    hotspot.Reference
	monitor   uint64 // the ObjectMonitor of object, if the thread is blocked on entering it
	lockClass string // names the class of a lock or a semaphore; empty for other waits
	isHandoff bool   // object is a SynchronousQueue's, which can be that of a connection pool

	producer uint64 // the JavaThread that computes a future; 0 if unknown
}

// readWait returns a zero wait for a thread that runs or is in native code.
func (p *jvmProbe) readWait(t *thread, status int64, blocker hotspot.Object) wait {
	var result wait
	switch {
	case status&statusSleeping != 0:
		result.Reason, result.Target = sample.WaitSleep, "Thread.sleep"
	case status&statusParked != 0:
		result = classifyBlocker(blocker)
	case status&statusBlockedOnEnter != 0:
		native := p.readNative(t)
		if native.PendingMonitor == 0 { // notified, and not yet back in the monitor
			return p.readMonitorWait(native.WaitingMonitor)
		}
		return p.readMonitorWait(native.PendingMonitor)
	case status&statusInObjectWait != 0 && p.readNative(t).WaitingMonitor != 0:
		result = classifyObjectWait(p.vm.ReadMonitorObject(p.readNative(t).WaitingMonitor))
	default:
		return result
	}
	result.HasTimeout = status&statusTimed != 0
	return result
}

// readMonitorWait returns the wait to enter monitor, or a zero wait if that is 0.
func (p *jvmProbe) readMonitorWait(monitor uint64) wait {
	if monitor == 0 {
		return wait{}
	}
	result := wait{Reason: sample.WaitLock, monitor: monitor, lockClass: "synchronized"}
	if p.vm.HeapErr == nil {
		object := p.vm.ReadMonitorObject(monitor)
		result.object, result.lockClass = object.GetReference(), "synchronized "+object.Class.GetSimpleName()
	}
	return result
}

func classifyObjectWait(object hotspot.Object) wait {
	name := object.Class.GetSimpleName()
	switch {
	case object.Class.Is(threadClass):
		return wait{Reason: sample.WaitTask, Target: "Thread.join", producer: readJavaThreadAddress(object)}
	case isFutureName(name):
		return wait{Reason: sample.WaitTask, Target: name}
	}
	return wait{Reason: sample.WaitCondition, Target: name + ".wait"}
}

func classifyBlocker(blocker hotspot.Object) wait {
	class := blocker.Class
	name, _, _ := strings.Cut(class.GetSimpleName(), "$")
	result := wait{Reason: sample.WaitCondition, Target: name, object: blocker.GetReference()}
	switch {
	case blocker.IsNull():
		result.Target = "LockSupport.park"
	case class.Is(semaphoreClass):
		result.Reason, result.lockClass = sample.WaitSemaphore, name
	case class.Is("java/util/concurrent/FutureTask"):
		result.Reason, result.Target = sample.WaitTask, "FutureTask"
		result.producer = readJavaThreadAddress(blocker.ReadPath("runner"))
	case class.Is("java/util/concurrent/ForkJoinTask") && name != "CompletableFuture":
		result.Reason, result.Target = sample.WaitTask, "ForkJoinTask"
	case name == "CountDownLatch" || isFutureName(name):
		result.Reason = sample.WaitTask
	case class.Is(reentrantLockClass), class.Is(readWriteLockClass), class.Is("java/util/concurrent/locks/StampedLock"),
		class.Is(ownableLockClass) && blocker.GetAddress("exclusiveOwnerThread") != 0:
		result.Reason, result.lockClass = sample.WaitLock, name
	case strings.HasSuffix(class.Name, "Synchronizer$ConditionObject"):
		result.Target = "Condition.await"
	case strings.HasPrefix(class.Name, synchronousQueueClass):
		result.isHandoff = true
	}
	return result
}

// isFutureName also recognizes the futures of libraries, such as Guava's and Netty's.
func isFutureName(name string) bool {
	return strings.HasSuffix(name, "Future") || strings.HasSuffix(name, "Promise")
}

// readAwaitedObject returns the object in t's wait, wherever it has moved to. It returns null if t
// no longer waits for an object of that class.
func (p *jvmProbe) readAwaitedObject(t *thread) hotspot.Object {
	awaited := &t.view.wait
	object := p.vm.Reload(awaited.object)
	switch {
	case !object.IsNull():
		return object
	case awaited.monitor != 0:
		object = p.vm.ReadMonitorObject(awaited.monitor)
	default:
		object = p.readBlocker(t, p.readThreadObject(t))
		if current := classifyBlocker(object); current.lockClass != awaited.lockClass || current.isHandoff != awaited.isHandoff {
			return p.vm.ReadObject(0)
		}
	}
	awaited.object = object.GetReference()
	return object
}

func (p *jvmProbe) describeWait(t *thread) probe.Wait {
	result, owner := t.view.wait.Wait, p.threads.byAddress[t.view.wait.producer]
	if t.lock != nil {
		result.Target, owner = t.lock.label, t.lock.getOwner()
	} else if t.view.wait.lockClass != "" {
		result.Target = "" // a collection prevented its identification
	}
	// A thread that seems to wait for itself has acquired the lock since it was read, unless it has
	// not run for a whole snapshot.
	if owner != nil && (owner != t || t.ranAt < p.snapshotCount && t.lock != nil && t.lock.ownerReadAt < p.snapshotCount) {
		result.OwnerTID = owner.kernel.TID
	}
	return result
}
