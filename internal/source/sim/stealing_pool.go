package sim

import (
	"math"
	"time"

	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/sched"
	"github.com/tpviz/tpviz/internal/setting"
	"github.com/tpviz/tpviz/internal/source/sim/clock"
)

type scheduler = sched.Scheduler[*worker]

// stealingPool simulates package pool: it is the sched.Driver whose workers are simulated threads.
type stealingPool struct {
	pool
	queues
	scheduler *scheduler
	core      sched.Pool[*worker]
	timers    [sched.TimerCount]clock.Timer // without a RescheduleTimer: enqueue never defers a wake-up
	detector  blockDetector

	threadCeiling *sched.ThreadCeiling // nil unless the design has a GrowthDelay
}

func newScheduler(layout *sched.Layout) *scheduler {
	s := new(scheduler)
	s.Init(layout, true)
	return s
}

func newStealingPool(common pool, s *scheduler) *pool {
	p := &stealingPool{pool: common, scheduler: s}
	p.design = p
	p.initQueues(s.Permits.Layout())
	p.core.Init(s, p)
	p.timers[sched.PollTimer] = p.newHelperTimer(p.pollWorkers)
	p.timers[sched.RetireTimer] = p.newHelperTimer(p.core.OnRetireTimer)
	if p.spec.Design.Spec().GrowthDelay > 0 {
		p.startSlowInjection()
	}
	return &p.pool
}

func (p *stealingPool) startSlowInjection() {
	p.threadCeiling = sched.NewThreadCeiling(p.spec.Design.Spec(), p.spec.RuntimeCPUCount)
	interval := p.spec.Design.Spec().GetGrowthPollInterval()
	var timer clock.Timer
	timer = p.newHelperTimer(func() {
		counts := sched.WorkerCounts{HasQueuedTasks: p.queuedCount > 0, Total: len(p.workers), Blocked: p.core.BlockedCount}
		for _, w := range p.workers {
			if w.State == sched.Blocked && w.BlockKind != sched.DetectedBlock {
				counts.Declared++
			}
		}
		if p.threadCeiling.Update(p.clock.Now(), &p.settings, counts) {
			p.applySettings()
		}
		p.clock.Set(timer, p.clock.Now()+interval)
	})
	p.clock.Set(timer, interval)
}

func (p *stealingPool) applySettings() {
	settings := p.settings
	if p.threadCeiling != nil {
		settings = p.threadCeiling.Apply(settings)
	}
	for _, peer := range p.pools {
		if p.spec.SharesLimit && peer.spec.SharesLimit {
			peer.settings[setting.ActiveLimit] = settings[setting.ActiveLimit]
		}
	}
	for _, w := range p.workers {
		p.applyAffinity(w)
	}
	p.core.Configure(settings)
}

func (p *stealingPool) applyAffinity(w *worker) {
	switch p.settings[setting.Affinity] {
	case setting.AffinityHard:
		p.kernel.Pin(&w.thread, w.Home())
	case setting.AffinitySoft:
		p.kernel.Pin(&w.thread, sched.AnyCPU)
		w.thread.Ideal = w.Home()
	default:
		p.kernel.Pin(&w.thread, sched.AnyCPU)
		w.thread.Ideal = sched.AnyCPU
	}
}

func (p *stealingPool) enqueue(t *task) {
	if t.cpu == sched.AnyCPU && !p.core.NeedsReschedule.IsSet() {
		p.push(t, p.core.SelectQueue(uint32(t.ticket), p.core.Settings()))
		p.AfterReschedule()
		return
	}
	// A scenario's task names a CPU when it submits to its own pool, so the submitter's is irrelevant.
	placement := p.core.Place(uint32(t.ticket), t.cpu, sched.AnyCPU)
	p.push(t, placement.Queue)
	p.core.WakeFor(placement)
}

func (p *stealingPool) growForOverflow() int {
	return p.core.GrowForOverflow(p.queuedCount - p.forkCount)
}

func (p *stealingPool) awaitHandOff() {
	p.core.AwaitHandOff(p.queuedCount, p.generator.notifyNotFull)
}

func (p *stealingPool) replaceWorker(w *worker) (successorID int) { return p.core.Replace(&w.Worker) }

// The remaining methods implement sched.Driver.

func (p *stealingPool) Now() time.Duration { return p.clock.Now() }

func (p *stealingPool) SetTimer(timer sched.Timer, delay time.Duration) {
	if timer == sched.PollTimer {
		delay += p.costs.IdleExit
	}
	p.clock.Set(p.timers[timer], p.clock.Now()+delay)
}

func (p *stealingPool) CountAvailableThreads() int { return math.MaxInt32 }

func (p *stealingPool) Spawn(initial sched.Worker[*worker]) *sched.Worker[*worker] {
	w := p.addWorker(initial, p.runBetweenTasks)
	w.stealing = p
	p.applyAffinity(w)
	if w.State == sched.Parked { // its thread runs only to go to sleep
		p.kernel.Wake(&w.thread)
	}
	return &w.Worker
}

func (p *stealingPool) Unpark(w *worker) { w.wake() }

func (p *stealingPool) Migrate(w *worker, previousCPU int) {
	if forkCount := len(w.deque); forkCount > 0 {
		p.addDepth(previousCPU, -forkCount)
		p.addDepth(w.Home(), forkCount)
	}
	p.applyAffinity(w)
}

func (p *stealingPool) Terminate(w *worker) {
	w.remove()
	w.wake()
}

// ExpectsResume is false: a simulated worker waits for no P.
func (p *stealingPool) ExpectsResume() bool { return false }

func (p *stealingPool) IsPinned(*worker) bool {
	return p.settings[setting.Affinity] == setting.AffinityHard
}

func (p *stealingPool) RecordEvent(w *worker, kind sample.EventKind, otherID int, duration time.Duration) {
	w.recordEvent(kind, otherID, duration)
}

// AfterReschedule updates the cause that the queued tasks' wait is charged to.
func (p *stealingPool) AfterReschedule() {
	if p.queuedCount == 0 {
		return
	}
	cause := p.core.WaitCause()
	if cause == sample.CauseMaxThreads && p.core.Settings()[setting.MaxThreads] < p.settings[setting.MaxThreads] {
		cause = sample.CauseNotGrowing
	}
	p.setWaitCause(cause)
}
