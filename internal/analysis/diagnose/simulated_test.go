package diagnose

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/tpviz/tpviz/internal/source/sim"
	"github.com/tpviz/tpviz/scenarios"
)

// simulate runs a scenario, in which ";" separates lines, and returns every finding that fired.
func simulate(t *testing.T, machine, text string, seed uint64, duration time.Duration) []Finding {
	t.Helper()
	topo, err := sim.LoadMachine(machine)
	if err != nil {
		t.Fatal(err)
	}
	file, err := scenarios.Parse("test.toml", []byte(strings.ReplaceAll(text, ";", "\n")))
	if err != nil {
		t.Fatal(err)
	}
	scenario, err := file.Resolve(scenarios.Machine{Topology: topo, Capacity: sim.Costs(false).Capacity(topo)}, scenarios.Overrides{Seed: &seed, Duration: duration})
	if err != nil {
		t.Fatal(err)
	}
	source := sim.New(sim.Config{Scenario: scenario, Topology: topo})
	defer source.Close()
	d := New(source.Info())
	for {
		s, err := source.Next(context.Background(), sampleInterval)
		if err != nil || s.At > duration+2*time.Second {
			return d.All()
		}
		d.Add(s)
	}
}

const (
	cpuSteps   = `;steps=[{cpu="1ms"}]`
	blockSteps = `;steps=[{cpu="300us"},{block="exp(20ms)"}]`
)

var unhealthyScenarios = []struct{ id, machine, scenario string }{
	{"starved", "1x2x1", `[pool];max-threads=16;[[load]];rate=900` + blockSteps},
	{"starved", "laptop", `[pool];fillers="none";[[load]];rate=800` + blockSteps},
	{"starved", "1x2x1", `[pool];max-threads=4;[[load]];count=400` + blockSteps},
	{"starved", "1x2x1", `[pool];max-threads=1;[[load]];rate=100` + blockSteps},
	{"starved", "laptop", `[pool];max-threads=2;[[load]];rate=1000;steps=[{cpu="100us"},{block="exp(3ms)"}]`},
	{"retry-storm", "1x2x1", `[[load]];utilization=1.3;timeout="100ms";retries=3` + cpuSteps},
	{"resource-exhausted", "laptop", `[[resource]];name="db";permits=10;[[load]];rate=600;steps=[{acquire="db",steps=[{block="exp(20ms)"}]}]`},
	{"starved", "laptop", `[pool];max-threads=8;queue-limit=0;when-full="reject";[[load]];rate=1200` + blockSteps},
	{"deadlock", "1x2x1", `[pool];max-threads=4;[[load]];count=50;steps=[{fork=2,depth=4,join="block",steps=[{cpu="1ms"}]}]`},
	{"overloaded", "1x2x1", `[[load]];utilization=1.2` + cpuSteps},
	{"overloaded", "laptop", `[pool];active-limit=2;[[load]];utilization=0.5` + cpuSteps},
	{"overloaded", "1x2x1", `[pool];queue-limit=20;when-full="reject";[[load]];utilization=1.3` + cpuSteps},
	{"overloaded", "1x2x1", `[pool];queue-limit=20;when-full="drop-oldest";[[load]];utilization=1.3` + cpuSteps},
	{"overloaded", "1x2x1", `[pool];queue-limit=20;[[load]];utilization=1.3` + cpuSteps},
	{"overloaded", "1x2x1", `[pool];queue-limit=2000;when-full="reject";[[load]];count=5000` + cpuSteps},
	{"overloaded", "1x1x1", `[[load]];utilization=2;steps=[{cpu="exp(20ms)"}]`},
	{"not-growing", "1x2x1", `[pool];growth="queue-full";[[load]];rate=400` + blockSteps},
	{"not-growing", "laptop", `[pool];growth="queue-full";min-threads=1;[[load]];count=2000` + cpuSteps},
	{"not-growing", "1x2x1", `[pool];design="slow-injection";[[load]];rate=800` + blockSteps},
	{"imbalance", "1x2x1", `[pool];steal=false;[[load]];utilization=0.6;cpus=[0]` + cpuSteps},
	{"imbalance", "laptop", `[pool];steal=false;[[load]];count=2000;cpus=[0]` + cpuSteps},
	{"oversubscribed", "1x2x1", `[pool];active-limit=16;[[load]];count=400;steps=[{cpu="10ms"}]`},
	{"oversubscribed", "1x2x1", `[pool];active-limit=32;[[load]];utilization=1.2;steps=[{cpu="5ms"}]`},
	{"oversubscribed", "1x2x1", `[pool];active-limit=8;[[load]];utilization=0.6;arrivals="burst";every="500ms";steps=[{cpu="10ms"}]`},
	{"overshoot", "1x1x1", `[[load]];utilization=0.85;steps=[{block="5ms"},{cpu="1ms"}]`},
	{"overshoot", "1x4x1", `[pool];active-limit=2;[[load]];rate=60;steps=[{block="20ms"},{cpu="100ms"}]`},
	{"convoy", "laptop", `[[load]];rate=1200;steps=[{lock="db",steps=[{block="1ms"}]}]`},
	{"convoy", "1x2x1", `[pool];active-limit=32;[[load]];count=10000;steps=[{cpu="50us"},{lock="db",steps=[{cpu="200us"}]}]`},
	{"head-of-line", "1x2x1", `[[load]];name="short";rate=500;steps=[{cpu="200us"}];[[load]];name="long";utilization=0.7;steps=[{cpu="50ms"}]`},
	{"head-of-line", "1x2x1", `[[load]];rate=500;steps=[{cpu="200us"},{cpu="50ms",chance=0.05}]`},
	{"churn", "1x2x1", `[pool];design="thread-per-task";[[load]];rate=500` + cpuSteps},
	{"churn", "1x2x1", `[pool];min-threads=0;idle-timeout="5ms";[[load]];rate=100` + blockSteps},
	{"sibling-contention", "laptop", `[pool];steal=false;[[load]];count=1;cpus=[0];steps=[{cpu="2s"}];[[load]];count=1;cpus=[4];steps=[{cpu="2s"}]`},
	{"quota-throttled", "1x2x1", `quota=1;[pool];active-limit=2;[[load]];count=600;steps=[{cpu="3ms"}]`},
	{"quota-throttled", "laptop", `quota=2;[pool];active-limit=8;[[load]];rate=700;steps=[{cpu="3ms"}]`},
}

