package metrics

import (
	"iter"
	"math"
	"sort"
	"time"

	"github.com/tpviz/tpviz/internal/sample"
)

// Worker is one worker in a window.
type Worker struct {
	Utilization, RunQueue, Frozen float64 // shares of the time on a CPU, waiting for one, and frozen by the quota

	Throughput, Voluntary, Preempted, Migrations float64 // per second

	Age, TaskAge Seconds
}

// Worker returns the metrics of To.Workers[i].
func (w Window) Worker(i int) Worker {
	to := &w.To.Workers[i]
	before := w.from().Workers
	j, found := sort.Find(len(before), func(j int) int { return sample.CompareWorkers(to, &before[j]) })
	from := w.getMissingBaseline(to)
	if found {
		from = &before[j]
	}
	result := Worker{
		Utilization: min(w.getTimeShare(from.CPUTime, to.CPUTime), 1),
		Throughput:  w.Rate(Delta(from.Completed, to.Completed)),
		Voluntary:   w.Rate(Delta(from.Voluntary, to.Voluntary)),
		Preempted:   w.Rate(Delta(from.Preempted, to.Preempted)),
		Migrations:  w.Rate(Delta(from.Migrations, to.Migrations)),
		Age:         getSecondsDelta(to.StartTime, sample.Nanos(w.To.At)),
		TaskAge:     getSecondsDelta(to.TaskStart, sample.Nanos(w.To.At)),
	}
	result.RunQueue, result.Frozen = w.SplitThreadDelay(min(w.getTimeShare(from.RunQueueWait, to.RunQueueWait), 1))
	if to.Task == "" && to.State != sample.Running && to.State != sample.Blocked {
		result.TaskAge = Seconds(math.NaN())
	}
	return result
}

// Workers yields each worker as it was at the start of the window and as it is at its end.
func (w Window) Workers() iter.Seq2[*sample.Worker, *sample.Worker] {
	return func(yield func(from, to *sample.Worker) bool) {
		before := w.from().Workers
		for i := range w.To.Workers {
			to := &w.To.Workers[i]
			for len(before) > 0 && sample.CompareWorkers(&before[0], to) < 0 {
				before = before[1:]
			}
			from := w.getMissingBaseline(to)
			if len(before) > 0 && sample.CompareWorkers(&before[0], to) == 0 {
				from = &before[0]
			}
			if !yield(from, to) {
				return
			}
		}
	}
}

var (
	zeroBaseline    = sample.Worker{}
	unknownBaseline = sample.NewUnknown[sample.Worker]()
)

// getMissingBaseline returns the baseline of a worker that is absent from From. A thread that was renamed, and so
// changed pool, has counters that predate the window, so its baseline is unknown.
func (w Window) getMissingBaseline(to *sample.Worker) *sample.Worker {
	const tolerance = 100 * time.Millisecond // sampling takes time, and start times have clock-tick resolution
	if time.Duration(to.StartTime) < w.from().At-tolerance {
		return &unknownBaseline
	}
	return &zeroBaseline
}

// ListPoolWorkers returns the workers of one pool of a sanitized sample.
func ListPoolWorkers(s *sample.Sample, pool int) []sample.Worker {
	start := func(pool int) int {
		return sort.Search(len(s.Workers), func(i int) bool { return s.Workers[i].Pool >= pool })
	}
	return s.Workers[start(pool):start(pool+1)]
}
