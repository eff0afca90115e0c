package process

import (
	"fmt"
	"os"

	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/sys/cpuclock"
	"github.com/tpviz/tpviz/internal/sys/procmem"
	"github.com/tpviz/tpviz/internal/sys/procstat"
)

// trackedProcess is one process of the tree.
type trackedProcess struct {
	*procstat.Reader
	parent    *trackedProcess // nil for the root
	memory    *procmem.Process
	threads   []*procstat.Thread
	workers   []*worker // parallel to threads
	hasExited bool
	hasRun    bool // since the previous sample

	executable      os.FileInfo // nil if unreadable
	hasOwnNamespace bool        // its PID namespace is not tpviz's
	runtime         runtimeObserver
	sockets         processSockets

	counters    sample.Process // as last added to the tree's total
	sharedBytes sample.Count

	// A child's CPU time reaches its parent's reaped time when it is waited for, which is how children
	// that live between two samples are counted.
	openCPU       sample.Nanos // its clock when the Reader was opened
	unattributed  sample.Nanos // its time before that, if it started after the attach, and that of unseen children
	reapedCPU     sample.Nanos // as last read
	reapedCredits sample.Nanos // the part of future reaped time that exited children were already counted for
}

func newTrackedProcess(reader *procstat.Reader, parent *trackedProcess, startedAfterAttach bool) *trackedProcess {
	pid := reader.PID()
	status, _ := procstat.ReadStatus(pid)
	p := &trackedProcess{
		Reader: reader, parent: parent, memory: procmem.New(pid), hasOwnNamespace: reader.ReadNamespaceTID(pid) != pid,
		openCPU: max(cpuclock.ReadProcess(pid), 0), reapedCPU: status.ReapedCPU,
	}
	if startedAfterAttach {
		p.unattributed = p.openCPU + p.reapedCPU
	}
	return p
}

func (p *trackedProcess) readThreads() (err error) {
	p.threads, err = p.ReadThreads(p.threads[:0])
	return err
}

// readCounters updates and returns p.counters.
func (p *trackedProcess) readCounters() sample.Process {
	current := p.ReadProcess()
	if current.CPUTime == sample.Unknown {
		p.counters = current
		return current
	}
	p.hasRun = current.CPUTime+p.unattributed != p.counters.CPUTime || p.executable == nil
	if p.hasRun {
		p.addReapedTime()
		p.checkExecutable()
	}
	current.CPUTime += p.unattributed
	p.counters = current
	return current
}

func (p *trackedProcess) addReapedTime() {
	status, err := procstat.ReadStatus(p.PID())
	if err != nil {
		return
	}
	reaped := max(status.ReapedCPU-p.reapedCPU, 0)
	credit := min(reaped, p.reapedCredits)
	p.unattributed += reaped - credit
	p.reapedCPU, p.reapedCredits = status.ReapedCPU, p.reapedCredits-credit
}

// checkExecutable restarts the detection of the runtime and the listeners after an exec.
func (p *trackedProcess) checkExecutable() {
	executable, err := os.Stat(p.getPath("exe"))
	if err != nil || os.SameFile(executable, p.executable) {
		return
	}
	p.executable, p.runtime, p.sockets = executable, runtimeObserver{}, processSockets{}
}

// markExited closes p, and credits its nearest living ancestor with the CPU time that is already
// counted for p and its exited descendants.
func (p *trackedProcess) markExited() {
	p.hasExited = true
	reaper := p.parent
	for reaper.hasExited { // the root is never marked
		reaper = reaper.parent
	}
	reaper.reapedCredits += p.reapedCredits
	if p.counters.CPUTime != sample.Unknown {
		reaper.reapedCredits += p.openCPU + p.counters.CPUTime - p.unattributed + p.reapedCPU
	}
	p.Close()
}

// isForkedServer reports whether p is a worker of a pre-fork server: it runs its parent's program and
// holds a listening socket.
func (p *trackedProcess) isForkedServer() bool {
	return p.parent != nil && len(p.sockets.listenerInodes) > 0 && os.SameFile(p.executable, p.parent.executable)
}

// getPath returns the path of name under /proc. It goes through a living thread, because the
// entries of a main thread that has exited are empty.
func (p *trackedProcess) getPath(name string) string {
	tid := p.PID()
	if len(p.threads) > 0 {
		tid = p.threads[0].TID
	}
	return fmt.Sprintf("/proc/%d/%s", tid, name)
}
