package main

import (
	"context"
	"runtime"
	"sync"

	"github.com/alitto/pond/v2"
	"github.com/panjf2000/ants/v2"
	conc "github.com/sourcegraph/conc/pool"
	"golang.org/x/sync/errgroup"

	"github.com/tpviz/tpviz/pool"
)

// session is one library, started and ready for a feature workload. A function is nil where the
// library has no counterpart.
type session struct {
	submit func(task func())
	// runGroup runs task for each index below count, as a group with a context, and waits.
	runGroup func(count int, task func(index int))
	// call runs one task elsewhere, and waits for its result.
	call  func(task func() int) int
	close func()

	tpviz *pool.Pool
	pond  pond.Pool
}

type role uint8

const (
	subject  role = iota // a configuration of tpviz
	peer                 // a library that tpviz is compared with
	baseline             // no library: shown, but not ranked
)

// library opens sessions. tpviz ignores workerCount; a queueSize of 0 means the default.
type library struct {
	name string
	role role
	open func(workerCount, queueSize int) session
}

var (
	background = context.Background()
	cpuCount   = runtime.GOMAXPROCS(0)
)

var libraries = []library{
	{"tpviz", subject, func(_, queueSize int) session { return openTpviz(pool.Config{QueueLimit: queueSize}) }},
	{"tpviz threads", subject, func(_, queueSize int) session {
		return openTpviz(pool.Config{Affinity: pool.HardAffinity, QueueLimit: queueSize})
	}},
	{"pond", peer, openPond},
	{"ants", peer, openAnts},
	{"conc", peer, openConc},
	{"errgroup", peer, openErrgroup},
	{"goroutines", baseline, openGoroutines},
	{"a channel", baseline, openChannel},
}

func requireValue[T any](value T, err error) T {
	exitOnError(err)
	return value
}

func openTpviz(config pool.Config) session {
	p := requireValue(pool.New(config))
	return session{
		tpviz:  p,
		submit: func(task func()) { exitOnError(p.Submit(task)) },
		runGroup: func(count int, task func(int)) {
			g := p.Group(background)
			for index := range count {
				g.Go(func(*pool.Task) error { task(index); return nil })
			}
			exitOnError(g.Wait())
		},
		call: func(task func() int) int {
			return requireValue(p.Go(background, func(*pool.Task) (int, error) { return task(), nil }).Wait(background))
		},
		close: func() { exitOnError(p.Shutdown(background)) },
	}
}

func openPond(workerCount, queueSize int) session {
	var options []pond.Option
	if queueSize > 0 {
		options = append(options, pond.WithQueueSize(queueSize))
	}
	p, resultPool := pond.NewPool(workerCount, options...), sync.OnceValue(func() pond.ResultPool[int] { return pond.NewResultPool[int](workerCount) })
	return session{
		pond:   p,
		submit: func(task func()) { exitOnError(p.Go(task)) },
		runGroup: func(count int, task func(int)) {
			g := p.NewGroupContext(background)
			for index := range count {
				g.SubmitErr(func() error { task(index); return nil })
			}
			exitOnError(g.Wait())
		},
		call:  func(task func() int) int { return requireValue(resultPool().Submit(task).Wait()) },
		close: p.StopAndWait, // an idle result pool has no goroutine to stop
	}
}

// newSubmitOnlySession builds groups and calls from submit, as users of such a library do.
func newSubmitOnlySession(submit func(func()), closeSession func()) session {
	return session{
		submit: submit,
		runGroup: func(count int, task func(int)) {
			var pending sync.WaitGroup
			pending.Add(count)
			for index := range count {
				submit(func() { task(index); pending.Done() })
			}
			pending.Wait()
		},
		call: func(task func() int) int {
			result := make(chan int, 1)
			submit(func() { result <- task() })
			return <-result
		},
		close: closeSession,
	}
}

func openAnts(workerCount, _ int) session {
	p := requireValue(ants.NewPool(workerCount))
	return newSubmitOnlySession(func(task func()) { exitOnError(p.Submit(task)) }, p.Release)
}

func openConc(workerCount, _ int) session {
	p := conc.New().WithMaxGoroutines(workerCount)
	s := newSubmitOnlySession(p.Go, p.Wait)
	s.runGroup = func(count int, task func(int)) {
		g := conc.New().WithMaxGoroutines(workerCount)
		for index := range count {
			g.Go(func() { task(index) })
		}
		g.Wait()
	}
	return s
}

func openErrgroup(workerCount, _ int) session {
	var shared errgroup.Group
	shared.SetLimit(workerCount)
	return session{
		submit: func(task func()) { shared.Go(func() error { task(); return nil }) },
		runGroup: func(count int, task func(int)) {
			g, _ := errgroup.WithContext(background)
			g.SetLimit(workerCount)
			for index := range count {
				g.Go(func() error { task(index); return nil })
			}
			exitOnError(g.Wait())
		},
		close: func() { exitOnError(shared.Wait()) },
	}
}

func openGoroutines(int, int) session {
	return newSubmitOnlySession(func(task func()) { go task() }, func() {})
}

func openChannel(workerCount, queueSize int) session {
	if queueSize == 0 {
		queueSize = boundedQueueSize
	}
	tasks := make(chan func(), queueSize)
	for range workerCount {
		go func() {
			for task := range tasks {
				task()
			}
		}()
	}
	return newSubmitOnlySession(func(task func()) { tasks <- task }, func() { close(tasks) })
}

// runConcurrently calls fn on count goroutines, and waits for them.
func runConcurrently(count int, fn func()) {
	var goroutines sync.WaitGroup
	for range count {
		goroutines.Go(fn)
	}
	goroutines.Wait()
}
