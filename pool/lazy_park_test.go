package pool

import (
	"context"
	"runtime"
	"sync"
	"testing"
	"time"

	"github.com/tpviz/tpviz/internal/sched"
)

// In these tests a task has starved, and nothing has rescheduled since. So NeedsReschedule is
// clear, and only the pairing described at lazyWorkers can wake a worker.

// startStarvedPool returns a pool whose one worker is blocked until release, with a task queued behind it.
func startStarvedPool(t *testing.T) (p *Pool, release func()) {
	t.Helper()
	requireWorkers(t, GoroutineWorkers)
	p = startPoolOn(t, newMachine(1), Config{})
	disableBlockDetector(p)
	release = blockWorkers(t, p, 1)
	submitProbeTask(t, p)
	return p, release
}

func TestLazyParkSeesATaskSubmittedJustBeforeIt(t *testing.T) {
	p, release := startStarvedPool(t)
	ran := make(chan struct{})
	submitOnce := sync.OnceFunc(func() {
		var submitter sync.WaitGroup
		submitter.Go(func() { _ = p.Submit(func() { close(ran) }) })
		submitter.Wait()
	})
	defer perturbation.Store(nil)
	perturbation.Store(new(func() {
		if w := p.getCurrentWorker(); w != nil && w.isInScheduler.Load() {
			submitOnce()
		}
	}))
	release()
	receive(t, ran, "the task that was submitted while the worker parked")
}

func TestLazyParkLetsNoHandOffOvertakeAQueuedTask(t *testing.T) {
	p, release := startStarvedPool(t)
	order, submittedCount := make(chan int, 2), 0
	defer perturbation.Store(nil)
	perturbation.Store(new(func() { // just before and just after the worker fills its slot
		if w := p.getCurrentWorker(); w != nil && w.isInScheduler.Load() && submittedCount < cap(order) {
			index := submittedCount
			submittedCount++
			var submitter sync.WaitGroup
			submitter.Go(func() { _ = p.Submit(func() { order <- index }) })
			submitter.Wait()
		}
	}))
	release()
	if first := receive(t, order, "a task"); first != 0 {
		t.Errorf("task %d ran first, expected task 0", first)
	}
}

func TestLazyParkEndsForAFork(t *testing.T) {
	requireWorkers(t, GoroutineWorkers)
	p := startPoolOn(t, newMachine(2), Config{})
	disableBlockDetector(p)
	hasDeque, mayFork, stolen := make(chan struct{}), make(chan struct{}), make(chan struct{})
	release := blockWorkers(t, p, 1)
	requireNoError(t, p.SubmitTask(background, func(task *Task) error {
		task.worker.openDeque() // now, since it takes the scheduler lock
		close(hasDeque)
		<-mayFork
		task.Fork(func(*Task) error { close(stolen); return nil })
		<-stolen
		return nil
	}))
	receive(t, hasDeque, "the parent")
	submitProbeTask(t, p)
	release()
	waitUntilLazilyParked(t, p)
	close(mayFork)
	receive(t, stolen, "the fork to be stolen")
}

// waitUntilLazilyParked needs the block detector to be disabled, since a poll ends that state.
func waitUntilLazilyParked(t *testing.T, p *Pool) {
	t.Helper()
	for deadline := time.Now().Add(waitTimeout); !p.scheduler.lazy.mayBeOccupied.Load(); runtime.Gosched() {
		if time.Now().After(deadline) {
			t.Fatalf("no worker parked lazily within %v", waitTimeout)
		}
	}
}

func TestHandOffUsesNoQueueAndIsCounted(t *testing.T) {
	requireWorkers(t, GoroutineWorkers)
	p := startPoolOn(t, newMachine(1), Config{})
	disableBlockDetector(p)
	receive(t, submitProbeTask(t, p), "the first task")
	waitUntilLazilyParked(t, p)
	admitted := p.admitted.Load()
	_, err := p.Go(background, returnOne).Wait(background)
	requireNoError(t, err)
	if actual := p.admitted.Load(); actual != admitted {
		t.Errorf("%d tasks were admitted to the queues, expected %d", actual, admitted)
	}
	if actual, expected := p.Counters(), (Counters{Submitted: 2, Completed: 2}); actual != expected {
		t.Errorf("the counters are %+v, expected %+v", actual, expected)
	}
}

// hookContext calls onErr whenever its error is read.
type hookContext struct {
	context.Context
	onErr func()
}

func (c hookContext) Err() error {
	c.onErr()
	return nil
}

func TestLazyParkSeesATaskThatWasBeingRequeued(t *testing.T) {
	p := startPoolOn(t, newMachine(1), Config{})
	disableBlockDetector(p)
	blockWorkers(t, p, 1)
	foundWhilePopped := true
	ctx := &hookContext{background, func() {}}
	requireNoError(t, p.SubmitTask(ctx, noopTask))
	ctx.onErr = sync.OnceFunc(func() { foundWhilePopped = p.hasQueuedTasks() })
	p.compactQueue(0, sched.Normal, nil)
	if found := p.hasQueuedTasks(); foundWhilePopped || !found {
		t.Errorf("hasQueuedTasks() = %t while the task was popped and %t afterwards, expected false and true", foundWhilePopped, found)
	}
}
