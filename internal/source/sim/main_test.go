package sim

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/scenarios"
)

// fataler is a *testing.T, a *testing.B or a *rapid.T.
type fataler interface {
	Helper()
	Fatalf(format string, args ...any)
}

func newConfig(t fataler, machine, text string) Config {
	t.Helper()
	file, err := scenarios.Parse("test.toml", []byte(text))
	if err != nil {
		t.Fatalf("%v\n%s", err, text)
	}
	return newConfigFromFile(t, machine, file, "")
}

func newConfigFromFile(t fataler, machine string, file *scenarios.File, variant string) Config {
	t.Helper()
	topo, err := LoadMachine(machine)
	if err != nil {
		t.Fatalf("%v", err)
	}
	scenario, err := file.Resolve(scenarios.Machine{Topology: topo}, scenarios.Overrides{Variant: variant})
	if err != nil {
		t.Fatalf("%v\n%s", err, file.Text)
	}
	return Config{Scenario: scenario, Topology: topo, Machine: machine}
}

func withIdealCosts(c Config) Config {
	c.Ideal = true
	return c
}

func nextSample(t fataler, s *Source, interval time.Duration) *sample.Sample {
	t.Helper()
	now, err := s.Next(context.Background(), interval)
	if err != nil {
		t.Fatalf("Next: %v", err)
	}
	return now
}

func sendCommand(t fataler, s *Source, command sample.Command) {
	t.Helper()
	if err := s.Send(command); err != nil {
		t.Fatalf("Send(%+v): %v", command, err)
	}
}

// forEachSample passes every sample to visit, and returns the last.
func forEachSample(t fataler, s *Source, interval time.Duration, visit func(*sample.Sample)) (last *sample.Sample) {
	t.Helper()
	for {
		now, err := s.Next(context.Background(), interval)
		if errors.Is(err, io.EOF) {
			return last
		} else if err != nil {
			t.Fatalf("Next: %v", err)
		}
		last = now
		visit(now)
	}
}

func runToEnd(t fataler, c Config) *sample.Sample {
	t.Helper()
	return forEachSample(t, New(c), time.Hour, func(*sample.Sample) {})
}

// sampleAt returns the state of a run at the simulated time timestamp.
func sampleAt(t fataler, c Config, timestamp time.Duration) *sample.Sample {
	t.Helper()
	s := New(c)
	nextSample(t, s, 0)
	return nextSample(t, s, timestamp)
}

func getMean(h sample.Histogram) time.Duration { return time.Duration(int64(h.Sum) / h.Total()) }

func countPending(t sample.Tasks) sample.Count {
	return t.Submitted - t.Completed - t.Failed - t.Rejected - t.Cancelled
}
