package main

import (
	"math/rand/v2"
	"runtime"
	"sync"
	"time"

	"github.com/tpviz/tpviz/pool"
)

type workload struct {
	name      string
	metrics   []string // rows are ranked by the first; lower is better
	queueSize int
	run       func(poolHandle) []float64
}

var (
	perTaskMetrics = []string{"ns a task", "allocations a task"}
	latencyMetrics = []string{"p50 µs", "p99 µs"}
	batchMetrics   = []string{"ms for the batch"}
)

var workloads = []workload{
	{"Empty tasks, 1 submitter", perTaskMetrics, defaultQueueSize, newEmptyTaskWorkload(1)},
	{"Empty tasks, 16 submitters", perTaskMetrics, defaultQueueSize, newEmptyTaskWorkload(16)},
	{"Fork-join tree, a million leaves", []string{"ms"}, treeQueueSize, measureForkJoin},
	{"Tasks of 1 µs", batchMetrics, defaultQueueSize, newComputeWorkload(newFixedSize(time.Microsecond))},
	{"Tasks of 10 µs", batchMetrics, defaultQueueSize, newComputeWorkload(newFixedSize(10 * time.Microsecond))},
	{"Tasks of 100 µs", batchMetrics, defaultQueueSize, newComputeWorkload(newFixedSize(100 * time.Microsecond))},
	{"Skewed sizes", batchMetrics, defaultQueueSize, newComputeWorkload(drawSkewedSize)},
	{"Blocking mix", []string{"ms", "% of ideal", "threads", "run p50 µs", "run p99 µs"}, defaultQueueSize, measureBlockingMix},
	{"Submit to start, idle for 50 µs", latencyMetrics, defaultQueueSize, newStartLatencyWorkload(50 * time.Microsecond)},
	{"Submit to start, back to back", latencyMetrics, defaultQueueSize, newStartLatencyWorkload(0)},
	{"One task a millisecond", []string{"CPU µs a task"}, defaultQueueSize, measureSparseTasks},
	{"Idle pool", []string{"switches a second"}, defaultQueueSize, measureIdleSwitches},
	{"Ten million tasks, bounded queue", []string{"MB at the end", "MB after a million"}, boundedQueueSize, measureOverloadMemory},
}

func noop() {}

func milliseconds(d time.Duration) float64 { return d.Seconds() * 1e3 }
func microseconds(d time.Duration) float64 { return d.Seconds() * 1e6 }

func newEmptyTaskWorkload(submitters int) func(poolHandle) []float64 {
	return func(r poolHandle) []float64 {
		const tasks = 1 << 20
		var before, after runtime.MemStats
		var submitting sync.WaitGroup
		runtime.ReadMemStats(&before)
		start := time.Now()
		for range submitters {
			submitting.Go(func() {
				for range tasks / submitters {
					r.submit(noop)
				}
			})
		}
		submitting.Wait()
		r.wait()
		elapsed := time.Since(start)
		runtime.ReadMemStats(&after)
		return []float64{float64(elapsed) / tasks, float64(after.Mallocs-before.Mallocs) / tasks}
	}
}

func newFixedSize(d time.Duration) func(*rand.Rand) time.Duration {
	return func(*rand.Rand) time.Duration { return d }
}

// drawSkewedSize puts half of the work in one task of every 500.
func drawSkewedSize(random *rand.Rand) time.Duration {
	if random.IntN(500) == 0 {
		return time.Millisecond
	}
	return 2 * time.Microsecond
}

// newComputeWorkload submits 200 ms of work per CPU, in tasks whose sizes draw returns.
func newComputeWorkload(draw func(*rand.Rand) time.Duration) func(poolHandle) []float64 {
	return func(r poolHandle) []float64 {
		random, bySize := rand.New(rand.NewPCG(1, 1)), map[time.Duration]func(){}
		var tasks []func()
		for remaining := time.Duration(runtime.NumCPU()) * 200 * time.Millisecond; remaining > 0; {
			size := draw(random)
			if bySize[size] == nil {
				bySize[size] = func() { compute(size) }
			}
			tasks = append(tasks, bySize[size])
			remaining -= size
		}
		runtime.GC()
		start := time.Now()
		for _, task := range tasks {
			r.submit(task)
		}
		r.wait()
		return []float64{milliseconds(time.Since(start))}
	}
}

// compute takes d on a core that runs a dependent multiply and add in 1.3 ns. It counts iterations,
// not time, so that a preempted task still does all its work.
func compute(d time.Duration) {
	x := uint64(d)
	for range d * 10 / 13 {
		x = x*6364136223846793005 + 1
	}
	runtime.KeepAlive(x)
}

// measureBlockingMix runs 3,000 tasks per CPU. Each computes for 300 µs, except that every 20th blocks
// for 20 ms undeclared. The ideal time is that of the computation alone, on one goroutine per CPU.
func measureBlockingMix(r poolHandle) []float64 {
	const tasksPerCPU, size, blockingStride = 3000, 300 * time.Microsecond, 20
	var computing sync.WaitGroup
	start := time.Now()
	for range runtime.NumCPU() {
		computing.Go(func() {
			for range (tasksPerCPU - tasksPerCPU/blockingStride) / 3 {
				compute(size)
			}
		})
	}
	computing.Wait()
	ideal := 3 * time.Since(start)

	tasks := tasksPerCPU * runtime.NumCPU()
	runTimes := make([]time.Duration, 0, tasks)
	start = time.Now()
	for i := range tasks {
		if i%blockingStride == 0 {
			r.submit(func() { time.Sleep(20 * time.Millisecond) })
			continue
		}
		runTimes = append(runTimes, 0)
		runTime := &runTimes[len(runTimes)-1]
		r.submit(func() {
			start := time.Now()
			compute(size)
			*runTime = time.Since(start)
		})
	}
	r.wait()
	elapsed, threads := time.Since(start), countProcessThreads()
	if r.tpvizPool != nil && r.tpvizPool.Config().Workers == pool.ThreadWorkers {
		threads += r.tpvizPool.Stats().PeakThreads // they have exited by now
	}
	return []float64{milliseconds(elapsed), 100 * ideal.Seconds() / elapsed.Seconds(), float64(threads),
		microseconds(computeQuantile(runTimes, 0.5)), microseconds(computeQuantile(runTimes, 0.99))}
}
