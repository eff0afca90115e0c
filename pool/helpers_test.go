package pool

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"log"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/tpviz/tpviz/internal/sched"
	"github.com/tpviz/tpviz/topology"
)

// waitTimeout bounds each wait for a condition that must become true.
var waitTimeout time.Duration

var (
	onlyWorkers = flag.String("workers", "", "test only with goroutines or only with threads")
	testWorkers Workers // the kind that a test's pools have, unless it sets Config.Workers
)

func TestMain(m *testing.M) {
	flag.DurationVar(&waitTimeout, "wait-timeout", 20*time.Second, "the timeout of each wait for a condition")
	// Every test runs once with each kind of worker.
	for _, workers := range []Workers{GoroutineWorkers, ThreadWorkers} {
		flag.Parse()
		if *onlyWorkers == "" || *onlyWorkers == workersNames[workers] {
			testWorkers = workers
			if m.Run() != 0 {
				log.Fatalf("failed with -workers %s", workersNames[workers])
			}
		}
	}
	if err := goleak.Find(); err != nil {
		log.Fatal(err)
	}
}

var background = context.Background()

// startPool creates a pool on the host.
func startPool(t testing.TB, config Config) *Pool {
	t.Helper()
	config.Workers = cmp.Or(config.Workers, testWorkers)
	p, err := New(config)
	return drainOnCleanup(t, p, err)
}

// startPoolOn creates an unpinned pool on a synthetic topology.
func startPoolOn(t testing.TB, machine *topology.Topology, config Config) *Pool {
	t.Helper()
	config.Workers, config.Affinity = testWorkers, NoAffinity
	p, err := newOnLayout(sched.NewLayout(machine, 0), config, 0)
	return drainOnCleanup(t, p, err)
}

func requireWorkers(t *testing.T, workers Workers) {
	if testWorkers != workers {
		t.Skipf("applies only to %s", workersNames[workers])
	}
}

func newMachine(n int) *topology.Topology { return topology.Uniform(1, n, 1) }

func drainOnCleanup(t testing.TB, p *Pool, err error) *Pool {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if !t.Failed() {
			drain(t, p)
		}
	})
	return p
}

// fataler is what *testing.T and *rapid.T have in common.
type fataler interface {
	Helper()
	Fatalf(format string, args ...any)
}

func drain(t fataler, p *Pool) Stats {
	t.Helper()
	ctx, cancel := context.WithTimeout(background, waitTimeout)
	defer cancel()
	err := p.Shutdown(ctx)
	s := p.Stats()
	if err != nil {
		t.Fatalf("shutdown: %v\n%+v", err, s)
	}
	if s.Submitted != s.Completed+s.Failed+s.Rejected+s.Cancelled {
		t.Fatalf("tasks are unaccounted for: %+v", s)
	}
	return s
}

func requireNoError(t fataler, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

func receive[T any](t fataler, ch <-chan T, description string) (value T) {
	t.Helper()
	select {
	case value = <-ch:
	case <-time.After(waitTimeout):
		t.Fatalf("timed out after %v waiting for %s", waitTimeout, description)
	}
	return value
}

func waitUntil(t fataler, p *Pool, description string, condition func(Stats) bool) Stats {
	t.Helper()
	for deadline := time.Now().Add(waitTimeout); ; time.Sleep(time.Millisecond) {
		s := p.Stats()
		if condition(s) {
			return s
		}
		if time.Now().After(deadline) {
			t.Fatalf("timed out after %v waiting until %s: %+v", waitTimeout, description, s)
		}
	}
}

func waitUntilIdle(t fataler, p *Pool) {
	t.Helper()
	waitUntil(t, p, "the pool is idle", func(s Stats) bool { return s.Idle == len(s.Workers) && s.Queued == 0 })
}

func reconfigure(t fataler, p *Pool, edit func(*Config)) {
	t.Helper()
	config := p.Config()
	edit(&config)
	requireNoError(t, p.Reconfigure(config))
}

// blockWorkers puts n workers in an undeclared block until release is called or the test ends.
func blockWorkers(t *testing.T, p *Pool, n int, options ...Option) (release func()) {
	t.Helper()
	started, released := make(chan struct{}), make(chan struct{})
	release = sync.OnceFunc(func() { close(released) })
	t.Cleanup(release)
	for range n {
		requireNoError(t, p.SubmitTask(background, func(*Task) error {
			started <- struct{}{}
			<-released
			return nil
		}, options...))
		receive(t, started, "a task to start")
	}
	return release
}

// submitProbeTask submits a task and returns a channel that is closed when it runs.
func submitProbeTask(t fataler, p *Pool, options ...Option) <-chan struct{} {
	t.Helper()
	ran := make(chan struct{})
	requireNoError(t, p.SubmitTask(background, func(*Task) error { close(ran); return nil }, options...))
	return ran
}

// startTaskChain runs a chain of tasks, each submitting the next, until the test ends.
func startTaskChain(t *testing.T, p *Pool, options ...Option) (chainLength *atomic.Int64) {
	var stop atomic.Bool
	t.Cleanup(func() { stop.Store(true) })
	chainLength = new(atomic.Int64)
	var chainTask Func
	chainTask = func(*Task) error {
		chainLength.Add(1)
		if stop.Load() {
			return nil
		}
		return p.SubmitTask(background, chainTask, options...)
	}
	requireNoError(t, p.SubmitTask(background, chainTask, options...))
	return chainLength
}

// concurrencyGauge records the peak number of concurrent calls of track.
type concurrencyGauge struct{ current, peak atomic.Int64 }

func (g *concurrencyGauge) track(fn func()) {
	now := g.current.Add(1)
	for peak := g.peak.Load(); now > peak && !g.peak.CompareAndSwap(peak, now); {
		peak = g.peak.Load()
	}
	fn()
	g.current.Add(-1)
}

// withOneWorker returns config with MaxThreads set to 1.
func withOneWorker(config Config) Config {
	config.MaxThreads = 1
	return config
}

// ignoreExpectedPanic ignores the panics that tests cause, but not one in the pool's own code.
func ignoreExpectedPanic(err *PanicError) {
	if err.Value != "boom" && !errors.Is(err, ErrGoexit) {
		log.Fatalf("%v\n%s", err, err.Stack)
	}
}

// disableBlockDetector stops the polls, each of which reschedules and would hide a lost wake-up.
func disableBlockDetector(p *Pool) {
	p.scheduler.lock()
	defer p.scheduler.unlock()
	p.core.Poll.HasBacklog = true // so that Reschedule never sets its timer
}

func isClosed(ch <-chan struct{}) bool {
	select {
	case <-ch:
		return true
	default:
		return false
	}
}
