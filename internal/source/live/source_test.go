package live

import (
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/setting"
)

// singleTaskLoad is a load of one 1 µs task.
const singleTaskLoad = `load = [{count=1, steps=[{cpu="1us"}]}]`

func TestARunStartsAtZeroAndLastsItsDuration(t *testing.T) {
	source := startSource(t, `
		duration = "200ms"
		load = [{rate=1000, arrivals="steady", steps=[{cpu="10us"}]}]`, Options{})
	if first := source.nextSample(); first.At != 0 || first.Loads[0].Tasks != (sample.Tasks{}) {
		t.Errorf("the first sample is at %v with %+v", first.At, first.Loads[0].Tasks)
	}
	last := source.runToEnd()
	load := last.Loads[0]
	requireTasks(t, load, makeCompletedTasks(200))
	if last.At < 200*time.Millisecond || load.Latency.Sum != load.Wait.Sum+load.Run.Sum {
		t.Errorf("ended at %v with latency %d = %d + %d", last.At, load.Latency.Sum, load.Wait.Sum, load.Run.Sum)
	}
	if source.Send(sample.Command{Type: sample.Inject}) == nil {
		t.Error("Send accepted an injection after the run ended")
	}
}

func TestLatencyCountsFromTheScheduledArrival(t *testing.T) {
	last := runScenario(t, `
		pool = {max-threads=1, queue-limit=1}
		load = [{count=20, steps=[{block="5ms"}]}]`)
	if actual := time.Duration(last.Loads[0].Wait.Max); actual < 95*time.Millisecond {
		t.Errorf("the last task waited %v, though 19 of 5ms were ahead of it", actual)
	}
}

func TestOverdueArrivalsAreCountedNotStored(t *testing.T) {
	source := startSource(t, `
		pool = {max-threads=1, queue-limit=10}
		load = [{rate=1000000, steps=[{block="1h"}]}]`, Options{Endless: true})
	source.waitUntil("a backlog", func(s *sample.Sample) bool { return s.Loads[0].Overdue > 50_000 })
	if held := source.inFlight.Load(); held > 12 {
		t.Errorf("%d tasks are stored", held)
	}
}

func TestFullQueuePolicies(t *testing.T) {
	for _, design := range []string{"pool", "wake-one"} {
		for policy, expected := range map[string]sample.Tasks{
			"reject":      {Submitted: 10, Rejected: 8},
			"drop-oldest": {Submitted: 10, Cancelled: 8},
			"caller-runs": {Submitted: 10, Completed: 8},
		} {
			source := startSource(t, fmt.Sprintf(`
				duration = "1h"
				pool = {design=%q, max-threads=1, queue-limit=2, when-full=%q}
				load = [{count=1, steps=[{block="1h"}]}, {count=10, start="1s", steps=[{cpu="1us"}]}]`, design, policy), Options{Endless: true})
			source.waitUntil("a blocked worker", func(s *sample.Sample) bool { return s.Pools[0].Blocked == 1 })
			t.Run(design+"/"+policy, func(t *testing.T) {
				t.Parallel()
				source.t = t
				source.waitUntil(fmt.Sprintf("%+v", expected), func(s *sample.Sample) bool { return s.Loads[1].Tasks == expected })
			})
		}
	}
}

func TestADeadlockedDrainIsCancelled(t *testing.T) {
	source := startSource(t, `
		pool = {max-threads=2, queue-limit=4}
		load = [{count=100, steps=[{block="20ms"}, {hand-off="main", steps=[{cpu="1us"}]}]}]`, Options{})
	last := source.runToEnd()
	if tasks := last.Loads[0].Tasks; tasks.Submitted != 100 || tasks.Cancelled < 90 || source.findEvent(sample.EventNote) == nil {
		t.Errorf("actual %+v and events %+v", tasks, source.events)
	}
	for _, worker := range last.Workers {
		if worker.State != sample.Blocked || worker.WaitReason != sample.WaitTask {
			t.Errorf("expected a worker that waits for a task, actual %+v", worker)
		}
	}
}

