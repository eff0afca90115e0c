package pool

import (
	"bytes"
	"context"
	"errors"
	"iter"
	"runtime/pprof"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

func TestKindOfWorkerFollowsTheConfig(t *testing.T) {
	for _, c := range []struct {
		config   Config
		workers  Workers
		affinity Affinity
	}{
		{Config{}, GoroutineWorkers, NoAffinity},
		{Config{Affinity: NoAffinity}, GoroutineWorkers, NoAffinity},
		{Config{Affinity: HardAffinity}, ThreadWorkers, HardAffinity},
		{Config{Affinity: SoftAffinity}, ThreadWorkers, SoftAffinity},
		{Config{Workers: ThreadWorkers}, ThreadWorkers, HardAffinity},
		{Config{Workers: ThreadWorkers, Affinity: NoAffinity}, ThreadWorkers, NoAffinity},
	} {
		p, err := New(c.config)
		drainOnCleanup(t, p, err)
		requireNoError(t, p.Reconfigure(p.Config()))
		receive(t, submitProbeTask(t, p), "a task")
		actual, hasThread := p.Config(), p.Stats().Workers[0].ThreadID != 0
		if actual.Workers != c.workers || actual.Affinity != c.affinity || hasThread && c.workers == GoroutineWorkers {
			t.Errorf("%+v gives %+v, and a worker has a thread: %v", c.config, actual, hasThread)
		}
		if p.Reconfigure(Config{Workers: GoroutineWorkers + ThreadWorkers - c.workers}) == nil {
			t.Errorf("%+v: Reconfigure changed the kind of worker", c.config)
		}
		if err := p.Reconfigure(Config{Affinity: HardAffinity}); (err == nil) != (c.workers == ThreadWorkers) {
			t.Errorf("%+v: Reconfigure with HardAffinity returned %v", c.config, err)
		}
	}
	if _, err := New(Config{Workers: GoroutineWorkers, Affinity: HardAffinity}); err == nil || !strings.Contains(err.Error(), "ThreadWorkers") {
		t.Errorf("New with pinned goroutines returned %v", err)
	}
}

func TestPullIteratorFromOutsideWorksInATask(t *testing.T) {
	requireWorkers(t, GoroutineWorkers)
	next, stop := iter.Pull(slices.Values([]int{7}))
	defer stop()
	value, err := startPool(t, Config{}).Go(background, func(*Task) (int, error) { value, _ := next(); return value, nil }).Wait(background)
	if value != 7 || err != nil {
		t.Errorf("Wait = %d, %v", value, err)
	}
}

func TestPoolRunsOnASynctestBubblesClock(t *testing.T) {
	requireWorkers(t, GoroutineWorkers)
	const taskCount, sleepDuration = 200, 1000 * time.Hour
	synctest.Test(t, func(t *testing.T) {
		p, startTime := startPool(t, Config{ActiveLimit: 2}), time.Now()
		g := p.Group(t.Context())
		for range taskCount {
			g.Go(func(*Task) error { time.Sleep(sleepDuration); return nil })
			g.Go(noopTask, After(time.Hour))
		}
		requireNoError(t, g.Wait())
		if elapsed := time.Since(startTime); elapsed < sleepDuration || elapsed > sleepDuration+time.Minute {
			t.Errorf("%d concurrent sleeps of %v took %v", taskCount, sleepDuration, elapsed)
		}
	})
}

func TestEveryBlockIsDetectedWhenGoSchedulerIsSaturated(t *testing.T) {
	p := startPool(t, Config{ActiveLimit: 2})
	saturateCPUs(t)
	const taskCount = 100
	var started sync.WaitGroup
	started.Add(taskCount)
	runTasks(t, p, taskCount, func(*Task) error { started.Done(); started.Wait(); return nil })
	for _, event := range p.Events(0) {
		if event.Kind == FillerReleased && event.Took < presumeDelays[runtimeRunQueueBusy] {
			return
		}
	}
	t.Error("every block was presumed after a delay instead of observed")
}

func TestChildrenRunBehindMoreParentsThanMaxThreads(t *testing.T) {
	p := startPoolOn(t, newMachine(2), Config{MaxThreads: 32})
	release := blockWorkers(t, p, 1)
	defer release()
	runTasks(t, p, 200, func(*Task) error {
		childDone := make(chan struct{})
		err := p.Submit(func() { close(childDone) })
		<-childDone
		return err
	})
}

func TestCancelledTasksResolveAndFreeTheQueueWithoutAWorker(t *testing.T) {
	const queueLimit = 4
	for name, submit := range map[string]func(p *Pool, ctx context.Context, onDone Option){
		"SubmitTask": func(p *Pool, ctx context.Context, onDone Option) { _ = p.SubmitTask(ctx, noopTask, onDone) },
		"Go":         func(p *Pool, ctx context.Context, onDone Option) { p.Go(ctx, returnOne, onDone, WithPriority(Low)) },
		"Group":      func(p *Pool, ctx context.Context, onDone Option) { p.Group(ctx).Go(noopTask, onDone, OnCPU(1)) },
		"After":      func(p *Pool, ctx context.Context, onDone Option) { _ = p.SubmitTask(ctx, noopTask, onDone, After(0)) },
	} {
		for _, submitsAtOnce := range []bool{false, true} {
			t.Run(name, func(t *testing.T) {
				p := startPoolOn(t, newMachine(2), withOneWorker(Config{QueueLimit: queueLimit + 1}))
				blockWorkers(t, p, 1)
				ctx, cancel := context.WithCancel(background)
				results := make(chan error) // unbuffered: a submitter that called OnDone would deadlock
				submitProbeTask(t, p)
				for range queueLimit {
					submit(p, ctx, OnDone(func(err error) { results <- err }))
				}
				waitUntil(t, p, "the queue is full", func(s Stats) bool { return s.Queued == queueLimit+1 })
				cancel()
				if submitsAtOnce {
					requireNoError(t, p.TrySubmit(func() {}))
				}
				for range queueLimit {
					if err := receive(t, results, "a cancelled task"); !errors.Is(err, context.Canceled) {
						t.Errorf("OnDone received %v", err)
					}
				}
				waitUntil(t, p, "only the other tasks are queued", func(s Stats) bool { return s.Cancelled == queueLimit && s.Queued > 0 && s.Queued <= 2 })
			})
		}
	}
}

// readOwnLabels returns the pprof labels of the calling goroutine.
func readOwnLabels() string {
	var profile bytes.Buffer
	_ = pprof.Lookup("goroutine").WriteTo(&profile, 1)
	for stack := range strings.SplitSeq(profile.String(), "\n\n") {
		if strings.Contains(stack, "readOwnLabels") {
			_, labels, _ := strings.Cut(stack, "# labels: ")
			labels, _, _ = strings.Cut(labels, "\n")
			return labels
		}
	}
	return "no stack"
}

func TestTaskHasItsContextsProfilerLabels(t *testing.T) {
	p, labels := startPool(t, Config{MinThreads: NoThreads, MaxThreads: 1}), make(chan string, 1)
	for _, name := range []string{"first", "second"} {
		pprof.Do(background, pprof.Labels("request", name), func(ctx context.Context) {
			requireNoError(t, p.SubmitTask(ctx, func(*Task) error {
				_, err := p.Go(background, returnOne).Wait(background) // runs on this worker, without labels
				labels <- readOwnLabels()
				return err
			}))
			if actual, expected := receive(t, labels, "the task"), `{"request":"`+name+`"}`; actual != expected {
				t.Errorf("the task's labels are %s, expected %s", actual, expected)
			}
			requireNoError(t, p.Submit(func() { labels <- readOwnLabels() }))
			if actual := receive(t, labels, "the function"); actual != "" {
				t.Errorf("a function without a context has the labels %s", actual)
			}
		})
	}
}

func TestDefaultLimitUsesNearlyAllOfAQuota(t *testing.T) {
	for quota, expected := range map[float64]float64{0: 0, 0.3: 1, 1: 1, 1.04: 1, 1.5: 2, 1.9: 2, 16.5: 16} {
		if actual := roundQuota(quota); actual != expected {
			t.Errorf("roundQuota(%v) = %v, expected %v", quota, actual, expected)
		}
	}
}

func TestNilTaskIsRefusedByEveryMethod(t *testing.T) {
	p := startPool(t, Config{})
	g := p.Group(background)
	g.Go(nil)
	_, futureErr := p.Go[int](background, nil).Wait(background)
	for i, err := range []error{p.Submit(nil), p.TrySubmit(nil), p.SubmitTask(background, nil), futureErr, g.Wait()} {
		if !errors.Is(err, errNilTask) {
			t.Errorf("method %d returned %v", i, err)
		}
	}
}

func TestTaskRunsAfterEveryWorkerHasRetired(t *testing.T) {
	p := startPool(t, Config{MinThreads: NoThreads, IdleTimeout: time.Millisecond})
	for range 5 {
		receive(t, submitProbeTask(t, p), "a task")
		waitUntil(t, p, "no worker is left", func(s Stats) bool { return len(s.Workers) == 0 })
	}
}

func TestColdPoolKeepsItsLimitUnderSimultaneousSubmitters(t *testing.T) {
	const limit, submitterCount = 10, 33
	for name, config := range map[string]Config{"MaxThreads": {MaxThreads: limit}, "ActiveLimit": {ActiveLimit: limit, Fillers: FillDeclared}} {
		config.MinThreads = NoThreads
		p := startPoolOn(t, newMachine(16), config)
		var gauge concurrencyGauge
		var submitters sync.WaitGroup
		start := make(chan struct{})
		for range submitterCount {
			submitters.Go(func() {
				<-start
				_ = p.Submit(func() { gauge.track(func() { time.Sleep(time.Millisecond) }) })
			})
		}
		close(start)
		submitters.Wait()
		s := drain(t, p)
		if gauge.peak.Load() > limit || s.Completed != submitterCount {
			t.Errorf("%s: %d tasks ran at once, and %d completed", name, gauge.peak.Load(), s.Completed)
		}
	}
}

func TestDeclaredBlockAfterShortOnesGetsAFiller(t *testing.T) {
	p := startPoolOn(t, newMachine(1), Config{Fillers: FillDeclared})
	for range 20 {
		filled := make(chan struct{})
		requireNoError(t, runTask(t, p, func(task *Task) error {
			for range 100 {
				task.Blocking(func() {})
			}
			err := p.Submit(func() { close(filled) })
			task.Blocking(func() { <-filled })
			return err
		}))
	}
}

func TestCountersMatchStatsWithoutAllocating(t *testing.T) {
	p := startPool(t, Config{})
	requireNoError(t, runTask(t, p, func(task *Task) error { task.Fork(noopTask); return nil }))
	waitUntilIdle(t, p)
	if actual := p.Counters(); actual != (Counters{Submitted: 2, Completed: 2}) {
		t.Errorf("Counters = %+v", actual)
	}
	if allocationCount := testing.AllocsPerRun(100, func() { p.Counters() }); allocationCount > 0 {
		t.Errorf("Counters allocates %v times", allocationCount)
	}
}
