package pool

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/tpviz/tpviz/internal/sched"
)

// job is a task that has a context, options or a parent. Only forks are reused: a new job is cheaper
// than one that another CPU's cache holds, so this is kept to one cache line. Once a job is queued,
// a scan may read ctx, extra and claimed without owning it.
type job struct {
	ctx    context.Context
	fn     Func // nil if the owner is a runner
	onDone func(error)
	owner  jobOwner  // nil unless it has a Future, a Group or a parent
	extra  *jobExtra // nil unless it needs one

	// A waiter may run an owned job that is still queued; the entry is then skipped. A fork is claimed only by a thief.
	claimed    atomic.Bool
	queueIndex int16 // where it was queued
	priority   sched.Priority
	admission  admission
}

// jobExtra is the fields that few jobs need.
type jobExtra struct {
	wait        *triggerWait // nil without a trigger
	ticket      uint64       // the order of admission, under DropOldest
	timing      *timing
	enqueueTime time.Duration // with timing
	cpuID       int32
	hasCPU      bool
}

// admission is what a task does at a full queue. The highest that its options name applies.
type admission uint8

const (
	admitByPolicy admission = iota // Config.WhenFull
	admitIfNotFull
	admitOverLimit
)

// jobOwner is a Future, a Group, or the Task that has forked the job.
type jobOwner interface{ onResolved(error) }

// waitableOwner is a Future or a Group.
type waitableOwner interface {
	// onTriggered is called once a job's trigger has queued or cancelled it.
	onTriggered(*job)
}

// runner is a Future. Its job has no fn, since a method value would cost an allocation.
type runner interface{ run(*Task) error }

func (j *job) applyOptions(options []Option) {
	for _, option := range options {
		option.apply(j)
	}
}

func (j *job) ensureExtra() *jobExtra {
	if j.extra == nil {
		j.extra = new(jobExtra)
	}
	return j.extra
}

func (j *job) hasTrigger() bool { return j.extra != nil && j.extra.wait != nil }
func (j *job) hasCPU() bool     { return j.extra != nil && j.extra.hasCPU }

func (j *job) isFork() bool {
	_, isFork := j.owner.(*Task)
	return isFork
}

// migratesWorker reports whether the worker that dequeues j moves to its CPU.
func (j *job) migratesWorker() bool { return j.priority == sched.Front && j.hasCPU() }

// claim reports whether the caller, which has dequeued j or waits for it, may resolve it.
func (j *job) claim() bool { return j.owner == nil || !j.claimed.Swap(true) }
