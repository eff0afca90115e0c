package pool

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/tpviz/tpviz/internal/sched"
	"github.com/tpviz/tpviz/topology"
)

func TestEndlessTaskChainStarvesNoQueue(t *testing.T) {
	for _, stealing := range []Stealing{StealOn, StealOff} {
		p := startPoolOn(t, newMachine(4), Config{ActiveLimit: 1, Stealing: stealing, Fillers: FillNone})
		chainLength := startTaskChain(t, p, OnCPU(0))
		for cpu := range 4 {
			for _, priority := range []Priority{High, Normal, Low} {
				f := p.Go(background, func(*Task) (int64, error) { return chainLength.Load(), nil }, OnCPU(cpu), WithPriority(priority))
				queuedBy := chainLength.Load()
				receive(t, f.Done(), "the task from outside")
				if ranAt, _ := f.Wait(background); ranAt-queuedBy > 3*sched.FairnessInterval {
					t.Errorf("stealing %v, CPU %d, priority %d: waited for %d tasks of the chain", stealing, cpu, priority, ranAt-queuedBy)
				}
			}
		}
	}
}

func TestBusyPriorityStarvesNoOtherInUnattendedQueue(t *testing.T) {
	p := startPoolOn(t, newMachine(2), withOneWorker(Config{Fillers: FillNone}))
	const maxLength = 8 * sched.FairnessInterval
	var chainLength, away int
	var starved *Future[int]
	var chainTask Func
	ended := make(chan struct{})
	chainTask = func(*Task) error {
		spinFor(4 * shortTaskThreshold) // on the fast path, the worker would stay with the queue that it stole from
		chainLength++
		if chainLength == 1 {
			away = 1 - p.Stats().Workers[0].CPU
			starved = p.Go(background, returnOne, OnCPU(away))
		}
		if isClosed(starved.Done()) || chainLength == maxLength {
			close(ended)
			return nil
		}
		return errors.Join(p.SubmitTask(background, noopTask, OnCPU(away), WithPriority(High)), p.SubmitTask(background, chainTask))
	}
	requireNoError(t, p.SubmitTask(background, chainTask))
	receive(t, ended, "the chain")
	if chainLength == maxLength {
		t.Errorf("a task waited for %d tasks of the chain", chainLength)
	}
}

func TestPrioritiesOrderTasksWithoutStarvingAny(t *testing.T) {
	p := startPoolOn(t, newMachine(1), withOneWorker(Config{}))
	release := blockWorkers(t, p, 1)
	var order []byte
	submit := func(name byte, n int, option Option) {
		for range n {
			requireNoError(t, p.SubmitTask(background, func(*Task) error { order = append(order, name); return nil }, option))
		}
	}
	submit('l', 3, WithPriority(Low))
	submit('n', 5, WithPriority(Normal))
	submit('h', 100, WithPriority(High))
	submit('f', 1, AtFront())
	release()
	drain(t, p)
	if got := string(order); !strings.HasPrefix(got, "fhhhhhhh") || strings.LastIndexAny(got, "nl") > 60 || strings.Count(got[:40], "h") < 32 {
		t.Errorf("order %s", got)
	}
}

func TestStealsGoToTheNearestVictimFirst(t *testing.T) {
	p := startPoolOn(t, topology.Uniform(2, 2, 2), withOneWorker(Config{}))
	release := blockWorkers(t, p, 1, OnCPU(0))
	var order []int
	for _, cpu := range []int{2, 1, 4} { // remote, shared cache, sibling
		requireNoError(t, p.SubmitTask(background, func(*Task) error { order = append(order, cpu); return nil }, OnCPU(cpu)))
	}
	release()
	s := drain(t, p)
	if !slices.Equal(order, []int{4, 1, 2}) || !slices.Equal(s.CPUs[0].StolenFrom, []int64{0, 1, 1, 0, 1, 0, 0, 0}) {
		t.Errorf("order %v, steals %v", order, s.CPUs[0].StolenFrom)
	}
}

func TestWithoutStealingAQueueWaitsBesideAnIdleCPU(t *testing.T) {
	p := startPoolOn(t, newMachine(2), Config{Stealing: StealOff, Fillers: FillNone})
	blockWorkers(t, p, 1, OnCPU(0))
	ran := submitProbeTask(t, p, OnCPU(0))
	waitUntil(t, p, "CauseBusyHome is charged", func(s Stats) bool { return s.Waited[CauseBusyHome] > 0 && s.Idle == 1 })
	if isClosed(ran) {
		t.Fatal("the task was stolen")
	}
	reconfigure(t, p, func(c *Config) { c.Stealing = StealOn })
	receive(t, ran, "the steal")
}

func TestIdleCoresAreUsedBeforeSiblings(t *testing.T) {
	machine := topology.Uniform(1, 4, 2)
	p := startPoolOn(t, machine, Config{Fillers: FillNone})
	blockWorkers(t, p, 4)
	cores := map[int]bool{}
	for _, w := range p.Stats().Workers {
		if w.State != Idle {
			cores[machine.CPUs[w.CPU].Core] = true
		}
	}
	if len(cores) != 4 {
		t.Errorf("four workers on cores %v", cores)
	}
}

func TestAFrontTaskRunsOnItsCPU(t *testing.T) {
	p := startPoolOn(t, newMachine(2), Config{Fillers: FillNone})
	blockWorkers(t, p, 1, OnCPU(1))
	home, err := p.Go(background, func(task *Task) (int, error) { return task.worker.Home(), nil }, OnCPU(1), AtFront()).Wait(background)
	if home != 1 || err != nil {
		t.Errorf("ran on CPU %d: %v", home, err)
	}
}

func TestPoolsThatShareALimitAreTimeSliced(t *testing.T) {
	first := startPoolOn(t, newMachine(4), Config{ActiveLimit: 1, Fillers: FillNone})
	second := startPool(t, Config{ShareLimitWith: first, Affinity: NoAffinity, Fillers: FillNone})
	release := blockWorkers(t, first, 1)
	ran := submitProbeTask(t, second)
	waitUntil(t, second, "the second pool is held", func(s Stats) bool { return s.Held == 1 })
	startTaskChain(t, first)
	release()
	receive(t, ran, "the second pool's time slice")
	reconfigure(t, second, func(c *Config) { c.ActiveLimit = 3 })
	if limit := first.Config().ActiveLimit; limit != 3 {
		t.Errorf("the first pool's limit is %d", limit)
	}
}
