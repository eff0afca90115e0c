package metrics

import (
	"math"
	"slices"

	"github.com/tpviz/tpviz/internal/sample"
)

// Tasks counts the tasks within a window.
type Tasks = sample.TaskCounters[float64]

// addTaskDeltas adds to sum the increase of each counter between from and to.
func addTaskDeltas(sum *Tasks, from, to sample.Tasks) {
	for i, counter := range sum.Fields() {
		*counter += Delta(*from.Fields()[i], *to.Fields()[i])
	}
}

func getTaskDeltas(from, to sample.Tasks) (deltas Tasks) {
	addTaskDeltas(&deltas, from, to)
	return deltas
}

// TaskStats is the tasks of one or more loads in a window. Each arrival counts once.
type TaskStats struct {
	Tasks              Tasks
	Throughput         float64 // completions per second
	Requests           Requests
	Goodput            float64         // requests per second that succeeded within their timeout
	Wait, Run, Latency DurationSummary // of the tasks that ended
}

// TaskStats returns the statistics of all loads. Injected tasks are counted but excluded from the percentiles,
// which show an injection's effect on the other tasks.
func (w Window) TaskStats() TaskStats {
	if len(w.To.Loads) == 0 {
		return w.newUntimedStats(w.Pools().Tasks)
	}
	return w.computeTaskStats(w.ListLoads())
}

// PoolTaskStats is like TaskStats, for the loads of one pool.
func (w Window) PoolTaskStats(pool int) TaskStats {
	if len(w.To.Loads) == 0 {
		return w.newUntimedStats(w.Pool(pool).Tasks)
	}
	return w.computeTaskStats(w.ListPoolLoads(pool))
}

// LoadTaskStats returns the statistics of To.Loads[i].
func (w Window) LoadTaskStats(i int) TaskStats { return w.computeTaskStats([]int{i}) }

func (w Window) newUntimedStats(tasks Tasks) TaskStats {
	return TaskStats{
		Tasks: tasks, Throughput: w.Rate(tasks.Completed), Requests: unknownRequests, Goodput: math.NaN(),
		Wait: newEmptySummary(), Run: newEmptySummary(), Latency: newEmptySummary(),
	}
}

// ListLoads returns the index of every load.
func (w Window) ListLoads() []int {
	loads := make([]int, len(w.To.Loads))
	for i := range loads {
		loads[i] = i
	}
	return loads
}

// ListPoolLoads returns the indices of the loads of one pool.
func (w Window) ListPoolLoads(pool int) []int {
	return slices.DeleteFunc(w.ListLoads(), func(i int) bool { return w.To.Loads[i].Pool != pool })
}

// CountTasks returns the tasks of one load within the window.
func (w Window) CountTasks(load int) Tasks {
	return getTaskDeltas(getOrZero(w.from().Loads, load).Tasks, getOrZero(w.To.Loads, load).Tasks)
}

// selectTimedLoads excludes the injected loads, unless there are no others.
func (w Window) selectTimedLoads(loads []int) []int {
	if timed := slices.DeleteFunc(slices.Clone(loads), func(i int) bool { return w.To.Loads[i].Injected }); len(timed) > 0 {
		return timed
	}
	return loads
}

func (w Window) computeTaskStats(loads []int) TaskStats {
	var tasks Tasks
	for _, i := range loads {
		addTaskDeltas(&tasks, getOrZero(w.from().Loads, i).Tasks, w.To.Loads[i].Tasks)
	}
	var wait, run, latency histogramDelta
	for _, i := range w.selectTimedLoads(loads) {
		from, to := getOrZero(w.from().Loads, i), &w.To.Loads[i]
		wait.add(from.Wait, to.Wait)
		run.add(from.Run, to.Run)
		latency.add(from.Latency, to.Latency)
	}
	requests := w.CountRequests(loads)
	return TaskStats{
		Tasks: tasks, Throughput: w.Rate(tasks.Completed), Requests: requests, Goodput: w.Rate(requests.Succeeded),
		Wait: wait.summarize(), Run: run.summarize(), Latency: latency.summarize(),
	}
}

// DurationSummary summarizes a distribution. Percentiles are within 3.2%. If Count is 0, the rest is NaN.
type DurationSummary struct {
	Count                    float64
	Mean, P50, P90, P99, Max Seconds
	IsLowerBound             [Statistics]bool // unfinished tasks can still raise it
}

func newEmptySummary() DurationSummary {
	nan := Seconds(math.NaN())
	return DurationSummary{Mean: nan, P50: nan, P90: nan, P99: nan, Max: nan}
}

// histogramDelta accumulates the increases of cumulative histograms.
type histogramDelta struct {
	counts     [sample.BucketCount]int64
	first, end int
	sum        float64
	max        sample.Nanos
}

func (d *histogramDelta) add(from, to sample.Histogram) {
	lastBucket := -1
	for i, n := range to.Counts {
		bucket := to.First + i
		if j := bucket - from.First; j >= 0 && j < len(from.Counts) {
			n -= from.Counts[j]
		}
		if n <= 0 {
			continue
		}
		if d.end == 0 || bucket < d.first {
			d.first = bucket
		}
		d.counts[bucket] += n
		d.end, lastBucket = max(d.end, bucket+1), bucket
	}
	if lastBucket < 0 {
		return
	}
	d.sum += Delta(from.Sum, to.Sum)
	// The cumulative maximum is exact, but can precede the window.
	if to.Max > from.Max {
		d.max = max(d.max, to.Max)
	} else {
		d.max = max(d.max, min(to.Max, sample.Nanos(sample.BucketStart(lastBucket+1)-1)))
	}
}

func (d *histogramDelta) histogram() sample.Histogram {
	return sample.Histogram{First: d.first, Counts: d.counts[d.first:d.end], Max: d.max}
}

func (d *histogramDelta) summarize() DurationSummary {
	h := d.histogram()
	count := float64(h.Total())
	if count <= 0 {
		return newEmptySummary()
	}
	quantile := func(q float64) Seconds { return getSecondsDelta(0, h.Quantile(q)) }
	return DurationSummary{
		Count: count, Mean: Seconds(d.sum / count / 1e9), Max: getSecondsDelta(0, d.max),
		P50: quantile(0.5), P90: quantile(0.9), P99: quantile(0.99),
	}
}

// SumRunsAbove returns the count and total run time of a pool's tasks that ran for longer than threshold.
func (w Window) SumRunsAbove(pool int, threshold Seconds) (count float64, total Seconds) {
	var run histogramDelta
	for i := range w.To.Loads {
		if to := &w.To.Loads[i]; to.Pool == pool {
			run.add(getOrZero(w.from().Loads, i).Run, to.Run)
		}
	}
	for bucket := run.first; bucket < run.end; bucket++ {
		if middle := Seconds((sample.BucketStart(bucket) + sample.BucketStart(bucket+1)).Seconds() / 2); middle > threshold {
			count += float64(run.counts[bucket])
			total += middle * Seconds(run.counts[bucket])
		}
	}
	return count, total
}
