package monitor

import (
	"bytes"
	"context"
	"math"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tpviz/tpviz/internal/analysis/metrics"
	"github.com/tpviz/tpviz/internal/analysis/report"
	"github.com/tpviz/tpviz/internal/recording"
	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/source/sim"
	"github.com/tpviz/tpviz/scenarios"
)

// Every task of this load is served at once, and one in a thousand lengthens the drain by 12 s.
const longDrainLoad = `load = [{rate=1000, arrivals="steady", steps=[{cpu="200us"}, {wait="12s", chance=0.001}]}]`

func openSimulation(t *testing.T, machine, text string) *sim.Source {
	t.Helper()
	file, err := scenarios.Parse("test.toml", []byte(text))
	requireNoError(t, err)
	topology, err := sim.LoadMachine(machine)
	requireNoError(t, err)
	scenario, err := file.Resolve(scenarios.Machine{Topology: topology}, scenarios.Overrides{})
	requireNoError(t, err)
	return sim.New(sim.Config{Scenario: scenario, Topology: topology, Machine: machine})
}

func requireNoError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func runToReport(t *testing.T, source sample.Source, options RunOptions) *report.Report {
	t.Helper()
	r, err := Run(t.Context(), source, options)
	requireNoError(t, err)
	return r
}

func expectNear(t *testing.T, name string, actual report.NullableFloat, expected, tolerance float64) {
	t.Helper()
	if !(math.Abs(float64(actual)-expected) <= tolerance*expected) {
		t.Errorf("%s is %v, expected %v within %v%%", name, actual, expected, 100*tolerance)
	}
}

// versionOneSource omits what the first recordings do not store.
type versionOneSource struct{ sample.Source }

func (v versionOneSource) Next(ctx context.Context, interval time.Duration) (*sample.Sample, error) {
	s, err := v.Source.Next(ctx, interval)
	for i := 0; err == nil && i < len(s.Loads); i++ {
		s.Loads[i].Arrivals, s.Loads[i].Unfinished = nil, nil
	}
	return s, err
}

func TestRatesExcludeDrainAtAnyRefresh(t *testing.T) {
	expected := runToReport(t, openSimulation(t, "laptop", longDrainLoad), RunOptions{})
	if expected.Seconds < 15 {
		t.Fatalf("the run took %v s, expected a long drain", expected.Seconds)
	}
	expectNear(t, "throughput", expected.Throughput, 1000, 0.005)
	expectNear(t, "CPUs used", expected.CPUsUsed, 0.25, 0.2)
	for _, refresh := range []time.Duration{37 * time.Millisecond, 7 * time.Second} {
		r := runToReport(t, openSimulation(t, "laptop", longDrainLoad), RunOptions{Refresh: refresh})
		for _, throughput := range []report.NullableFloat{r.Throughput, r.Pools[0].Throughput, r.Loads[0].Throughput} {
			expectNear(t, "throughput", throughput, float64(expected.Throughput), 0)
		}
		expectNear(t, "CPUs used", r.CPUsUsed, float64(expected.CPUsUsed), 1e-9)
	}
}

func TestEachScopeHasItsOwnArrivalPeriod(t *testing.T) {
	const text = `load = [
		{name="early", rate=100, arrivals="steady", start="1s", stop="3s", steps=[{cpu="100us"}]},
		{name="late", rate=500, arrivals="steady", start="2s", stop="6s", steps=[{cpu="100us"}]},
		{name="batch", count=4, start="1s", steps=[{async="8s"}]}]`
	for tolerance, source := range map[float64]sample.Source{0.001: openSimulation(t, "laptop", text), 0.06: versionOneSource{openSimulation(t, "laptop", text)}} {
		r := runToReport(t, source, RunOptions{})
		expectNear(t, "throughput of early", r.Loads[0].Throughput, 100, tolerance)
		expectNear(t, "throughput of late", r.Loads[1].Throughput, 500, tolerance)
		expectNear(t, "throughput of batch", r.Loads[2].Throughput, 0.5, tolerance)
		expectNear(t, "throughput", r.Throughput, 2200.0/5, tolerance)
	}
}

