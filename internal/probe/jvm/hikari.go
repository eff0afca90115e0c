package jvm

import (
	"maps"

	"github.com/tpviz/tpviz/internal/probe"
	"github.com/tpviz/tpviz/internal/probe/jvm/hotspot"
	"github.com/tpviz/tpviz/internal/sample"
)

const (
	// maxScannedTasks bounds the search in each scheduler. A HouseKeeper is due within 30 s, so it is
	// near the start of the heap's array.
	maxScannedTasks = 512

	// connectionPoolScanPeriod is the number of snapshots for which a search stays valid.
	connectionPoolScanPeriod = 10
)

// connectionPoolIndex describes HikariCP's pools by the object that their waiters park on. Nothing
// leads from that object to its pool, but each pool has a periodic HouseKeeper task in a scheduler.
type connectionPoolIndex struct {
	byBlocker map[uint64]probe.Wait // valid in epoch
	epoch     hotspot.Epoch
	readAt    int
}

// resolveConnectionWaits replaces each newly read wait on a SynchronousQueue that is a pool's.
func (p *jvmProbe) resolveConnectionWaits() {
	for _, t := range p.threads.all {
		awaited := &t.view.wait
		if !awaited.isHandoff || t.viewReadAt != p.snapshotCount {
			continue
		}
		var found probe.Wait
		err := p.vm.ReadHeap(func() {
			p.updateConnectionPools()
			found = p.connectionPools.byBlocker[p.readAwaitedObject(t).Address]
		})
		switch {
		case err != nil:
			t.viewReadAt = 0 // unknown in this snapshot, and read again for the next
		case found.Reason != sample.WaitUnknown:
			found.HasTimeout = awaited.HasTimeout
			awaited.Wait = found
		}
	}
}

func (p *jvmProbe) updateConnectionPools() {
	index := &p.connectionPools
	if index.epoch == p.vm.Epoch() && p.snapshotCount < index.readAt+connectionPoolScanPeriod {
		return
	}
	if index.epoch != p.vm.Epoch() { // otherwise keep a pool whose HouseKeeper is running, and so not queued
		index.byBlocker = map[uint64]probe.Wait{}
	}
	found := map[uint64]probe.Wait{}
	for _, record := range p.pools.all {
		if record.state.Kind != scheduledExecutorKind {
			continue
		}
		queue := p.locatePool(record).ReadPath("workQueue")
		for _, address := range queue.ReadPath("queue").ReadAddresses(min(int(queue.GetInt("size")), maxScannedTasks)) {
			hikariPool := findHikariPool(p.vm.ReadObject(address))
			if !hikariPool.IsNull() {
				found[hikariPool.ReadPath("connectionBag", "handoffQueue").GetAddress("transferer")] = p.readConnectionWait(hikariPool)
			}
		}
	}
	if !p.vm.HasFailed() {
		maps.Copy(index.byBlocker, found)
		index.epoch, index.readAt = p.vm.Epoch(), p.snapshotCount
	}
}

// findHikariPool returns the pool whose HouseKeeper a scheduled task runs, or null.
func findHikariPool(task hotspot.Object) hotspot.Object {
	if !task.Class.Is(scheduledTaskClass) || task.GetInt("period") == 0 {
		return hotspot.Object{}
	}
	adapter := task.ReadPath("callable")
	if !adapter.Class.Is("java/util/concurrent/Executors$RunnableAdapter") {
		return hotspot.Object{}
	}
	runnable := adapter.ReadPath("task")
	if !runnable.Class.Is("com/zaxxer/hikari/pool/HikariPool$HouseKeeper") {
		return hotspot.Object{}
	}
	return runnable.ReadPath("this$0")
}

// readConnectionWait names the pool's limit only if it is reached. Below it, threads wait because
// connections are slow to open, and a higher limit would not help.
func (p *jvmProbe) readConnectionWait(hikariPool hotspot.Object) probe.Wait {
	result := probe.Wait{Reason: sample.WaitSemaphore, Target: hikariPool.ReadPath("poolName").ReadString()}
	limit := hikariPool.ReadPath("config").GetInt("maxPoolSize")
	if hikariPool.ReadPath("connectionBag", "sharedList", "array").GetLength() >= limit {
		result.Capacity, result.LimitName = p.checkCount(limit), "maximumPoolSize"
	}
	return result
}
