package sim

import (
	"fmt"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/sched"
	"github.com/tpviz/tpviz/internal/setting"
	"github.com/tpviz/tpviz/scenarios"
)

func drawOneOf[T any](t *rapid.T, choices ...T) T {
	return rapid.SampledFrom(choices).Draw(t, "choice")
}

func drawSteps(t *rapid.T, pools int) string {
	other := fmt.Sprintf("p%d", rapid.IntRange(0, pools-1).Draw(t, "pool"))
	steps := rapid.SliceOfN(rapid.SampledFrom([]string{
		`{ cpu = "exp(400us)" }`, `{ cpu = "2ms", checkpoint = "200us" }`, `{ cpu = "0" }`,
		`{ block = "exp(3ms)" }`, `{ wait = "exp(3ms)" }`, `{ async = "exp(2ms)" }`, `{ touch = "64KiB" }`,
		`{ lock = "a", steps = [{ cpu = "200us" }] }`, `{ lock = "a", steps = [{ wait = "300us" }] }`,
		`{ lock = "a", waiting = "spin", steps = [{ cpu = "100us" }] }`, `{ lock = "b", waiting = "spin-hint", steps = [{ block = "100us" }] }`,
		`{ fork = 3, depth = 2, join = "help", steps = [{ cpu = "exp(100us)" }, { block = "1ms", chance = 0.2 }] }`,
		`{ fork = 2, join = "block", steps = [{ cpu = "100us" }] }`,
		`{ offload = "` + other + `", steps = [{ block = "1ms" }] }`, `{ hand-off = "` + other + `", steps = [{ cpu = "100us" }] }`,
		`{ crash = true, chance = 0.2 }`,
	}), 1, 3).Draw(t, "steps")
	return strings.Join(steps, ", ")
}

func drawValue(t *rapid.T, id setting.ID) setting.Value {
	switch spec := setting.Table[id]; spec.Unit {
	case setting.Choice:
		return setting.Value(rapid.IntRange(0, len(spec.Choices)-1).Draw(t, spec.Name))
	case setting.Duration:
		return setting.Value(drawOneOf(t, time.Millisecond, time.Second))
	default:
		return setting.Value(rapid.IntRange(int(spec.Min), 9).Draw(t, spec.Name))
	}
}

func drawScenario(t *rapid.T) Config {
	var text strings.Builder
	fmt.Fprintf(&text, "duration = '60ms'\nseed = %d\n%s\n", rapid.IntRange(1, 1000).Draw(t, "seed"),
		drawOneOf(t, "", "", "quota = 0.5\nquota-period = '10ms'", "quota = 1.5\nquota-period = '20ms'\nquota-burst = '10ms'"))
	pools := rapid.IntRange(1, 3).Draw(t, "pools")
	for i := range pools {
		fmt.Fprintf(&text, "[[pool]]\nname = 'p%d'\n%s\n", i, drawOneOf(t, "", "", "", "share-limit = true", "share-limit = true",
			"design = 'thread-per-task'", "design = 'spin'", "design = 'wake-one'", "design = 'wake-all'",
			"design = 'dispatcher'", "design = 'slow-injection'"))
	}
	for range rapid.IntRange(1, 3).Draw(t, "loads") {
		fmt.Fprintf(&text, "[[load]]\npool = 'p%d'\n%s\n%s\nsteps = [%s]\n", rapid.IntRange(0, pools-1).Draw(t, "pool"),
			drawOneOf(t, "count = 40", "rate = 300", "rate = 1500"), drawOneOf(t, "", "", "cpus = '25%'", "priority = 'high'", "priority = 'low'"),
			drawSteps(t, pools))
	}
	text.WriteString(drawOneOf(t, "", "", "[sim]\nplacement = 'siblings-first'", "[sim]\nscheduler = 'windows'\nquantum = '2ms'",
		"[sim]\n[[sim.rival]]\nthreads = 3\nrun = '2ms'\nsleep = '1ms'\ncpus = '50%'"))
	c := newConfig(t, drawOneOf(t, "1x1x1", "1x2x1", "2x2x2", "hybrid"), text.String())
	c.Ideal = rapid.Bool().Draw(t, "ideal")
	return c
}

