package kernel

import (
	"fmt"
	"time"

	"github.com/tpviz/tpviz/internal/sched"
	"github.com/tpviz/tpviz/internal/source/sim/clock"
	"github.com/tpviz/tpviz/internal/source/sim/cost"
)

type core struct {
	cpus                     []*cpu
	speeds                   []cost.Speed // by the number of busy CPUs
	busyCount, spinHintCount int
}

type cpu struct {
	index int
	core  *core
	timer clock.Timer // the end of the current thread's work or quantum

	current        *Thread
	resuming       bool          // inside current's Resume
	accountedUntil time.Duration // current is accounted up to this time, which is in the future during an idle exit
	speed          cost.Speed
	spinHint       bool // the spinHint of current that core.spinHintCount includes

	busyTime      time.Duration
	helperEndTime time.Duration
	throttled     bool // the quota throttles one of its threads

	runQueue   []*Thread // by descending sortKey, so the last runs next
	sortKeySum int64     // sum of the sortKey of each thread in runQueue
}

func (p *cpu) countRunnable() int {
	if p.current == nil {
		return len(p.runQueue)
	}
	return len(p.runQueue) + 1
}

func (k *Kernel) getCPUID(p *cpu) int { return k.layout.IDs()[p.index] }

func (k *Kernel) getUnaccountedTime(p *cpu) time.Duration {
	if p.current == nil {
		return 0
	}
	return max(0, k.clock.Now()-p.accountedUntil)
}

// updateCurrent accounts the current thread's run time up to now (Linux: update_curr).
func (k *Kernel) updateCurrent(p *cpu) {
	if p.current != nil && k.clock.Now() > p.accountedUntil {
		k.accountRunTime(p)
	}
}

func (k *Kernel) accountRunTime(p *cpu) {
	t, elapsed := p.current, k.clock.Now()-p.accountedUntil
	p.accountedUntil += elapsed
	p.busyTime += elapsed
	t.usage.CPUTime += elapsed
	t.work = max(0, t.work-work(elapsed)*work(p.speed))
	t.quantum -= elapsed
	if !k.rules.Priorities {
		t.sortKey += int64(elapsed)
	}
	if t.quantum < 0 { // quanta that expire with an empty run queue have no timer
		t.boost = max(0, t.boost-1-int(-t.quantum/k.rules.Quantum))
		t.quantum = k.rules.Quantum + t.quantum%k.rules.Quantum
	}
}

// armTimer sets p's timer. p must have a current thread whose run time is up to date.
func (k *Kernel) armTimer(p *cpu) {
	if p.resuming {
		return
	}
	t := p.current
	remaining := time.Duration(uint64(t.work+work(p.speed)-1) / uint64(p.speed))
	if len(p.runQueue) > 0 {
		remaining = min(remaining, t.quantum)
		if k.shouldPreempt(p) {
			remaining = 0
		}
	}
	if t.mustMigrate() {
		remaining = 0
	}
	k.clock.Set(p.timer, p.accountedUntil+remaining)
}

// updateSpeeds recomputes the SMT speeds on p's core after p's thread changed. p's run time must be up to
// date.
func (k *Kernel) updateSpeeds(p *cpu) {
	c := p.core
	if spinHint := p.current != nil && p.current.spinHint; spinHint != p.spinHint {
		p.spinHint = spinHint
		if spinHint {
			c.spinHintCount++
		} else {
			c.spinHintCount--
		}
	}
	speed := c.speeds[c.busyCount]
	if c.spinHintCount > 0 {
		speed = k.costs.SharedSpeed(c.speeds[0], c.busyCount-c.spinHintCount, c.spinHintCount)
	}
	p.speed = speed
	if p.current != nil {
		k.armTimer(p)
	}
	for _, sibling := range c.cpus {
		if sibling.current != nil && sibling.speed != speed {
			k.updateCurrent(sibling)
			sibling.speed = speed
			k.armTimer(sibling)
		}
	}
}

