package pool

import (
	"errors"
	"sync"
	"sync/atomic"
	"testing"
)

// joinMethods are the ways in which a task can start n children and wait for them.
var joinMethods = map[string]func(p *Pool, task *Task, n int, child Func) error{
	"fork": func(_ *Pool, task *Task, n int, child Func) error {
		for range n {
			task.Fork(child)
		}
		return task.Join()
	},
	"group": func(p *Pool, task *Task, n int, child Func) error {
		g := p.Group(task.Context())
		for range n {
			g.Go(child)
		}
		return g.Wait()
	},
	"futures": func(p *Pool, task *Task, n int, child Func) (failed error) {
		var futures []*Future[int]
		for range n {
			futures = append(futures, p.Go(task.Context(), func(t *Task) (int, error) { return 0, child(t) }))
		}
		for _, f := range futures {
			_, err := f.Wait(task.Context())
			failed = errors.Join(failed, err)
		}
		return failed
	},
}

func runTasks(t *testing.T, p *Pool, n int, task Func) {
	t.Helper()
	done := make(chan error, n)
	for range n {
		requireNoError(t, p.SubmitTask(background, task, OnDone(func(err error) { done <- err })))
	}
	for range n {
		requireNoError(t, receive(t, done, "a parent"))
	}
}

func TestNestedJoinsFinishOnTwoThreadsEvenUnderALock(t *testing.T) {
	for name, join := range joinMethods {
		for _, locked := range []bool{false, true} {
			t.Run(name, func(t *testing.T) {
				p := startPoolOn(t, newMachine(2), Config{MaxThreads: 2})
				var lock sync.Mutex
				var children atomic.Int64
				runTasks(t, p, 100, func(task *Task) error {
					if locked {
						lock.Lock()
						defer lock.Unlock()
					}
					return join(p, task, 10, func(*Task) error { children.Add(1); return nil })
				})
				s := drain(t, p)
				if children.Load() != 1000 || s.Completed != 1100 || s.PeakThreads > 2 {
					t.Errorf("%d children ran: %+v", children.Load(), s)
				}
			})
		}
	}
}

func TestForkTreeIsCountedAndPropagatesItsError(t *testing.T) {
	p := startPoolOn(t, newMachine(4), Config{})
	leafErr := errors.New("leaf failed")
	var leaves atomic.Int64
	var tree func(depth int) Func
	tree = func(depth int) Func {
		return func(task *Task) error {
			if depth == 0 && leaves.Add(1) == 777 {
				return leafErr
			}
			for range 2 * min(depth, 1) {
				task.Fork(tree(depth - 1))
			}
			return nil // joined implicitly
		}
	}
	g := p.Group(background)
	g.Go(tree(12))
	if err := g.Wait(); !errors.Is(err, leafErr) || leaves.Load() != 1<<12 {
		t.Errorf("%v after %d leaves", err, leaves.Load())
	}
	s := drain(t, p)
	if s.Submitted != 1<<13-1 || s.Failed != 13 {
		t.Errorf("%+v", s)
	}
}

func TestForksAreVisibleInTheirCPUsQueue(t *testing.T) {
	p := startPoolOn(t, newMachine(2), withOneWorker(Config{}))
	seen, err := p.Go(background, func(task *Task) (Stats, error) {
		for range 5 {
			task.Fork(func(*Task) error { return nil })
		}
		return p.Stats(), nil
	}, OnCPU(1)).Wait(background)
	if err != nil || seen.CPUs[1].Queued != 5 || seen.Queued != 5 {
		t.Errorf("%v, %+v", err, seen)
	}
}

func TestMoreTasksBlockThanThereAreThreads(t *testing.T) {
	p := startPoolOn(t, newMachine(2), Config{MaxThreads: 5})
	released := make(chan struct{})
	for range 20 {
		requireNoError(t, p.Submit(func() { <-released }))
	}
	waitUntil(t, p, "max threads is the cause", func(s Stats) bool {
		return s.Blocked == 5 && s.Queued == 15 && s.Waited[CauseMaxThreads] > 0
	})
	close(released)
	s := drain(t, p)
	if s.PeakThreads != 5 || s.Completed != 20 {
		t.Errorf("%+v", s)
	}
}

func TestATaskSubmitsToItsOwnFullPool(t *testing.T) {
	p := startPool(t, withOneWorker(Config{QueueLimit: 1}))
	runTasks(t, p, 1, func(*Task) (err error) {
		for range 10 {
			err = errors.Join(err, p.Submit(func() {}))
		}
		return err
	})
	s := drain(t, p)
	if s.Completed != 11 {
		t.Errorf("%+v", s)
	}
}

func TestChildrenRunWhileParentsThatBlockOnThemKeepArriving(t *testing.T) {
	p := startPoolOn(t, newMachine(2), Config{QueueLimit: 8})
	runTasks(t, p, 200, func(*Task) error {
		child := make(chan struct{})
		err := p.Submit(func() { close(child) })
		<-child
		return err
	})
	s := drain(t, p)
	if s.PeakThreads > 32 {
		t.Errorf("%d threads", s.PeakThreads)
	}
}
