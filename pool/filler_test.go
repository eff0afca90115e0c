package pool

import (
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

func TestDetectedBlockGetsAFillerThatIsHeldOnResume(t *testing.T) {
	p := startPool(t, Config{ActiveLimit: 1})
	release := blockWorkers(t, p, 1)
	var stop atomic.Bool
	defer stop.Store(true)
	requireNoError(t, p.SubmitTask(background, func(task *Task) error {
		for task.Checkpoint() == nil && !stop.Load() {
			runtime.Gosched()
		}
		return nil
	}))
	waitUntil(t, p, "a filler runs", func(s Stats) bool { return s.Blocked == 1 && s.Running == 1 && s.Workers[1].Filler })
	submitProbeTask(t, p)
	release()
	waitUntil(t, p, "one is held", func(s Stats) bool { return s.Blocked == 0 && s.Running == 1 && s.Held == 1 })
	for _, kind := range []EventKind{FillerReleased, WorkerResumed, WorkerHeld} {
		if !slices.ContainsFunc(p.Events(0), func(e Event) bool { return e.Kind == kind }) {
			t.Errorf("no event of kind %d in %+v", kind, p.Events(0))
		}
	}
}

func TestFillersSettingDecidesWhichBlocksReleaseAPermit(t *testing.T) {
	p := startPool(t, Config{ActiveLimit: 1, Fillers: FillNone})
	released := make(chan struct{})
	defer close(released)
	requireNoError(t, p.SubmitTask(background, func(task *Task) error { task.Blocking(func() { <-released }); return nil }))
	waitUntil(t, p, "the first blocks", func(s Stats) bool { return s.Blocked == 1 })
	requireNoError(t, p.Submit(func() { <-released }))
	ran := submitProbeTask(t, p)
	for i, next := range []Fillers{FillDeclared, FillSensed} {
		before := p.Stats().Waited[CauseBlockedSlot]
		waitUntil(t, p, "a blocked worker keeps its permit", func(s Stats) bool {
			return s.Blocked == i+1 && s.Queued == 2-i && s.Waited[CauseBlockedSlot] > before
		})
		reconfigure(t, p, func(c *Config) { c.Fillers = next })
	}
	receive(t, ran, "the last task")
}

func TestCheckpointPausesLongTaskWhenLimitIsLowered(t *testing.T) {
	p := startPoolOn(t, newMachine(3), Config{Fillers: FillNone})
	var stop atomic.Bool
	defer stop.Store(true)
	var started sync.WaitGroup
	started.Add(3)
	for range 3 {
		requireNoError(t, p.SubmitTask(background, func(task *Task) error {
			started.Done()
			for task.Checkpoint() == nil && !stop.Load() {
				runtime.Gosched()
			}
			return nil
		}))
	}
	started.Wait()
	reconfigure(t, p, func(c *Config) { c.ActiveLimit = 1 })
	waitUntil(t, p, "two are held", func(s Stats) bool { return s.Held == 2 })
	stop.Store(true)
	waitUntilIdle(t, p)
}

// saturateCPUs keeps every CPU busy with the host program's own goroutines until the test ends.
func saturateCPUs(t testing.TB) {
	var stop atomic.Bool
	var spinners sync.WaitGroup
	for range 2 * runtime.GOMAXPROCS(0) {
		spinners.Go(func() {
			for !stop.Load() {
				continue
			}
		})
	}
	t.Cleanup(func() { stop.Store(true); spinners.Wait() })
}

var garbage atomic.Pointer[[]*int]

func TestCPUBoundTasksAreNotDetectedAsBlocked(t *testing.T) {
	for name, work := range map[string]func(){
		"with every P busy": func() { spinFor(15 * time.Millisecond) },
		"during garbage collection": func() {
			for range 40 {
				garbage.Store(new(make([]*int, 1<<16)))
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			p := startPool(t, Config{ActiveLimit: 2})
			if name == "with every P busy" {
				saturateCPUs(t)
			}
			var inside concurrencyGauge
			for range 40 {
				requireNoError(t, p.Submit(func() { inside.track(work) }))
			}
			drain(t, p)
			if inside.peak.Load() > 3 {
				t.Errorf("%d tasks ran at once under a limit of 2", inside.peak.Load())
			}
		})
	}
}

func TestBlockIsDetectedWhenGoSchedulerIsSaturated(t *testing.T) {
	p := startPool(t, Config{ActiveLimit: 1})
	saturateCPUs(t)
	blockWorkers(t, p, 1)
	receive(t, submitProbeTask(t, p), "the filler")
}

func BenchmarkFillerDelayWhenGoSchedulerIsSaturated(b *testing.B) {
	saturateCPUs(b)
	for b.Loop() {
		p := startPool(b, Config{ActiveLimit: 1})
		filled := make(chan struct{})
		requireNoError(b, p.Submit(func() { <-filled }))
		requireNoError(b, p.Submit(func() { close(filled) }))
		<-filled
	}
}

func TestGrowthRules(t *testing.T) {
	t.Run("in batches", func(t *testing.T) {
		p := startPoolOn(t, newMachine(8), Config{MinThreads: NoThreads, MaxThreads: 6, GrowthBatch: 4})
		for _, step := range []struct{ tasks, threads int }{{0, 0}, {1, 4}, {3, 4}, {1, 6}} {
			blockWorkers(t, p, step.tasks)
			if len(p.Stats().Workers) != step.threads {
				t.Fatalf("expected %d threads: %+v", step.threads, p.Stats())
			}
		}
	})
	t.Run("when the queue is full", func(t *testing.T) {
		p := startPoolOn(t, newMachine(2), Config{MinThreads: NoThreads, QueueLimit: 2, Growth: GrowWhenFull})
		blockWorkers(t, p, 1)
		ran := submitProbeTask(t, p)
		waitUntil(t, p, "CauseNotGrowing is charged", func(s Stats) bool { return s.Waited[CauseNotGrowing] > 0 && s.Created == 1 })
		submitProbeTask(t, p)
		submitProbeTask(t, p)
		receive(t, ran, "a second thread")
	})
}

func TestLoweringMaxThreadsRetiresWorkersAsTheyFinish(t *testing.T) {
	p := startPoolOn(t, newMachine(4), Config{})
	release := blockWorkers(t, p, 3)
	startTaskChain(t, p)
	reconfigure(t, p, func(c *Config) { c.MinThreads, c.MaxThreads = 1, 1 })
	release()
	waitUntil(t, p, "one thread is left", func(s Stats) bool { return len(s.Workers) == 1 })
	receive(t, submitProbeTask(t, p), "a task")
}

func TestWorkersThatResumeOnOneCPUAreRebalanced(t *testing.T) {
	p := startPoolOn(t, newMachine(4), Config{Fillers: FillDeclared})
	back, resumed, finished := make(chan struct{}), make(chan struct{}), make(chan struct{})
	defer close(finished)
	for i := range 4 {
		requireNoError(t, p.SubmitTask(background, func(task *Task) error {
			task.Blocking(func() { <-back })
			resumed <- struct{}{}
			<-finished
			return nil
		}, OnCPU(0)))
		waitUntil(t, p, "it blocks", func(s Stats) bool { return s.Blocked == i+1 })
	}
	for range 4 {
		back <- struct{}{}
		<-resumed
	}
	homes := map[int]bool{}
	for _, w := range p.Stats().Workers {
		homes[w.CPU] = true
	}
	if len(homes) != 4 {
		t.Errorf("four workers share CPUs %v", homes)
	}
}

func TestFanOutEndsWithAnyBlock(t *testing.T) {
	var streak blockStreak
	for i, step := range []struct {
		detectedCount, blockedCount int
		expected                    bool
	}{{2, 2, false}, {1, 3, false}, {1, 4, true}, {0, 4, true}, {1, 4, false}, {4, 8, true}} {
		streak.update(step.detectedCount, step.blockedCount)
		if actual := streak.isFanOut(step.blockedCount); actual != step.expected || streak.isFanOut(step.blockedCount-1) {
			t.Errorf("step %d: isFanOut() = %t, expected %t, and false once a block has ended", i, actual, step.expected)
		}
	}
}
