package kernel

import (
	"slices"
	"sort"

	"github.com/tpviz/tpviz/internal/sched"
)

// Under fair rules, a thread's sortKey is its virtual runtime on its CPU. Under priority rules, the bits
// from priorityShift hold the negated priority and the lower bits the arrival order.
const priorityShift = 44

func (t *Thread) effectivePriority() int { return t.Priority + t.boost }

func (p *cpu) peekNext() *Thread { return p.runQueue[len(p.runQueue)-1] }

// meanSortKey returns the mean sortKey of p's runnable threads. p's run time must be up to date.
func (p *cpu) meanSortKey() int64 {
	switch {
	case p.current != nil && len(p.runQueue) == 0:
		return p.current.sortKey
	case p.current != nil:
		return (p.sortKeySum + p.current.sortKey) / int64(p.countRunnable())
	case len(p.runQueue) > 0:
		return p.sortKeySum / int64(p.countRunnable())
	}
	return 0
}

// saveLag stores t's lag, clamped to [0, Quantum], when it leaves p.
func (k *Kernel) saveLag(t *Thread, p *cpu) {
	t.lag = min(max(0, p.meanSortKey()-t.sortKey), int64(k.rules.Quantum))
}

// updateSortKey orders t last within its priority level if behind is true, and first otherwise.
func (k *Kernel) updateSortKey(t *Thread, behind bool) {
	if !k.rules.Priorities {
		return
	}
	t.sortKey = -int64(t.effectivePriority()) << priorityShift
	if behind {
		k.sequence++
		t.sortKey += k.sequence
	}
}

// shouldPreempt reports whether a queued thread must take p before the current quantum ends.
func (k *Kernel) shouldPreempt(p *cpu) bool {
	if len(p.runQueue) == 0 {
		return false
	}
	if k.rules.Priorities {
		return p.peekNext().effectivePriority() > p.current.effectivePriority()
	}
	return p.peekNext().lag > 0 && p.peekNext().sortKey < p.current.sortKey
}

// activate runs or enqueues t on p. t must be neither running nor queued.
func (k *Kernel) activate(t *Thread, p *cpu) {
	if k.quota.throttled && !t.Exempt {
		k.throttleThread(t, p)
		return
	}
	k.updateCurrent(p)
	t.sortKey = p.meanSortKey() - t.lag
	k.updateSortKey(t, true)
	if p.current == nil {
		k.switchTo(p, t)
		return
	}
	k.enqueue(t, p)
	k.armTimer(p)
}

func (k *Kernel) enqueue(t *Thread, p *cpu) {
	t.state, t.cpu, t.readySince = stateRunnable, p.index, k.clock.Now()
	k.traceThread(t)
	index := sort.Search(len(p.runQueue), func(i int) bool { return p.runQueue[i].sortKey <= t.sortKey })
	p.runQueue = slices.Insert(p.runQueue, index, t)
	p.sortKeySum += t.sortKey
	if t.pinnedCPU == sched.AnyCPU {
		k.migratableCount++
	}
}

func (k *Kernel) dequeue(p *cpu, i int) *Thread {
	t := p.runQueue[i]
	p.runQueue = slices.Delete(p.runQueue, i, i+1)
	p.sortKeySum -= t.sortKey
	t.usage.RunQueueWait += k.clock.Now() - t.readySince
	t.lag = 0
	if t.pinnedCPU == sched.AnyCPU {
		k.migratableCount--
	}
	return t
}

func (k *Kernel) dequeueNext(p *cpu) *Thread { return k.dequeue(p, len(p.runQueue)-1) }

// removeFromQueue removes a runnable thread from its run queue.
func (k *Kernel) removeFromQueue(t *Thread) {
	p := &k.cpus[t.cpu]
	k.dequeue(p, slices.Index(p.runQueue, t))
}
