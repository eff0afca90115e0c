package lesson

import (
	"strings"
	"testing"
	"time"

	"github.com/tpviz/tpviz/internal/analysis/report"
	"github.com/tpviz/tpviz/internal/monitor"
	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/setting"
	"github.com/tpviz/tpviz/internal/source/sim"
	"github.com/tpviz/tpviz/scenarios"
)

// newSimulatedHost returns a Host that runs every request on the named simulated machine.
func newSimulatedHost(machine string) Host {
	return Host{CPUs: 2, Linux: true, Open: func(r Request) (sample.Source, error) {
		machine := machine
		if r.OwnMachine {
			machine = r.File.Machine
		}
		topo, err := sim.LoadMachine(machine)
		if err != nil {
			return nil, err
		}
		m := scenarios.Machine{Topology: topo, Capacity: sim.Costs(false).Capacity(topo)}
		s, err := r.File.Resolve(m, scenarios.Overrides{Variant: r.Variant})
		if err != nil {
			return nil, err
		}
		return sim.New(sim.Config{Scenario: s, Topology: topo, Machine: machine, Endless: r.Endless}), nil
	}}
}

var machines = []string{"1x2x1", "laptop", "hybrid", "server"}

func ignoreProgress(string, *sample.Sample) {}

func loadBuiltIn(t *testing.T) *Course {
	t.Helper()
	course, err := LoadBuiltIn()
	if err != nil {
		t.Fatal(err)
	}
	return course
}

func TestBuiltInLessonsKeepTheirNumbersAndCoverFiveRuntimes(t *testing.T) {
	lessons := loadBuiltIn(t).Lessons
	for number, name := range map[int]string{0: "basics", 1: "thread-per-task", 10: "stealing", 18: "cpu-quota", 21: "coordinated-omission"} {
		if l := lessons[number]; l.Number != number || l.File.Name != name {
			t.Errorf("lesson %d is %s with number %d, expected %s", number, l.File.Name, l.Number, name)
		}
	}
	for _, l := range lessons {
		if len(l.Runtimes) != 5 {
			t.Errorf("%s has notes for %d runtimes, expected 5", l.File.Name, len(l.Runtimes))
		}
	}
}

func TestEveryLessonHoldsOnTheSimulator(t *testing.T) {
	for _, l := range loadBuiltIn(t).Lessons {
		machines := machines
		if l.Needs == scenarios.NeedsSimulator {
			machines = []string{l.File.Machine}
		}
		for _, machine := range machines {
			t.Run(l.File.Name+"/"+machine, func(t *testing.T) {
				t.Parallel()
				results, err := newSimulatedHost(machine).NewRunner(l.File).MeasureVariants(t.Context(), ignoreProgress)
				if err != nil {
					t.Fatal(err)
				}
				t.Log("\n" + report.FormatTable(l.FormatTable(results)))
				for _, result := range l.CheckExpectations(results) {
					if !result.Holds {
						t.Errorf("%s: expected %s, measured %s", result.Metric, result.Expected, result.Measured)
					}
				}
			})
		}
	}
}

func TestLessonRunsOnItsOwnMachineAboveMaxCPUs(t *testing.T) {
	overload := loadBuiltIn(t).Lessons[4].File
	for machine, expected := range map[string]string{"hybrid": "hybrid", "server": overload.Machine} {
		runner := newSimulatedHost(machine).NewRunner(overload)
		source, err := runner.Open("reject", false)
		if err != nil {
			t.Fatal(err)
		}
		if info := source.Info(); info.Machine != expected || (runner.SimulationReason() == "") != (machine == expected) {
			t.Errorf("on %s it runs on %s because %q, expected %s", machine, info.Machine, runner.SimulationReason(), expected)
		}
		source.Close()
	}
}

// measureUntil reports on source from now to the time end.
func measureUntil(t *testing.T, source sample.Source, end time.Duration) *report.Report {
	from, err := source.Next(t.Context(), 0)
	if err != nil {
		t.Fatal(err)
	}
	builder := report.NewBuilderFrom(source.Info(), from)
	for now := from; now.At < end; builder.Add(now) {
		now, _ = source.Next(t.Context(), 100*time.Millisecond)
	}
	return builder.Report()
}