func TestASlowDrainIsAwaited(t *testing.T) {
	for _, step := range []string{`{block="300ms"}`, `{async="300ms"}`, `{cpu="300ms"}`} {
		last := startSource(t, `load = [{count=1, steps=[`+step+`]}]`, Options{stallTimeout: 200 * time.Millisecond}).runToEnd()
		requireTasks(t, last.Loads[0], makeCompletedTasks(1))
	}
}

func TestCloseInterruptsTasksAndRestoresGOMAXPROCS(t *testing.T) {
	before := runtime.GOMAXPROCS(0)
	for _, design := range append([]string{"pool", "slow-injection"}, simpleDesigns...) {
		for _, step := range []string{`{block="1h"}`, `{cpu="1h"}`, `{async="1h"}`, `{lock="a", waiting="spin", steps=[{wait="1h"}]}`, `{fork=4, steps=[{block="1h"}]}`} {
			source := startSource(t, fmt.Sprintf(`
				pool = {design=%q, min-threads=2, max-threads=3, queue-limit=2}
				load = [{count=50, steps=[%s]}]`, design, step), Options{Endless: true})
			source.waitUntil("a task start", func(s *sample.Sample) bool {
				return s.Pools[0].Tasks.Completed > 0 || slices.ContainsFunc(s.Workers, func(w sample.Worker) bool { return w.Task != "" })
			})
			requireNoError(t, source.Close())
			requireNoError(t, source.Close())
			if source.nextSample() != nil || source.inFlight.Load() != 0 {
				t.Errorf("%s %s: samples or tasks are left", design, step)
			}
		}
	}
	if after := runtime.GOMAXPROCS(0); after != before {
		t.Errorf("GOMAXPROCS is %d, and was %d", after, before)
	}
}

func TestPauseStopsClockAndArrivals(t *testing.T) {
	source := startSource(t, `load = [{rate=1000, arrivals="steady", steps=[{cpu="1us"}]}]`, Options{Endless: true})
	source.waitUntil("a completed task", func(s *sample.Sample) bool { return s.Loads[0].Tasks.Completed > 0 })
	requireNoError(t, source.Send(sample.Command{Type: sample.Pause}))
	paused := source.nextSample()
	time.Sleep(2 * stopDetectionGap)
	if later := source.nextSample(); later.At != paused.At || later.Loads[0].Tasks.Submitted > paused.Loads[0].Tasks.Submitted+1 {
		t.Errorf("went from %v to %v while paused", paused.At, later.At)
	}
	resumed := time.Now()
	requireNoError(t, source.Send(sample.Command{Type: sample.Resume}))
	later := source.waitUntil("completions after Resume", func(s *sample.Sample) bool { return s.Loads[0].Tasks.Completed > paused.Loads[0].Tasks.Submitted+5 })
	if later.At-paused.At > time.Since(resumed) {
		t.Errorf("the clock moved by %v in %v", later.At-paused.At, time.Since(resumed))
	}
}

func TestTimedChangesAndSharedLimit(t *testing.T) {
	source := startSource(t, `
		duration = "50ms"
		pool = [{name="a", share-limit=true, active-limit=1}, {name="b", share-limit=true}, {name="c", active-limit=1}]
		change = [{at="10ms", pool="b", active-limit=3}, {at="20ms", pool="c", inject="crash"}]
		`+singleTaskLoad, Options{})
	last := source.runToEnd()
	for i, expected := range []int{3, 3, 1} {
		if actual := last.Pools[i].Settings.Int(setting.ActiveLimit); actual != expected {
			t.Errorf("pool %d has limit %d, expected %d", i, actual, expected)
		}
	}
	if e := source.findEvent(sample.EventChanged); e == nil || e.Text != "active-limit 1 → 3" || e.Pool != 1 || e.At < 10*time.Millisecond {
		t.Errorf("the change event is %+v", e)
	}
	if load := last.Loads[1]; !load.Injected || load.Pool != 2 || load.Tasks.Failed != 1 {
		t.Errorf("the injection was counted as %+v", load)
	}
}

