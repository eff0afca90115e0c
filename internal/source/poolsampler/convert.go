package poolsampler

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/setting"
	"github.com/tpviz/tpviz/pool"
)

var pinnings = [...]sample.Pinning{
	pool.Pinned:             sample.Pinned,
	pool.PinningOff:         sample.PinningOff,
	pool.PinningFailed:      sample.PinningFailed,
	pool.PinningUnsupported: sample.PinningUnsupported,
}

// addPool appends the pool at index and its workers to snapshot, and adds its per-CPU counters.
func (s *Sampler) addPool(snapshot *sample.Sample, index int, origin time.Time) {
	m := &s.members[index]
	stats := m.Pool.Stats()
	p := convertPool(&stats)
	p.Name, p.Design, p.SharesLimit, p.Settings = m.Name, m.Design, m.SharesLimit, new(m.Pool.Settings())
	snapshot.Pools = append(snapshot.Pools, p)
	if maxThreads := p.Settings.Int(setting.MaxThreads); stats.SystemThreadLimit > 0 && stats.SystemThreadLimit < maxThreads {
		snapshot.Limits = cmp.Or(snapshot.Limits, new(sample.Limits))
		snapshot.Limits.LoweredSettings = append(snapshot.Limits.LoweredSettings, sample.LoweredSetting{
			Pool: index, Name: setting.MaxThreads.String(), Requested: sample.Count(maxThreads), Value: sample.Count(stats.SystemThreadLimit), BySystem: true,
		})
	}

	snapshot.Workers = slices.Grow(snapshot.Workers, len(stats.Workers))
	for _, w := range stats.Workers {
		worker := convertWorker(w, index, origin)
		if s.focus.worker == (workerKey{index, w.ID}) {
			worker.BlockedAt = s.getBlockedStack(w, snapshot.At)
		}
		snapshot.Workers = append(snapshot.Workers, worker)
	}

	for _, from := range stats.CPUs {
		i, online := s.machine.Index(from.ID)
		if !online {
			continue
		}
		cpu := &snapshot.CPUs[i]
		cpu.Queued += sample.Count(from.Queued)
		cpu.FailedSteals += sample.Count(from.FailedSteals)
		if from.Completed == sample.Unknown || cpu.Completed == sample.Unknown {
			cpu.Completed = sample.Unknown
		} else {
			cpu.Completed += sample.Count(from.Completed)
		}
		for victim, tasks := range from.StolenFrom {
			if tasks > 0 && victim < len(stats.CPUs) {
				snapshot.Steals = append(snapshot.Steals, sample.Steal{Thief: int32(from.ID), Victim: int32(stats.CPUs[victim].ID), Tasks: sample.Count(tasks)})
			}
		}
	}
}

func convertPool(stats *pool.Stats) sample.Pool {
	type count = sample.Count
	p := sample.Pool{
		Pinning: pinnings[stats.Pinning],
		Tasks: sample.Tasks{
			Submitted: count(stats.Submitted), Completed: count(stats.Completed), Failed: count(stats.Failed),
			Rejected: count(stats.Rejected), Cancelled: count(stats.Cancelled),
		},
		Queued:  count(stats.Queued),
		Running: count(stats.Running), Blocked: count(stats.Blocked), Held: count(stats.Held), Idle: count(stats.Idle),
		Created: count(stats.Created), Exited: count(stats.Created) - count(len(stats.Workers)), Died: count(stats.Died),
		PeakThreads: count(stats.PeakThreads), Fillers: count(stats.Fillers),
		Wakeups: count(stats.Wakeups), FutileWakeups: count(stats.FutileWakeups),
	}
	for cause, waited := range stats.Waited {
		p.WaitTimes[cause] = sample.Nanos(waited)
	}
	return p
}

// ThreadName returns the name of a worker's thread.
func ThreadName(worker int) string { return "tpviz-w" + strconv.Itoa(worker) }

func convertWorker(w pool.WorkerStats, poolIndex int, origin time.Time) sample.Worker {
	const unknown = sample.Unknown
	worker := sample.Worker{
		ID: w.ID, Pool: poolIndex, TID: cmp.Or(w.ThreadID, unknown), Name: ThreadName(w.ID),
		State: sample.State(w.State), Filler: w.Filler, Declared: w.Declared, StartTime: sample.Nanos(max(w.Born.Sub(origin), 0)),
		HomeCPU: w.CPU, LastCPU: unknown, Completed: sample.Count(w.Completed), TaskID: unknown, TaskStart: unknown, WaitStart: unknown,
		CPUTime: unknown, RunQueueWait: unknown, Voluntary: unknown, Preempted: unknown, Migrations: unknown,
	}
	if w.Joining {
		worker.WaitReason = sample.WaitTask
	}
	return worker
}

// mergeSteals sums the entries that have the same thief and victim.
func mergeSteals(steals []sample.Steal) []sample.Steal {
	slices.SortFunc(steals, sample.CompareSteals)
	merged := steals[:0]
	for _, steal := range steals {
		if last := len(merged) - 1; last >= 0 && merged[last].Key() == steal.Key() {
			merged[last].Tasks += steal.Tasks
		} else {
			merged = append(merged, steal)
		}
	}
	return merged
}
