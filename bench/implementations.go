package main

import (
	"runtime"
	"sync"
	"time"

	"github.com/alitto/pond/v2"
	"github.com/bytedance/gopkg/util/gopool"
	"github.com/panjf2000/ants/v2"
	conc "github.com/sourcegraph/conc/pool"

	"github.com/tpviz/tpviz/pool"
)

// poolHandle is a started pool.
type poolHandle struct {
	submit    func(func())
	wait      func()     // waits for all tasks with the pool's cheapest API; call it once
	tpvizPool *pool.Pool // nil for other implementations
}

type implementation struct {
	name         string
	workerCounts []int // candidates; the best is reported
	start        func(size, queueSize int) poolHandle
}

// Queue capacities that a workload requests from pools with a configurable queue.
const (
	defaultQueueSize = 0
	boundedQueueSize = 1 << 16
	treeQueueSize    = 1 << 21 // holds the whole tree
)

var (
	workerCounts            = []int{runtime.NumCPU(), 32 * runtime.NumCPU(), 1000}
	workerCountsOrUnlimited = append([]int{0}, workerCounts...) // 0 is unlimited: otherwise a pool without a queue deadlocks on fork-join
)

func startTpviz(workers pool.Workers) poolHandle {
	s := openTpviz(pool.Config{Workers: workers})
	return poolHandle{s.submit, s.close, s.tpviz}
}

var implementations = []implementation{
	{"tpviz", []int{0}, func(int, int) poolHandle { return startTpviz(pool.GoroutineWorkers) }},
	{"tpviz threads", []int{0}, func(int, int) poolHandle { return startTpviz(pool.ThreadWorkers) }},
	{"pond", workerCounts, func(size, queueSize int) poolHandle {
		var options []pond.Option
		if queueSize == boundedQueueSize {
			options = append(options, pond.WithQueueSize(queueSize))
		}
		p := pond.NewPool(size, options...)
		return poolHandle{submit: func(task func()) { exitOnError(p.Go(task)) }, wait: p.StopAndWait}
	}},
	{"ants", workerCountsOrUnlimited, func(size, _ int) poolHandle {
		p, err := ants.NewPool(size)
		exitOnError(err)
		return poolHandle{submit: func(task func()) { exitOnError(p.Submit(task)) }, wait: func() { exitOnError(p.ReleaseTimeout(measurementTimeout)) }}
	}},
	{"gopool", workerCounts, func(size, _ int) poolHandle {
		p := gopool.NewPool("bench", int32(size), gopool.NewConfig())
		return poolHandle{submit: p.Go, wait: func() {
			for p.WorkerCount() > 0 {
				time.Sleep(100 * time.Microsecond)
			}
		}}
	}},
	{"conc", workerCountsOrUnlimited, func(size, _ int) poolHandle {
		p := conc.New()
		if size > 0 {
			p = p.WithMaxGoroutines(size)
		}
		return poolHandle{submit: p.Go, wait: p.Wait}
	}},
	{"a channel", workerCounts, func(size, queueSize int) poolHandle {
		tasks := make(chan func(), max(queueSize, boundedQueueSize))
		var workers sync.WaitGroup
		for range size {
			workers.Go(func() {
				for task := range tasks {
					task()
				}
			})
		}
		return poolHandle{submit: func(task func()) { tasks <- task }, wait: func() { close(tasks); workers.Wait() }}
	}},
	{"goroutines", []int{0}, func(int, int) poolHandle {
		tasks := new(sync.WaitGroup)
		return poolHandle{submit: tasks.Go, wait: tasks.Wait}
	}},
}
