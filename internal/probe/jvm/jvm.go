// Package jvm observes a HotSpot JVM: its threads, its executors, what each thread waits for, and
// its pauses. Package hotspot decodes the VM; this one decodes the Java libraries.
//
// A snapshot reads only the threads that ran since the previous one, so its cost follows the
// target's activity rather than its size.
package jvm

import (
	"cmp"
	"errors"
	"io/fs"
	"path"
	"slices"
	"time"

	"github.com/tpviz/tpviz/internal/probe"
	"github.com/tpviz/tpviz/internal/probe/jvm/hotspot"
	"github.com/tpviz/tpviz/internal/sample"
)

const (
	openRetryInterval = time.Second

	// refreshPeriod is the number of snapshots after which even an inactive thread or pool is read
	// again, because another thread can rename it, notify it or resize it.
	refreshPeriod = 32

	// maxSilentFailures is how often in a row one item may fail to decode without an error in the
	// snapshot. A read that races with the target fails now and then.
	maxSilentFailures = 2
)

type jvmProbe struct {
	target probe.Target
	module probe.Module

	vm               *hotspot.VM
	openErr          error
	openFailureCount int
	nextOpenTime     time.Duration

	snapshot      probe.Snapshot
	snapshotCount int // the number of the snapshot being read, from 1

	threads         threadTable
	pools           poolTable
	locks           lockTable
	connectionPools connectionPoolIndex
}

// Detect is a probe.Detector for a process that maps libjvm.so.
func Detect(target probe.Target) (probe.Probe, error) {
	modules, err := target.ListModules()
	if err != nil {
		return nil, err
	}
	index := slices.IndexFunc(modules, func(module probe.Module) bool { return path.Base(module.Path) == "libjvm.so" })
	if index < 0 {
		return nil, probe.ErrNotDetected
	}
	p := &jvmProbe{target: target, module: modules[index], threads: newThreadTable(), locks: newLockTable()}
	p.pools.usedNames = map[string]bool{}
	p.vm, p.openErr = hotspot.Open(target, p.module)
	return p, nil
}

// Runtime implements probe.Probe.
func (p *jvmProbe) Runtime() probe.Runtime { return probe.Runtime{Name: "jvm", Version: p.vm.Version} }

// ReadSnapshot implements probe.Probe.
func (p *jvmProbe) ReadSnapshot(threads []probe.KernelThread, now time.Duration) *probe.Snapshot {
	p.snapshotCount++
	p.snapshot = probe.Snapshot{
		Pools: p.snapshot.Pools[:0], Threads: p.snapshot.Threads[:0],
		GCPauseTime: sample.Unknown, GCPauseCount: sample.Unknown, SafepointTime: sample.Unknown,
	}
	if p.openErr != nil {
		p.retryOpen(now)
	}
	if p.openErr != nil {
		return &p.snapshot
	}
	p.snapshot.Err = cmp.Or(p.vm.RefreshEpoch(), p.vm.HeapErr)
	p.updateThreadTable(threads)
	p.readThreads()
	p.readPools()
	p.resolveConnectionWaits()
	p.resolveLockWaits()
	p.appendThreads()
	p.readCounters()
	return &p.snapshot
}

// retryOpen tolerates a few failures, because libjvm.so fills its tables after it is mapped.
func (p *jvmProbe) retryOpen(now time.Duration) {
	if p.openFailureCount <= maxSilentFailures || now >= p.nextOpenTime {
		p.vm, p.openErr = hotspot.Open(p.target, p.module)
		p.nextOpenTime = now + openRetryInterval
	}
	if !errors.Is(p.openErr, hotspot.ErrStarting) {
		p.recordResult(p.openErr, &p.openFailureCount)
	}
}

func (p *jvmProbe) readCounters() {
	counters, err := p.vm.ReadCounters()
	p.snapshot.Err = cmp.Or(p.snapshot.Err, err)
	p.snapshot.GCPauseTime, p.snapshot.GCPauseCount = counters.GCPauseTime, counters.GCPauseCount
	p.snapshot.SafepointTime = counters.SafepointTime

	// An option that the collector does not use is 0, or has a value without effect.
	options := p.vm.Options
	if options.ParallelGCThreads > 0 && options.Collector != hotspot.CollectorSerial {
		p.snapshot.Settings = append(p.snapshot.Settings, sample.RuntimeSetting{Name: "ParallelGCThreads", Value: sample.Count(options.ParallelGCThreads)})
	}
	if options.ConcGCThreads > 0 && options.Collector != hotspot.CollectorSerial && options.Collector != hotspot.CollectorParallel {
		p.snapshot.Settings = append(p.snapshot.Settings, sample.RuntimeSetting{Name: "ConcGCThreads", Value: sample.Count(options.ConcGCThreads)})
	}
}

// readState calls read as VM.ReadHeap does or, if the heap is unsupported, as VM.ReadNative does.
func (p *jvmProbe) readState(read func()) error {
	if p.vm.HeapErr != nil {
		return p.vm.ReadNative(read)
	}
	return p.vm.ReadHeap(read)
}

// recordResult counts one item's consecutive failures, and puts a lasting one in the snapshot.
func (p *jvmProbe) recordResult(err error, failureCount *int) {
	switch {
	case err == nil:
		*failureCount = 0
	case !errors.Is(err, hotspot.ErrCollecting):
		*failureCount++
		if *failureCount > maxSilentFailures || errors.Is(err, fs.ErrPermission) {
			p.snapshot.Err = cmp.Or(p.snapshot.Err, err)
		}
	}
}

// isRefreshDue spreads the periodic reads of items over the snapshots.
func (p *jvmProbe) isRefreshDue(itemNumber int) bool {
	return (itemNumber+p.snapshotCount)%refreshPeriod == 0
}

// checkCount converts a value from the target that cannot be negative.
func (p *jvmProbe) checkCount(value int64) sample.Count {
	if value < 0 {
		p.vm.Failf("count %d is negative", value)
	}
	return sample.Count(value)
}
