package sim

import (
	"strconv"
	"time"

	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/sched"
	"github.com/tpviz/tpviz/internal/setting"
	"github.com/tpviz/tpviz/internal/source/sim/cost"
	"github.com/tpviz/tpviz/scenarios"
)

// maxListedTaskCount is how many tasks of each queue are shown in slow motion.
const maxListedTaskCount = 12

func (sim *simulation) takeSample(slowMotion bool) *sample.Sample {
	s := &sample.Sample{At: sim.clock.Now(), CPUs: make([]sample.CPU, len(sim.machine.CPUs)), Quota: sim.kernel.SampleQuota()}
	allowed := sim.sampleCPUs(s)
	threads := 0
	for _, p := range sim.pools {
		threads += len(p.workers)
	}
	s.Workers = make([]sample.Worker, 0, threads)
	for _, p := range sim.pools {
		p.generator.countDue(s.At)
		p.appendToSample(s, slowMotion)
		p.design.completeSample(s, allowed, slowMotion)
	}
	for _, l := range sim.loads {
		s.Loads = append(s.Loads, l.takeSample(s.At))
	}
	for _, l := range sim.locks {
		held := l.holdTime
		if l.owner != nil {
			held += s.At - l.acquireTime
		}
		s.Locks = append(s.Locks, sample.Lock{
			Name: l.name, Waiters: l.waiterCount, Acquired: l.acquireCount, Held: sample.Nanos(held), Waited: sample.Nanos(l.waitTime),
		})
	}
	usage := sim.kernel.Process()
	s.Process = sample.Process{
		CPUTime: sample.Nanos(usage.CPUTime), RunQueueWait: sample.Nanos(usage.RunQueueWait),
		Switches: sample.Count(usage.Voluntary + usage.Preempted), Migrations: sample.Count(usage.Migrations),
		Memory: sample.Count(cost.ProcessMemory + int64(threads*cost.ThreadMemory+sim.inFlightCount*cost.TaskMemory) + sim.payloadBytes),
	}
	s.Limits = new(sim.limits)
	s.Limits.MaxPayloadBytes, s.Limits.MaxPendingTasks = scenarios.MaxPayloadBytes, scenarios.MaxInFlight
	s.Limits.LoweredSettings = sim.scenario.LoweredSettings
	for _, p := range sim.pools {
		if clients := p.generator.clients; clients != nil {
			clients.CompleteSample(s)
		}
	}
	s.Resources = sim.readResources()
	s.Schedule = sim.kernel.FlushSchedule()
	s.Events, s.EventsDropped = sim.events.Take()
	return s
}

// sampleCPUs returns the entries of the allowed CPUs, by their index in the layout.
func (sim *simulation) sampleCPUs(s *sample.Sample) []*sample.CPU {
	allowed := make([]*sample.CPU, 0, len(sim.cpus))
	for i, machineCPU := range sim.machine.CPUs {
		if cpu := len(allowed); machineCPU.Allowed {
			record := &sim.cpus[cpu]
			s.CPUs[i] = sample.CPU{Busy: sample.Nanos(sim.kernel.Busy(cpu)), Completed: record.completed}
			allowed = append(allowed, &s.CPUs[i])
		}
	}
	s.Steals = sim.steals.merge()
	return allowed
}

func (l *load) takeSample(now time.Duration) sample.Load {
	s := &l.lastSample
	if s.Tasks.Completed+s.Tasks.Failed != l.tasks.Completed+l.tasks.Failed {
		s.Wait, s.Run, s.Latency = l.wait.Histogram(), l.run.Histogram(), l.latency.Histogram()
	}
	s.Name, s.Pool, s.Injected, s.Tasks = l.name, l.pool.index, l.injected, l.tasks
	s.Overdue = max(0, l.dueCount-l.tasks.Submitted)
	s.Tasks.Submitted += s.Overdue
	s.Unfinished, s.Arrivals = l.ages.Read(now, l.offeredCount), l.completions.Read()
	return *s
}

func (p *pool) appendToSample(s *sample.Sample, slowMotion bool) {
	p.chargeWaitTime()
	poolSample := sample.Pool{
		Name: p.spec.Name, Design: p.spec.Design, Settings: new(p.settings), SharesLimit: p.spec.SharesLimit,
		Pinning: sample.PinningOff, Tasks: p.tasks, Queued: sample.Count(p.queuedCount),
		Created: p.created, Exited: p.created - sample.Count(len(p.workers)), Died: p.died, PeakThreads: p.peakThreads,
		Wakeups: p.wakeups, FutileWakeups: p.futileWakeups, WaitTimes: p.waits.ByCause,
	}
	gauges := [...]*sample.Count{
		sample.Running: &poolSample.Running, sample.Blocked: &poolSample.Blocked, sample.Held: &poolSample.Held, sample.Idle: &poolSample.Idle,
	}
	for _, w := range p.workers {
		workerSample := w.takeSample()
		if slowMotion { // at normal speed, samples would alias with the quota period
			workerSample.CPUState = w.thread.CPUState()
		}
		s.Workers = append(s.Workers, workerSample)
		*gauges[w.getReportedState()]++
	}
	s.Pools = append(s.Pools, poolSample)
}

