package scenarios

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/setting"
)

const allFeaturesScenario = `duration = "1s"
quota = 2
pool = [{ name = "main" }, { name = "io" }]
change = [{ at = "600ms", inject = "hog" }, { at = "200ms", max-threads = 9, quota = 1 }]

[[load]]
rate = 1000
cpus = [1]
skew = 0.5
steps = [
  { cpu = "exp(1ms)" },
  { lock = "a", steps = [{ cpu = "1ms" }, { block = "1ms", chance = 0.5 }], chance = 0.5 },
  { fork = 2, depth = 3, steps = [{ cpu = "uniform(1ms, 3ms)" }] },
  { crash = true, chance = 0.25 },
  { offload = "io", steps = [{ cpu = "pareto(1ms, 3)" }, { touch = "4KiB" }] },
]

[[load]]
pool = "io"
count = 5
start = "300ms"
steps = [{ async = "lognormal(1ms, 9ms)" }]
`

func collectArrivals(stream *Stream, maxCount int) (all []Arrival) {
	for a, ok := stream.Next(); ok && len(all) < maxCount; a, ok = stream.Next() {
		all = append(all, a)
	}
	return all
}

// sumCPUTime returns the CPU time of task and its children, and fails if its locks are unbalanced.
func sumCPUTime(t rapid.TB, task Cursor) (cpu time.Duration) {
	held := 0
	for op, ok := task.Next(); ok && op.Kind != OpCrash; op, ok = task.Next() {
		switch op.Kind {
		case OpCPU:
			cpu += op.Time
		case OpLock:
			held++
		case OpUnlock:
			held--
		case OpFork, OpOffload, OpHandOff:
			for i := range max(op.Width, 1) {
				cpu += sumCPUTime(t, op.Child(i))
			}
		default:
		}
	}
	if held != 0 {
		t.Fatalf("a task ended holding %d locks", held)
	}
	return cpu
}

func TestArrivalsDependOnlyOnSeed(t *testing.T) {
	file, err := Parse("test.toml", []byte(allFeaturesScenario))
	if err != nil {
		t.Fatal(err)
	}
	rapid.Check(t, func(t *rapid.T) {
		trace := func(seed uint64, given setting.Overrides) (trace []time.Duration) {
			s, err := file.Resolve(newMachine(4, 1), Overrides{Seed: &seed, Settings: given})
			if err != nil {
				t.Fatal(err)
			}
			all := collectArrivals(s.Stream(true), 1200)
			if !slices.IsSortedFunc(all, func(a, b Arrival) int { return cmp.Compare(a.At, b.At) }) {
				t.Fatal("arrivals are out of order")
			}
			for _, a := range all {
				trace = append(trace, a.At, time.Duration(a.CPU), sumCPUTime(t, a.Task))
			}
			return trace
		}
		seed := rapid.Uint64().Draw(t, "seed")
		given := setting.Overrides{setting.MaxThreads: setting.Value(rapid.IntRange(1, 99).Draw(t, "threads"))}
		if first := trace(seed, nil); !slices.Equal(first, trace(seed, given)) || slices.Equal(first, trace(seed+1, nil)) {
			t.Fatal("arrivals changed with max-threads, or did not change with the seed")
		}
	})
}

func TestPatternsMatchRateBetweenStartAndStop(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		pattern := rapid.SampledFrom([]string{`"steady"`, `"poisson"`, "\"burst\"\nevery = \"100ms\""}).Draw(t, "pattern")
		rate, start := rapid.IntRange(1, 3000).Draw(t, "rate"), rapid.IntRange(0, 900).Draw(t, "start")
		file, err := Parse("test.toml", fmt.Appendf(nil, "duration='2s'\n[[load]]\nrate=%d\narrivals=%s\nstart='%dms'\nstop='%dms'\nsteps=[]", rate, pattern, start, start+1000))
		if err != nil {
			t.Fatal(err)
		}
		s, _ := file.Resolve(newMachine(1, 1), Overrides{})
		once, tolerance := collectArrivals(s.Stream(false), math.MaxInt), 0.0
		if pattern == `"poisson"` {
			tolerance = 5 * math.Sqrt(float64(rate))
		}
		if math.Abs(float64(len(once)-rate)) > tolerance {
			t.Fatalf("got %d arrivals in one second, expected %d", len(once), rate)
		}
		for i, a := range collectArrivals(s.Stream(true), 3*rate) {
			if at := a.At % s.Duration; at < s.Loads[0].Start || at >= s.Loads[0].Stop || i < len(once) && a != once[i] {
				t.Fatalf("arrival %d of the endless stream is at %v", i, a.At)
			}
		}
	})
}

