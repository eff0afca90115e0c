package sched

import (
	"sync/atomic"
	"time"

	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/setting"
)

// Pool is the scheduler's record of one pool. The driver only reads its fields, except for Trace.
type Pool[T any] struct {
	onHandOffReady func() // see AwaitHandOff
	// Read for every task, and seldom written.

	// NeedsReschedule makes whoever queues a task call Reschedule.
	NeedsReschedule Flag
	// HasScarceThreads is set while at least half of max-threads are blocked.
	HasScarceThreads Flag
	settings         atomic.Pointer[setting.Values]
	_                CacheLinePad

	Occupancy
	Workers      []*Worker[T] // ordered by ID
	BlockedCount int
	// SystemThreadLimit stops growth below max-threads. Workers above it are not retired.
	SystemThreadLimit int
	Counters          Counters
	Poll              PollSchedule
	Waits             WaitAccount // kept by SampleWaits

	// Trace, if set, is told of each decision.
	Trace func(T, Decision)

	scheduler *Scheduler[T]
	driver    Driver[T]

	parked                 workerStack[T]
	awaitingFiller         workerStack[T]  // blocked workers that have neither a permit nor a filler
	permitHolders          []workerList[T] // by home CPU
	wakingCount            int
	blockedWithPermitCount int
	nextCPU                int  // where the next search for an unattended CPU starts
	starved                bool // a queued task waits for a permit or a thread

	creationOrder, lastWakeup              uint64 // values of scheduler.sequence
	polledWakeupCount                      int64  // Counters.Wakeups at the previous poll
	retireTimerArmed, rescheduleTimerArmed bool
	isRescheduleDue                        bool // OnRescheduleTimer is in progress, so no wake-up may be deferred
}

// Counters count from the creation of a pool.
type Counters struct {
	Created, Fillers       int64 // workers
	Wakeups, FutileWakeups int64
	PeakWorkers            int
	FailedSteals           []int64 // by CPU: searches from there that found no task
}

// Init adds p, without workers, to scheduler. Configure must follow.
func (p *Pool[T]) Init(scheduler *Scheduler[T], driver Driver[T]) {
	scheduler.sequence++
	p.scheduler, p.driver, p.creationOrder = scheduler, driver, scheduler.sequence
	p.initOccupancy(scheduler.Permits, scheduler.publisher)
	p.parked, p.awaitingFiller = newWorkerStack[T](p.layout), newWorkerStack[T](p.layout)
	p.permitHolders = make([]workerList[T], p.layout.Len())
	p.Counters.FailedSteals = make([]int64, p.layout.Len())
	p.settings.Store(new(setting.Values))
	scheduler.Pools = append(scheduler.Pools, p)
}

// Settings returns the current settings, which are immutable. It is safe for concurrent use.
func (p *Pool[T]) Settings() *setting.Values { return p.settings.Load() }

// Configure replaces the settings. The active limit applies to every pool of the scheduler.
func (p *Pool[T]) Configure(settings setting.Values) {
	p.settings.Store(&settings)
	p.permits.SetLimit(settings.Int(setting.ActiveLimit))
	for _, peer := range p.scheduler.Pools {
		peerSettings := *peer.Settings()
		peerSettings[setting.ActiveLimit] = settings[setting.ActiveLimit]
		peer.settings.Store(&peerSettings)
	}
	for _, w := range p.Workers {
		if w.State == Blocked && w.HasPermit && p.releasesPermit(w.BlockKind) {
			p.blockedWithPermitCount--
			p.releaseToFiller(w)
		}
	}
	p.updateSystemThreadLimit()
	p.spawnParked(min(settings.Int(setting.MinThreads), p.SystemThreadLimit) - len(p.Workers))
	p.OnRetireTimer() // the idle timeout may be shorter now
}

// IsActive reports whether any worker is not parked.
func (p *Pool[T]) IsActive() bool { return p.parked.count < len(p.Workers) }

// IsAnyBlockedAndNoneRunning reports whether only the end of a block can make a worker run.
func (p *Pool[T]) IsAnyBlockedAndNoneRunning() bool {
	return p.BlockedCount > 0 && p.permitCount == p.blockedWithPermitCount
}

