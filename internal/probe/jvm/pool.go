package jvm

import (
	"slices"

	"github.com/tpviz/tpviz/internal/probe"
	"github.com/tpviz/tpviz/internal/probe/jvm/hotspot"
	"github.com/tpviz/tpviz/internal/sample"
)

// executor decodes one family of thread pools.
type executor interface {
	// isWorker reports whether object makes thread, a java.lang.Thread, a worker of such a pool.
	isWorker(object, thread hotspot.Object) bool

	// readPoolObject returns the pool that worker belongs to.
	readPoolObject(worker hotspot.Object) hotspot.Object

	// readWorker returns a worker's activity and its number of completed tasks.
	readWorker(p *jvmProbe, worker hotspot.Object, context workerContext) (probe.Activity, sample.Count)

	// readPool decodes object. It leaves Key empty, and Name unless the pool has one of its own.
	readPool(p *jvmProbe, record *pool, object hotspot.Object) probe.Pool
}

var executors = []executor{threadPoolExecutor{}, forkJoinPool{}, jettyPool{}}

// workerContext is what has been read of a worker's thread.
type workerContext struct {
	thread, blocker hotspot.Object
	name            string
}

// pool is what the probe remembers of one executor. Objects have no stable address, so a pool is
// identified by its workers, each of which belongs to it for life.
type pool struct {
	executor executor
	object   hotspot.Reference
	isListed bool
	index    int       // in the snapshot
	workers  []*thread // as of the latest readPools

	state             probe.Pool // as last read
	readAt            int
	workerCountAtRead int
	failureCount      int

	verifiedWorkerSet workerSetVersion
	nextTraversalAt   int
}

type poolTable struct {
	all       []*pool // in order of discovery
	usedNames map[string]bool

	byAddress map[uint64]*pool // valid in epoch
	epoch     hotspot.Epoch
}

func (table *poolTable) addPool(record *pool) {
	if record != nil && !record.isListed {
		record.isListed = true
		table.all = append(table.all, record)
	}
}

// findPool returns the record of a new worker's pool, which can be one that is not listed yet.
func (p *jvmProbe) findPool(kind executor, worker hotspot.Object) *pool {
	table := &p.pools
	if table.epoch != p.vm.Epoch() {
		table.byAddress = map[uint64]*pool{}
		isLocated := map[*pool]bool{nil: true}
		for _, t := range p.threads.all {
			if isLocated[t.pool] {
				continue
			}
			object := p.readPoolObject(t)
			if !object.IsNull() {
				table.byAddress[object.Address], isLocated[t.pool] = t.pool, true
			}
		}
		if !p.vm.HasFailed() {
			table.epoch = p.vm.Epoch()
		}
	}
	object := kind.readPoolObject(worker)
	if object.IsNull() {
		p.vm.Failf("worker %#x has no pool", worker.Address)
		return nil
	}
	if table.byAddress[object.Address] == nil {
		table.byAddress[object.Address] = &pool{executor: kind, object: object.GetReference()}
	}
	return table.byAddress[object.Address]
}

// readWorkerObject returns null if t is exiting.
func (p *jvmProbe) readWorkerObject(t *thread) hotspot.Object {
	worker := p.vm.Reload(t.view.worker)
	if !worker.IsNull() {
		return worker
	}
	object := p.readThreadObject(t)
	if object.IsNull() {
		return object
	}
	worker, _ = p.findWorker(object)
	t.view.object, t.view.worker = object.GetReference(), worker.GetReference()
	return worker
}

// readPoolObject returns the pool of the worker t, or null if t is exiting.
func (p *jvmProbe) readPoolObject(t *thread) hotspot.Object {
	object := p.vm.Reload(t.pool.object)
	if !object.IsNull() {
		return object
	}
	worker := p.readWorkerObject(t)
	if worker.IsNull() {
		return worker
	}
	object = t.pool.executor.readPoolObject(worker)
	t.pool.object = object.GetReference()
	return object
}

// locatePool returns the object of a pool, through the first of its workers that still leads to it.
func (p *jvmProbe) locatePool(record *pool) hotspot.Object {
	for _, t := range record.workers {
		object := p.readPoolObject(t)
		if !object.IsNull() {
			return object
		}
	}
	p.vm.Failf("all workers of pool %q have exited", record.state.Name)
	return p.vm.ReadObject(0)
}

func (p *jvmProbe) readPools() {
	table := &p.pools
	for _, record := range table.all {
		record.workers = record.workers[:0]
	}
	for _, t := range p.threads.all {
		if t.pool != nil {
			t.pool.workers = append(t.pool.workers, t)
		}
	}
	table.all = slices.DeleteFunc(table.all, func(record *pool) bool {
		if len(record.workers) == 0 {
			table.epoch = 0 // drops the record from byAddress
			delete(table.usedNames, record.state.Key)
		}
		return len(record.workers) == 0
	})
	for index, record := range table.all {
		if !record.isInactive() || p.isRefreshDue(index) {
			p.readPool(record)
		}
		record.index = probe.NoPool
		if record.readAt == 0 {
			continue
		}
		if record.state.Key == "" {
			table.assignName(record)
		}
		record.index = len(p.snapshot.Pools)
		p.snapshot.Pools = append(p.snapshot.Pools, record.state)
	}
}

// isInactive reports whether the pool is as it was last read: a new task would have woken a worker.
func (record *pool) isInactive() bool {
	isActive := func(t *thread) bool { return t.ranAt > record.readAt || t.view.activity != probe.ActivityIdle }
	return record.state.Queued == 0 && len(record.workers) == record.workerCountAtRead && !slices.ContainsFunc(record.workers, isActive)
}

func (p *jvmProbe) readPool(record *pool) {
	var state probe.Pool
	err := p.vm.ReadHeap(func() { state = record.executor.readPool(p, record, p.locatePool(record)) })
	p.recordResult(err, &record.failureCount)
	if err != nil {
		record.state.Queued, record.state.Completed = sample.Unknown, sample.Unknown
		record.verifiedWorkerSet = workerSetVersion{}
		return
	}
	if record.state.Key != "" {
		state.Key, state.Name = record.state.Key, record.state.Name
	}
	record.state, record.readAt, record.workerCountAtRead = state, p.snapshotCount, len(record.workers)
}
