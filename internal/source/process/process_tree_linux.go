package process

import (
	"maps"
	"os"
	"slices"
	"time"

	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/sys/procstat"
)

const (
	maxProcessCount    = 4096
	sharedMemoryPeriod = 2 * time.Second
)

// processTree is a process and its descendants.
type processTree struct {
	processes []*trackedProcess // the root first, and each parent before its children
	byPID     map[int]*trackedProcess
	total     sample.Process

	otherPIDs     map[int]bool // the rest of the machine at the last scan; nil before the first
	lastPID       int          // procstat.ReadLastPID at that scan
	scanCycle     dutyCycle
	memoryCycle   dutyCycle
	omitsChildren bool // there are more than maxProcessCount
}

func newProcessTree(root *procstat.Reader) *processTree {
	tree := &processTree{byPID: map[int]*trackedProcess{}}
	tree.add(newTrackedProcess(root, nil, false))
	return tree
}

func (t *processTree) add(process *trackedProcess) {
	t.processes = append(t.processes, process)
	t.byPID[process.PID()] = process
}

// update reads the threads of every process. Its error is procstat.ErrExited once the root has exited.
func (t *processTree) update() error {
	if err := t.processes[0].readThreads(); err != nil {
		return err
	}
	if lastPID := procstat.ReadLastPID(); lastPID != t.lastPID || lastPID <= 0 { // a sandbox always reports 0
		t.scanCycle.run(0, func() {
			t.lastPID = lastPID
			t.scanChildren()
		})
	}
	t.processes = slices.DeleteFunc(t.processes, func(process *trackedProcess) bool {
		if process == t.processes[0] || process.readThreads() == nil {
			return false
		}
		delete(t.byPID, process.PID())
		process.markExited()
		return true
	})
	t.sumCounters()
	return nil
}

// scanChildren adds the new processes whose parent is in the tree. Listing /proc is cheaper than
// reading the children file of each of a service's threads.
func (t *processTree) scanChildren() {
	pids, _ := procstat.ListNumberedEntries("/proc", 0)
	isAfterAttach := t.otherPIDs != nil
	otherPIDs, childPIDs := make(map[int]bool, len(pids)), map[int][]int{}
	for _, pid := range pids {
		if t.byPID[pid] != nil {
			continue
		}
		otherPIDs[pid] = true
		if t.otherPIDs[pid] || pid == os.Getpid() { // tpviz descends from the shell that it may be attached to
			continue
		}
		if status, err := procstat.ReadStatus(pid); err == nil {
			childPIDs[status.ParentPID] = append(childPIDs[status.ParentPID], pid)
		}
	}
	for i := 0; i < len(t.processes); i++ { // the list grows, which reaches grandchildren
		parent := t.processes[i]
		for _, pid := range childPIDs[parent.PID()] {
			if len(t.processes) == maxProcessCount {
				t.omitsChildren = true
				break
			}
			if reader, err := procstat.Open(pid); err == nil {
				t.add(newTrackedProcess(reader, parent, isAfterAttach))
				delete(otherPIDs, pid)
			}
		}
	}
	t.otherPIDs = otherPIDs
}

// sumCounters advances total, which keeps what exited processes used.
func (t *processTree) sumCounters() {
	hasForks := len(t.processes) > 1
	if hasForks {
		t.memoryCycle.run(sharedMemoryPeriod, func() {
			for _, process := range t.processes {
				process.sharedBytes = process.ReadSharedMemory()
			}
		})
	}
	total := &t.total
	total.Memory = 0
	for _, process := range t.processes {
		previous := process.counters
		current := process.readCounters()
		total.CPUTime = sample.AddDelta(total.CPUTime, previous.CPUTime, current.CPUTime)
		total.RunQueueWait = sample.AddDelta(total.RunQueueWait, previous.RunQueueWait, current.RunQueueWait)
		total.Switches = sample.AddDelta(total.Switches, previous.Switches, current.Switches)
		total.Migrations = sample.AddDelta(total.Migrations, previous.Migrations, current.Migrations)
		switch {
		case hasForks && process.sharedBytes == sample.Unknown && current.Memory > 0, total.Memory == sample.Unknown:
			total.Memory = sample.Unknown // a sum of resident sizes would count shared pages many times
		case hasForks:
			total.Memory += max(current.Memory-max(process.sharedBytes, 0), 0)
		default:
			total.Memory = current.Memory
		}
	}
}

// listOtherPIDs returns the processes outside the tree, except tpviz.
func (t *processTree) listOtherPIDs() []int {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(t.otherPIDs)), func(pid int) bool { return pid == os.Getpid() })
}

func (t *processTree) close() {
	for _, process := range t.processes {
		process.Close()
	}
}
