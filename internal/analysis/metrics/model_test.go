package metrics

import (
	"math"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/setting"
	"github.com/tpviz/tpviz/internal/testutil/sampletest"
	"github.com/tpviz/tpviz/topology"
)

const (
	ms             = time.Millisecond
	sampleInterval = 100 * ms
)

func newScriptedModel() (*sampletest.Script, *Model) {
	s := sampletest.NewScript(topology.Uniform(2, 2, 2))
	return s, New(s.Info)
}

func expectNear[F ~float64](t rapid.TB, name string, actual F, expected, tolerance float64) {
	t.Helper()
	if !(math.Abs(float64(actual)-expected) <= tolerance*expected) {
		t.Errorf("%s is %v, expected %v", name, float64(actual), expected)
	}
}

func TestRatesAreExactAtAnySampleInterval(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s, m := newScriptedModel()
		s.AddWorkers(1, sample.Running)
		// After a seek, the first sample has large counters that accumulated at a different rate.
		s.State.At = time.Duration(rapid.IntRange(0, 3600).Draw(t, "start")) * time.Second
		s.State.Loads[0].Tasks.Completed = 1 << 40
		m.Add(s.Advance(0))
		intervals := rapid.SliceOfN(rapid.SampledFrom([]time.Duration{0, time.Microsecond, ms, sampleInterval, 7 * time.Second}), 0, 60).Draw(t, "gaps")
		for _, interval := range append(intervals, time.Microsecond) {
			s.State.Loads[0].Tasks.Completed += sample.Count(interval / time.Microsecond)
			m.Add(s.Advance(interval))
		}
		expectNear(t, "throughput", m.Recent().TaskStats().Throughput, 1e6, 1e-9)
		expectNear(t, "CPU 0", m.CPUs(nil)[0].Busy, 1, 1e-9)
		expectNear(t, "worker utilization", m.Worker(0).Utilization, 1, 1e-9)
		for i := range m.History.Len() {
			expectNear(t, "a point's throughput", m.History.At(i).Throughput, 1e6, 1e-9)
		}
	})
}

func TestPercentilesExcludeTasksBeforeWindow(t *testing.T) {
	s, m := newScriptedModel()
	m.Add(s.Advance(0))
	s.CompleteTasks(0, 1000, time.Second, ms)
	for range 15 {
		m.Add(s.Advance(sampleInterval))
		s.CompleteTasks(0, 98, ms, ms)
		s.CompleteTasks(0, 2, 40*ms, ms)
	}
	wait := m.Recent().TaskStats().Wait
	expectNear(t, "p50", wait.P50, 0.001, 0.032)
	expectNear(t, "p99", wait.P99, 0.040, 0.032)
	expectNear(t, "max", wait.Max, 0.040, 0.064)
	expectNear(t, "mean", wait.Mean, 0.00178, 1e-9)
	expectNear(t, "the whole run's max", m.Whole().TaskStats().Wait.Max, 1, 0)
}

func TestInjectedTasksCountButAreNotTimed(t *testing.T) {
	s, m := newScriptedModel()
	s.State.Loads = append(s.State.Loads, sample.Load{Name: "block", Injected: true})
	s.CompleteTasks(0, 10, 0, ms)
	s.CompleteTasks(1, 1, 0, 3*time.Second)
	m.Add(s.Advance(time.Second))
	expectNear(t, "throughput", m.Whole().TaskStats().Throughput, 11, 0)
	expectNear(t, "run p99", m.Whole().TaskStats().Run.P99, 0.001, 0.032)
	expectNear(t, "the injection's run", m.Whole().LoadTaskStats(1).Run.P50, 3, 0.032)
}

