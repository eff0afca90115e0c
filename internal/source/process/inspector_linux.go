package process

import (
	"errors"
	"io/fs"
	"time"

	"github.com/tpviz/tpviz/internal/probe"
	"github.com/tpviz/tpviz/internal/probe/decode"
	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/sys/procstat"
	"github.com/tpviz/tpviz/internal/sys/threadwait"
)

// The limits on the work of one sample. What is left over is done in the following ones.
const (
	maxWaitReadsPerSample  = 256
	maxDetectionsPerSample = 4
)

// inspector finds out what each thread is doing, from its system call and from its runtime.
type inspector struct {
	table     *threadTable
	lockNames decode.ObjectNames
	waitErr   error // why system calls cannot be read

	waitReadBudget int
	cursor         int // index of the worker at which the next pass starts, so that none is starved
	kernelThreads  []probe.KernelThread
}

func (in *inspector) inspect(processes []*trackedProcess, now time.Duration) {
	in.waitReadBudget = maxWaitReadsPerSample
	detectionCount := 0
	for _, p := range processes {
		if detectionCount < maxDetectionsPerSample && p.runtime.detect(p.memory, now) {
			detectionCount++
		}
		if p.runtime.probe != nil {
			in.readRuntime(p, now)
		}
	}
	workers := in.table.workers
	for range workers {
		if in.waitReadBudget == 0 {
			break
		}
		in.cursor = (in.cursor + 1) % len(workers)
		if w := workers[in.cursor]; w.needsKernelWait() {
			in.readWait(w)
		}
	}
}

// readRuntime takes a snapshot of p's runtime, and attaches its view of each thread to the worker.
func (in *inspector) readRuntime(p *trackedProcess, now time.Duration) {
	in.kernelThreads = in.kernelThreads[:0]
	for _, w := range p.workers {
		// Some probes identify a wait by its futex. A large process is served by the pass in inspect.
		if len(p.workers) <= maxWaitReadsPerSample && in.waitReadBudget > 0 && w.hasStaleWait() {
			in.readWait(w)
		}
		in.kernelThreads = append(in.kernelThreads, w.describeForProbe())
	}
	p.runtime.readSnapshot(in.kernelThreads, now)
	snapshot := p.runtime.snapshot
	for i := range snapshot.Threads {
		declared := &snapshot.Threads[i]
		w := in.table.byTID[declared.TID]
		if w == nil || w.process != p {
			continue
		}
		if declared.Pool != probe.NoPool {
			w.executor = &snapshot.Pools[declared.Pool]
		}
		// A scheduler's thread that the program has renamed is locked to work of its own.
		if w.executor != nil && w.executor.ReplacesBlockedThreads && w.thread.Name != p.threads[0].Name {
			w.executor = nil
			continue
		}
		w.declared = declared
	}
}

func (in *inspector) readWait(w *worker) {
	in.waitReadBudget--
	p, tid := w.process, w.thread.TID
	call, err := p.ReadSyscall(tid)
	w.wait = kernelWait{changeCount: w.thread.ChangeCount, call: call}
	switch {
	case err == nil:
		w.wait.Wait = threadwait.Classify(call, p)
	case errors.Is(err, fs.ErrPermission):
		in.waitErr = err
		w.wait.channel = p.ReadWaitChannel(tid)
		w.wait.Wait = threadwait.ClassifyWaitChannel(w.wait.channel)
	case errors.Is(err, procstat.ErrNotInSyscall) && w.thread.State == 'S': // it woke meanwhile
		w.wait.changeCount = 0
	}
	if w.wait.Class == threadwait.Blocked || w.thread.State == 'D' {
		w.wait.channel = p.ReadWaitChannel(tid)
	}
	if w.wait.Reason == sample.WaitSocket && w.wait.Target == "" && err == nil {
		w.wait.isIncomplete = true // the socket table is not due yet
	}
	if address := w.wait.LockAddress; address != 0 {
		const addressBits = 47 // above them, the PID tells the locks of two forks apart
		w.wait.Target = in.lockNames.GetName(address^uint64(p.PID())<<addressBits, func() string { return "mutex" })
		w.wait.OwnerTID = p.findTID(w.wait.OwnerTID)
	}
}

// findTID converts a thread ID in p's PID namespace to tpviz's. It returns 0 if p has no such thread.
func (p *trackedProcess) findTID(namespaceTID int) int {
	for _, w := range p.workers {
		if w.namespaceTID == namespaceTID {
			return w.thread.TID
		}
	}
	return 0
}