func (w *worker) getReportedState() sample.State {
	switch {
	case w.stealing != nil:
		return w.stealing.core.ReportedState(&w.Worker, w.pool.queuedCount > 0)
	case w.waitReason != sample.WaitUnknown:
		return sample.Blocked
	case w.State == sched.Parked:
		return sample.Idle
	}
	return sample.Running
}

func (w *worker) takeSample() sample.Worker {
	p, usage := w.pool, w.pool.kernel.Usage(&w.thread)
	if w.name == "" {
		w.name = "tpviz-w" + strconv.Itoa(w.ID)
	}
	s := sample.Worker{
		ID: w.ID, Pool: p.index, TID: sample.Unknown, Name: w.name, State: w.getReportedState(), Filler: w.IsFiller, StartTime: sample.Nanos(w.startTime),
		HomeCPU: p.getCPUID(w.Home()), LastCPU: p.getCPUID(w.thread.CPU()), AllowedCPUs: p.unpinnedMask,
		Completed: w.completedCount, TaskID: sample.Unknown, TaskStart: sample.Unknown, WaitStart: sample.Unknown,
		CPUTime: sample.Nanos(usage.CPUTime), RunQueueWait: sample.Nanos(usage.RunQueueWait),
		Voluntary: sample.Count(usage.Voluntary), Preempted: sample.Count(usage.Preempted), Migrations: sample.Count(usage.Migrations),
	}
	if pinned := w.thread.Pinned(); pinned != sched.AnyCPU {
		s.AllowedCPUs = p.cpus[pinned].mask
	}
	if t := w.task; t != nil {
		s.Task, s.TaskID, s.TaskStart = t.load.name, t.id, sample.Nanos(w.taskStart)
	}
	if s.State == sample.Blocked {
		s.Declared, s.WaitReason, s.BlockedAt = w.stealing != nil && !w.IsDetectedBlocked(), w.waitReason, w.describeBlock()
		switch w.waitReason {
		case sample.WaitSemaphore:
			s.WaitTarget, s.WaitStart = p.scenario.Resources[w.task.op.Resource].Name, sample.Nanos(w.task.op.Time)
		case sample.WaitLock:
			s.WaitTarget = p.locks[w.task.op.Lock].name
		}
	}
	return s
}

func (w *worker) describeBlock() string {
	switch w.waitReason {
	case sample.WaitLock:
		return "waiting for lock " + w.pool.locks[w.task.op.Lock].name
	case sample.WaitSemaphore:
		return "waiting for a permit of " + w.pool.scenario.Resources[w.task.op.Resource].Name
	case sample.WaitTask:
		return "waiting for a child task"
	case sample.WaitIO:
		if w.task.op.Kind == scenarios.OpWait {
			return "asleep in a wait step"
		}
		return "asleep in a block step"
	}
	return ""
}

func (p *simplePool) completeSample(*sample.Sample, []*sample.CPU, bool) {}

func (p *stealingPool) completeSample(s *sample.Sample, cpus []*sample.CPU, listTasks bool) {
	poolSample, counters := &s.Pools[p.index], &p.core.Counters
	poolSample.Fillers = sample.Count(counters.Fillers)
	poolSample.Wakeups, poolSample.FutileWakeups = sample.Count(counters.Wakeups), sample.Count(counters.FutileWakeups)
	if p.settings[setting.Affinity] != setting.AffinityNone {
		poolSample.Pinning = sample.Pinned
	}
	for i, cpu := range cpus {
		cpu.Queued += sample.Count(p.depths[i])
		cpu.FailedSteals += sample.Count(counters.FailedSteals[i])
	}
	if listTasks {
		p.listQueuedTasks(cpus)
	}
}

// listQueuedTasks fills in the first maxListedTaskCount tasks of each CPU's queue.
func (p *stealingPool) listQueuedTasks(cpus []*sample.CPU) {
	for i, cpu := range cpus {
		for _, priority := range [...]sched.Priority{sched.Front, sched.High, sched.Normal, sched.Low} {
			for t := p.byPriority[priority][i].first; t != nil && len(cpu.Front) < maxListedTaskCount; t = t.next {
				cpu.Front = append(cpu.Front, sample.QueuedTask{ID: t.id, Load: t.load.index})
			}
		}
	}
	for _, w := range p.forkingWorkers {
		cpu := cpus[w.Home()]
		for _, t := range w.deque[:min(len(w.deque), maxListedTaskCount-len(cpu.Front))] {
			cpu.Front = append(cpu.Front, sample.QueuedTask{ID: t.id, Load: t.load.index})
		}
	}
}