// applyFix sends source the commands that a learner's edits would.
func applyFix(t *testing.T, host Host, c Case, source sample.Source) {
	fixed, err := host.NewRunner(c.File.ApplyFix(c.Variant)).Open(c.Name, true)
	if err != nil {
		t.Fatal(err)
	}
	defer fixed.Close()
	desired, _ := fixed.Next(t.Context(), 0)
	for index, resource := range desired.Resources {
		if err := source.Send(sample.Command{Type: sample.SetPermits, Resource: index, Value: setting.Value(resource.Permits)}); err != nil {
			t.Fatal(err)
		}
	}
	for poolIndex, pool := range desired.Pools {
		for _, id := range []setting.ID{setting.MaxThreads, setting.ActiveLimit, setting.QueueLimit, setting.Steal, setting.Growth, setting.Fillers} {
			if err := source.Send(sample.Command{Type: sample.Set, Pool: poolIndex, Setting: id, Value: pool.Settings[id]}); err != nil {
				t.Fatal(err)
			}
		}
	}
}

func TestChallengeCasesMissTheGoalUntilFixedWhileRunning(t *testing.T) {
	for _, c := range loadBuiltIn(t).Cases {
		for _, machine := range machines[:3] {
			t.Run(c.Name+"/"+machine, func(t *testing.T) {
				t.Parallel()
				host := newSimulatedHost(machine)
				source, err := host.NewRunner(c.File).Open(c.Name, true)
				if err != nil {
					t.Fatal(err)
				}
				defer source.Close()
				// No stretch of GoalTime may meet the goal throughout.
				healthyDuration := time.Duration(0)
				for end := time.Second; end <= 12*time.Second; end += time.Second {
					healthyDuration += time.Second
					if !MeetsGoal(measureUntil(t, source, end)) {
						healthyDuration = 0
					}
					if healthyDuration >= GoalTime {
						t.Fatalf("the goal is met at %v without a fix", end)
					}
				}
				applyFix(t, host, c, source)
				measureUntil(t, source, 22*time.Second)
				if fixed := measureUntil(t, source, 22*time.Second+GoalTime); !MeetsGoal(fixed) {
					t.Errorf("the goal is missed with the fix: %+v, p99 %v ms", fixed.Tasks, fixed.Latency.P99)
				}
			})
		}
	}
}

func TestCheckCaseFailsForAFixWithoutEffect(t *testing.T) {
	course, err := LoadCourse(writeFiles(t, map[string]string{"slow.toml": strings.Replace(challengeFile, "max-threads = 64", "steal = false", 1)}))
	if err != nil {
		t.Fatal(err)
	}
	_, checks, err := newSimulatedHost("1x2x1").CheckCase(t.Context(), course.Cases[0], func(*sample.Sample) {})
	if err != nil || !checks[0].Holds || !checks[1].Failed() {
		t.Errorf("checks are %+v (%v), expected only the second to fail", checks, err)
	}
}

func TestDefaultScenarioStealsAndQueuesWithoutFindings(t *testing.T) {
	file, err := scenarios.Open("")
	if err != nil {
		t.Fatal(err)
	}
	for _, machine := range machines {
		source, err := newSimulatedHost(machine).NewRunner(file).Open("", false)
		if err != nil {
			t.Fatal(err)
		}
		var stolenEarly bool
		r, err := monitor.Run(t.Context(), source, monitor.RunOptions{Progress: func(snapshot *sample.Sample) {
			stolenEarly = stolenEarly || snapshot.At <= time.Second && len(snapshot.Steals) > 0
		}})
		if err != nil {
			t.Fatal(err)
		}
		if busy := float64(r.CPUsUsed) / float64(r.CPUs); !stolenEarly || r.Queued.Peak == 0 || busy > 0.5 || len(r.Findings) > 0 {
			t.Errorf("%s: steals at once %v, peak queue %v, %.2f busy, findings %+v", machine, stolenEarly, r.Queued.Peak, busy, r.Findings)
		}
	}
}
