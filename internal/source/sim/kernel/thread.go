package kernel

import (
	"time"

	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/sched"
	"github.com/tpviz/tpviz/internal/schedule"
	"github.com/tpviz/tpviz/internal/source/sim/clock"
	"github.com/tpviz/tpviz/internal/source/sim/cost"
)

// Program is what a thread does.
type Program interface {
	// Resume is called repeatedly while the thread is on a CPU with no work left, until it computes, spins,
	// sleeps or exits. It takes no simulated time.
	Resume()
	// String returns the thread's name for Trace.
	String() string
}

type threadState uint8

const (
	stateSleeping threadState = iota
	stateRunnable
	stateRunning
	stateThrottled // runnable, but the quota is exhausted
	stateExited
)

// work is a duration multiplied by cost.FullSpeed, so that speed changes cause no rounding.
type work int64

const infiniteWork = work(1) << 61

// Thread is a simulated thread. Only its own Resume may call the methods that modify it, unless they say
// otherwise.
type Thread struct {
	Priority int // counts only under Rules.Priorities
	Ideal    int // the CPU that it prefers; sched.AnyCPU leaves it to the kernel

	Background bool   // of another process
	Exempt     bool   // from the quota
	Allowed    []bool // by CPU; nil allows all

	program         Program
	id, taskID      int32 // in the schedule
	state           threadState
	pinnedCPU       int // or sched.AnyCPU
	cpu             int // where it runs or waits; while asleep, where it last did
	initialCPU      int // the ideal CPU under priority rules if Ideal is sched.AnyCPU
	lastRunCPU      int // or sched.AnyCPU
	work            work
	pendingOverhead work // added to the next work
	spinHint        bool // spinning with PAUSE, which yields the core to SMT siblings

	sortKey       int64         // the queued thread with the lowest key runs next
	lag           int64         // fair rules: mean virtual runtime minus its own when it left a CPU
	boost         int           // priority rules
	quantum       time.Duration // remaining time slice
	readySince    time.Duration
	sleepTimer    clock.Timer // created on first use, since each timer slows the clock
	hasSleepTimer bool
	usage         Usage
	index         int // in Kernel.threads
}

// Usage is what the kernel counts for a thread.
type Usage struct {
	CPUTime, RunQueueWait            time.Duration
	Voluntary, Preempted, Migrations int64
}

func (u *Usage) add(other Usage) {
	u.CPUTime += other.CPUTime
	u.RunQueueWait += other.RunQueueWait
	u.Voluntary += other.Voluntary
	u.Preempted += other.Preempted
	u.Migrations += other.Migrations
}

// Create makes t a sleeping thread that is not pinned. New threads are spread over the machine.
func (k *Kernel) Create(t *Thread, program Program) {
	first := k.layout.NthPreferredCPU(k.createdCount)
	*t = Thread{
		Ideal: sched.AnyCPU, program: program, pinnedCPU: sched.AnyCPU,
		cpu: first, initialCPU: first, lastRunCPU: sched.AnyCPU,
		id: int32(k.createdCount + 1), taskID: schedule.NoTask,
	}
	k.createdCount++
	t.index, k.threads = len(k.threads), append(k.threads, t)
}

func (k *Kernel) reapThread(t *Thread) {
	k.exitedUsage.add(t.usage)
	if k.tracer.recorder != nil {
		k.tracer.exited = append(k.tracer.exited, t)
	}
	if t.hasSleepTimer {
		k.clock.Release(t.sleepTimer)
	}
	last := k.threads[len(k.threads)-1]
	k.threads[t.index], last.index = last, t.index
	k.threads = k.threads[:len(k.threads)-1]
}

func convertToWork(d time.Duration) work {
	return work(d) * work(cost.FullSpeed)
}

// Compute gives the thread work that takes d on a core of full speed. It may also be called
// while the thread sleeps.
func (t *Thread) Compute(d time.Duration) { t.work += convertToWork(d) }

// Charge adds an overhead to the thread's next work.
func (t *Thread) Charge(d time.Duration) { t.pendingOverhead += convertToWork(d) }

// ApplyOverhead turns the overheads charged so far into work.
func (t *Thread) ApplyOverhead() { t.work, t.pendingOverhead = t.work+t.pendingOverhead, 0 }

