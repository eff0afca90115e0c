package live

import (
	"fmt"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/tpviz/tpviz/internal/sample"
)

func TestEveryStepOnEveryDesign(t *testing.T) {
	steps := map[string]struct {
		text           string
		minDuration    time.Duration // minimum run time
		firstSegments  sample.Count  // segments per task in the first pool
		secondSegments sample.Count  // segments per task in the second pool
	}{
		"cpu":           {`{cpu="1ms"}`, time.Millisecond, 1, 0},
		"checkpoint":    {`{cpu="1ms", checkpoint="300us"}`, time.Millisecond, 1, 0},
		"block":         {`{block="2ms"}`, 2 * time.Millisecond, 1, 0},
		"wait":          {`{wait="2ms"}`, 2 * time.Millisecond, 1, 0},
		"async":         {`{async="2ms"}, {async="1ms"}`, 3 * time.Millisecond, 3, 0},
		"touch":         {`{touch="1MiB"}`, time.Microsecond, 1, 0},
		"fork":          {`{fork=2, depth=2, steps=[{block="1ms"}]}`, time.Millisecond, 7, 0},
		"blocking join": {`{fork=3, join="block", steps=[{block="1ms"}]}`, time.Millisecond, 4, 0},
		"offload":       {`{offload="other", steps=[{block="1ms"}]}, {cpu="1ms"}`, 2 * time.Millisecond, 2, 1},
		"hand-off":      {`{hand-off="other", steps=[{block="1ms"}]}`, time.Millisecond, 1, 1},
	}
	for _, design := range append([]string{"pool", "slow-injection"}, simpleDesigns...) {
		for name, step := range steps {
			t.Run(design+"/"+name, func(t *testing.T) {
				last := runScenario(t, fmt.Sprintf(`
					pool = [{name="main", design=%q, min-threads=7}, {name="other"}]
					load = [{count=2, steps=[%s]}]`, design, step.text))
				requireTasks(t, last.Loads[0], makeCompletedTasks(2))
				if run := last.Loads[0].Run; run.Total() != 2 || getMinDuration(run) < step.minDuration {
					t.Errorf("%d timed tasks, the shortest of %v; expected 2 of %v", run.Total(), getMinDuration(run), step.minDuration)
				}
				if firstCount, secondCount := last.Pools[0].Tasks.Completed, last.Pools[1].Tasks.Completed; firstCount != 2*step.firstSegments || secondCount != 2*step.secondSegments {
					t.Errorf("the pools ran %d and %d segments, expected %d and %d", firstCount, secondCount, 2*step.firstSegments, 2*step.secondSegments)
				}
			})
		}
	}
}

func TestLockIsMutuallyExclusive(t *testing.T) {
	for _, waiting := range []string{"sleep", "spin", "spin-hint"} {
		last := runScenario(t, fmt.Sprintf(`
			pool = {active-limit=4}
			load = [{count=10, steps=[{lock="db", waiting=%q, steps=[{block="3ms"}]}]}]`, waiting))
		lock := last.Locks[0]
		if lock.Name != "db" || lock.Acquired != 10 || lock.Waiters != 0 {
			t.Errorf("%s: %+v", waiting, lock)
		}
		if held := time.Duration(lock.Held); held < 30*time.Millisecond || held > last.At {
			t.Errorf("%s: held for %v in a run of %v", waiting, held, last.At)
		}
	}
}

func TestCrashedWorkersAreReplaced(t *testing.T) {
	for _, design := range append([]string{"pool"}, simpleDesigns...) {
		last := runScenario(t, fmt.Sprintf(`
			pool = {design=%q, min-threads=1, max-threads=1}
			load = [{count=5, steps=[{crash=true}]}, {count=5, start="1ms", steps=[{cpu="1us"}]}]`, design))
		requireTasks(t, last.Loads[0], sample.Tasks{Submitted: 5, Failed: 5})
		requireTasks(t, last.Loads[1], makeCompletedTasks(5))
		if last.Pools[0].Died != 5 {
			t.Errorf("%s: %d died, expected 5", design, last.Pools[0].Died)
		}
	}
}

func TestPayloadsAreBounded(t *testing.T) {
	var m taskMemory
	m.payloadBytes.Store(512<<20 - 100)
	held := m.newPayload(100)
	if len(held) != 100 || m.newPayload(1) != nil {
		t.Fatal("expected exactly the last 100 bytes")
	}
	m.freePayload(held)
	if m.newPayload(100) == nil {
		t.Fatal("newPayload(100) failed after 100 bytes were freed")
	}
}

func TestTaskCountersBalance(t *testing.T) {
	step := rapid.SampledFrom([]string{
		`{cpu="5us"}`, `{block="50us"}`, `{wait="50us"}`, `{async="exp(100us)"}`, `{crash=true, chance=0.1}`,
		`{lock="a", steps=[{cpu="2us"}]}`, `{fork=3, steps=[{cpu="1us"}]}`, `{fork=2, join="block", steps=[{cpu="1us"}]}`,
		`{offload="b", steps=[{cpu="1us"}]}`, `{hand-off="a", steps=[{cpu="1us"}]}`,
	})
	rapid.Check(t, func(t *rapid.T) {
		pool := func(name string) string {
			threads := rapid.IntRange(1, 3).Draw(t, "threads")
			return fmt.Sprintf(`{name=%q, design=%q, min-threads=%d, max-threads=%[3]d, queue-limit=%d, when-full=%q}`, name,
				rapid.SampledFrom([]string{"pool", "pool", "thread-per-task", "wake-one", "wake-all", "dispatcher"}).Draw(t, "design"),
				threads, rapid.IntRange(1, 20).Draw(t, "queue"),
				rapid.SampledFrom([]string{"block", "reject", "caller-runs", "drop-oldest"}).Draw(t, "full"))
		}
		count := rapid.IntRange(1, 30).Draw(t, "count")
		source := startSource(t, fmt.Sprintf("pool = [%s, %s]\nload = [{count=%d, payload=\"1KiB\", steps=[%s, %s]}]",
			pool("a"), pool("b"), count, step.Draw(t, "first"), step.Draw(t, "second")), Options{stallTimeout: heartbeatInterval})
		if actual := source.runToEnd().Loads[0].Tasks.Submitted; actual != sample.Count(count) {
			t.Fatalf("%d submitted, expected %d", actual, count)
		}
		if tasks, bytes := source.inFlight.Load(), source.memory.payloadBytes.Load(); tasks != 0 || bytes != 0 {
			t.Fatalf("%d tasks and %d bytes are still held", tasks, bytes)
		}
	})
}
