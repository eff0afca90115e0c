package report

import (
	"bytes"
	"encoding/json"
	"errors"
	"math"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/testutil/sampletest"
	"github.com/tpviz/tpviz/topology"
)

const ms = time.Millisecond

// createTwoSecondRun returns one second with 100 tasks of 1ms, then one with 300 of 4ms and an overshoot of 1.
func createTwoSecondRun() (sample.Info, []*sample.Sample) {
	s := sampletest.NewScript(topology.Uniform(1, 2, 1))
	s.State.Loads = append(s.State.Loads, sample.Load{Name: "batch"})
	s.AddWorkers(2, sample.Running)
	s.Submit(0, 5)
	samples := []*sample.Sample{s.Advance(0)}
	s.CompleteTasks(0, 100, ms, ms)
	samples = append(samples, s.Advance(time.Second))
	s.AddWorkers(1, sample.Running)
	s.CompleteTasks(1, 300, 0, 4*ms)
	s.State.Process.Switches = 800
	return s.Info, append(samples, s.Advance(time.Second))
}

func buildReport(info sample.Info, samples []*sample.Sample) *Report {
	b := NewBuilder(info)
	for _, s := range samples {
		b.Add(s)
	}
	return b.Report()
}

func expectMetrics(t *testing.T, r *Report, expected map[string]float64) {
	t.Helper()
	for name, value := range expected {
		m, err := LookupMetric(name)
		if err != nil {
			t.Fatal(err)
		}
		if actual := m.Read(r); math.IsNaN(actual) != math.IsNaN(value) || math.Abs(actual-value) > 0.032*value {
			t.Errorf("%s is %v, expected %v", name, actual, value)
		}
	}
}

func TestMetricsOfARun(t *testing.T) {
	r := buildReport(createTwoSecondRun())
	expectMetrics(t, r, map[string]float64{
		"seconds": 2, "throughput": 200, "completed": 400, "pending": 5, "latency-p99": 4, "Latency_P99 : API": 2,
		"latency-mean": 3.5, "throughput:batch": 300, "threads-created:main": 3, "threads-peak": 3, "cpus-used": 2,
		"overshoot": 0.5, "switches-per-task": 2, "cpu-per-task": 10,
		"lock-hold": math.NaN(), "throttled-share": math.NaN(), "throughput:absent": math.NaN(),
	})
	if r.Tasks.Submitted != 405 {
		t.Errorf("%v submitted", r.Tasks.Submitted)
	}
}

func TestMetricsOfAWindow(t *testing.T) {
	info, samples := createTwoSecondRun()
	expectMetrics(t, Between(info, samples[1], samples[2]), map[string]float64{
		"seconds": 1, "throughput": 300, "latency-p50": 4, "threads-created": 1, "overshoot": 1, "latency-p99:api": math.NaN(),
	})
}

func TestOverheadIsUnknownIfRunTimeExceedsCPUTime(t *testing.T) {
	var r Report
	r.Tasks.Completed, r.CPUSeconds, r.Run.Mean = 500, 1, 1.5
	if actual := r.getOverheadShare(); actual != 0.25 {
		t.Errorf("1.5 ms in each 2: %v", actual)
	}
	r.Run.Mean = 3
	if !math.IsNaN(float64(r.getOverheadShare())) {
		t.Errorf("3 ms in each 2: %v", r.getOverheadShare())
	}
}

func TestUnknownMetricsAreRefused(t *testing.T) {
	for name, expected := range map[string]string{"p99": "latency-p99", "cpus-used:api": "whole process"} {
		if _, err := LookupMetric(name); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func renderReport(t *testing.T, r *Report) (compact, text string) {
	t.Helper()
	var indented, out, page bytes.Buffer
	if err := errors.Join(r.WriteJSON(&indented), json.Compact(&out, indented.Bytes()), r.WriteText(&page)); err != nil {
		t.Fatal(err)
	}
	return out.String(), page.String()
}

func expectSubstrings(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, substring := range parts {
		if !strings.Contains(text, substring) {
			t.Errorf("no %s in\n%s", substring, text)
		}
	}
}

func TestJSONHasDocumentedKeys(t *testing.T) {
	info, samples := createTwoSecondRun()
	info.Kind = sample.Sim
	data, text := renderReport(t, buildReport(info, samples))
	expectSubstrings(t, data, `"source":"sim"`, `"simulated":true`, `"seconds":2,`, `"throughput":200,`, `"steals":0`, `"cpus_used":2,`,
		`"tasks":{"submitted":405,"completed":400,"failed":0,"rejected":0,"cancelled":0,"pending":5}`,
		`"queue_wait_ms":{"mean":0.25,`, `"run_ms":{"mean":3.25,`, `"latency_ms":{"mean":3.5,`,
		`"threads":{"created":3,"peak":3,`, `"quota":null`, `"findings":[]`)
	expectSubstrings(t, text, "SIMULATED", "405 submitted", "batch", "active-limit 2")
}

func TestUninstrumentedProcessHasThreadsButNoTasks(t *testing.T) {
	s := sampletest.NewScript(topology.Uniform(1, 2, 1))
	s.Info.Kind = sample.External
	s.AddWorkers(1, sample.Asleep)[0].CPUTime = sample.Nanos(time.Hour)
	s.AddWorkers(1, sample.Running)[0].CPUTime = sample.Nanos(time.Hour)
	r := buildReport(s.Info, []*sample.Sample{s.Advance(0), s.Advance(time.Second)})
	if len(r.Workers) != 2 || r.Workers[0].TID != 1001 || r.Workers[0].CPUsUsed != 1 || r.Workers[1].CPUsUsed != 0 {
		t.Errorf("actual %+v", r.Workers)
	}
	data, _ := renderReport(t, r)
	expectSubstrings(t, data, `"submitted":null`, `"throughput":null`, `"p99":null`, `"steals":null`)
}

func TestOtherProcessesAreNamedWhenTheyTakeTheCPUs(t *testing.T) {
	s := sampletest.NewScript(topology.Uniform(1, 2, 1))
	s.AddWorkers(1, sample.Running)
	first, alone := s.Advance(0), s.Advance(time.Second)
	if _, text := renderReport(t, Between(s.Info, first, alone)); strings.Contains(text, "other processes") {
		t.Error(text)
	}
	s.State.CPUs[1].Busy += sample.Nanos(900 * ms)
	data, text := renderReport(t, Between(s.Info, alone, s.Advance(time.Second)))
	expectSubstrings(t, data, `"cpus_used_by_others":0.9,`)
	expectSubstrings(t, text, "0.90 CPUs used by other processes")
}

func TestNoSamplesGiveAReportOfUnknowns(t *testing.T) {
	data, _ := renderReport(t, buildReport(sample.Info{}, nil))
	expectSubstrings(t, data, `"completed":null`, `"cpus_used":null`)
}

func TestCorruptSamplesGiveValidReports(t *testing.T) {
	for seed := range uint64(600) {
		data, text := renderReport(t, buildReport(sampletest.GenerateCorruptSamples(seed)))
		if again, _ := renderReport(t, buildReport(sampletest.GenerateCorruptSamples(seed))); again != data {
			t.Fatalf("seed %d: two reports of the same samples differ", seed)
		}
		if strings.Contains(text, "\x1b") {
			t.Fatalf("seed %d: %q", seed, text)
		}
	}
}

func TestManualListsEveryMetric(t *testing.T) {
	manual, err := os.ReadFile("../../../docs/findings.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range MetricNames() {
		if !bytes.Contains(manual, []byte("`"+name+"`")) {
			t.Errorf("%s is missing", name)
		}
	}
}
