package sched

import "github.com/tpviz/tpviz/internal/setting"

// updateSystemThreadLimit always allows one thread.
func (p *Pool[T]) updateSystemThreadLimit() {
	p.SystemThreadLimit = max(len(p.Workers)+p.driver.CountAvailableThreads(), 1)
}

// updateSystemThreadLimitBeforeWakeup skips the update unless a wake-up would spawn a worker.
func (p *Pool[T]) updateSystemThreadLimitBeforeWakeup() {
	if p.parked.count == 0 && p.permits.Available() && len(p.Workers) < p.Settings().Int(setting.MaxThreads) {
		p.updateSystemThreadLimit()
	}
}

func (p *Pool[T]) getThreadLimit() int {
	return min(p.Settings().Int(setting.MaxThreads), p.SystemThreadLimit)
}

// remainingThreadCount returns how many workers a wake-up may spawn. Under queue-full growth only
// GrowForOverflow goes beyond min-threads.
func (p *Pool[T]) remainingThreadCount() int {
	settings, limit := p.Settings(), p.getThreadLimit()
	if settings[setting.Growth] == setting.GrowQueueFull {
		limit = min(limit, max(1, settings.Int(setting.MinThreads)))
	}
	return limit - len(p.Workers)
}

func (p *Pool[T]) hasAvailableThread() bool {
	return p.parked.count > 0 || p.remainingThreadCount() > 0
}

func (p *Pool[T]) canWake() bool { return p.permits.Available() && p.hasAvailableThread() }

// setStarved updates starved, and NeedsReschedule with it. A new task needs Reschedule if that
// would wake a worker for it, or if it is the first to starve, which the block detector and the
// other pools must learn. With stealing, it is left to a worker that is already waking.
func (p *Pool[T]) setStarved(starved bool) {
	p.starved = starved
	needsReschedule := !starved
	if p.canWake() {
		needsReschedule = p.wakingCount == 0 || !CanSteal(p.Settings())
	}
	p.setFlag(&p.NeedsReschedule, needsReschedule)
}

// findCPUNeedingWorker reports whether a queued task lacks a worker, and on which CPU, or AnyCPU.
func (p *Pool[T]) findCPUNeedingWorker() (cpu int, needed bool) {
	if CanSteal(p.Settings()) {
		return AnyCPU, p.driver.CountQueued(p.wakingCount+1) > p.wakingCount
	}
	cpu = p.findUnattendedCPU()
	if cpu != AnyCPU || p.wakingCount > 0 {
		return cpu, cpu != AnyCPU
	}
	cpu = findNonEmptyCPU(p.driver, p.permits.fullCPUs, 0, p.layout.Len())
	return cpu, cpu != AnyCPU || p.driver.HasTasksIn(p.layout.SharedQueue())
}

func (p *Pool[T]) needsWorker() bool {
	_, needed := p.findCPUNeedingWorker()
	return needed
}

// findUnattendedCPU returns a CPU with tasks where p holds no permit, round-robin, or AnyCPU.
func (p *Pool[T]) findUnattendedCPU() int {
	if cpu := findNonEmptyCPU(p.driver, p.attended, p.nextCPU, p.layout.Len()); cpu != AnyCPU {
		return cpu
	}
	return findNonEmptyCPU(p.driver, p.attended, 0, p.nextCPU)
}

// selectWakeupCPU returns the least loaded CPU. A tie goes to preferredCPU or, if that is AnyCPU,
// to the home of the most recently parked worker, whose cache is warm.
func (p *Pool[T]) selectWakeupCPU(preferredCPU int) int {
	if preferredCPU == AnyCPU && p.parked.count > 0 {
		preferredCPU = p.parked.all.newest.Home()
	}
	return p.permits.LeastLoadedCPU(preferredCPU)
}

func (p *Pool[T]) wakeIfNeeded(preferredCPU int) (woken bool) {
	p.updateSystemThreadLimitBeforeWakeup()
	if !p.canWake() {
		return false
	}
	cpu, needed := p.findCPUNeedingWorker()
	if !needed {
		return false
	}
	// A filler would make a resuming worker exceed the limit and park, which doubles the context switches of short blocks.
	if p.awaitingFiller.count > 0 && !p.isRescheduleDue && p.driver.ExpectsResume() {
		p.RescheduleAfterDelay()
		return false
	}
	if cpu == AnyCPU {
		cpu = p.selectWakeupCPU(preferredCPU)
	}
	p.wakeWorker(cpu)
	return true
}

// wakeWorker wakes a parked worker on cpu, or else creates a batch of workers and wakes the first.
// canWake must be true. The worker gets its permit before its thread runs, so it is never woken twice.
func (p *Pool[T]) wakeWorker(cpu int) {
	var w *Worker[T]
	decision := TraceWake
	if p.parked.count > 0 {
		w = p.parked.popNewest(cpu)
		p.setHome(w, cpu)
		w.State = Waking
	} else {
		batchSize := min(p.remainingThreadCount(), p.Settings().Int(setting.GrowthBatch))
		decision = TraceSpawn
		w = p.spawn(cpu, Waking)
		p.spawnParked(batchSize - 1)
	}
	p.acquirePermit(w)
	p.wakingCount++
	p.Counters.Wakeups++
	p.scheduler.sequence++
	p.nextCPU, p.lastWakeup = cpu+1, p.scheduler.sequence
	if len(p.scheduler.Pools) > 1 { // only time slicing needs it, and the clock is slow
		w.since = p.driver.Now()
	}
	if p.awaitingFiller.count > 0 {
		p.assignFiller(w)
	}
	p.trace(w, decision)
	p.driver.Unpark(w.Owner)
}

// FinishWakeup follows the first search of a woken worker, which parks again unless it foundTask.
// Submitters have left their tasks to it meanwhile, so this can wake others.
func (p *Pool[T]) FinishWakeup(w *Worker[T], foundTask bool) {
	if !foundTask {
		p.Counters.FutileWakeups++
		p.ParkIdle(w)
		return
	}
	p.markRunning(w)
	p.scheduler.Reschedule(AnyCPU)
}

// GrowForOverflow is the rule of Java's ThreadPoolExecutor, for a new task that finds queuedCount
// tasks in a full queue: under queue-full growth it gets a new thread, up to max-threads, whether
// or not a permit is free. The result is the number of tasks by which the queue may exceed its
// limit: one for each worker without a task, since Java would have handed a task to each.
// Under direct hand-off with on-demand growth, it also counts the workers that a wake-up may create.
func (p *Pool[T]) GrowForOverflow(queuedCount int) (extraCapacity int) {
	settings := p.Settings()
	if !p.AdmitsByWorkerCount() {
		return 0
	}
	p.updateSystemThreadLimit()
	if settings[setting.Growth] != setting.GrowQueueFull {
		return p.countHandOffCapacity()
	}
	idleCount := p.parked.count + p.wakingCount
	batchSize := min(settings.Int(setting.GrowthBatch), p.getThreadLimit()-len(p.Workers))
	if queuedCount < settings.Int(setting.QueueLimit)+idleCount || batchSize <= 0 {
		return idleCount
	}
	p.spawnParked(batchSize)
	p.retireIdleWorkers()
	p.scheduler.Reschedule(AnyCPU)
	return idleCount + batchSize
}
