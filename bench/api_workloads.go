package main

import (
	"context"
	"fmt"
	"runtime"
	"sync"
	"time"

	"github.com/sourcegraph/conc/iter"
	"golang.org/x/sync/errgroup"

	"github.com/tpviz/tpviz/pool"
)

// listAPIWorkloads returns workloads whose tasks do next to nothing, so that they time the API.
func listAPIWorkloads() []feature {
	return []feature{
		newSubmitFeature(1, 0), newSubmitFeature(5, 0), newSubmitFeature(40, 0), newSubmitFeature(200, 0),
		newSubmitFeature(1, 16), newSubmitFeature(3, 500),
		newFutureFeature(1), newFutureFeature(7), newFutureFeature(64),
		newGroupFeature(3), newGroupFeature(10), newGroupFeature(100), newGroupFeature(1_000), newGroupFeature(1_000_000),
		newOptionFeature("SubmitTask with options", pool.OverLimit()),
		newOptionFeature("SubmitTask with priorities", pool.WithPriority(pool.Normal), pool.WithPriority(pool.High), pool.WithPriority(pool.Low)),
		newTimerFeature(),
		newBlockingFeature(0, 20_000), newBlockingFeature(time.Millisecond, 5_000),
		newForkJoinFeature(3), newForkJoinFeature(8), newForkJoinFeature(16),
		newMapFeature(),
		newLifecycleFeature(), newCountersFeature(),
	}
}

// submitAll calls submit taskCount times in all, from submitterCount goroutines, and waits until
// each task has called done.
func submitAll(submitterCount, taskCount int, submit func(index int, done func())) {
	var pending sync.WaitGroup
	pending.Add(taskCount)
	done := pending.Done
	runConcurrently(submitterCount, func() {
		for index := range taskCount / submitterCount {
			submit(index, done)
		}
	})
	pending.Wait()
}

func newSubmitFeature(submitterCount, queueSize int) feature {
	name, taskCount := fmt.Sprintf("Submit from %d", submitterCount), 120_000
	if queueSize > 0 {
		name, taskCount = fmt.Sprintf("%s, queue of %d", name, queueSize), 30_000
	}
	return feature{name: name, operationCount: taskCount, queueSize: queueSize, run: func(s session) {
		submitAll(submitterCount, taskCount, func(_ int, done func()) { s.submit(done) })
	}}
}

func newFutureFeature(callerCount int) feature {
	callsPerCaller := max(250, 4_000/callerCount)
	return feature{
		name: fmt.Sprintf("Future, %d waiting", callerCount), operationCount: callerCount * callsPerCaller, excluded: "errgroup",
		run: func(s session) {
			runConcurrently(callerCount, func() {
				for range callsPerCaller {
					s.call(func() int { return 1 })
				}
			})
		},
	}
}

func newGroupFeature(size int) feature {
	groupCount := max(1, 20_000/size)
	return feature{name: fmt.Sprintf("Group of %d", size), operationCount: size * groupCount, run: func(s session) {
		for range groupCount {
			s.runGroup(size, func(int) {})
		}
	}}
}

// newOptionFeature cycles through options. The other libraries have none, so their tasks check the
// context and report completion themselves.
func newOptionFeature(name string, options ...pool.Option) feature {
	const taskCount = 90_000
	return feature{name: name, operationCount: taskCount, run: func(s session) {
		ctx, cancel := context.WithCancel(background)
		defer cancel()
		submitAll(1, taskCount, func(index int, done func()) {
			if s.tpviz == nil {
				s.submit(func() { exitOnError(ctx.Err()); done() })
				return
			}
			exitOnError(s.tpviz.SubmitTask(ctx, func(*pool.Task) error { return nil }, options[index%len(options)], pool.OnDone(func(error) { done() })))
		})
	}}
}