func drawCommand(t *rapid.T, c Config) sample.Command {
	command := sample.Command{Pool: rapid.IntRange(0, len(c.Scenario.Pools)-1).Draw(t, "pool"), CPU: sample.Unknown}
	command.Type = drawOneOf(t, sample.Set, sample.Set, sample.Set, sample.Set, sample.Set, sample.Inject, sample.SetQuota)
	switch command.Type {
	case sample.Set:
		command.Setting = setting.ID(rapid.IntRange(0, setting.Count-1).Draw(t, "setting"))
		command.Value = drawValue(t, command.Setting)
	case sample.Inject:
		command.Injection = drawOneOf(t, sample.InjectBlock, sample.InjectBlockAll, sample.InjectCrash, sample.InjectLock)
	default:
		command.Argument = drawOneOf(t, 0, 0.7, 2)
	}
	return command
}

// drawScript returns the commands to send after each of the first samples.
func drawScript(t *rapid.T, c Config) [][]sample.Command {
	commands := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) sample.Command { return drawCommand(t, c) }), 0, 5)
	return rapid.SliceOfN(commands, 0, 8).Draw(t, "script")
}

func runScript(t *rapid.T, s *Source, script [][]sample.Command, visit func(*sample.Sample)) *sample.Sample {
	for _, commands := range script {
		now := nextSample(t, s, 3*time.Millisecond)
		visit(now)
		if s.simulation.ended {
			return now
		}
		for _, command := range commands {
			_ = s.Send(command) // a design may refuse a setting
		}
	}
	return forEachSample(t, s, 37*time.Millisecond, visit)
}

func TestEveryTaskIsAccountedForAndBoundsHold(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		c := drawScenario(t)
		s := New(c)
		before := nextSample(t, s, 0)
		maxThreadCounts := make([]int, len(c.Scenario.Pools))
		last := runScript(t, s, drawScript(t, c), func(now *sample.Sample) {
			checkInvariants(t, before, now)
			checkNoLostWakeup(t, s.simulation)
			for i, p := range now.Pools {
				threads, was := int(p.Created-p.Exited), before.Pools[i]
				maxThreadCounts[i] = max(maxThreadCounts[i], p.Settings.Int(setting.MaxThreads), c.Scenario.Pools[i].Settings.Int(setting.MaxThreads))
				if p.Design.Spec().HasDispatcher {
					threads--
				}
				if threads > max(maxThreadCounts[i], 9) || p.Design == "" && threads < p.Settings.Int(setting.MinThreads) {
					t.Fatalf("pool %d has %d threads, and had %d, under %v", i, threads, was.Created-was.Exited, p.Settings)
				}
			}
			before = now
		})
		arrivals := make([]sample.Count, len(c.Scenario.Loads))
		for stream := c.Scenario.Stream(false); stream.Peek() != scenarios.Never; {
			arrival, _ := stream.Next()
			arrivals[arrival.Load]++
		}
		for i, load := range last.Loads {
			if countPending(load.Tasks) != 0 || i < len(arrivals) && load.Tasks.Submitted != arrivals[i] {
				t.Fatalf("load %d ends with %+v, of %v arrivals", i, load.Tasks, arrivals)
			}
		}
		for i, p := range last.Pools {
			if countPending(p.Tasks) != 0 {
				t.Fatalf("pool %d ends with %+v", i, p.Tasks)
			}
		}
		if stalled := s.simulation.inFlightCount > 0; stalled && !mayDeadlock(c, s.simulation) {
			t.Fatalf("the drain stalled with %d tasks, none of which waits for another", s.simulation.inFlightCount)
		}
	})
}

