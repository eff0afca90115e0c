package pool

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"
	"pgregory.net/rapid"

	"github.com/tpviz/tpviz/internal/sched"
	"github.com/tpviz/tpviz/topology"
)

// taskScript is what one task does, and its outcome.
type taskScript struct {
	action   string
	children []*taskScript
	joins    bool
	inCaller bool // it or an ancestor ran under CallerRuns, where Goexit would end a submitter

	accepted            atomic.Bool
	runCount, doneCount atomic.Int32
	reportedSkip        atomic.Bool
}

var actions = []string{"return", "return", "compute", "sleep", "declare", "checkpoint", "fail", "panic", "exit", "submit", "await", "gather"}

func drawScript(t *rapid.T, depth int) *taskScript {
	s := &taskScript{action: rapid.SampledFrom(actions).Draw(t, "action"), joins: rapid.Bool().Draw(t, "joins")}
	for range rapid.IntRange(0, depth).Draw(t, "children") {
		s.children = append(s.children, drawScript(t, depth-1))
	}
	return s
}

func (s *taskScript) newTask(p *Pool) Func {
	return func(task *Task) error {
		s.runCount.Add(1)
		s.inCaller = s.inCaller || task.Worker() < 0
		for _, child := range s.children {
			child.inCaller = s.inCaller
			switch s.action {
			case "submit":
				child.submit(p)
			case "await":
				_, _ = p.Go(background, func(t *Task) (int, error) { return 0, child.newTask(p)(t) }).Wait(background)
			case "gather":
				g := p.Group(background)
				g.Go(child.newTask(p), After(0))
				task.Blocking(func() { _ = g.Wait() })
			default:
				child.accepted.Store(true)
				task.Fork(child.newTask(p))
			}
		}
		switch s.action {
		case "compute":
			spinFor(30 * time.Microsecond)
		case "sleep":
			time.Sleep(300 * time.Microsecond)
		case "declare":
			task.Blocking(runtime.Gosched)
		case "checkpoint":
			runtime.Gosched()
			_ = task.Checkpoint()
		case "fail":
			return errors.New("failed")
		case "panic":
			panicWithBoom()
		case "exit":
			if !s.inCaller {
				runtime.Goexit()
			}
		}
		if s.joins {
			return task.Join()
		}
		return nil
	}
}

func (s *taskScript) submit(p *Pool, options ...Option) {
	done := OnDone(func(err error) {
		s.doneCount.Add(1)
		s.reportedSkip.Store(errors.Is(err, ErrCancelled) || errors.Is(err, ErrDropped))
	})
	if p.SubmitTask(background, s.newTask(p), append(options, done)...) == nil {
		s.accepted.Store(true)
	} else {
		s.doneCount.Add(-1)
	}
}

// check returns how many tasks ran. Only a cancelled pool may skip a fork.
func (s *taskScript) check(t *rapid.T, submitted, cancelled bool) (ran int64) {
	runs, dones, accepted := s.runCount.Load(), s.doneCount.Load(), s.accepted.Load()
	switch {
	case runs > 1,
		submitted && !accepted && (runs != 0 || dones != -1),
		submitted && accepted && (dones != 1 || runs == 0 && !s.reportedSkip.Load()),
		!submitted && accepted && runs == 0 && !cancelled:
		t.Fatalf("%s: accepted %v, ran %d times, resolved %d times", s.action, accepted, runs, dones)
	}
	if runs == 1 {
		for _, child := range s.children {
			ran += child.check(t, s.action == "submit", cancelled)
		}
	}
	return ran + int64(runs)
}

const maxThreadCount = 6

func drawConfig(t *rapid.T) Config {
	n := func(name string, low, high int) int { return rapid.IntRange(low, high).Draw(t, name) }
	c := Config{
		MaxThreads: n("max", 1, maxThreadCount), ActiveLimit: n("limit", 1, 5), QueueLimit: n("queue", 1, 12),
		GrowthBatch: n("batch", 1, 3), IdleTimeout: time.Millisecond, OnPanic: ignoreExpectedPanic,
		WhenFull: WhenFull(n("when full", 0, 3)), Stealing: Stealing(n("steal", 0, 1)), Affinity: Affinity(n("affinity", 1, 3)),
		Queues: Queues(n("queues", 0, 1)), Fillers: Fillers(n("fillers", 0, 2)), Growth: Growth(n("growth", 0, 1)),
	}
	c.Workers = testWorkers
	if testWorkers == GoroutineWorkers {
		c.Affinity = NoAffinity
	}
	c.MinThreads = n("min", 0, c.MaxThreads)
	if c.MinThreads == 0 {
		c.MinThreads = NoThreads
	}
	return c
}

