package sim

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/sched"
	"github.com/tpviz/tpviz/internal/setting"
	"github.com/tpviz/tpviz/scenarios"
)

const ms = time.Millisecond

// On the ideal machine, the length of a small run can be calculated by hand.
func TestIdealRunDurationsMatchHandCalculations(t *testing.T) {
	detectionDelay := sched.FastPollInterval + sched.ConfirmDelay
	for name, c := range map[string]struct {
		pool, load string
		want       time.Duration
	}{
		"two CPUs share the work":  {"", "count = 10\nsteps = [{ cpu = '1ms' }]", 5 * ms},
		"the active limit binds":   {"active-limit = 1", "count = 10\nsteps = [{ cpu = '1ms' }]", 10 * ms},
		"a skewed load is stolen":  {"", "count = 10\ncpus = [0]\nsteps = [{ cpu = '1ms' }]", 5 * ms},
		"unless stealing is off":   {"steal = false", "count = 10\ncpus = [0]\nsteps = [{ cpu = '1ms' }]", 10 * ms},
		"declared waits overlap":   {"", "count = 10\nsteps = [{ wait = '20ms' }]", 20 * ms},
		"up to max threads":        {"max-threads = 5", "count = 10\nsteps = [{ wait = '20ms' }]", 40 * ms},
		"detection adds a delay":   {"", "count = 4\nsteps = [{ block = '20ms' }]", 20*ms + detectionDelay},
		"no fillers":               {"fillers = 'declared'", "count = 4\nsteps = [{ block = '20ms' }]", 40 * ms},
		"growth waits for a queue": {"growth = 'queue-full'", "count = 4\nsteps = [{ wait = '20ms' }]", 40 * ms},
		"async needs no thread":    {"max-threads = 1", "count = 10\nsteps = [{ async = '20ms' }, { cpu = '1ms' }]", 30 * ms},
		"a lock serialises":        {"", "count = 10\nsteps = [{ lock = 'l', steps = [{ cpu = '1ms' }] }]", 10 * ms},
		"so does a spin lock":      {"", "count = 10\nsteps = [{ lock = 'l', waiting = 'spin', steps = [{ cpu = '1ms' }] }]", 10 * ms},
		"forks spread":             {"", "count = 1\nsteps = [{ fork = 2, depth = 4, join = 'help', steps = [{ cpu = '1ms' }] }]", 8 * ms},
		"a join helps":             {"max-threads = 1", "count = 1\nsteps = [{ fork = 4, join = 'help', steps = [{ cpu = '1ms' }] }]", 4 * ms},
		"a thread per task":        {"design = 'thread-per-task'", "count = 10\nsteps = [{ block = '20ms' }]", 20 * ms},
		"spinning workers":         {"design = 'spin'\nmin-threads = 2", "count = 10\nsteps = [{ cpu = '1ms' }]", 5 * ms},
		"a dispatcher":             {"design = 'dispatcher'\nmin-threads = 1", "count = 10\nsteps = [{ cpu = '1ms' }]", 10 * ms},
		"slow injection":           {"design = 'slow-injection'", "count = 4\nsteps = [{ block = '2s' }]", 3 * time.Second},
	} {
		last := runToEnd(t, withIdealCosts(newConfig(t, "1x2x1", fmt.Sprintf("[pool]\n%s\n[[load]]\n%s", c.pool, c.load))))
		if tasks := last.Loads[0].Tasks; last.At != c.want || tasks.Completed != tasks.Submitted {
			t.Errorf("%s: took %v, expected %v; %+v", name, last.At, c.want, tasks)
		}
	}
}

func TestWhenFull(t *testing.T) {
	const text = "duration = '10ms'\n[pool]\nmax-threads = 1\nqueue-limit = 2\nwhen-full = '%s'\n[[load]]\nrate = 1000\narrivals = 'steady'\nsteps = [{ cpu = '100ms' }]"
	for policy, expected := range map[string]sample.Tasks{
		"block":       {Submitted: 10, Completed: 10},
		"reject":      {Submitted: 10, Completed: 3, Rejected: 7},
		"drop-oldest": {Submitted: 10, Completed: 3, Cancelled: 7},
		"caller-runs": {Submitted: 10, Completed: 10},
	} {
		c := withIdealCosts(newConfig(t, "1x2x1", fmt.Sprintf(text, policy)))
		last := forEachSample(t, New(c), ms, func(now *sample.Sample) {
			if now.Pools[0].Queued > 2 {
				t.Errorf("%s: %d are queued", policy, now.Pools[0].Queued)
			}
		})
		if last.Loads[0].Tasks != expected {
			t.Errorf("%s: got %+v, expected %+v", policy, last.Loads[0].Tasks, expected)
		}
		if byWorker := last.Workers[0].Completed; (byWorker < expected.Completed) != (policy == "caller-runs") {
			t.Errorf("%s: the worker completed %d", policy, byWorker)
		}
		if load := sampleAt(t, c, 50*ms).Loads[0]; policy == "block" && (load.Overdue != 6 || load.Tasks.Submitted != 10) {
			t.Errorf("behind a blocked submitter: %+v, %d overdue", load.Tasks, load.Overdue)
		}
	}
}

