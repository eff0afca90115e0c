package inspect

import (
	"slices"

	"github.com/tpviz/tpviz/internal/sample"
)

// baseline holds the counters at the time a client attached. Samples are relative to it.
type baseline struct {
	pools     []sample.Pool
	cpus      []sample.CPU
	steals    map[int64]sample.Count  // by Steal.Key
	completed map[[2]int]sample.Count // by pool and worker
	dropped   sample.Count
	peaks     []sample.Count // peak thread counts since attaching
}

func newBaseline(first *sample.Sample) *baseline {
	b := &baseline{
		pools: slices.Clone(first.Pools), cpus: slices.Clone(first.CPUs), dropped: first.EventsDropped,
		steals: map[int64]sample.Count{}, completed: map[[2]int]sample.Count{}, peaks: make([]sample.Count, len(first.Pools)),
	}
	for _, steal := range first.Steals {
		b.steals[steal.Key()] = steal.Tasks
	}
	for _, instrumented := range first.Workers {
		b.completed[[2]int{instrumented.Pool, instrumented.ID}] = instrumented.Completed
	}
	return b
}

func subtract[N sample.Count | sample.Nanos](counter *N, base N) {
	*counter = sample.AddDelta(0, base, *counter)
}

func (b *baseline) subtractFrom(s *sample.Sample) {
	for i := range s.Pools {
		p, base := &s.Pools[i], &b.pools[i]
		b.peaks[i] = max(b.peaks[i], p.Created-p.Exited)
		if p.PeakThreads == base.PeakThreads {
			p.PeakThreads = b.peaks[i]
		}
		subtractPool(p, base)
	}
	for i := range s.CPUs {
		subtract(&s.CPUs[i].Completed, b.cpus[i].Completed)
		subtract(&s.CPUs[i].FailedSteals, b.cpus[i].FailedSteals)
	}
	for i, instrumented := range s.Workers {
		subtract(&s.Workers[i].Completed, b.completed[[2]int{instrumented.Pool, instrumented.ID}])
	}
	for i, steal := range s.Steals {
		subtract(&s.Steals[i].Tasks, b.steals[steal.Key()])
	}
	s.Steals = slices.DeleteFunc(s.Steals, func(steal sample.Steal) bool { return steal.Tasks == 0 })
	subtract(&s.EventsDropped, b.dropped)
}

func subtractPool(p, base *sample.Pool) {
	// Tasks that were pending at the baseline count as submitted, since their outcomes will be counted.
	baseTasks := base.Tasks
	baseTasks.Submitted -= baseTasks.Pending()
	for i, counter := range p.Tasks.Fields() {
		subtract(counter, *baseTasks.Fields()[i])
	}
	for i, counter := range p.Fields() {
		subtract(counter, *base.Fields()[i])
	}
	for cause := range p.WaitTimes {
		subtract(&p.WaitTimes[cause], base.WaitTimes[cause])
	}
}
