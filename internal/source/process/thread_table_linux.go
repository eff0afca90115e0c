package process

import (
	"slices"
	"time"

	"github.com/tpviz/tpviz/internal/probe"
	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/sys/procstat"
	"github.com/tpviz/tpviz/internal/sys/threadwait"
)

const (
	// maxPoolCount bounds the pools of a program that gives every thread a unique name.
	maxPoolCount     = 128
	overflowPoolName = "other threads"
)

// threadTable tracks the service's threads, and assigns each to a group, which is a sample.Pool.
type threadTable struct {
	program    string
	workers    []*worker
	byTID      map[int]*worker
	groups     []*threadGroup
	byKey      map[groupKey]*threadGroup
	generation int
	events     sample.EventLimiter
}

func newThreadTable(program string) *threadTable {
	return &threadTable{program: program, byTID: map[int]*worker{}, byKey: map[groupKey]*threadGroup{}}
}

// update adds and removes workers to match the threads of processes.
func (t *threadTable) update(processes []*trackedProcess, now time.Duration) {
	t.generation++
	previous := t.workers
	t.workers = make([]*worker, 0, len(previous))
	for _, p := range processes {
		first := len(t.workers)
		for i, thread := range p.threads {
			w := t.findWorker(p, i)
			if w == nil {
				w = t.addWorker(p, thread, now)
			}
			w.isUnchanged = w.changeCount == thread.ChangeCount
			if !w.isUnchanged {
				w.changeCount, w.sleepStart = thread.ChangeCount, sample.Nanos(now)
			}
			w.generation, w.declared, w.executor = t.generation, nil, nil
			t.workers = append(t.workers, w)
		}
		p.workers = t.workers[first:]
	}
	for _, w := range previous {
		if w.generation != t.generation {
			t.removeWorker(w, now)
		}
	}
}

// findWorker returns the worker of p.threads[index], or nil. Most threads keep their index.
func (t *threadTable) findWorker(p *trackedProcess, index int) *worker {
	thread := p.threads[index]
	if index < len(p.workers) && p.workers[index].thread == thread {
		return p.workers[index]
	}
	if w := t.byTID[thread.TID]; w != nil && w.thread == thread {
		return w
	}
	return nil
}

func (t *threadTable) addWorker(p *trackedProcess, thread *procstat.Thread, now time.Duration) *worker {
	w := &worker{
		thread: thread, process: p, namespaceTID: thread.TID, startTime: sample.Nanos(now),
		completedCount: sample.Unknown, lastCompleted: sample.Unknown,
	}
	if p.hasOwnNamespace {
		w.namespaceTID = p.ReadNamespaceTID(thread.TID)
	}
	t.byTID[thread.TID] = w
	return w
}

func (t *threadTable) removeWorker(w *worker, now time.Duration) {
	w.group.exitedCount++
	t.recordEvent(sample.EventRetired, w, now)
	if t.byTID[w.thread.TID] == w {
		delete(t.byTID, w.thread.TID)
	}
}

func (t *threadTable) recordEvent(kind sample.EventKind, w *worker, now time.Duration) {
	event := sample.NewEvent(now, kind, w.group.index, w.thread.LastCPU, "thread "+w.groupKey.name)
	event.Worker = w.id
	t.events.Add(event)
}

// assignGroups moves each worker to the group that its runtime or its name selects.
func (t *threadTable) assignGroups(processes []*trackedProcess, now time.Duration) {
	for _, group := range t.groups {
		group.executor, group.reservedCount = nil, 0
	}
	for _, p := range processes {
		if snapshot := p.runtime.snapshot; snapshot != nil {
			for i := range snapshot.Pools {
				t.getGroup(getExecutorKey(p, &snapshot.Pools[i])).executor = &snapshot.Pools[i]
			}
		}
	}
	for _, w := range t.workers {
		isNew := w.group == nil
		t.assignGroup(w)
		if isNew && t.generation > 1 {
			w.group.createdCount++
			t.recordEvent(sample.EventStarted, w, now)
		}
	}
	for _, group := range t.groups {
		group.workers = slices.DeleteFunc(group.workers, func(w *worker) bool { return w.generation != t.generation || w.group != group })
		group.peakCount = max(group.peakCount, sample.Count(len(group.workers)))
	}
}

func (t *threadTable) assignGroup(w *worker) {
	if w.executor != nil && w.declared.Activity == probe.ActivityReserved {
		t.getGroup(getExecutorKey(w.process, w.executor)).reservedCount++
	}
	key := w.computeGroupKey()
	if w.group == nil || key != w.groupKey { // a thread usually starts under its creator's name
		w.groupKey = key
		group := t.getGroup(key)
		if group != w.group {
			w.group, w.id = group, group.nextID
			group.workers, group.nextID = append(group.workers, w), group.nextID+1
		}
	}
	if w.getKernelWait().Class == threadwait.Accepting && w.groupKey.executorKey == "" && w.declared == nil {
		w.group.acceptsConnections = true
	}
}

// getGroup returns the group for key, which it creates if needed.
func (t *threadTable) getGroup(key groupKey) *threadGroup {
	if key.executorKey == "" && (key.name != t.program || key.name == "") { // the 3 of "python3" is not a thread's number
		key.name = derivePoolName(key.name)
	}
	if t.byKey[key] == nil && len(t.groups) >= maxPoolCount-1 {
		key = groupKey{name: overflowPoolName}
	}
	if t.byKey[key] == nil {
		t.byKey[key] = newThreadGroup(key, t.groups)
		t.groups = append(t.groups, t.byKey[key])
	}
	return t.byKey[key]
}

// copyTo fills in the pools, workers and events of s.
func (t *threadTable) copyTo(s *sample.Sample) {
	s.Pools, s.Workers = make([]sample.Pool, len(t.groups)), make([]sample.Worker, len(t.workers))
	s.Events, s.EventsDropped = t.events.Take()
	remaining := s.Workers
	for i, group := range t.groups {
		workers := remaining[:len(group.workers)]
		remaining = remaining[len(workers):]
		for j, w := range group.workers {
			w.copyTo(&workers[j], t.byTID)
		}
		s.Pools[i] = group.buildPool(workers)
	}
}