func TestUnknownStaysUnknown(t *testing.T) {
	s, m := newScriptedModel()
	empty := m.Recent()
	s.Info.Kind = sample.External
	s.AddWorkers(3, sample.Asleep)
	m.Add(s.Advance(0))
	first := m.Recent().Process().CPUs
	m.Add(s.Advance(sampleInterval))
	w := m.Recent()
	for name, value := range map[string]float64{
		"queued before any sample": empty.Pools().Queued, "CPU use from one sample": first,
		"throughput": w.TaskStats().Throughput, "p99": float64(w.TaskStats().Latency.P99), "queued": w.Pools().Queued,
		"the active limit": w.Pools().ActiveLimit, "overshoot": w.Pools().Overshoot, "steals": w.StealCount(),
		"a CPU's steals": m.CPUs(nil)[0].StealsIn, "the quota": w.Quota().Used, "queue wait": w.Waits().Queued,
	} {
		if !math.IsNaN(value) {
			t.Errorf("%s is %v", name, value)
		}
	}
	expectNear(t, "threads", w.Pools().Threads, 3, 0)
}

func TestStealsByDistance(t *testing.T) {
	s, m := newScriptedModel()
	s.State.Steals = []sample.Steal{{Thief: 0, Victim: 4, Tasks: 100}}
	m.Add(s.Advance(0))
	s.State.Steals = []sample.Steal{{Thief: 0, Victim: 1, Tasks: 3}, {Thief: 0, Victim: 4, Tasks: 105}, {Thief: 2, Victim: 1, Tasks: 7}}
	m.Add(s.Advance(500 * ms))
	expected := [topology.DistanceCount]float64{topology.Sibling: 5, topology.SharedCache: 3, topology.Remote: 7}
	if actual := m.Machine.Steals(m.Recent()); actual.ByDistance != expected || actual.Total != 15 || actual.Max != 7 {
		t.Errorf("actual %+v", actual)
	}
	expectNear(t, "stolen by CPU 0", m.CPUs(nil)[0].StealsIn, 16, 0)
	expectNear(t, "stolen from CPU 1", m.CPUs(nil)[1].StealsOut, 20, 0)
}

func TestSharedLimitCountsOnce(t *testing.T) {
	s, m := newScriptedModel()
	s.Set(setting.ActiveLimit, 4)
	s.Pool().SharesLimit = true
	s.AddWorkers(3, sample.Running)
	s.State.Pools = append(s.State.Pools, sample.Pool{Settings: s.Pool().Settings, SharesLimit: true, Running: 2})
	m.Add(s.Advance(0))
	if p := m.Recent().Pools(); p.ActiveLimit != 4 || p.Overshoot != 1 {
		t.Errorf("limit %v, overshoot %v", p.ActiveLimit, p.Overshoot)
	}
}

func TestHistoryIsBoundedAndSnapshotIsImmutable(t *testing.T) {
	s, m := newScriptedModel()
	s.AddWorkers(2, sample.Idle)
	run := func(samples int) {
		for range samples {
			m.Add(s.Advance(sampleInterval))
		}
	}
	run(HistoryLength + 50)
	frozen, snapshotTime := m.Snapshot(), s.State.At
	s.State.Workers = s.State.Workers[1:]
	s.State.Workers[0].State = sample.Running
	s.AddWorkers(1, sample.Blocked)
	run(2)
	if state, utilization, _ := m.WorkerHistory(0).At(1); state != Running || utilization != 1 {
		t.Errorf("worker 1 was %v with utilization %v, expected running with 1", state, utilization)
	}
	if state, _, _ := m.WorkerHistory(0).At(2); state != Idle {
		t.Errorf("worker 1 was %v, expected idle", state)
	}
	if _, _, ok := m.WorkerHistory(1).At(2); ok {
		t.Error("the new worker has history from before it started")
	}
	run(2 * HistoryLength)
	state, _, _ := frozen.WorkerHistory(1).At(0)
	if frozen.History.Ago(0).At != snapshotTime || state != Idle || frozen.BusyShareAgo(1, 0) != 0 {
		t.Error("the snapshot changed after later samples")
	}
	if m.History.Len() != HistoryLength || len(m.recent.entries) > entriesPerSpan+2 {
		t.Errorf("%d points and %d samples are kept", m.History.Len(), len(m.recent.entries))
	}
}

