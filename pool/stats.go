package pool

import (
	"time"

	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/sched"
	"github.com/tpviz/tpviz/internal/setting"
)

// Stats is a pool at one moment. Counters run from its start.
type Stats struct {
	// Submitted includes forks and the rejected. What it has beyond the other four is pending.
	Submitted, Completed, Failed, Rejected, Cancelled int64

	Queued       int // in all queues
	SharedQueued int // of those, in the shared queue
	Awaiting     int // accepted, and waiting for a trigger

	Running, Blocked, Held, Idle int
	PeakThreads                  int
	Created, Died                int64 // threads
	Fillers                      int64 // released so far
	Wakeups, FutileWakeups       int64

	// Waited is the time that tasks spent queued, by cause. It is sampled, and wraps around after
	// 292 years, which a full queue adds up in two days: use differences.
	Waited map[Cause]time.Duration

	// SystemThreadLimit is the number of workers at which a system limit (pids.max, RLIMIT_NPROC or
	// kern.num_taskthreads) keeps the pool from growing to MaxThreads, or 0 if none does.
	SystemThreadLimit int

	SharesLimit bool // with another pool
	Pinning     Pinning
	CPUs        []CPUStats    // the allowed CPUs, by ID
	Workers     []WorkerStats // by ID
}

// Cause is why queued work does not start.
type Cause uint8

// The causes of waiting.
const (
	CauseWakeup      = Cause(sample.CauseWakeup)         // a worker is waking
	CauseActiveLimit = Cause(sample.CauseActiveLimit)    // running workers reach ActiveLimit
	CauseBlockedSlot = Cause(sample.CauseBlockedWorkers) // blocked workers still count against ActiveLimit
	CauseMaxThreads  = Cause(sample.CauseMaxThreads)     // ActiveLimit is not reached, but no thread may be created
	CauseNotGrowing  = Cause(sample.CauseNotGrowing)     // GrowWhenFull, and the queue is not full
	CauseBusyHome    = Cause(sample.CauseBusyHome)       // StealOff, and the task's CPU is busy
)

func (c Cause) String() string { return sample.Cause(c).String() }

// CPUStats is one CPU's queue and what ran there.
type CPUStats struct {
	ID           int
	Queued       int
	Completed    int64
	FailedSteals int64   // searches from here that found nothing
	StolenFrom   []int64 // tasks taken from each of Stats.CPUs; nil before the first
}

// State is what a worker is doing.
type State uint8

// The states of a worker.
const (
	Running = State(sample.Running) // in a task, and on a CPU or ready for one
	Blocked = State(sample.Blocked) // in a task and asleep
	Held    = State(sample.Held)    // parked by the active limit although there is work
	Idle    = State(sample.Idle)    // parked because no task is queued
)

func (s State) String() string { return sample.State(s).String() }

// WorkerStats is one worker. With ThreadWorkers, its thread is named "tpviz-w" and its ID.
type WorkerStats struct {
	ID        int
	ThreadID  int   // the operating system's; 0 for a goroutine, if unknown, or until the thread has started
	Goroutine int64 // as in a stack dump; 0 until it has started
	CPU       int   // the ID of its home
	State     State
	Declared  bool // blocked, and the task said so
	Joining   bool // blocked in Task.Join, or waiting on a Future or Group
	Filler    bool
	Born      time.Time
	Completed int64
}

// Stats returns the pool's state. Workers continue to dequeue and run tasks meanwhile.
func (p *Pool) Stats() Stats {
	s := Stats{CPUs: make([]CPUStats, p.layout.Len()), Waited: make(map[Cause]time.Duration, sample.CauseCount)}
	for cpu, id := range p.layout.IDs() {
		s.CPUs[cpu] = p.cpuQueues[cpu].getStats(id)
		s.Queued += s.CPUs[cpu].Queued
	}
	s.SharedQueued = p.cpuQueues[p.layout.SharedQueue()].getStats(0).Queued
	s.Queued += s.SharedQueued

	p.scheduler.lock()
	defer p.scheduler.unlock()
	tasks, counters := p.readCounters(), &p.core.Counters
	for _, record := range p.core.Workers {
		w := record.Owner
		p.flushCompletedCount(w, w.Home())
		s.Wakeups += w.lazyWakeupCount.Load()
		forks := w.forks.depth()
		s.CPUs[w.Home()].Queued += forks
		s.Queued += forks
	}
	for cpu := range s.CPUs {
		s.CPUs[cpu].Completed, s.CPUs[cpu].FailedSteals = p.cpuQueues[cpu].completedCount, counters.FailedSteals[cpu]
	}
	s.Workers = make([]WorkerStats, len(p.core.Workers))
	gauges := [...]*int{Running: &s.Running, Blocked: &s.Blocked, Held: &s.Held, Idle: &s.Idle}
	for i, w := range p.core.Workers {
		s.Workers[i] = w.Owner.getStats(s.Queued > 0)
		*gauges[s.Workers[i].State]++
	}
	for cause, waited := range p.core.Waits.ByCause {
		s.Waited[Cause(cause)] = time.Duration(waited)
	}
	s.Awaiting, s.Pinning = len(p.awaiting), p.getPinning()
	s.Submitted, s.Rejected = tasks.Submitted, tasks.Rejected
	s.Completed, s.Failed, s.Cancelled = tasks.Completed, tasks.Failed, tasks.Cancelled
	s.PeakThreads, s.Created, s.Died, s.Fillers = counters.PeakWorkers, counters.Created, p.totals.died, counters.Fillers
	if limit := p.core.SystemThreadLimit; limit <= len(p.core.Workers) && limit < p.core.Settings().Int(setting.MaxThreads) {
		s.SystemThreadLimit = limit
	}
	s.SharesLimit = len(p.scheduler.Pools) > 1
	s.Wakeups += counters.Wakeups + p.totals.lazyWakeups
	s.FutileWakeups = counters.FutileWakeups
	return s
}

func (s *cpuQueue) getStats(id int) CPUStats {
	stats := CPUStats{ID: id}
	for priority := range s.byPriority {
		stats.Queued += s.byPriority[priority].depth()
	}
	if stolen := s.stolenFrom.Load(); stolen != nil {
		stats.StolenFrom = make([]int64, len(*stolen))
		for victim := range *stolen {
			stats.StolenFrom[victim] = (*stolen)[victim].Load()
		}
	}
	return stats
}

func (w *worker) getStats(hasQueuedTasks bool) WorkerStats {
	s := WorkerStats{ID: w.ID, CPU: w.pool.layout.IDs()[w.Home()], Filler: w.IsFiller, Born: w.pool.scheduler.epoch.Add(w.startTime), Goroutine: w.goroutine.ID, Completed: w.flushedCount}
	if w.affinity != nil {
		if thread := w.affinity.thread.Load(); thread != nil {
			s.ThreadID = max(thread.ID(), 0)
		}
	}
	s.State = State(w.pool.core.ReportedState(&w.Worker, hasQueuedTasks))
	if s.State == Blocked {
		s.Declared, s.Joining = w.BlockKind != sched.DetectedBlock, w.BlockKind == sched.JoinBlock
	}
	return s
}

// flushCompletedCount adds the tasks that w has completed since the previous flush to cpu's count.
func (p *Pool) flushCompletedCount(w *worker, cpu int) {
	completedCount := w.completed.Load()
	p.cpuQueues[cpu].completedCount += completedCount - w.flushedCount
	w.flushedCount = completedCount
}
