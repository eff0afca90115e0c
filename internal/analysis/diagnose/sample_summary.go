package diagnose

import (
	"cmp"
	"time"

	"github.com/tpviz/tpviz/internal/analysis/metrics"
	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/setting"
)

// A task that has run for longTaskThreshold is long regardless of the other tasks.
const longTaskThreshold = 250 * time.Millisecond

// sampleSummary is a sample whose workers are reduced to counts.
type sampleSummary struct {
	*sample.Sample
	pools        []poolSummary
	running      float64  // in all pools
	runningByCPU []uint16 // running workers, by CPU index
	serviceSummary
}

type poolSummary struct {
	threads, running, blocked, idle float64
	backlog                         float64 // queued tasks and overdue arrivals
	lockWaiters, taskWaiters        float64 // blocked workers, by what they wait for
	longRunning                     float64
	tasks                           sample.Tasks
	baseline                        backlogBaseline
	waits                           []waitSummary // largest first; filled if the process is uninstrumented or has resources

	// Only for an uninstrumented process.
	cpusUsed      float64 // since the previous summary
	backlogReadAt time.Duration
	peer          string // the socket peer with the most waiters, as of peerReadAt; empty if none is recent
	peerReadAt    time.Duration
}

// backlogBaseline is the last sample in which a pool's backlog was minimal. It can precede the window.
type backlogBaseline struct {
	backlog   float64
	submitted sample.Count
}

// pool returns the summary of pool i, which is zero if the pool did not exist yet.
func (s *sampleSummary) pool(i int) *poolSummary {
	if i >= len(s.pools) {
		return &zeroPoolSummary
	}
	return &s.pools[i]
}

var zeroPoolSummary poolSummary

// countBusyWorkers counts the running and blocked workers of all pools.
func (s *sampleSummary) countBusyWorkers() float64 {
	sum := s.running
	for i := range s.pools {
		sum += s.pools[i].blocked
	}
	return sum
}

func (w *ruleWindow) summarize(s *sample.Sample) *sampleSummary {
	summary := &sampleSummary{Sample: metrics.StripDetail(s), pools: make([]poolSummary, len(s.Pools)), runningByCPU: make([]uint16, len(s.CPUs))}
	for i := range s.Workers {
		summary.addWorker(&s.Workers[i], w.machine)
	}
	for i := range s.Loads {
		summary.pools[s.Loads[i].Pool].backlog += float64(max(s.Loads[i].Overdue, 0))
	}
	for i := range s.Pools {
		p, from := &summary.pools[i], &s.Pools[i]
		p.backlog += metrics.Value(from.Queued)
		p.tasks = from.Tasks
		if from.Running >= 0 && from.Blocked >= 0 && from.Idle >= 0 && from.Held >= 0 {
			p.running, p.blocked, p.idle = float64(from.Running), float64(from.Blocked), float64(from.Idle)
			p.threads = p.running + p.blocked + p.idle + float64(from.Held)
		}
		if (w.isUninstrumented() || len(s.Resources) > 0) && (p.blocked > 0 || from.Executor != nil) {
			p.waits = summarizeWaits(s, i)
		}
		if !w.isUninstrumented() && w.latest != nil && p.backlog > 0 && w.newest().pool(i).backlog > 0 && p.threads >= metrics.EffectiveLimit(from, setting.MaxThreads) {
			// A pool that cannot start a filler polls for blocked workers less often, so prefer the kernel's count.
			if measured := measureRunnable(w.latest, s, i); measured < 0.7*p.running {
				p.running, p.blocked = measured, p.blocked+p.running-measured
			}
		}
		summary.running += p.running
		p.baseline = backlogBaseline{p.backlog, from.Tasks.Submitted}
		if len(w.summaries) > 0 {
			if before := w.newest().pool(i).baseline; p.backlog > max(before.backlog, 1) {
				p.baseline = before
			}
		}
	}
	if w.isUninstrumented() {
		w.summarizeService(summary, s)
	}
	return summary
}

func (s *sampleSummary) addWorker(w *sample.Worker, machine *metrics.Machine) {
	p := &s.pools[w.Pool]
	p.threads++
	switch w.State {
	case sample.Running:
		p.running++
		if w.TaskStart > 0 && s.At-time.Duration(w.TaskStart) >= longTaskThreshold {
			p.longRunning++
		}
		if at := machine.Index(cmp.Or(w.LastCPU+1, w.HomeCPU+1) - 1); at >= 0 {
			s.runningByCPU[at]++
		}
	case sample.Blocked:
		p.blocked++
		if w.WaitReason == sample.WaitLock {
			p.lockWaiters++
		}
		if w.WaitReason == sample.WaitTask {
			p.taskWaiters++
		}
	case sample.Idle:
		p.idle++
	default:
	}
}

// measureRunnable returns the mean number of a pool's workers that were running or in a run queue.
func measureRunnable(from, to *sample.Sample, pool int) (sum float64) {
	w := metrics.Window{From: &sample.Sample{At: from.At, Workers: metrics.ListPoolWorkers(from, pool)}, To: &sample.Sample{At: to.At, Workers: metrics.ListPoolWorkers(to, pool)}}
	for before, now := range w.Workers() {
		sum += metrics.Delta(before.CPUTime, now.CPUTime) + metrics.Delta(before.RunQueueWait, now.RunQueueWait)
	}
	return w.Rate(sum / 1e9)
}