func TestEarlySampleIsMergedIntoNextPoint(t *testing.T) {
	s, m := newScriptedModel()
	for _, interval := range []time.Duration{0, sampleInterval, sampleInterval, time.Microsecond, sampleInterval} {
		s.CompleteTasks(0, 1, 0, ms)
		m.Add(s.Advance(interval))
	}
	if m.History.Len() != 3 {
		t.Fatalf("%d points", m.History.Len())
	}
	expectNear(t, "the last point", m.History.Ago(0).Throughput, 20, 0.001)
}

func TestLastChangeSplitsWindowAtMarker(t *testing.T) {
	s, m := newScriptedModel()
	run := func(samples, tasks int, change string) {
		if change != "" {
			s.State.Events = []sample.Event{{At: s.State.At, Kind: sample.EventChanged, Text: change}}
		}
		for range samples {
			s.CompleteTasks(0, tasks, 0, ms)
			m.Add(s.Advance(sampleInterval))
		}
	}
	run(50, 10, "")
	if _, ok := m.LastChange(); ok {
		t.Error("LastChange reported a change before the first marker")
	}
	run(2, 15, "max-threads 8 → 9")
	run(10, 30, "max-threads 9 → 10")
	change, _ := m.LastChange()
	if change.Text != "max-threads 8 → 10" || m.Markers.Len() != 2 {
		t.Errorf("%q, with %d markers", change.Text, m.Markers.Len())
	}
	expectNear(t, "before", change.Before.TaskStats().Throughput, 100, 1e-9)
	expectNear(t, "after", change.After.TaskStats().Throughput, 300, 1e-9)
}

func TestHeadlineTracksInjectedTask(t *testing.T) {
	s, m := newScriptedModel()
	s.State.Loads = append(s.State.Loads, sample.Load{Name: "block", Injected: true})
	trackedWorker := &s.AddWorkers(4, sample.Blocked)[3]
	expect := func(after time.Duration, expected string, events ...sample.Event) {
		t.Helper()
		for i := range events {
			events[i].At, events[i].CPU = s.State.At+after, 2
		}
		s.State.Events = events
		m.Add(s.Advance(after))
		if e, _ := m.Headline(); e.Describe() != "cpu 2: "+expected {
			t.Error(e.Describe())
		}
	}
	routine := sample.Event{Kind: sample.EventFiller, Worker: 1, OtherID: 8}
	expect(sampleInterval, "injected block", sample.Event{Kind: sample.EventInjected, Text: "block"}, routine)
	trackedWorker.Task, trackedWorker.TaskStart = "block", sample.Nanos(sampleInterval+ms)
	const expectedText = "worker 3 blocked; released filler 9 after 400µs"
	expect(sampleInterval, expectedText, routine, sample.Event{Kind: sample.EventFiller, Worker: 3, OtherID: 9, Duration: 400_000}, routine)
	expect(3*time.Second, expectedText, routine)
	trackedWorker.Task, trackedWorker.TaskStart = "", sample.Unknown
	expect(sampleInterval, "worker 3 resumed", routine, sample.Event{Kind: sample.EventResumed, Worker: 3}, sample.Event{Kind: sample.EventHeld, Worker: 3})
	expect(3*time.Second, "worker 1 blocked; released filler 8", routine)
}

func TestSanitizedCorruptSamplesCauseNoPanic(t *testing.T) {
	for seed := range uint64(500) {
		info, samples := sampletest.GenerateCorruptSamples(seed)
		m := New(info)
		for _, s := range samples {
			m.Add(s)
			now, w := m.Latest(), m.Recent()
			_, _, _, _ = w.TaskStats(), w.Waits(), m.Machine.Steals(w), m.CPUs(nil)
			for i, worker := range now.Workers {
				_, _, _, _ = now.Pools[worker.Pool], worker.State.String(), m.Worker(i), m.WorkerHistory(i)
			}
			for i, load := range now.Loads {
				_, _ = w.LoadTaskStats(i), w.Pool(load.Pool)
			}
			if change, ok := m.LastChange(); ok {
				_, _ = change.Before.TaskStats(), change.After.Pools()
			}
		}
		for i := range m.Events.Len() {
			if text := m.Events.At(i).Describe(); strings.ContainsAny(text, "\x1b\n") {
				t.Fatalf("seed %d: %q", seed, text)
			}
		}
	}
}
