package live

import (
	"cmp"
	"errors"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/workload"
	"github.com/tpviz/tpviz/pool"
	"github.com/tpviz/tpviz/scenarios"
)

func (e execution) fork(op scenarios.Op) error {
	s := e.task.source
	if !s.reserveInFlight(op.Width) {
		s.limits.inlinedForks.Add(int64(op.Width))
		var err error
		for i := 0; i < op.Width && err == nil; i++ {
			err = e.runSteps(new(op.Child(i)))
		}
		return err
	}
	defer s.releaseInFlight(op.Width)
	if op.Help && e.handle != nil {
		return e.forkAndHelp(op)
	}
	return e.forkAndBlock(op)
}

// forkAndHelp forks subtasks in the pool and runs queued tasks while it joins them. The subtasks share the
// parent task and only read it.
func (e execution) forkAndHelp(op scenarios.Op) error {
	t := e.task
	for i := range op.Width {
		e.handle.Fork(func(handle *pool.Task) error {
			return t.source.newExecution(t, handle.Worker(), handle).runAsCurrentTask(new(op.Child(i)), t.source.clock.now())
		})
	}
	return e.handle.Join()
}

func (e execution) forkAndBlock(op scenarios.Op) error {
	t, currentCPU := e.task, e.task.source.filterAllowedCPU(workload.CurrentCPU())
	var children childGroup
	var err error
	for i := 0; i < op.Width && err == nil; i++ {
		children.pending.Add(1)
		child := t.newChild(op.Child(i), currentCPU, children.onChildDone)
		err = child.trySubmit(t.pool, admitIfNotFull)
		if err != nil {
			child.recycle()
			children.pending.Done()
		}
		if errors.Is(err, errRejected) {
			err = e.runSteps(new(op.Child(i)))
		}
	}
	return cmp.Or(children.wait(e), err)
}

func (e execution) handOff(op scenarios.Op) error {
	var child childGroup
	child.pending.Add(1)
	e.task.newChild(op.Child(0), scenarios.AnyCPU, child.onChildDone).submit(op.Pool, admitOverLimit)
	return child.wait(e)
}

// childGroup is a set of child tasks that a parent awaits without declaring the block to the pool.
type childGroup struct {
	pending sync.WaitGroup
	failed  atomic.Bool // a child was dropped or cancelled
}

func (g *childGroup) onChildDone(err error) {
	if err != nil {
		g.failed.Store(true)
	}
	g.pending.Done()
}

func (g *childGroup) wait(parent execution) error {
	parent.status.setWaitReason(sample.WaitTask)
	// A runtime that compensates for waits on tasks knows of this one, as .NET does of Task.Wait.
	if t := parent.task; parent.handle != nil && t.source.scenario.Pools[t.pool].Design.Spec().CompensatesDeclaredBlocks {
		parent.handle.Blocking(g.pending.Wait)
	} else {
		g.pending.Wait()
	}
	parent.status.setWaitReason(sample.WaitUnknown)
	if g.failed.Load() {
		return errCancelled
	}
	return nil
}

func (s *Source) filterAllowedCPU(id int) int {
	if _, allowed := slices.BinarySearch(s.scenario.CPUs, id); allowed {
		return id
	}
	return scenarios.AnyCPU
}
