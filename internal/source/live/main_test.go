package live

import (
	"context"
	"errors"
	"io"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/scenarios"
	"github.com/tpviz/tpviz/topology"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const (
	pollInterval = 5 * time.Millisecond
	waitTimeout  = 30 * time.Second
)

var simpleDesigns = []string{"thread-per-task", "spin", "wake-one", "wake-all", "dispatcher"}

// testingT is the common subset of testing.TB and rapid.T.
type testingT interface {
	Helper()
	Fatalf(format string, args ...any)
	Cleanup(func())
}

// checkedSource is a Source that checks each sample's invariants against the previous sample.
type checkedSource struct {
	*Source
	t      testingT
	last   *sample.Sample
	events []sample.Event

	interval time.Duration
}

func startSource(t testingT, text string, options Options) *checkedSource {
	t.Helper()
	host, err := topology.Host()
	requireNoError(t, err)
	file, err := scenarios.Parse("test.toml", []byte(text))
	requireNoError(t, err)
	scenario, err := file.Resolve(scenarios.Machine{Topology: host}, scenarios.Overrides{})
	requireNoError(t, err)
	source, err := Open(scenario, host, options)
	requireNoError(t, err)
	t.Cleanup(func() { source.Close() })
	return &checkedSource{Source: source, t: t, interval: pollInterval}
}

func requireNoError(t testingT, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

func countPending(t sample.Tasks) sample.Count {
	return t.Submitted - t.Completed - t.Failed - t.Rejected - t.Cancelled
}

// nextSample returns nil after the last sample.
func (source *checkedSource) nextSample() *sample.Sample {
	source.t.Helper()
	snapshot, err := source.Next(context.Background(), source.interval)
	if errors.Is(err, io.EOF) {
		return nil
	}
	requireNoError(source.t, err)
	for i, load := range snapshot.Loads {
		if countPending(load.Tasks) < load.Overdue || load.Overdue < 0 {
			source.t.Fatalf("%s has inconsistent counters: %+v with %d overdue", load.Name, load.Tasks, load.Overdue)
		}
		if source.last != nil && i < len(source.last.Loads) && load.Tasks.Submitted < source.last.Loads[i].Tasks.Submitted {
			source.t.Fatalf("%s has a decreasing submitted count: %+v after %+v", load.Name, load.Tasks, source.last.Loads[i].Tasks)
		}
	}
	if source.last != nil && snapshot.At < source.last.At {
		source.t.Fatalf("the clock went from %v to %v", source.last.At, snapshot.At)
	}
	source.last, source.events = snapshot, append(source.events, snapshot.Events...)
	return snapshot
}

func (source *checkedSource) waitUntil(description string, condition func(*sample.Sample) bool) *sample.Sample {
	source.t.Helper()
	for startTime := time.Now(); time.Since(startTime) < waitTimeout && source.nextSample() != nil; {
		if condition(source.last) {
			return source.last
		}
	}
	source.t.Fatalf("timed out waiting for %s; the last pools were %+v", description, source.last.Pools)
	return nil
}

// runToEnd returns the final sample and checks that it has no pending task.
func (source *checkedSource) runToEnd() *sample.Sample {
	source.t.Helper()
	for startTime := time.Now(); source.nextSample() != nil; {
		if time.Since(startTime) > waitTimeout {
			source.t.Fatalf("timed out waiting for the end of the run: %+v", source.last.Pools)
		}
	}
	for _, load := range source.last.Loads {
		if countPending(load.Tasks) != 0 {
			source.t.Fatalf("%s ended as %+v", load.Name, load.Tasks)
		}
	}
	for _, p := range source.last.Pools {
		if countPending(p.Tasks) != 0 {
			source.t.Fatalf("pool %s ended as %+v", p.Name, p.Tasks)
		}
	}
	return source.last
}

func runScenario(t testingT, text string) *sample.Sample {
	t.Helper()
	return startSource(t, text, Options{}).runToEnd()
}

func (source *checkedSource) findEvent(kind sample.EventKind) *sample.Event {
	for i, e := range source.events {
		if e.Kind == kind {
			return &source.events[i]
		}
	}
	return nil
}

func (source *checkedSource) waitForEvent(kind sample.EventKind) *sample.Event {
	source.t.Helper()
	source.waitUntil("the event", func(*sample.Sample) bool { return source.findEvent(kind) != nil })
	return source.findEvent(kind)
}

func requireTasks(t testingT, load sample.Load, expected sample.Tasks) {
	t.Helper()
	if load.Tasks != expected {
		t.Fatalf("%s: actual %+v, expected %+v", load.Name, load.Tasks, expected)
	}
}

func makeCompletedTasks(n sample.Count) sample.Tasks { return sample.Tasks{Submitted: n, Completed: n} }

// getMinDuration returns an upper bound on the minimum of h, at most 7% above it.
func getMinDuration(h sample.Histogram) time.Duration { return sample.BucketStart(h.First + 1) }