func TestADeadlockIsCancelled(t *testing.T) {
	last := runToEnd(t, newConfig(t, "1x2x1", "[pool]\nmax-threads = 2\n[[load]]\ncount = 8\nsteps = [{ fork = 2, join = 'block', steps = [{ cpu = '1ms' }] }]"))
	if last.Loads[0].Tasks.Cancelled != 8 || last.Pools[0].Blocked != 2 || last.Workers[0].WaitReason != sample.WaitTask || last.At > 2*scenarios.StallTimeout {
		t.Errorf("at %v: %+v, %+v", last.At, last.Loads[0].Tasks, last.Pools[0])
	}
}

func TestDrainIsAbortedOnlyWhenStalled(t *testing.T) {
	const load = "[[load]]\ncount = 3\nsteps = [{ cpu = '2ms' }]\n"
	for text, expected := range map[string]sample.Count{
		load + "[pool]\ndesign = 'spin'\nmin-threads = 4000":                                    0,
		load + "[sim]\nscheduler = 'windows'\n[[sim.rival]]\nthread-priority = 'time-critical'": 3,
	} {
		if tasks := runToEnd(t, newConfig(t, "1x1x1", text)).Loads[0].Tasks; tasks.Cancelled != expected || countPending(tasks) != 0 {
			t.Errorf("%+v after\n%s", tasks, text)
		}
	}
}

func TestSamplingChangesNothing(t *testing.T) {
	c := newConfig(t, "laptop", "duration = '1s'\nquota = 2\n[pool]\nactive-limit = 8\n[[load]]\nrate = 2000\nsteps = [{ cpu = 'exp(1ms)' }, { block = '1ms' }]")
	sampledOnce, sampledOften := runToEnd(t, c), forEachSample(t, New(c), ms, func(*sample.Sample) {})
	if sampledOnce.At != sampledOften.At || sampledOnce.Process != sampledOften.Process || sampledOnce.Loads[0].Latency.Sum != sampledOften.Loads[0].Latency.Sum {
		t.Errorf("%v, %+v against %v, %+v", sampledOnce.At, sampledOnce.Process, sampledOften.At, sampledOften.Process)
	}
}

func TestACheckpointEndsOvershoot(t *testing.T) {
	for checkpoint, expected := range map[string]sample.Count{"": 2, ", checkpoint = '1ms'": 1} {
		text := "[[load]]\ncount = 2\nsteps = [{ wait = '5ms' }, { cpu = '100ms'" + checkpoint + " }]"
		if p := sampleAt(t, newConfig(t, "1x1x1", text), 20*ms).Pools[0]; p.Running != expected || p.Held != 2-expected {
			t.Errorf("with %q: %d running, %d held", checkpoint, p.Running, p.Held)
		}
	}
}

func TestThreadsGrowInBatchesAndRetire(t *testing.T) {
	c := newConfig(t, "1x2x1", "[pool]\nmin-threads = 1\ngrowth-batch = 4\nidle-timeout = '1s'\n[[load]]\ncount = 6\nsteps = [{ wait = '10ms' }]")
	c.Endless = true
	if grown, shrunk := sampleAt(t, c, 900*ms), sampleAt(t, c, 1100*ms); len(grown.Workers) != 9 || len(shrunk.Workers) != 1 || shrunk.Pools[0].Exited != 8 {
		t.Errorf("%d threads, then %d", len(grown.Workers), len(shrunk.Workers))
	}
}

func TestASharedLimitCoversAllPools(t *testing.T) {
	for share, expected := range map[bool]sample.Count{false: 2, true: 1} {
		const busyPool = "[[pool]]\nname = '%s'\nshare-limit = %v\n[[load]]\npool = '%[1]s'\ncount = 100\nsteps = [{ cpu = '1ms' }]\n"
		text := fmt.Sprintf(busyPool, "a", share) + fmt.Sprintf(busyPool, "b", share)
		if pools := sampleAt(t, newConfig(t, "1x2x1", text), 20*ms).Pools; pools[0].Running != expected || pools[1].Running != expected {
			t.Errorf("sharing %v: %d and %d run", share, pools[0].Running, pools[1].Running)
		}
	}
}

