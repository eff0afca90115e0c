package node

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/tpviz/tpviz/internal/probe"
	"github.com/tpviz/tpviz/internal/probe/decode"
	"github.com/tpviz/tpviz/internal/sample"
)

// threadPool observes the threads that run file, DNS, crypto and zlib requests for every loop.
type threadPool struct {
	variables      *poolVariables
	locateErr      error
	locateThrottle decode.Throttle

	workerIDs []uint64 // in the target's namespace; the threads never exit

	queued        sample.Count
	queueThrottle decode.Throttle
}

func (t *threadPool) fillSnapshot(snapshot *probe.Snapshot, libuv library, kernelThreads []probe.KernelThread, now time.Duration) error {
	reader := &decode.Reader{Memory: libuv.target}
	threads := decode.IndexThreads(kernelThreads)
	if t.variables == nil && t.locateThrottle.IsDue(now) {
		t.variables, t.locateErr = libuv.locateVariables(reader, threads)
		t.locateThrottle.ChargeReads(now, reader.ReadCount)
	}
	if errors.Is(t.locateErr, errNotStarted) {
		return nil
	}
	if t.locateErr != nil {
		return t.locateErr
	}
	threadCount, idleCount := reader.ReadUint32(t.variables.threadCount), reader.ReadUint32(t.variables.idleCount)
	if threadCount == 0 {
		return reader.Err
	}
	if threadCount > maxThreadCount || idleCount > threadCount {
		return fmt.Errorf("the thread pool has %d idle threads of %d, which is not valid", idleCount, threadCount)
	}
	workers := t.findWorkers(reader, int(threadCount), threads)
	if len(workers) < int(threadCount) {
		return cmp.Or(reader.Err, fmt.Errorf("only %d of the thread pool's %d threads were found", len(workers), threadCount))
	}
	for index, activity := range classifyWorkers(workers, int(idleCount)) {
		snapshot.Threads = append(snapshot.Threads, probe.Thread{
			TID: workers[index].TID, Name: "libuv-worker", Pool: len(snapshot.Pools), Activity: activity, Completed: sample.Unknown,
		})
	}
	if t.queueThrottle.IsDue(now) {
		queueReader := &decode.Reader{Memory: libuv.target}
		t.queued = countQueuedWork(queueReader, t.variables.lists)
		t.queueThrottle.ChargeReads(now, queueReader.ReadCount)
	}
	size := sample.RuntimeSetting{Name: "UV_THREADPOOL_SIZE", Value: sample.Count(threadCount)}
	pool := decode.NewPool("libuv-worker", "libuv")
	pool.MinThreads, pool.MaxThreads, pool.Queued = size, size, t.queued
	snapshot.Pools, snapshot.Settings = append(snapshot.Pools, pool), []sample.RuntimeSetting{size}
	return reader.Err
}

// findWorkers resolves the pool's thread handles, because libuv names its threads only since 1.50.
func (t *threadPool) findWorkers(reader *decode.Reader, threadCount int, threads decode.ThreadIndex) []probe.KernelThread {
	if len(t.workerIDs) != threadCount {
		t.workerIDs = nil
		for _, handle := range reader.ReadRecord(reader.ReadWord(t.variables.threads), uint64(threadCount)*decode.WordBytes).ListWords() {
			thread, found := threads.FindPthread(reader, handle)
			if found && !thread.IsMain && !isHousekeeping(thread.Name) && !slices.Contains(t.workerIDs, uint64(thread.NamespaceTID)) {
				t.workerIDs = append(t.workerIDs, uint64(thread.NamespaceTID))
			}
		}
	}
	var workers []probe.KernelThread
	for _, id := range t.workerIDs {
		if thread, isLiving := threads[id]; isLiving {
			workers = append(workers, thread)
		}
	}
	return workers
}

// classifyWorkers says which of workers make up libuv's idleCount. An idle worker waits on a futex,
// but so can a busy one, and the kernel's view is slightly older than idleCount.
func classifyWorkers(workers []probe.KernelThread, idleCount int) []probe.Activity {
	futexWaiterCount := 0
	for _, worker := range workers {
		if worker.Futex != 0 {
			futexWaiterCount++
		}
	}
	activities := make([]probe.Activity, len(workers))
	for index, worker := range workers {
		switch {
		case idleCount == 0:
			activities[index] = probe.ActivityBusy
		case idleCount == len(workers):
			activities[index] = probe.ActivityIdle
		case worker.Futex == 0 && futexWaiterCount >= idleCount:
			activities[index] = probe.ActivityBusy
		case worker.Futex != 0 && futexWaiterCount <= idleCount:
			activities[index] = probe.ActivityIdle
		}
	}
	return activities
}
