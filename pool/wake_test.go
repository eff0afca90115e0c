package pool

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tpviz/tpviz/internal/sched"
)

// forEachQueueMode runs a test with the block detector on and off, for each way that tasks reach workers.
func forEachQueueMode(t *testing.T, config Config, test func(*testing.T, *Pool)) {
	for _, detecting := range []bool{true, false} {
		for _, a := range []struct{ name, value string }{{"steal", "true"}, {"steal", "false"}, {"queues", "shared"}} {
			t.Run(fmt.Sprintf("detecting=%v,%s=%s", detecting, a.name, a.value), func(t *testing.T) {
				config := config
				requireNoError(t, config.Set(a.name, a.value))
				p := startPoolOn(t, newMachine(2), config)
				if !detecting {
					disableBlockDetector(p)
				}
				test(t, p)
			})
		}
	}
}

func TestWakeForEverySingleTask(t *testing.T) {
	for _, limit := range []int{1, 2} {
		forEachQueueMode(t, Config{ActiveLimit: limit}, func(t *testing.T, p *Pool) {
			gaps := rand.New(rand.NewPCG(1, 2))
			ran := make(chan struct{}, 1)
			for range 9000 { // 108,000 over the twelve pools
				requireNoError(t, p.Submit(func() { ran <- struct{}{} }))
				// Polling returns before the worker has parked.
				for start := time.Now(); len(ran) == 0 && time.Since(start) < 50*time.Microsecond; {
					continue
				}
				receive(t, ran, "the task")
				spinFor(time.Duration(gaps.IntN(1 << gaps.IntN(14))))
			}
		})
	}
}

// enablePerturbation delays threads at random inside the protocol until the test ends.
func enablePerturbation(t *testing.T) {
	t.Cleanup(func() { perturbation.Store(nil) })
	perturbation.Store(new(func() {
		switch rand.IntN(32) {
		case 0:
			time.Sleep(100 * time.Microsecond)
		case 1, 2, 3, 4, 5, 6:
			spinFor(time.Duration(rand.IntN(40)) * time.Microsecond)
		}
	}))
}

func TestWakeForEveryShortBurstWhenPerturbed(t *testing.T) {
	enablePerturbation(t)
	forEachQueueMode(t, Config{ActiveLimit: 1, QueueLimit: 2}, func(t *testing.T, p *Pool) {
		gaps := rand.New(rand.NewPCG(3, 4))
		ran := make(chan struct{}, 4)
		for round := range 300 {
			burst := 2 + round%3
			if round == 150 {
				reconfigure(t, p, func(c *Config) { c.ActiveLimit = 2 })
			}
			go func() {
				for range burst {
					spinFor(time.Duration(gaps.IntN(1 << gaps.IntN(16))))
					_ = p.Submit(func() { ran <- struct{}{} })
				}
			}()
			for range burst {
				receive(t, ran, "a task")
			}
		}
	})
}

// The test is a submitter that read NeedsReschedule as false before its ring slot became visible.
func TestWakeForAPushThatBecomesVisibleLate(t *testing.T) {
	forEachQueueMode(t, Config{ActiveLimit: 1}, func(t *testing.T, p *Pool) {
		ran := make(chan struct{})
		r := p.cpuQueues[p.core.SelectQueue(uint32(p.admit(0)), p.core.Settings())].byPriority[sched.Normal].producerRing.Load()
		slot, _ := r.getSlot(r.tail.Add(positionStep) - positionStep)
		p.scheduler.lockAndReschedule()
		atomic.StorePointer(slot, funcEntry(func() { close(ran) }).word)
		receive(t, ran, "the task")
	})
}

func TestWakeBothOfTwoTasksThatWaitForEachOther(t *testing.T) {
	forEachQueueMode(t, Config{MinThreads: 1, ActiveLimit: 2, IdleTimeout: time.Millisecond}, func(t *testing.T, p *Pool) {
		for round := range 200 {
			if round%20 == 0 {
				waitUntil(t, p, "one worker idles", func(s Stats) bool { return s.Idle == 1 && len(s.Workers) == 1 })
			}
			meet, met := make(chan struct{}), make(chan struct{})
			requireNoError(t, p.Submit(func() { meet <- struct{}{} }))
			requireNoError(t, p.Submit(func() { <-meet; close(met) }))
			receive(t, met, "both tasks to start")
		}
	})
}

func TestWakeOneWorkerPerPermitForABurst(t *testing.T) {
	const permitCount = 16
	p := startPoolOn(t, newMachine(permitCount), Config{MinThreads: 1})
	disableBlockDetector(p)
	for range 20 {
		var all sync.WaitGroup
		all.Add(permitCount)
		done := make(chan struct{}, permitCount)
		for range permitCount {
			requireNoError(t, p.Submit(func() { all.Done(); all.Wait(); done <- struct{}{} }))
		}
		for range permitCount {
			receive(t, done, "all of the burst to run at once")
		}
	}
}