// tick resumes the current thread's program, then decides whether the thread keeps the CPU.
func (k *Kernel) tick(p *cpu) {
	t := p.current
	k.updateCurrent(p)
	p.resuming = true
	for t.NeedsWork() {
		t.program.Resume()
	}
	p.resuming = false
	k.traceThread(t) // it may have slept or exited
	if t.work > 0 {
		t.ApplyOverhead()
	}
	switch {
	case t.state == stateExited:
		t.usage.Voluntary++
		k.reapThread(t)
		k.switchOut(p)
	case t.state == stateSleeping:
		t.usage.Voluntary++
		k.saveLag(t, p)
		k.switchOut(p)
	case t.mustMigrate():
		t.usage.Preempted++
		k.saveLag(t, p)
		k.switchOut(p)
		k.activate(t, &k.cpus[t.pinnedCPU])
	case t.quantum == 0 || k.shouldPreempt(p):
		k.preemptCurrent(p)
	case t.spinHint != p.spinHint:
		k.updateSpeeds(p)
	default:
		k.armTimer(p)
	}
}

// preemptCurrent requeues the current thread and runs the first queued one, unless the current one precedes
// it.
func (k *Kernel) preemptCurrent(p *cpu) {
	t := p.current
	expired := t.quantum == 0
	if expired {
		t.quantum, t.boost = k.rules.Quantum, max(0, t.boost-1)
	}
	k.updateSortKey(t, expired)
	if len(p.runQueue) == 0 || p.peekNext().sortKey > t.sortKey {
		k.updateSpeeds(p)
		return
	}
	if k.Trace != nil {
		reason := "is preempted by"
		if expired {
			reason = "has used its time slice, and yields to"
		}
		k.Trace(fmt.Sprintf("%s %s %s on cpu %d", t.program, reason, p.peekNext().program, k.getCPUID(p)))
	}
	t.usage.Preempted++
	k.switchTo(p, k.dequeueNext(p))
	k.enqueue(t, p)
	k.armTimer(p)
	k.pushThread(t, p)
}

// switchOut replaces a current thread that is no longer runnable on p.
func (k *Kernel) switchOut(p *cpu) {
	if len(p.runQueue) > 0 {
		k.switchTo(p, k.dequeueNext(p))
	} else if t := k.pullThread(p); t != nil {
		k.switchTo(p, t)
	} else {
		k.enterIdle(p)
	}
}

func (k *Kernel) enterIdle(p *cpu) {
	k.busyCount--
	k.helperCPUs.toggleIdle(p.index)
	p.core.busyCount--
	if k.quota.limit > 0 {
		k.adjustQuotaUsage(-countCharged(p.current), 0)
	}
	p.current = nil
	k.clock.Set(p.timer, clock.Never)
	k.updateSpeeds(p)
}

// switchTo makes t, which must not be queued, the current thread of p.
func (k *Kernel) switchTo(p *cpu, t *Thread) {
	p.accountedUntil = k.clock.Now()
	if p.current == nil {
		k.busyCount++
		k.helperCPUs.toggleIdle(p.index)
		p.core.busyCount++
		p.accountedUntil += k.costs.IdleExit
	}
	p.accountedUntil = max(p.accountedUntil, p.helperEndTime)
	if k.quota.limit > 0 {
		k.adjustQuotaUsage(countCharged(t)-countCharged(p.current), time.Duration(countCharged(t))*(p.accountedUntil-k.clock.Now()))
	}
	p.current = t
	t.work += convertToWork(k.costs.Switch)
	if t.lastRunCPU != p.index && t.lastRunCPU != sched.AnyCPU {
		t.usage.Migrations++
		t.work += convertToWork(k.costs.ColdCache[k.layout.Distance(t.lastRunCPU, p.index)])
	}
	t.state, t.cpu, t.lastRunCPU = stateRunning, p.index, p.index
	k.traceThread(t)
	k.updateSpeeds(p)
}
