package process

import (
	"fmt"
	"slices"

	"github.com/tpviz/tpviz/internal/probe"
	"github.com/tpviz/tpviz/internal/sample"
)

// groupKey identifies a threadGroup: an executor of one process, or the threads with one name and role.
type groupKey struct {
	name        string
	role        sample.Role
	isPrefork   bool
	pid         int
	executorKey string
}

func getExecutorKey(p *trackedProcess, executor *probe.Pool) groupKey {
	return groupKey{name: executor.Name, pid: p.PID(), executorKey: executor.Key}
}

func (w *worker) computeGroupKey() groupKey {
	key := groupKey{name: w.getName()}
	switch {
	case w.executor != nil && w.declared.Activity == probe.ActivityReserved:
		return groupKey{name: w.executor.Name + " reserved", role: sample.RoleRuntime}
	case w.executor != nil:
		return getExecutorKey(w.process, w.executor)
	case w.declared != nil && w.declared.Role != sample.RoleApplication:
		key.role = w.declared.Role
	case w.process.isForkedServer():
		// The main thread of a threaded worker only dispatches.
		key.isPrefork = (w.thread.TID == w.process.PID()) != (w.process.getPrefork().Threads.Value > 1)
	}
	return key
}

// getPrefork returns what p's runtime, or else its parent's, knows of a pre-fork server.
func (p *trackedProcess) getPrefork() probe.Prefork {
	for _, process := range []*trackedProcess{p, p.parent} {
		if process != nil && process.runtime.snapshot != nil && process.runtime.snapshot.Prefork.Server != "" {
			return process.runtime.snapshot.Prefork
		}
	}
	return probe.Prefork{}
}

// threadGroup is the threads of one sample.Pool.
type threadGroup struct {
	key           groupKey
	name          string // unique among the groups
	index, nextID int
	workers       []*worker

	createdCount, exitedCount, peakCount sample.Count
	completedCount, lastCompleted        sample.Count

	acceptsConnections bool        // a worker has been seen waiting for a connection
	executor           *probe.Pool // as of this sample; nil if the runtime declares none
	reservedCount      sample.Count
}

func newThreadGroup(key groupKey, groups []*threadGroup) *threadGroup {
	g := &threadGroup{key: key, name: key.name, index: len(groups), completedCount: sample.Unknown, lastCompleted: sample.Unknown}
	if key.isPrefork {
		g.name, g.acceptsConnections = key.name+" workers", true
	}
	baseName := g.name
	for ordinal := 2; slices.ContainsFunc(groups, func(other *threadGroup) bool { return other.name == g.name }); ordinal++ {
		g.name = fmt.Sprintf("%s (%d)", baseName, ordinal)
	}
	return g
}

var unknownPool = sample.NewUnknown[sample.Pool]()

// buildPool returns the pool whose workers, parallel to g.workers, are already filled in.
func (g *threadGroup) buildPool(workers []sample.Worker) sample.Pool {
	var stateCounts [sample.StateCount]sample.Count
	for i := range workers {
		stateCounts[workers[i].State]++
	}
	pool := unknownPool
	pool.Name, pool.Role = g.name, g.key.role
	pool.Created, pool.Exited, pool.PeakThreads = g.createdCount, g.exitedCount, g.peakCount
	pool.Running, pool.Blocked = stateCounts[sample.Running], stateCounts[sample.Blocked]
	if stateCounts[sample.Asleep] == 0 && (g.key.executorKey != "" || g.acceptsConnections) {
		pool.Idle, pool.Held = stateCounts[sample.Idle], 0
	}
	switch {
	case g.executor != nil:
		g.completedCount = advanceCounter(g.completedCount, &g.lastCompleted, g.executor.Completed)
		pool.Executor, pool.Queued = g.convertExecutor(), g.executor.Queued
	case g.key.isPrefork && len(workers) > 0:
		pool.Executor, pool.Queued = g.describePrefork()
	}
	pool.Tasks.Completed = g.completedCount
	return pool
}

func (g *threadGroup) convertExecutor() *sample.Executor {
	declared := g.executor
	executor := &sample.Executor{
		Kind: declared.Kind, MinThreads: declared.MinThreads, MaxThreads: declared.MaxThreads, QueueLimit: declared.QueueLimit,
		GrowsWhenQueueFull: declared.GrowsWhenQueueFull, ReplacesBlockedThreads: declared.ReplacesBlockedThreads,
		IterationTime: declared.IterationTime, ReservedThreads: g.reservedCount, LocalQueued: slices.Clone(declared.LocalQueued),
	}
	for _, tasks := range declared.BlockedTasks {
		executor.BlockedTasks = append(executor.BlockedTasks, sample.WaitGroup{
			Reason: tasks.Reason, Target: tasks.Target, WaiterCount: tasks.TaskCount, OwnerTID: sample.Unknown, OldestStart: sample.Unknown,
		})
	}
	return executor
}

// describePrefork returns the executor of a pre-fork server. Its queue is the connections that wait
// to be accepted, and those that a threaded worker has accepted but not read.
func (g *threadGroup) describePrefork() (executor *sample.Executor, queuedCount sample.Count) {
	processes := make([]*trackedProcess, len(g.workers))
	for i, w := range g.workers {
		processes[i] = w.process
	}
	prefork := processes[0].getPrefork()
	executor = new(sample.NewUnknown[sample.Executor]())
	executor.Kind, executor.ReservedThreads, executor.QueueLimit = "pre-fork", 0, 0
	executor.MaxThreads = sample.RuntimeSetting{Name: prefork.Workers.Name, Value: sample.Count(len(g.workers))}
	isThreaded := prefork.Threads.Value > 1
	if isThreaded { // its threads start on demand
		processCount := sample.Count(len(slices.Compact(processes)))
		executor.MaxThreads = sample.RuntimeSetting{Name: prefork.Workers.Name + " × " + prefork.Threads.Name, Value: processCount * prefork.Threads.Value}
	}
	for _, listener := range listListeners(processes[:1]) {
		queuedCount = sample.AddDelta(queuedCount, 0, listener.Queued)
		executor.QueueLimit = sample.AddDelta(executor.QueueLimit, 0, listener.BacklogLimit)
		if isThreaded {
			queuedCount += listener.Unread
		}
	}
	return executor, queuedCount
}
