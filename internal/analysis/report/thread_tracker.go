package report

import (
	"cmp"
	"slices"
	"time"

	"github.com/tpviz/tpviz/internal/analysis/metrics"
	"github.com/tpviz/tpviz/internal/sample"
)

// threadTracker keeps a baseline for each thread of an attached process, whose counters predate the source.
type threadTracker struct {
	latest    *sample.Sample
	baselines map[workerKey]threadBaseline
}

type workerKey struct{ pool, id int }

type threadBaseline struct {
	at                    time.Duration
	cpuTime, runQueueWait sample.Nanos
	voluntary, preempted  sample.Count
	migrations            sample.Count
}

func (c *threadTracker) add(s *sample.Sample) {
	// The last sample of an exited process has no workers, so retain the previous ones.
	if len(s.Workers) == 0 {
		return
	}
	if c.baselines == nil {
		c.baselines = map[workerKey]threadBaseline{}
	}
	known := c.baselines
	if len(known) > 2*len(s.Workers) {
		c.baselines = make(map[workerKey]threadBaseline, len(s.Workers)) // drops exited threads
	} else if c.latest != nil && slices.EqualFunc(c.latest.Workers, s.Workers, isSameWorker) {
		c.latest = s
		return
	}
	for i := range s.Workers {
		w := &s.Workers[i]
		first, ok := known[workerKey{w.Pool, w.ID}]
		if !ok {
			first = threadBaseline{s.At, w.CPUTime, w.RunQueueWait, w.Voluntary, w.Preempted, w.Migrations}
		}
		c.baselines[workerKey{w.Pool, w.ID}] = first
	}
	c.latest = s
}

func isSameWorker(a, b sample.Worker) bool { return a.ID == b.ID && a.Pool == b.Pool }

func (c *threadTracker) listWorkers(window metrics.Window) []Worker {
	if c.latest == nil {
		return nil
	}
	var workers []Worker
	for _, w := range c.latest.Workers {
		first := c.baselines[workerKey{w.Pool, w.ID}]
		seconds := (c.latest.At - first.at).Seconds()
		share := func(from, to sample.Nanos) NullableFloat {
			return NullableFloat(metrics.Ratio(metrics.Delta(from, to)/1e9, seconds))
		}
		runQueue, frozen := window.SplitThreadDelay(float64(share(first.runQueueWait, w.RunQueueWait)))
		workers = append(workers, Worker{
			TID: NullableFloat(metrics.Value(sample.Count(w.TID))), Name: w.Name, Pool: c.latest.Pools[w.Pool].Name, State: w.State.String(),
			CPU: NullableFloat(metrics.Value(sample.Count(w.LastCPU))), Seconds: NullableFloat(seconds),
			CPUsUsed: share(first.cpuTime, w.CPUTime), RunQueue: NullableFloat(runQueue), Frozen: NullableFloat(frozen),
			Voluntary:  NullableFloat(metrics.Delta(first.voluntary, w.Voluntary)),
			Preempted:  NullableFloat(metrics.Delta(first.preempted, w.Preempted)),
			Migrations: NullableFloat(metrics.Delta(first.migrations, w.Migrations)),
		})
	}
	slices.SortStableFunc(workers, func(a, b Worker) int { return cmp.Compare(b.CPUsUsed, a.CPUsUsed) })
	return workers
}