func drawOptions(t *rapid.T, p *Pool) []Option {
	cpu := rapid.SampledFrom(p.layout.IDs()).Draw(t, "cpu")
	all := []Option{OnCPU(cpu), WithPriority(High), WithPriority(Low), AtFront(), NoWait(), After(100 * time.Microsecond)}
	return rapid.SliceOfN(rapid.SampledFrom(all), 0, 2).Draw(t, "options")
}

// checkInvariants compares the counts that the scheduler keeps with the workers' states.
func checkInvariants(t *rapid.T, p *Pool) {
	s := p.Stats()
	if s.PeakThreads > maxThreadCount || s.Submitted < s.Completed+s.Failed+s.Rejected+s.Cancelled {
		t.Fatalf("out of bounds: %+v", s)
	}
	p.scheduler.lock()
	defer p.scheduler.unlock()
	permitCount, blockedCount := 0, 0
	for _, w := range p.core.Workers {
		if w.HasPermit {
			permitCount++
		}
		if w.State == sched.Blocked {
			blockedCount++
		}
		if slices.Contains(*p.forkingWorkers.Load(), w.Owner) != slices.Contains(p.cpuQueues[w.Home()].forkingWorkers, w.Owner) {
			t.Fatalf("worker %d is in only one of the two lists of forking workers", w.ID)
		}
	}
	if permitCount != p.core.PermitCount() || blockedCount != p.core.BlockedCount {
		t.Fatalf("%d workers have a permit and %d are blocked, but the counts are %d and %d", permitCount, blockedCount, p.core.PermitCount(), p.core.BlockedCount)
	}
}

func TestEveryAcceptedTaskResolvesOnce(t *testing.T) {
	existingGoroutines := goleak.IgnoreCurrent()
	rapid.Check(t, func(t *rapid.T) {
		open := New
		if rapid.Bool().Draw(t, "synthetic topology") {
			open = func(c Config) (*Pool, error) { return newOnLayout(sched.NewLayout(topology.Uniform(2, 1, 2), 0), c, 0) }
		}
		first, err := open(drawConfig(t))
		requireNoError(t, err)
		pools := []*Pool{first}
		if rapid.Bool().Draw(t, "shared limit") {
			config := drawConfig(t)
			config.ShareLimitWith = first
			second, err := open(config)
			requireNoError(t, err)
			pools = append(pools, second)
		}
		if rapid.Bool().Draw(t, "disable the block detector") {
			disableBlockDetector(first)
		}
		var scripts []*taskScript
		var submitters sync.WaitGroup
		for range rapid.IntRange(1, 60).Draw(t, "steps") {
			p := pools[rapid.IntRange(0, len(pools)-1).Draw(t, "pool")]
			switch rapid.IntRange(0, 9).Draw(t, "step") {
			case 0:
				requireNoError(t, p.Reconfigure(drawConfig(t)))
			case 1:
				checkInvariants(t, p)
				runtime.Gosched()
			default:
				s, options := drawScript(t, 3), drawOptions(t, p)
				scripts = append(scripts, s)
				submitters.Go(func() { s.submit(p, options...) })
			}
		}
		ending := rapid.SampledFrom([]string{"idle", "idle", "shutdown", "cancel"}).Draw(t, "ending")
		ctx, cancel := context.WithTimeout(background, waitTimeout)
		defer cancel()
		var resolved int64
		for _, p := range pools {
			switch ending {
			case "idle":
				waitUntil(t, p, "all is resolved", func(s Stats) bool { return s.Submitted == s.Completed+s.Failed+s.Rejected+s.Cancelled })
			case "cancel":
				_, err := p.Cancel(ctx)
				requireNoError(t, err)
			}
			drain(t, p)
		}
		submitters.Wait()
		for _, p := range pools {
			checkInvariants(t, p)
			s := drain(t, p)
			resolved += s.Completed + s.Failed
		}
		var ran int64
		for _, s := range scripts {
			ran += s.check(t, true, ending == "cancel")
		}
		if ran != resolved {
			t.Fatalf("%d tasks ran, and the pools count %d", ran, resolved)
		}
		requireNoError(t, goleak.Find(existingGoroutines))
	})
}
