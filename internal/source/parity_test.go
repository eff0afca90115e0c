// Package source_test checks that a scenario gives the same result live and simulated.
package source_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/source/live"
	"github.com/tpviz/tpviz/internal/source/sim"
	"github.com/tpviz/tpviz/scenarios"
	"github.com/tpviz/tpviz/topology"
)

const waitTimeout = time.Minute

func requireNoError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// forEachSource runs test on an endless live run of the scenario text, and on a simulated one.
func forEachSource(t *testing.T, name, text string, test func(*testing.T, sample.Source)) {
	host, err := topology.Host()
	requireNoError(t, err)
	file, err := scenarios.Parse("test.toml", []byte(text))
	requireNoError(t, err)
	scenario, err := file.Resolve(scenarios.Machine{Topology: host}, scenarios.Overrides{})
	requireNoError(t, err)
	t.Run(name+",live", func(t *testing.T) {
		source, err := live.Open(scenario, host, live.Options{Endless: true})
		requireNoError(t, err)
		defer source.Close()
		test(t, source)
	})
	t.Run(name+",simulated", func(t *testing.T) {
		test(t, sim.New(sim.Config{Scenario: scenario, Topology: host, Endless: true}))
	})
}

// waitUntil returns the first sample that satisfies condition.
func waitUntil(t *testing.T, source sample.Source, condition func(*sample.Sample) bool) *sample.Sample {
	t.Helper()
	for {
		current, err := source.Next(t.Context(), 2*time.Millisecond)
		requireNoError(t, err)
		if condition(current) {
			return current
		}
		if current.At > waitTimeout {
			t.Fatalf("the condition is false after %v: %+v", current.At, current.Pools)
		}
	}
}

func TestQueueFullGrowthFollowsThreadPoolExecutor(t *testing.T) {
	for policy, expected := range map[string]sample.Tasks{
		"reject":      {Submitted: 7, Rejected: 1},
		"drop-oldest": {Submitted: 7, Cancelled: 1},
		"caller-runs": {Submitted: 7},
		"block":       {Submitted: 7},
	} {
		text := fmt.Sprintf(`
			pool = {min-threads=2, max-threads=4, queue-limit=2, growth="queue-full", when-full=%q}
			load = [{count=7, steps=[{block="1h"}]}]`, policy)
		forEachSource(t, policy, text, func(t *testing.T, source sample.Source) {
			waitUntil(t, source, func(s *sample.Sample) bool {
				p := s.Pools[0]
				return p.Created == 4 && p.Blocked == 4 && p.Queued == 2 && s.Loads[0].Tasks == expected
			})
		})
	}
}

func TestInjectionsStartBeforeTheBacklog(t *testing.T) {
	const backlogCount = 10_000
	for _, design := range []string{"pool", "slow-injection", "thread-per-task", "spin", "wake-one", "wake-all", "dispatcher"} {
		text := fmt.Sprintf(`
			pool = {design=%q, min-threads=1, max-threads=1}
			load = [{count=%d, steps=[{block="1ms"}]}]`, design, backlogCount)
		for injection := range sample.Injection(sample.InjectionCount) {
			forEachSource(t, design+","+injection.String(), text, func(t *testing.T, source sample.Source) {
				waitUntil(t, source, func(s *sample.Sample) bool { return s.Pools[0].Queued > backlogCount/2 })
				requireNoError(t, source.Send(sample.Command{Type: sample.Inject, Injection: injection, CPU: sample.Unknown}))
				current := waitUntil(t, source, func(s *sample.Sample) bool {
					injected := s.Loads[1]
					isRunning := slices.ContainsFunc(s.Workers, func(w sample.Worker) bool { return w.Task == injected.Name })
					return isRunning || injected.Tasks.Completed+injected.Tasks.Failed > 0
				})
				if completed := current.Loads[0].Tasks.Completed; completed > backlogCount/2 {
					t.Errorf("the injection started after %d of %d queued tasks", completed, backlogCount)
				}
			})
		}
	}
}
