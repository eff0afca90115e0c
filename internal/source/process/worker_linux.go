package process

import (
	"cmp"

	"github.com/tpviz/tpviz/internal/probe"
	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/sys/procstat"
	"github.com/tpviz/tpviz/internal/sys/threadwait"
)

// worker is one thread of the service.
type worker struct {
	thread       *procstat.Thread
	process      *trackedProcess
	namespaceTID int
	startTime    sample.Nanos
	generation   int // of the table, when it was last seen

	group    *threadGroup
	groupKey groupKey // before the thread's own number is removed from the name
	id       int

	changeCount int // the thread's, at the previous sample
	isUnchanged bool
	sleepStart  sample.Nanos
	wait        kernelWait

	// The runtime's view in this sample; each may be nil.
	declared *probe.Thread
	executor *probe.Pool

	completedCount, lastCompleted sample.Count
}

// kernelWait is the kernel's view of a sleeping thread.
type kernelWait struct {
	threadwait.Wait
	call         procstat.Syscall
	channel      string
	changeCount  int  // the thread's, when this was read
	isIncomplete bool // it is worth reading again
}

func (w *worker) isSleeping() bool { return w.thread.State == 'S' || w.thread.State == 'D' }

// getKernelWait returns the zero value if the thread has run since its wait was read.
func (w *worker) getKernelWait() *kernelWait {
	if w.wait.changeCount != w.thread.ChangeCount || !w.isSleeping() {
		return &unknownWait
	}
	return &w.wait
}

var unknownWait kernelWait

// hasStaleWait is also true for a lock's waiter, because the lock changes owners while it sleeps.
func (w *worker) hasStaleWait() bool {
	return w.isSleeping() && (w.wait.changeCount != w.thread.ChangeCount || w.wait.isIncomplete || w.wait.OwnerTID != 0 && w.process.hasRun)
}

// needsKernelWait reports whether w sleeps for a reason that neither source has given yet.
func (w *worker) needsKernelWait() bool {
	declared := w.declared
	isExplained := declared != nil && (declared.Activity == probe.ActivityIdle || declared.Role != sample.RoleApplication || declared.Wait.Reason != sample.WaitUnknown)
	return !isExplained && w.hasStaleWait()
}

func (w *worker) describeForProbe() probe.KernelThread {
	call := w.getKernelWait().call
	futex, isTimed := threadwait.GetFutex(call)
	return probe.KernelThread{
		TID: w.thread.TID, NamespaceTID: w.namespaceTID, Name: w.thread.Name, State: w.thread.State, Unchanged: w.isUnchanged,
		Futex: futex, FutexTimed: isTimed, StackPointer: call.StackPointer, IsMain: w.thread.TID == w.process.PID(),
	}
}

func (w *worker) getName() string {
	if w.declared != nil {
		return cmp.Or(w.declared.Name, w.thread.Name)
	}
	return w.thread.Name
}

// copyTo fills in out. byTID resolves the owners of locks.
func (w *worker) copyTo(out *sample.Worker, byTID map[int]*worker) {
	const unknown = sample.Unknown
	out.ID, out.Pool, out.TID, out.Name, out.StartTime = w.id, w.group.index, w.thread.TID, w.getName(), w.startTime
	out.HomeCPU, out.TaskID, out.TaskStart, out.WaitStart, out.WaitOwnerTID = unknown, unknown, unknown, unknown, unknown
	w.thread.CopyTo(out)
	if w.declared != nil {
		w.completedCount = advanceCounter(w.completedCount, &w.lastCompleted, w.declared.Completed)
	}
	out.Completed = w.completedCount
	switch {
	case w.thread.State == 'T', w.thread.State == 't':
		out.State, out.Stopped, out.BlockedAt = sample.Asleep, true, "stopped by a signal or a debugger"
	case !w.isSleeping():
		out.State = sample.Running
	default:
		w.copyWaitTo(out)
		out.State = w.getSleepState(out.WaitReason, byTID)
	}
	if out.State == sample.Idle {
		out.WaitReason, out.WaitTarget, out.WaitOwnerTID = sample.WaitUnknown, "", unknown
	}
}

// copyWaitTo prefers the runtime's account of a wait to the kernel's.
func (w *worker) copyWaitTo(out *sample.Worker) {
	wait := w.getKernelWait()
	out.WaitStart, out.BlockedAt = w.sleepStart, wait.channel
	ownerTID := wait.OwnerTID
	out.WaitReason, out.WaitTarget, out.WaitHasTimeout = wait.Reason, wait.Target, wait.HasTimeout
	if declared := w.declared; declared != nil && declared.Wait.Reason != sample.WaitUnknown {
		ownerTID = declared.Wait.OwnerTID
		out.WaitReason, out.WaitTarget, out.WaitHasTimeout = declared.Wait.Reason, declared.Wait.Target, declared.Wait.HasTimeout
	}
	if w.thread.State == 'D' && out.WaitReason == sample.WaitUnknown {
		out.WaitReason = sample.WaitFile
	}
	if ownerTID != 0 {
		out.WaitOwnerTID = sample.Count(ownerTID)
	}
}

// getSleepState decides whether a sleeping thread has a task. Without evidence it is sample.Asleep.
func (w *worker) getSleepState(reason sample.WaitReason, byTID map[int]*worker) sample.State {
	if declared := w.declared; declared != nil {
		switch {
		case declared.Activity == probe.ActivityIdle:
			return sample.Idle
		case declared.Role != sample.RoleApplication, declared.Activity == probe.ActivityReserved:
			return sample.Asleep
		case declared.Activity == probe.ActivityBusy:
			return sample.Blocked
		case declared.Wait.Reason == sample.WaitLock, declared.Wait.Reason == sample.WaitGIL:
			return sample.Blocked
		}
	}
	wait := w.getKernelWait()
	switch {
	case wait.Class == threadwait.Accepting, w.isFollower(byTID):
		return sample.Idle
	case wait.Class == threadwait.Blocked, w.thread.State == 'D':
		return sample.Blocked
	case w.group.acceptsConnections && reason != sample.WaitUnknown:
		return sample.Blocked // its pool idles in accept, so any other wait is part of a request
	}
	return sample.Asleep
}

// isFollower reports whether w waits for a mutex whose owner waits for work, as in the
// leader/followers pattern.
func (w *worker) isFollower(byTID map[int]*worker) bool {
	owner := byTID[w.getKernelWait().OwnerTID]
	if owner == nil {
		return false
	}
	class := owner.getKernelWait().Class
	return class == threadwait.Accepting || class == threadwait.Polling
}