func TestWakingAllIsMostlyFutile(t *testing.T) {
	for design, expected := range map[string]sample.Count{"wake-one": 0, "wake-all": 300} {
		text := "duration = '1s'\n[pool]\ndesign = '" + design + "'\nmin-threads = 4\n[[load]]\nrate = 100\narrivals = 'steady'\nstart = '5ms'\nsteps = [{ cpu = '1ms' }]"
		if p := runToEnd(t, newConfig(t, "laptop", text)).Pools[0]; p.FutileWakeups != expected || p.Wakeups != expected+100 {
			t.Errorf("%s: %d wake-ups, %d futile", design, p.Wakeups, p.FutileWakeups)
		}
	}
}

func TestSiblingsFirstPlacementIsSlower(t *testing.T) {
	run := func(machine, sim string) time.Duration {
		return runToEnd(t, newConfig(t, machine, sim+"\n[[load]]\ncount = 400\nsteps = [{ cpu = '1ms' }]\n[pool]\nactive-limit = 4")).At
	}
	cores, siblings := run("laptop", ""), run("laptop", "[sim]\nplacement = 'siblings-first'")
	if cores > 102*ms || siblings < 155*ms || siblings > 165*ms {
		t.Errorf("four workers take %v on four cores, and %v on two", cores, siblings)
	}
}

func TestInjections(t *testing.T) {
	for kind, condition := range map[sample.Injection]func(*sample.Sample) bool{
		sample.InjectBlock: func(s *sample.Sample) bool {
			return slices.ContainsFunc(s.Workers, func(w sample.Worker) bool { return w.State == sample.Blocked && w.HomeCPU == 1 }) &&
				slices.ContainsFunc(s.Events, func(e sample.Event) bool { return e.Kind == sample.EventFiller && e.CPU == 1 })
		},
		sample.InjectBlockAll: func(s *sample.Sample) bool { return s.Pools[0].Blocked == 2 },
		sample.InjectHog:      func(s *sample.Sample) bool { return s.CPUs[1].Busy > sample.Nanos(99*ms) && s.CPUs[1].Completed == 0 },
		sample.InjectBurst:    func(s *sample.Sample) bool { return s.Pools[0].Queued > 250 && len(s.Steals) > 0 },
		sample.InjectCrash: func(s *sample.Sample) bool {
			return s.Pools[0].Died == 1 && len(s.Workers) == 2 && s.Loads[1].Tasks.Failed == 1
		},
		sample.InjectLock: func(s *sample.Sample) bool { return s.Locks[0].Waiters > 10 && s.Locks[0].Held > sample.Nanos(99*ms) },
	} {
		s := New(newConfig(t, "1x2x1", "[[load]]\nrate = 1000\nsteps = [{ cpu = '800us' }, { lock = 'l', waiting = 'sleep', chance = 0.5, steps = [{ cpu = '1us' }] }]"))
		nextSample(t, s, 0)
		sendCommand(t, s, sample.Command{Type: sample.Inject, Injection: kind, CPU: 1})
		if now := nextSample(t, s, 100*ms); !condition(now) || !now.Loads[1].Injected || now.Events[0].Kind != sample.EventInjected {
			t.Errorf("%v: %+v", kind, now)
		}
	}
}

func TestTimedChangesHappenOnTime(t *testing.T) {
	now := sampleAt(t, newConfig(t, "1x2x1", `quota = 2
		[[load]]
		rate = 100
		steps = [{ cpu = "1ms" }]
		[[change]]
		at = "30ms"
		min-threads = 5
		quota = 0.5`), 31*ms)
	if now.Pools[0].Settings[setting.MinThreads] != 5 || len(now.Workers) != 5 || now.Quota.CPUs != 0.5 {
		t.Errorf("%+v, %+v", now.Pools[0], now.Quota)
	}
	if !slices.ContainsFunc(now.Events, func(e sample.Event) bool { return e.At == 30*ms && e.Text == "min-threads 2 → 5" }) {
		t.Errorf("events: %+v", now.Events)
	}
}

func TestCatalogueRunsOnSmallAndHybridMachines(t *testing.T) {
	for _, file := range scenarios.LoadCatalogue() {
		for _, variant := range append([]string{""}, file.VariantNames()...) {
			for _, machine := range []string{"1x1x1", "hybrid"} {
				if now := sampleAt(t, newConfigFromFile(t, machine, file, variant), 300*ms); len(now.Pools) == 0 || now.Process.CPUTime == 0 {
					t.Errorf("%s %s on %s did nothing", file.Name, variant, machine)
				}
			}
		}
	}
}