func TestTheArrivalPeriodOfAnOldRecordingIsInferred(t *testing.T) {
	r := runToReport(t, versionOneSource{openSimulation(t, "laptop", longDrainLoad)}, RunOptions{})
	expectNear(t, "throughput", r.Throughput, 1000, 0.01)
	expectNear(t, "CPUs used", r.CPUsUsed, 0.25, 0.2)
}

func TestALongSleepIsAwaited(t *testing.T) {
	for _, step := range []string{"wait", "block", "async"} {
		r := runToReport(t, openSimulation(t, "laptop", `load = [{count=2, steps=[{`+step+`="60s"}]}]`), RunOptions{})
		expectNear(t, step+" p99", r.Latency.P99, 60_000, 0.04)
		if r.Tasks.Completed != 2 || r.HasLowerBounds() {
			t.Errorf("%s: tasks are %+v and latency %+v, expected 2 completed and no lower bound", step, r.Tasks, r.Latency)
		}
	}
}

func TestUnfinishedTasksCountAsLowerBounds(t *testing.T) {
	const fastLoad = `{rate=100, stop="1s", steps=[{cpu="1ms"}]}`
	tests := map[string]struct {
		text        string
		expectedP99 float64
	}{
		"asleep":   {`load = [` + fastLoad + `, {count=4, steps=[{wait="1h"}]}]`, 5000},
		"overdue":  {"pool = {max-threads=1, queue-limit=1, when-full=\"block\"}\nload = [{count=1000, steps=[{block=\"1h\"}]}]", 5000},
		"deadlock": {"duration = \"1s\"\npool = {max-threads=2}\nload = [{count=8, steps=[{cpu=\"1ms\"}, {fork=2, join=\"block\", steps=[{cpu=\"1ms\"}]}]}]", 2100},
	}
	for name, test := range tests {
		r := runToReport(t, openSimulation(t, "laptop", test.text), RunOptions{Duration: 5 * time.Second})
		expectNear(t, name+" p99", r.Latency.P99, test.expectedP99, 0.06)
		var text strings.Builder
		requireNoError(t, r.WriteText(&text))
		if !r.Latency.IsLowerBound(metrics.P99) || !strings.Contains(text.String(), r.Latency.Format(metrics.P99)) {
			t.Errorf("%s: p99 is not shown as a lower bound in\n%s", name, &text)
		}
		if name == "asleep" && r.Latency.IsLowerBound(metrics.P50) {
			t.Errorf("4 unfinished tasks in 100 made p50 a lower bound: %+v", r.Latency)
		}
	}
}

func TestRecordingNeverChangesTheReport(t *testing.T) {
	// Thousands of busy workers make samples of several kilobytes.
	const text = "duration = \"25s\"\npool = {max-threads=4000}\nload = [{rate=10000, steps=[{cpu=\"exp(1ms)\"}, {wait=\"exp(350ms)\"}]}]"
	const refresh = 40 * time.Millisecond
	path := filepath.Join(t.TempDir(), "run.tpviz")
	source := openSimulation(t, "server", text)
	writer, err := recording.Create(path, source.Info(), false)
	requireNoError(t, err)
	recorded := runToReport(t, source, RunOptions{Refresh: refresh, Record: writer})
	reader, err := recording.Open(path)
	requireNoError(t, err)
	defer reader.Close()
	replayed, err := Summarize(t.Context(), &reader.SampleLog)
	requireNoError(t, err)
	var expected bytes.Buffer
	requireNoError(t, runToReport(t, openSimulation(t, "server", text), RunOptions{Refresh: refresh}).WriteJSON(&expected))
	for name, r := range map[string]*report.Report{"recorded": recorded, "replayed": replayed} {
		var actual bytes.Buffer
		requireNoError(t, r.WriteJSON(&actual))
		if actual.String() != expected.String() {
			t.Errorf("the %s report is\n%s\nexpected\n%s", name, &actual, &expected)
		}
	}
}