func mayDeadlock(c Config, sim *simulation) bool {
	for _, p := range sim.pools {
		for worker := range p.allThreads {
			// Under priorities, a spinner can keep the lock's holder from its CPU for ever.
			if worker.waitReason == sample.WaitTask || c.Scenario.Sim.Windows && worker.task != nil && worker.task.phase == locking {
				return true
			}
		}
	}
	return false
}

func checkInvariants(t *rapid.T, before, now *sample.Sample) {
	for i, p := range now.Pools {
		var workerCount sample.Count
		for _, w := range now.Workers {
			if w.Pool == i {
				workerCount++
			}
		}
		if p.Running+p.Blocked+p.Held+p.Idle != workerCount || p.Created-p.Exited != workerCount || p.PeakThreads < workerCount || p.Queued < 0 || countPending(p.Tasks) < 0 {
			t.Fatalf("pool %d, with %d workers: %+v", i, workerCount, p)
		}
	}
	for _, load := range now.Loads {
		if countPending(load.Tasks) < 0 || sample.Count(load.Latency.Total()) != load.Tasks.Completed+load.Tasks.Failed || load.Wait.Sum+load.Run.Sum != load.Latency.Sum {
			t.Fatalf("load: %+v", load)
		}
	}
	for i, cpu := range now.CPUs {
		if cpu.Queued < 0 {
			t.Fatalf("CPU %d has %d tasks queued", i, cpu.Queued)
		}
		if busy := time.Duration(cpu.Busy - before.CPUs[i].Busy); busy < 0 || busy > now.At-before.At {
			t.Fatalf("CPU %d was busy for %v of %v", i, busy, now.At-before.At)
		}
	}
	if now.Process.CPUTime < before.Process.CPUTime || now.Process.RunQueueWait < before.Process.RunQueueWait {
		t.Fatalf("the process went from %+v to %+v", before.Process, now.Process)
	}
	if !slices.IsSortedFunc(now.Events, func(a, b sample.Event) int { return int(a.At - b.At) }) {
		t.Fatalf("events are out of order: %v", now.Events)
	}
}

// checkNoLostWakeup checks the invariant of pool/PROTOCOL.md: no task waits while a permit and
// a thread are available, unless a worker is waking.
func checkNoLostWakeup(t *rapid.T, sim *simulation) {
	for _, common := range sim.pools {
		p, isStealing := common.design.(*stealingPool)
		if !isStealing {
			continue
		}
		isWaking := func(w *sched.Worker[*worker]) bool { return w.State == sched.Waking }
		anyWaking := slices.ContainsFunc(p.scheduler.Pools, func(peer *sched.Pool[*worker]) bool { return slices.ContainsFunc(peer.Workers, isWaking) })
		settings := p.core.Settings()
		canGrow := len(p.workers) == 0 || settings[setting.Growth] == setting.GrowOnDemand && len(p.workers) < settings.Int(setting.MaxThreads)
		hasThread := canGrow || slices.ContainsFunc(p.workers, func(w *worker) bool { return w.State == sched.Parked })
		if p.queuedCount > 0 && p.core.PermitCount() == 0 && !anyWaking && p.scheduler.Permits.Available() && hasThread {
			t.Fatalf("lost wake-up with %d queued tasks under %v", p.queuedCount, p.settings)
		}
	}
}

func TestRunsAreIndependentOfGOMAXPROCSAndTracing(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	rapid.Check(t, func(t *rapid.T) {
		c := drawScenario(t)
		script := drawScript(t, c)
		record := func(procs int, tracing bool) (samples []sample.Sample) {
			runtime.GOMAXPROCS(procs)
			s := New(c)
			s.simulation.setTracing(tracing)
			runScript(t, s, script, func(now *sample.Sample) {
				kept := *now
				kept.EventsDropped = 0
				kept.Events = slices.DeleteFunc(kept.Events, func(e sample.Event) bool { return e.Kind >= sample.EventStole })
				if len(kept.Events) == 0 {
					kept.Events = nil
				}
				samples = append(samples, kept)
			})
			return samples
		}
		if !reflect.DeepEqual(record(1, false), record(4, true)) {
			t.Fatalf("two runs differ")
		}
	})
}