func TestWakeAPeerForATaskThatItsSubmitterWaitsOn(t *testing.T) {
	p := startPoolOn(t, newMachine(2), Config{})
	disableBlockDetector(p)
	for range 20 {
		done := make(chan struct{})
		requireNoError(t, p.Submit(func() {
			child := make(chan struct{})
			_ = p.Submit(func() { close(child) })
			<-child
			close(done)
		}))
		receive(t, done, "the child")
	}
}

func TestWakeAPeerForAFork(t *testing.T) {
	p := startPoolOn(t, newMachine(2), Config{})
	disableBlockDetector(p)
	done := make(chan error)
	requireNoError(t, p.SubmitTask(background, func(task *Task) error {
		stolen := make(chan struct{})
		task.Fork(func(*Task) error { close(stolen); return nil })
		<-stolen
		return nil
	}, OnDone(func(err error) { done <- err })))
	requireNoError(t, receive(t, done, "the fork to be stolen"))
}

func TestWakeAFillerForADeclaredBlock(t *testing.T) {
	p := startPoolOn(t, newMachine(1), Config{Fillers: FillDeclared})
	disableBlockDetector(p)
	queued, filled := make(chan struct{}), make(chan struct{})
	requireNoError(t, p.SubmitTask(background, func(task *Task) error {
		queued <- struct{}{}
		<-queued
		task.Blocking(func() { <-filled })
		return nil
	}))
	<-queued
	ran := submitProbeTask(t, p)
	queued <- struct{}{}
	receive(t, ran, "the filler")
	close(filled)
}

func TestWakeWhenMaxThreadsIsRaised(t *testing.T) {
	p := startPoolOn(t, newMachine(2), withOneWorker(Config{}))
	disableBlockDetector(p)
	blockWorkers(t, p, 1)
	ran := submitProbeTask(t, p)
	requireNoError(t, p.Reconfigure(Config{MaxThreads: 2, Affinity: NoAffinity}))
	receive(t, ran, "the queued task")
}

func TestWakeAReplacementForADeadWorker(t *testing.T) {
	p := startPoolOn(t, newMachine(1), withOneWorker(Config{OnPanic: ignoreExpectedPanic}))
	disableBlockDetector(p)
	release := blockWorkers(t, p, 1)
	requireNoError(t, p.Submit(runtime.Goexit))
	ran := submitProbeTask(t, p)
	release()
	receive(t, ran, "the task behind the crash")
}

func TestWakeBlockedSubmittersOnATinyQueue(t *testing.T) {
	enablePerturbation(t)
	forEachQueueMode(t, Config{QueueLimit: 1}, func(t *testing.T, p *Pool) {
		const submitterCount, tasksPerSubmitter = 3, 500
		var ran atomic.Int64
		done := make(chan error, submitterCount)
		for range submitterCount {
			go func() {
				var err error
				for i := 0; i < tasksPerSubmitter && err == nil; i++ {
					err = p.Submit(func() { ran.Add(1) })
				}
				done <- err
			}()
		}
		for range submitterCount {
			requireNoError(t, receive(t, done, "a submitter"))
		}
		drain(t, p)
		if ran.Load() != submitterCount*tasksPerSubmitter {
			t.Errorf("%d of %d tasks ran", ran.Load(), submitterCount*tasksPerSubmitter)
		}
	})
}

func TestAChainWakesNoPeerPerTask(t *testing.T) {
	p := startPoolOn(t, newMachine(4), Config{})
	chainLength := startTaskChain(t, p)
	const length = 100_000
	s := waitUntil(t, p, "the chain is long", func(Stats) bool { return chainLength.Load() > length })
	if s.Wakeups > s.Completed/10 {
		t.Errorf("%d wake-ups for %d tasks", s.Wakeups, s.Completed)
	}
}

func TestSparseTasksWakeOneWorkerAndDetectorSleeps(t *testing.T) {
	p := startPoolOn(t, newMachine(4), Config{})
	const tasks = 50
	for range tasks {
		receive(t, submitProbeTask(t, p), "a task")
		waitUntilIdle(t, p)
	}
	s := waitUntil(t, p, "the block detector stops polling", func(Stats) bool {
		p.scheduler.lock()
		defer p.scheduler.unlock()
		return !p.core.Poll.Armed
	})
	if s.Wakeups != tasks || s.FutileWakeups != 0 {
		t.Errorf("%d wake-ups, %d of them futile, for %d tasks", s.Wakeups, s.FutileWakeups, tasks)
	}
	for _, w := range s.Workers {
		if w.Completed != 0 && w.Completed != tasks {
			t.Errorf("the last worker to park should run every task, but one ran %d", w.Completed)
		}
	}
}
