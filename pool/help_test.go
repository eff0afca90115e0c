package pool

import (
	"errors"
	"runtime"
	"sync"
	"testing"
	"time"
)

func noopTask(*Task) error         { return nil }
func returnOne(*Task) (int, error) { return 1, nil }

// runTask runs a task and waits for its result.
func runTask(t *testing.T, p *Pool, task Func) error {
	t.Helper()
	result := make(chan error, 1)
	requireNoError(t, p.SubmitTask(background, task, OnDone(func(err error) { result <- err })))
	return receive(t, result, "the task")
}

func TestTheOnlyWorkerWaitsForTriggeredTasks(t *testing.T) {
	p := startPool(t, withOneWorker(Config{}))
	requireNoError(t, runTask(t, p, func(*Task) error {
		if _, err := p.Go(background, returnOne, After(time.Millisecond)).Wait(background); err != nil {
			return err
		}
		g := p.Group(background)
		g.Go(noopTask, After(time.Millisecond))
		g.Go(noopTask, After(2*time.Millisecond))
		return g.Wait()
	}))
}

func TestWaiterRunsTasksAddedToItsGroupLater(t *testing.T) {
	p := startPool(t, Config{MaxThreads: 2, ActiveLimit: 2, Fillers: FillDeclared})
	g, started, grow, grown := p.Group(background), make(chan struct{}), make(chan struct{}), make(chan struct{})
	g.Go(func(*Task) error {
		close(started)
		<-grow
		g.Go(func(*Task) error { close(grown); return nil })
		<-grown
		return nil
	})
	receive(t, started, "the first task")
	waiter := p.Go(background, func(*Task) (int, error) { return 0, g.Wait() })
	waitUntil(t, p, "the waiter waits", func(s Stats) bool {
		return s.Workers[0].Declared || s.Workers[1].Declared
	})
	close(grow)
	receive(t, waiter.Done(), "the group")
}

func TestWaiterReleasesItsPermitToAPausedWorker(t *testing.T) {
	p := startPool(t, Config{ActiveLimit: 2, Fillers: FillNone})
	started, wait := make(chan struct{}, 2), make(chan struct{})
	long := p.Go(background, func(task *Task) (int, error) {
		started <- struct{}{}
		for !isClosed(wait) {
			_ = task.Checkpoint()
			runtime.Gosched()
		}
		return 0, nil
	})
	receive(t, started, "the long task")
	waiter := p.Go(background, func(*Task) (int, error) {
		started <- struct{}{}
		<-wait
		return long.Wait(background)
	})
	receive(t, started, "the waiter")
	reconfigure(t, p, func(c *Config) { c.ActiveLimit = 1 })
	waitUntil(t, p, "the long task is held", func(s Stats) bool { return s.Held == 1 })
	close(wait)
	receive(t, waiter.Done(), "the waiter to end")
}

func TestTasksRunByTheirWaiterLeaveTheQueue(t *testing.T) {
	for _, limit := range []int{1, 8} {
		p := startPool(t, withOneWorker(Config{QueueLimit: limit, WhenFull: Reject}))
		others := limit / 2
		requireNoError(t, runTask(t, p, func(*Task) error {
			for range others {
				if err := p.Submit(func() {}); err != nil {
					return err
				}
			}
			for range 1000 {
				if _, err := p.Go(background, returnOne).Wait(background); err != nil {
					return err
				}
			}
			return nil
		}))
		s := drain(t, p)
		if s.Completed != int64(1001+others) {
			t.Errorf("limit %d: %+v", limit, s)
		}
	}
}

func TestTasksRunInsideADeclaredWaitCountAsRunning(t *testing.T) {
	p := startPool(t, withOneWorker(Config{Fillers: FillDeclared}))
	declared := func() bool { return p.Stats().Workers[0].Declared }
	child := func(*Task) error {
		if declared() {
			return errors.New("a task ran on a worker that counts as blocked")
		}
		return nil
	}
	for name, wait := range map[string]Func{
		"join":  func(task *Task) error { task.Fork(child); return task.Join() },
		"group": func(*Task) error { g := p.Group(background); g.Go(child); return g.Wait() },
		"future": func(*Task) error {
			_, err := p.Go(background, func(task *Task) (int, error) { return 0, child(task) }).Wait(background)
			return err
		},
	} {
		if err := runTask(t, p, func(task *Task) (err error) {
			task.Blocking(func() {
				err = wait(task)
				if !declared() {
					err = errors.New("the declared wait ended early")
				}
			})
			return err
		}); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestEndlessNestingFailsTheTaskAndNotTheProcess(t *testing.T) {
	p := startPool(t, withOneWorker(Config{}))
	var chainTask Func
	chainTask = func(task *Task) error { task.Fork(chainTask); return nil }
	if err := runTask(t, p, chainTask); !errors.Is(err, errTooDeep) {
		t.Fatalf("got %v", err)
	}
}

func TestIdleWorkerReleasesCompletedForks(t *testing.T) {
	p := startPool(t, withOneWorker(Config{}))
	var collected sync.WaitGroup
	requireNoError(t, runTask(t, p, func(task *Task) error {
		for range 2 * maxIdleRingSize {
			task.Fork(noopTask)
		}
		collected.Add(1)
		runtime.AddCleanup(task.worker.forks.cells.Load().getCell(0).Load(), (*sync.WaitGroup).Done, &collected)
		return nil
	}))
	done := make(chan struct{})
	go func() { collected.Wait(); close(done) }()
	waitUntil(t, p, "the oldest fork is collected", func(Stats) bool { runtime.GC(); return isClosed(done) })
}
