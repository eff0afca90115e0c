package pool

import (
	"math"

	"github.com/tpviz/tpviz/internal/sched"
)

// Option changes how one task is submitted.
type Option interface{ apply(*job) }

// These convert to an Option without an allocation, which a closure over their value would need.
type (
	optionFunc     func(*job)
	priorityOption Priority
	cpuOption      int32
	onDoneOption   func(error)
)

func (o optionFunc) apply(j *job)     { o(j) }
func (o priorityOption) apply(j *job) { j.priority = sched.Priority(o) }
func (o onDoneOption) apply(j *job)   { j.onDone = o }

func (o cpuOption) apply(j *job) {
	extra := j.ensureExtra()
	extra.cpuID, extra.hasCPU = int32(o), true
}

// WithPriority gives a task a priority other than Normal.
func WithPriority(priority Priority) Option { return priorityOption(min(priority, Low)) }

// OnCPU queues a task on the CPU with this ID, from where it can still be stolen.
func OnCPU(id int) Option { return cpuOption(max(min(id, math.MaxInt32), math.MinInt32)) }

// AtFront puts a task ahead of all others in its queue, and admits it even if the queue is full.
// With OnCPU, the worker that takes it moves to that CPU. It is meant for probes and rare control
// tasks: unlike a priority, it can starve the rest.
func AtFront() Option {
	return optionFunc(func(j *job) { j.priority, j.admission = sched.Front, admitOverLimit })
}

// OverLimit admits the task even if the queue is full. It is for the next part of work that was
// already accepted.
func OverLimit() Option { return optionFunc(func(j *job) { j.admission = admitOverLimit }) }

// NoWait refuses the task with ErrFull if the queue is full, whatever Config.WhenFull says.
func NoWait() Option {
	return optionFunc(func(j *job) { j.admission = max(j.admission, admitIfNotFull) })
}

// OnDone calls fn once for an accepted task, after it and its children have ended, with its error,
// its [PanicError], or the reason that it was cancelled. fn should not block.
func OnDone(fn func(error)) Option { return onDoneOption(fn) }