func TestEndlessStreamRepeatsCountsAndInjectionsButNotSettings(t *testing.T) {
	s := mustResolve(t, allFeaturesScenario, newMachine(4, 1), Overrides{})
	var got []string
	for _, a := range collectArrivals(s.ChangeStream(true), 4) {
		got = append(got, fmt.Sprint(a.At, a.Command.Type))
	}
	expected := []string{fmt.Sprint("200ms ", sample.Set), fmt.Sprint("200ms ", sample.SetQuota), fmt.Sprint("600ms ", sample.Inject), fmt.Sprint("1.6s ", sample.Inject)}
	if !slices.Equal(got, expected) {
		t.Errorf("got %q, expected %q", got, expected)
	}
	if counts := collectArrivals(s.PoolStream(1, true), 6); counts[4].At != 300*time.Millisecond || counts[5].At != 1300*time.Millisecond {
		t.Errorf("got %+v", counts)
	}
	if once := collectArrivals(s.PoolStream(1, false), 99); len(once) != 5 {
		t.Errorf("a count of 5 gave %d tasks", len(once))
	}
}

func TestUtilizationAccountsForChancesForksAndCrashes(t *testing.T) {
	s := mustResolve(t, allFeaturesScenario+"[[variant]]\nname='u'\nload={name='load1', utilization=0.5}", newMachine(8, 1), Overrides{Variant: "u", Duration: 200 * time.Second})
	var cpu time.Duration
	all, skewed := collectArrivals(s.PoolStream(0, false), math.MaxInt), 0
	for _, a := range all {
		cpu += sumCPUTime(t, a.Task)
		if a.CPU == 1 {
			skewed++
		}
	}
	if used := cpu.Seconds() / 200; math.Abs(used-4) > 0.06 {
		t.Errorf("utilization 0.5 of 8 CPUs used %.3f CPUs, expected 4", used)
	}
	if share := float64(skewed) / float64(len(all)); math.Abs(share-0.5) > 0.01 {
		t.Errorf("%.3f of the tasks were skewed, expected 0.5", share)
	}
}

func TestDistributionsMatchMeanAndP99(t *testing.T) {
	for text, p99 := range map[string]float64{
		"2ms": 2, "exp(2ms)": 9.21, "uniform(1ms, 3ms)": 2.98, "normal(1ms, 1ms)": 3.33, "lognormal(1ms, 9ms)": 9, "pareto(1ms, 3)": 4.64,
	} {
		d, random := new(validator).readDistribution(&node{text: text}), Random(1)
		draws, sum := make([]float64, 100_000), 0.0
		for i := range draws {
			draws[i] = d.Draw(&random).Seconds() * 1000
			sum += draws[i]
		}
		slices.Sort(draws)
		if mean := sum / 1e5; math.Abs(mean/(d.Mean().Seconds()*1000)-1) > 0.02 || math.Abs(draws[99_000]/p99-1) > 0.04 {
			t.Errorf("%s: mean %.3f against %v, p99 %.3f against %v", text, mean, d.Mean(), draws[99_000], p99)
		}
	}
}

func drawTask(stream *Stream) {
	a, _ := stream.Next()
	for _, ok := a.Task.Next(); ok; {
		_, ok = a.Task.Next()
	}
}

func TestDrawingTasksAllocatesNothing(t *testing.T) {
	stream := mustResolve(t, allFeaturesScenario, newMachine(4, 1), Overrides{}).Stream(true)
	if n := testing.AllocsPerRun(5000, func() { drawTask(stream) }); n != 0 {
		t.Errorf("got %v allocations per task, expected 0", n)
	}
}

func BenchmarkDrawTask(b *testing.B) {
	stream := mustResolve(b, checkoutScenario, newMachine(4, 1), Overrides{}).Stream(true)
	for b.Loop() {
		drawTask(stream)
	}
}