func TestRootCauseIsFirstWithinThreeSeconds(t *testing.T) {
	for i, c := range unhealthyScenarios {
		t.Run(fmt.Sprint(c.id, "/", i), func(t *testing.T) {
			for seed := range uint64(3) {
				actual := simulate(t, c.machine, c.scenario, seed, 3*time.Second)
				if len(actual) == 0 || actual[0].ID != c.id || actual[0].First > 3*time.Second {
					t.Errorf("seed %d: %v", seed, listIDs(actual))
				} else if seed == 0 {
					t.Log(listIDs(actual), actual[0].First, actual[0].Evidence, "|", actual[0].Advice)
				}
			}
		})
	}
}

func TestHealthyPoolsHaveNoFindings(t *testing.T) {
	workloads := []string{
		`{cpu="%dus"}`, `{cpu="exp(%dus)"}`, `{cpu="exp(%dus)"},{block="exp(10ms)",chance=0.2}`, `{cpu="%dus"},{wait="5ms"}`,
	}
	for _, m := range []struct {
		machine string
		size    int // of a task in microseconds: larger machines get larger tasks, to keep the test short
		seeds   uint64
	}{{"1x1x1", 1000, 3}, {"1x1x1", 10000, 5}, {"1x2x1", 1000, 3}, {"1x8x1", 4000, 2}, {"laptop", 2000, 2}, {"4x64x1", 30000, 1}, {"huge", 30000, 1}} {
		t.Run(m.machine, func(t *testing.T) {
			t.Parallel()
			for _, load := range []float64{0.01, 0.4, 0.85} {
				for _, steps := range workloads {
					text := fmt.Sprintf("[[load]];utilization=%v;steps=[%s]", load, fmt.Sprintf(steps, m.size))
					for seed := range m.seeds {
						if actual := simulate(t, m.machine, text, seed, 5*time.Second); len(actual) > 0 {
							t.Errorf("%s, seed %d: %v %s", text, seed, listIDs(actual), actual[0].Evidence)
						}
					}
				}
			}
		})
	}
}