// Stop terminates the workers, which must all be parked, and removes p from its scheduler.
func (p *Pool[T]) Stop() {
	for p.parked.count > 0 {
		w := p.parked.all.oldest
		p.parked.remove(w)
		p.terminate(w)
	}
	p.scheduler.Pools = Remove(p.scheduler.Pools, p)
}

// Replace terminates a worker that its task has killed. It returns the ID of its successor, or
// sample.Unknown if max-threads allows none.
func (p *Pool[T]) Replace(w *Worker[T]) (successorID int) {
	p.markRunning(w)
	p.clearRebalanceExemption(w)
	p.releasePermit(w)
	p.terminate(w)
	successorID = sample.Unknown
	if len(p.Workers) < p.Settings().Int(setting.MaxThreads) {
		successorID = p.spawn(w.Home(), Parked).ID
	}
	p.retireIdleWorkers()
	p.scheduler.Reschedule(w.Home())
	return successorID
}

// OnRetireTimer retires the workers whose idle timeout has expired.
func (p *Pool[T]) OnRetireTimer() {
	p.retireTimerArmed = false
	p.retireIdleWorkers()
	p.scheduler.Reschedule(AnyCPU)
}

// retireIdleWorkers retires parked workers, the longest parked first: at once above max-threads,
// and after the idle timeout above min-threads. It arms RetireTimer for the next.
func (p *Pool[T]) retireIdleWorkers() {
	settings := p.Settings()
	for p.parked.count > 0 && len(p.Workers) > settings.Int(setting.MinThreads) {
		w := p.parked.all.oldest
		if !p.exceedsMaxThreads() {
			if p.retireTimerArmed {
				return
			}
			if remaining := time.Duration(settings[setting.IdleTimeout]) - (p.driver.Now() - w.since); remaining > 0 {
				p.retireTimerArmed = true
				p.driver.SetTimer(RetireTimer, remaining)
				return
			}
		}
		p.trace(w, TraceRetire)
		p.recordEvent(w, sample.EventRetired)
		p.parked.remove(w)
		p.terminate(w)
	}
}

// exceedsMaxThreads can be true only after max-threads was lowered.
func (p *Pool[T]) exceedsMaxThreads() bool {
	return len(p.Workers) > p.Settings().Int(setting.MaxThreads)
}

func (p *Pool[T]) spawn(cpu int, state State) *Worker[T] {
	w := p.driver.Spawn(Worker[T]{ID: int(p.Counters.Created), home: int32(cpu), State: state, since: p.driver.Now(), pool: p})
	p.Workers = append(p.Workers, w)
	if state == Parked {
		p.parked.push(w)
	}
	p.Counters.Created++
	p.Counters.PeakWorkers = max(p.Counters.PeakWorkers, len(p.Workers))
	return w
}

func (p *Pool[T]) spawnParked(count int) {
	for range count {
		p.spawn(p.layout.NthPreferredCPU(len(p.Workers)), Parked)
	}
}

func (p *Pool[T]) terminate(w *Worker[T]) {
	w.State = Terminated
	p.Workers = Remove(p.Workers, w)
	p.driver.Terminate(w.Owner)
}

func (p *Pool[T]) acquirePermit(w *Worker[T]) {
	w.HasPermit = true
	p.permitHolders[w.Home()].push(w, cpuList)
	p.acquire(w.Home())
}

func (p *Pool[T]) releasePermit(w *Worker[T]) {
	w.HasPermit = false
	p.permitHolders[w.Home()].remove(w, cpuList)
	p.release(w.Home())
}

// setHome changes the CPU of a worker that holds no permit.
func (p *Pool[T]) setHome(w *Worker[T], cpu int) {
	if previousCPU := w.Home(); previousCPU != cpu {
		p.store(&w.home, cpu)
		p.driver.Migrate(w.Owner, previousCPU)
	}
}

// migrate moves a worker and its permit to another CPU.
func (p *Pool[T]) migrate(w *Worker[T], cpu int) {
	p.releasePermit(w)
	p.setHome(w, cpu)
	p.acquirePermit(w)
}

func (p *Pool[T]) recordEvent(w *Worker[T], kind sample.EventKind) {
	p.driver.RecordEvent(w.Owner, kind, sample.Unknown, sample.Unknown)
}

func (p *Pool[T]) trace(w *Worker[T], decision Decision) {
	if p.Trace != nil {
		p.Trace(w.Owner, decision)
	}
}