func TestPriorityAndSkew(t *testing.T) {
	last := runScenario(t, `
		pool = {max-threads=1}
		load = [
			{count=1, steps=[{block="100ms"}]},
			{name="low", count=10, priority="low", steps=[{cpu="100us"}]},
			{name="high", count=5, priority="high", steps=[{cpu="100us"}]},
		]`)
	if low, high := last.Loads[1].Latency.Max, last.Loads[2].Latency.Max; high >= low {
		t.Errorf("high priority ended after %v, low after %v", high, low)
	}

	source := startSource(t, `
		duration = "1h"
		pool = {max-threads=1}
		load = [{count=51, cpus=[0], steps=[{block="1h"}]}]`, Options{Endless: true})
	cpu, _ := source.info.Topology.Index(source.scenario.Loads[0].CPUs[0])
	source.waitUntil("one long queue", func(s *sample.Sample) bool { return s.CPUs[cpu].Queued == 50 })
}

func TestInjectedBlockEventsBypassRateLimit(t *testing.T) {
	source := startSource(t, `load = [{rate=4000, steps=[{wait="1ms"}]}]`, Options{Endless: true})
	cpu := source.scenario.CPUs[len(source.scenario.CPUs)-1]
	requireNoError(t, source.Send(sample.Command{Type: sample.Inject, Injection: sample.InjectBlock, CPU: cpu}))
	var blocked sample.Worker
	source.waitUntil("the blocked worker", func(s *sample.Sample) bool {
		i := slices.IndexFunc(s.Workers, func(w sample.Worker) bool { return w.Task == "injected block" && w.State == sample.Blocked })
		if i >= 0 {
			blocked = s.Workers[i]
		}
		return i >= 0
	})
	if blocked.HomeCPU != cpu || blocked.WaitReason != sample.WaitIO || blocked.Declared {
		t.Errorf("actual %+v", blocked)
	}
	source.waitUntil("its event", func(*sample.Sample) bool {
		return slices.ContainsFunc(source.events, func(e sample.Event) bool {
			return e.Worker == blocked.ID && e.At >= time.Duration(blocked.TaskStart) && (e.Kind == sample.EventBlocked || e.Kind == sample.EventFiller)
		})
	})
}

func TestEveryInjection(t *testing.T) {
	for kind := range sample.Injection(sample.InjectionCount) {
		source := startSource(t, singleTaskLoad, Options{Endless: true})
		requireNoError(t, source.Send(sample.Command{Type: sample.Inject, Injection: kind, CPU: sample.Unknown}))
		source.waitForEvent(sample.EventInjected)
		cpus := sample.Count(len(source.scenario.CPUs))
		source.waitUntil("the effect of "+kind.String(), func(s *sample.Sample) bool {
			p := s.Pools[0]
			return [...]bool{
				sample.InjectBlock:    p.Blocked == 1,
				sample.InjectBlockAll: p.Blocked == cpus,
				sample.InjectHog:      p.Running == 1 && slices.ContainsFunc(s.Workers, func(w sample.Worker) bool { return w.Task == "injected hog" }),
				sample.InjectBurst:    s.Loads[1].Tasks.Submitted == 250*cpus && p.Tasks.Completed > 5,
				sample.InjectCrash:    p.Died == 1 && s.Loads[1].Tasks.Failed == 1,
				sample.InjectLock:     p.Blocked == 1 && s.Locks[0].Held > 0,
			}[kind]
		})
		source.Close()
	}
}

func TestInvalidCommandErrorsNameTheCause(t *testing.T) {
	source := startSource(t, `pool = [{name="a"}, {name="b", design="wake-one"}]
`+singleTaskLoad, Options{Endless: true})
	for expected, command := range map[string]sample.Command{
		"no pool 2":           {Type: sample.Set, Pool: 2},
		"max-threads must be": {Type: sample.Set, Setting: setting.MaxThreads, Value: 0},
		"all pools together":  {Type: sample.Set, Setting: setting.MaxThreads, Value: setting.MaxThreadCount},
		"has no steal":        {Type: sample.Set, Pool: 1, Setting: setting.Steal, Value: setting.StealOff},
		"CPU 99999":           {Type: sample.Inject, CPU: 99999},
		"--quota":             {Type: sample.SetQuota, Argument: 1},
		"--sim":               {Type: sample.Step},
	} {
		if err := source.Send(command); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("actual %v, expected %q", err, expected)
		}
	}
}