func newTimerFeature() feature {
	const taskCount = 20_000
	return feature{name: "After 1 ms", operationCount: taskCount, excluded: "conc|errgroup", run: func(s session) {
		submitAll(1, taskCount, func(_ int, done func()) {
			if s.tpviz == nil {
				time.AfterFunc(time.Millisecond, func() { s.submit(done) })
				return
			}
			exitOnError(s.tpviz.SubmitTask(background, func(*pool.Task) error { done(); return nil }, pool.After(time.Millisecond)))
		})
	}}
}

func newBlockingFeature(duration time.Duration, taskCount int) feature {
	sleep := func() { time.Sleep(duration) }
	return feature{name: fmt.Sprintf("Blocking for %v", duration), operationCount: taskCount, workerCounts: []int{defaultMaxThreads}, run: func(s session) {
		submitAll(1, taskCount, func(_ int, done func()) {
			if s.tpviz == nil {
				s.submit(func() { sleep(); done() })
				return
			}
			exitOnError(s.tpviz.SubmitTask(background, func(t *pool.Task) error { t.Blocking(sleep); done(); return nil }))
		})
	}}
}

func forkTree(t *pool.Task, depth int) error {
	if depth > 0 {
		child := func(t *pool.Task) error { return forkTree(t, depth-1) }
		t.Fork(child)
		t.Fork(child)
	}
	return t.Join()
}

func spawnErrgroupTree(depth int) error {
	if depth == 0 {
		return nil
	}
	var g errgroup.Group
	g.Go(func() error { return spawnErrgroupTree(depth - 1) })
	_ = spawnErrgroupTree(depth - 1)
	return g.Wait()
}

// newForkJoinFeature has errgroup without a limit as its only peer: a join deadlocks a bounded pool.
func newForkJoinFeature(depth int) feature {
	treeCount := max(1, 16_384>>depth)
	return feature{
		name: fmt.Sprintf("Fork and join, %d leaves", 1<<depth), operationCount: treeCount << depth,
		workerCounts: []int{1}, excluded: "pond|ants|conc|goroutines|channel",
		run: func(s session) {
			for range treeCount {
				if s.tpviz == nil {
					exitOnError(spawnErrgroupTree(depth))
					continue
				}
				requireValue(s.tpviz.Go(background, func(t *pool.Task) (int, error) { return 0, forkTree(t, depth) }).Wait(background))
			}
		},
	}
}

func newMapFeature() feature {
	items := make([]int, 1_000_000)
	return feature{
		name: "Map over a slice", operationCount: len(items), workerCounts: []int{cpuCount}, excluded: "pond|ants|errgroup|goroutines|channel",
		run: func(s session) {
			if s.tpviz == nil {
				requireValue(iter.MapErr(items, func(item *int) (int, error) { return *item + 1, nil }))
				return
			}
			requireValue(s.tpviz.Map(background, items, func(_ *pool.Task, item int) (int, error) { return item + 1, nil }))
		},
	}
}

func newLifecycleFeature() feature {
	const poolCount = 200
	return feature{
		name: "New, one task, Shutdown", operationCount: poolCount, isUnranked: true,
		workerCounts: []int{cpuCount}, excluded: "ants|conc|errgroup|goroutines|channel",
		run: func(model session) {
			for range poolCount {
				var s session
				if model.tpviz == nil {
					s = openPond(cpuCount, 0)
				} else {
					s = openTpviz(pool.Config{Workers: model.tpviz.Config().Workers})
				}
				s.submit(noop)
				s.close()
			}
		},
	}
}

func newCountersFeature() feature {
	const readCount = 100_000
	return feature{
		name: "Counters", operationCount: readCount, isUnranked: true,
		workerCounts: []int{cpuCount}, excluded: "ants|conc|errgroup|goroutines|channel",
		run: func(s session) {
			var total uint64
			for range readCount {
				if p := s.pond; p != nil {
					total += p.SubmittedTasks() + p.WaitingTasks() + p.SuccessfulTasks() + p.FailedTasks() + p.DroppedTasks()
				} else {
					total += uint64(s.tpviz.Counters().Submitted)
				}
			}
			runtime.KeepAlive(total)
		},
	}
}