// Spin keeps the thread busy until Wake. If spinHint is true, it spins with PAUSE.
func (t *Thread) Spin(spinHint bool) { t.work, t.spinHint = infiniteWork, spinHint }

// Sleep takes the thread off its CPU until Wake.
func (t *Thread) Sleep() { t.state = stateSleeping }

// Exit ends the thread.
func (t *Thread) Exit() { t.state = stateExited }

// NeedsWork reports whether the thread is on its CPU with nothing to do.
func (t *Thread) NeedsWork() bool { return t.work == 0 && t.state == stateRunning && !t.mustMigrate() }

// IsSleeping reports whether the thread waits for Wake.
func (t *Thread) IsSleeping() bool { return t.state == stateSleeping }

// IsWorking reports whether the thread neither sleeps nor spins.
func (t *Thread) IsWorking() bool { return t.state != stateSleeping && t.work < infiniteWork/2 }

// OnCPU reports whether the thread is running.
func (t *Thread) OnCPU() bool { return t.state == stateRunning }

// CPUState returns the state of a thread that is not asleep.
func (t *Thread) CPUState() sample.CPUState {
	return [stateExited + 1]sample.CPUState{stateRunning: sample.CPURunning, stateRunnable: sample.CPURunnable, stateThrottled: sample.CPUThrottled}[t.state]
}

// CPU returns the thread's current or last CPU.
func (t *Thread) CPU() int { return t.cpu }

// Pinned returns the only CPU that the thread may use, or sched.AnyCPU.
func (t *Thread) Pinned() int { return t.pinnedCPU }

// SleepFor makes t sleep for d plus the timer slack. Only t's Resume may call it.
func (k *Kernel) SleepFor(t *Thread, d time.Duration) {
	t.Sleep()
	if !t.hasSleepTimer {
		t.sleepTimer, t.hasSleepTimer = k.clock.NewTimer(func() { k.Wake(t) }), true
	}
	k.clock.Set(t.sleepTimer, k.clock.Now()+d+k.costs.TimerSlack)
}

// Wake makes a sleeping thread ready, or ends a thread's spin.
func (k *Kernel) Wake(t *Thread) {
	switch {
	case t.state == stateSleeping:
		t.Compute(k.costs.Wake)
		t.ApplyOverhead()
		t.boost, t.quantum = k.rules.Boost, k.rules.Quantum
		k.activate(t, k.selectCPU(t))
	case t.work > infiniteWork/2 && t.state == stateRunning:
		p := &k.cpus[t.cpu]
		k.updateCurrent(p)
		t.work, t.spinHint = 0, false
		k.updateSpeeds(p)
	case t.work > infiniteWork/2:
		t.work, t.spinHint = 0, false
	}
}

// Pin restricts t to cpu and migrates it there, or unpins it if cpu is sched.AnyCPU.
func (k *Kernel) Pin(t *Thread, cpu int) {
	if t.state != stateRunnable {
		t.pinnedCPU = cpu
		if t.state == stateRunning && t.mustMigrate() && !k.cpus[t.cpu].resuming {
			k.clock.Set(k.cpus[t.cpu].timer, k.clock.Now())
		}
		return
	}
	k.removeFromQueue(t)
	t.pinnedCPU = cpu
	if cpu == sched.AnyCPU {
		cpu = t.cpu
	}
	k.activate(t, &k.cpus[cpu])
}

func (t *Thread) mayUse(p *cpu) bool {
	return t.pinnedCPU == p.index || t.pinnedCPU == sched.AnyCPU && (t.Allowed == nil || t.Allowed[p.index])
}

func (t *Thread) mustMigrate() bool { return t.pinnedCPU != sched.AnyCPU && t.pinnedCPU != t.cpu }

// Usage returns a thread's counters as they are now.
func (k *Kernel) Usage(t *Thread) Usage {
	u := t.usage
	switch t.state {
	case stateRunning:
		u.CPUTime += k.getUnaccountedTime(&k.cpus[t.cpu])
	case stateRunnable, stateThrottled:
		u.RunQueueWait += k.clock.Now() - t.readySince
	}
	return u
}
