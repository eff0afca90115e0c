package live

import (
	"runtime"
	"time"

	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/pool"
	"github.com/tpviz/tpviz/scenarios"
)

// noWorker is the worker ID of a task that runs on its submitter's thread.
const noWorker = -1

// execution is a task bound to the thread that runs it.
type execution struct {
	task        *task
	status      *workerStatus
	handle      *pool.Task // nil outside package pool
	onSubmitter bool       // the thread is the submitter's
}

func (s *Source) newExecution(t *task, worker int, handle *pool.Task) execution {
	return execution{task: t, status: s.getWorkerStatus(t.pool, worker), handle: handle, onSubmitter: worker == noWorker}
}

// runAsCurrentTask publishes the task in the worker's status, runs steps, and restores the status of the
// enclosing task, if any.
func (e execution) runAsCurrentTask(steps *scenarios.Cursor, now time.Duration) error {
	status := e.status
	outer, id, started := status.load.Load(), status.taskID.Load(), status.startTime.Load()
	status.taskID.Store(e.task.id)
	status.startTime.Store(int64(now))
	status.load.Store(e.task.load)
	err := e.runSteps(steps)
	status.load.Store(outer)
	if outer != nil {
		status.taskID.Store(id)
		status.startTime.Store(started)
	}
	return err
}

// runSteps returns at the end of steps, on an error, or at a step that suspends the task.
func (e execution) runSteps(steps *scenarios.Cursor) (err error) {
	s := e.task.source
	var held *lock
	for err == nil {
		op, more := steps.Next()
		if !more {
			return nil
		}
		switch op.Kind {
		case scenarios.OpCPU:
			e.compute(op)
		case scenarios.OpBlock:
			e.sleep(op.Time)
		case scenarios.OpWait:
			e.sleepDeclared(op.Time)
		case scenarios.OpLock:
			held = &s.locks[op.Lock]
			held.acquire(e.status, &s.scenario.Locks[op.Lock], op.LockWaitMode, s.clock)
		case scenarios.OpUnlock:
			held.release(s.clock)
			held = nil
		case scenarios.OpAcquire:
			s.resources[op.Resource].acquire(e.status)
		case scenarios.OpRelease:
			s.resources[op.Resource].release()
		case scenarios.OpTouch:
			s.memory.touch(e.task.cpu, op.Bytes)
		case scenarios.OpFork:
			err = e.fork(op)
		case scenarios.OpHandOff:
			err = e.handOff(op)
		case scenarios.OpAsync, scenarios.OpOffload:
			e.task.suspendOp = op
			return nil
		case scenarios.OpCrash:
			return e.crash()
		}
		if s.runner.IsCancelled() {
			err = errCancelled
		}
	}
	if held != nil {
		held.release(s.clock)
	}
	s.releaseHeldPermits(steps)
	return err
}

func (e execution) compute(op scenarios.Op) {
	runner, checkpointInterval := e.task.source.runner, op.Time
	if op.Checkpoint > 0 && e.handle != nil {
		checkpointInterval = op.Checkpoint
	}
	for remaining := op.Time; remaining > 0 && !runner.IsCancelled(); {
		e.status.stepDeadline.Store(deadlineComputing)
		runner.Compute(min(remaining, checkpointInterval))
		e.status.stepDeadline.Store(0)
		remaining -= checkpointInterval
		if remaining > 0 {
			_ = e.handle.Checkpoint() // fails only after cancellation
		}
	}
}

func (e execution) sleep(duration time.Duration) {
	s := e.task.source
	deadline := s.clock.now() + duration
	e.status.setWaitReason(sample.WaitIO)
	e.status.stepDeadline.Store(int64(deadline))
	s.clock.sleepUntil(deadline, s.runner)
	e.status.stepDeadline.Store(0)
	e.status.setWaitReason(sample.WaitUnknown)
}

func (e execution) sleepDeclared(duration time.Duration) {
	if e.handle == nil {
		e.sleep(duration)
		return
	}
	e.handle.Blocking(func() { e.sleep(duration) })
}

// crash terminates the worker's thread. It never terminates a generator, which would end the load.
func (e execution) crash() error {
	if !e.onSubmitter {
		runtime.Goexit()
	}
	return errCrashed
}