func TestFiniteBacklogHasNoFindings(t *testing.T) {
	for _, text := range []string{
		`[[load]];count=4000` + cpuSteps,
		`[[load]];count=6000;steps=[{cpu="300us"},{block="20ms",chance=0.05}]`,
		`[[load]];utilization=0.5;arrivals="burst"` + cpuSteps,
		`[[load]];rate=20;steps=[{fork=2,depth=4,steps=[{cpu="1ms"}]}]`,
		`[[load]];rate=1000;steps=[{cpu="500us"},{lock="db",steps=[{cpu="100us"}]}]`,
		`[pool];max-threads=2;[[load]];utilization=0.85;steps=[{cpu="exp(20ms)"}]`,
		`[[load]];utilization=0.7;timeout="100ms";retries=3;steps=[{cpu="1ms"},{block="200ms",chance=0.02}]`,
		`[[resource]];name="db";permits=10;[[load]];rate=300;steps=[{acquire="db",steps=[{block="exp(20ms)"}]}]`,
		`quota=1;[[load]];count=1000;steps=[{cpu="3ms"}]`,
		`quota=1;[[load]];rate=250;steps=[{cpu="3ms"}]`,
	} {
		if actual := simulate(t, "1x2x1", text, 1, 4*time.Second); len(actual) > 0 {
			t.Errorf("%s: %v %s", text, listIDs(actual), actual[0].Evidence)
		}
	}
}

func TestThreadExhaustionIsReportedBesideBusyPool(t *testing.T) {
	const text = `[[pool]];name="web";[[pool]];name="io";max-threads=2;[[load]];count=4000;steps=[{cpu="5ms"}]` +
		`;[[load]];pool="io";rate=300;steps=[{wait="exp(15ms)"}]`
	actual := simulate(t, "1x2x1", text, 1, 3*time.Second)
	if len(actual) != 1 || !strings.HasPrefix(actual[0].Evidence, "in io, ") || !strings.HasPrefix(actual[0].Advice, "raise max-threads") {
		t.Errorf("actual %+v", actual)
	}
}

func TestSmallOvershootHasNoFinding(t *testing.T) {
	for machine, load := range map[string]float64{"1x2x1": 0.6, "1x4x1": 0.8, "1x8x1": 0.85, "laptop": 0.85} {
		for _, wait := range []string{"block", "wait"} {
			text := fmt.Sprintf(`[[load]];utilization=%v;steps=[{%s="exp(60ms)"},{cpu="20ms"}]`, load, wait)
			for seed := range uint64(3) {
				if actual := simulate(t, machine, text, seed, 10*time.Second); len(actual) > 0 {
					t.Errorf("%s on %s, seed %d: %v %s", text, machine, seed, listIDs(actual), actual[0].Evidence)
				}
			}
		}
	}
}

func TestExhaustedResourceIsFirstAndNoFindingAdvisesMoreThreads(t *testing.T) {
	const text = `[pool];max-threads=32;[[resource]];name="db";permits=4;[[load]];rate=%d;steps=[{acquire="db",steps=[{block="exp(20ms)"}]}]`
	actual := simulate(t, "1x2x1", fmt.Sprintf(text, 400), 1, 3*time.Second)
	if len(actual) == 0 || actual[0].ID != "resource-exhausted" || !strings.Contains(actual[0].Evidence, "db, which has 4 permits") {
		t.Fatalf("findings are %+v, expected resource-exhausted first", actual)
	}
	for _, f := range actual {
		if strings.Contains(f.Advice, "raise max-threads") || strings.Contains(f.Evidence, "accept queue") {
			t.Errorf("%+v advises more threads, or names an accept queue", f)
		}
	}
	actual = simulate(t, "1x2x1", fmt.Sprintf(text, 130), 1, 10*time.Second)
	if len(actual) > 0 {
		t.Errorf("findings at 65%% utilization are %+v, expected none", actual)
	}
}
