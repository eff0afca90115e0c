package pool

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

func TestShutdownReleasesBlockedSubmitters(t *testing.T) {
	p := startPool(t, withOneWorker(Config{QueueLimit: 1}))
	blockWorkers(t, p, 1)
	requireNoError(t, p.Submit(func() {}))
	refused := make(chan error)
	for range 3 {
		go func() { refused <- p.Submit(func() { t.Error("a refused task ran") }) }()
	}
	waitUntil(t, p, "a submitter waits", func(Stats) bool { return p.dequeueFlags.Load()&submitterWaiting != 0 })
	ctx, cancel := context.WithTimeout(background, time.Millisecond)
	defer cancel()
	if err := p.Shutdown(ctx); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("Shutdown with a blocked worker = %v", err)
	}
	for range 3 {
		err := receive(t, refused, "a submitter")
		if !errors.Is(err, ErrClosed) {
			t.Errorf("Submit = %v", err)
		}
	}
}

func TestCancelResolvesEveryWaitingTask(t *testing.T) {
	p := startPool(t, withOneWorker(Config{}))
	started := make(chan struct{})
	running := p.Go(background, func(task *Task) (int, error) {
		task.Fork(func(*Task) error { t.Error("a cancelled fork ran"); return nil })
		close(started)
		for task.Checkpoint() == nil {
			time.Sleep(time.Millisecond)
		}
		return 0, task.Join()
	})
	<-started
	futures := []*Future[int]{running}
	for _, option := range []Option{NoWait(), WithPriority(Low), After(time.Hour), AfterReceive(make(chan int), nil)} {
		futures = append(futures, p.Go(background, func(*Task) (int, error) { return 1, nil }, option))
	}
	requireNoError(t, p.Submit(func() { t.Error("a cancelled task ran") }))
	if cancelled, err := p.Cancel(background); cancelled != 6 || err != nil {
		t.Errorf("Cancel = %d, %v", cancelled, err)
	}
	for i, f := range futures {
		if _, err := f.Wait(background); !errors.Is(err, ErrCancelled) {
			t.Errorf("future %d: %v", i, err)
		}
	}
}

func TestShutdownTwiceWhileTenSubmit(t *testing.T) {
	for round := range 40 {
		p := startPool(t, Config{QueueLimit: 8, WhenFull: []WhenFull{Block, CallerRuns}[round%2]})
		var accepted, ran atomic.Int64
		var all sync.WaitGroup
		for range 10 {
			all.Go(func() {
				for p.Submit(func() { ran.Add(1) }) == nil {
					accepted.Add(1)
				}
			})
		}
		all.Go(func() { _ = p.Shutdown(background) })
		drain(t, p)
		atShutdown := ran.Load()
		all.Wait()
		if accepted.Load() != atShutdown {
			t.Fatalf("%d accepted, but %d had run when Shutdown returned", accepted.Load(), atShutdown)
		}
		if _, err := p.Go(background, func(*Task) (int, error) { return 1, nil }).Wait(background); !errors.Is(err, ErrClosed) {
			t.Fatalf("a future after shutdown: %v", err)
		}
	}
}

func TestShutdownFromATaskDoesNotHang(t *testing.T) {
	p := startPool(t, Config{})
	_, err := p.Go(background, func(*Task) (int, error) { return 0, p.Shutdown(background) }).Wait(background)
	if !errors.Is(err, errOwnTask) {
		t.Errorf("Shutdown = %v", err)
	}
}

func TestShutdownWaitsForATimer(t *testing.T) {
	p := startPool(t, Config{MinThreads: NoThreads})
	ran := submitProbeTask(t, p, After(20*time.Millisecond))
	drain(t, p)
	if !isClosed(ran) {
		t.Error("the task was lost")
	}
}

func TestGaugesReadZeroAfterIdlingAndShutdown(t *testing.T) {
	p := startPoolOn(t, newMachine(4), Config{MinThreads: 1, IdleTimeout: time.Millisecond})
	blockWorkers(t, p, 6)()
	waitUntil(t, p, "all but one retire", func(s Stats) bool { return len(s.Workers) == 1 && s.Idle == 1 })
	s := drain(t, p)
	if s.Running|s.Blocked|s.Held|s.Idle|s.Queued|len(s.Workers) != 0 || s.Completed != 6 || s.PeakThreads < 6 {
		t.Errorf("%+v", s)
	}
}
