package fit

import (
	"errors"
	"math"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/setting"
	"github.com/tpviz/tpviz/internal/testutil/sampletest"
	"github.com/tpviz/tpviz/scenarios"
	"github.com/tpviz/tpviz/topology"
)

var testMachine = &topology.Topology{CPUs: []topology.CPU{{Allowed: true}, {ID: 1, Core: 1, Allowed: true}}}

// service is a pool of 16 workers in a steady state.
type service struct {
	name, target             string
	seconds                  int
	throughput, queueGrowth  float64 // a second
	cpuTime                  time.Duration
	queued                   sample.Count
	sleepingCount, waitCount int
	reason                   sample.WaitReason
	queueLimit               sample.Count
	change                   func(*sample.Sample)
}

func newService() service {
	return service{name: "exec", target: "db", seconds: 5, throughput: 100, cpuTime: time.Millisecond, sleepingCount: 2, queueLimit: sample.UnboundedQueue}
}

func (s service) observe() *observation {
	var observed observation
	for index := range 10*s.seconds + 1 {
		seconds := float64(index) / 10
		pool := sample.NewUnknown[sample.Pool]()
		pool.Name, pool.Queued, pool.Tasks.Completed = s.name, s.queued+sample.Count(s.queueGrowth*seconds), sample.Count(s.throughput*seconds)
		pool.Executor = &sample.Executor{
			Kind: "ThreadPoolExecutor", QueueLimit: s.queueLimit, GrowsWhenQueueFull: true,
			MinThreads: sample.RuntimeSetting{Name: "corePoolSize", Value: 2}, MaxThreads: sample.RuntimeSetting{Name: "maximumPoolSize", Value: 16},
		}
		current := &sample.Sample{At: time.Duration(index) * 100 * time.Millisecond, Pools: []sample.Pool{pool}}
		current.Process.CPUTime = sample.Nanos(s.throughput * seconds * float64(s.cpuTime))
		for id := range 16 {
			worker := sample.Worker{ID: id, TID: 100 + id, State: sample.Idle, CPUTime: current.Process.CPUTime / 16}
			switch {
			case id < s.sleepingCount:
				worker.State, worker.WaitReason = sample.Blocked, sample.WaitSleep
			case id < s.sleepingCount+s.waitCount:
				worker.State, worker.WaitReason, worker.WaitTarget = sample.Blocked, s.reason, s.target
			}
			current.Workers = append(current.Workers, worker)
		}
		if s.change != nil {
			s.change(current)
		}
		observed.addSample(current)
	}
	return &observed
}

func (s service) formatScenario() (string, error) {
	return s.observe().formatScenario(sample.Info{Kind: sample.External, Name: s.name, Topology: testMachine})
}

func TestFitsEachKindOfService(t *testing.T) {
	for name, test := range map[string]struct {
		configure func(*service)
		expected  []string
	}{
		"healthy":         {func(*service) {}, []string{"min-threads = 2 ", "max-threads = 16 ", "rate = 100 ", `cpu = "1ms"`, `block = "19ms"`}},
		"growing backlog": {func(s *service) { s.throughput, s.queueGrowth = 20, 80 }, []string{"rate = 100 ", `block = "99ms"`}},
		"stable backlog":  {func(s *service) { s.sleepingCount, s.queued = 16, 84 }, []string{"clients = 100 ", `block = "159ms"`}},
		"full queue":      {func(s *service) { s.sleepingCount, s.queued, s.queueLimit = 16, 10, 10 }, []string{"queue-limit = 10 ", "the queue was full"}},
		"lock held for half of a task": {
			func(s *service) { s.waitCount, s.reason, s.queueGrowth = 14, sample.WaitLock, 50 },
			[]string{"rate = 150 ", "\n  { block = \"9.5ms\"", `{ lock = "db"`, "\n    { block = \"9.5ms\""},
		},
		"lock with a runnable successor": {func(s *service) {
			s.sleepingCount, s.waitCount, s.reason, s.queueGrowth = 1, 14, sample.WaitLock, 50
			s.change = func(current *sample.Sample) {
				current.Workers[15].State, current.Workers[15].RunQueueWait = sample.Running, sample.Nanos(current.At)
			}
		}, []string{"\n    { block = \"9ms\""}},
		"semaphore of unknown size": {
			func(s *service) { s.waitCount, s.reason, s.queueGrowth = 14, sample.WaitSemaphore, 50 },
			[]string{"permits = 2 ", "each busy worker", `{ acquire = "db"`, "\n    { block = \"19ms\""},
		},
		"semaphore of stated size": {func(s *service) {
			s.sleepingCount, s.waitCount, s.reason, s.queueGrowth = 4, 12, sample.WaitSemaphore, 50
			s.change = func(current *sample.Sample) { current.Resources = []sample.Resource{{Name: "db", Permits: 3}} }
		}, []string{"permits = 3 ", "\n    { block = \"29.", "\n  { block = \"9.75ms\""}},
		"quota and other threads": {func(s *service) {
			s.change = func(current *sample.Sample) {
				current.Quota = &sample.Quota{CPUs: 0.5, Period: 50 * time.Millisecond}
				current.Process.CPUTime *= 3
			}
		}, []string{"quota = 0.5 ", `quota-period = "50ms"`, "rate = 200 "}},
		"unreadable in every other sample": {func(s *service) {
			s.change = func(current *sample.Sample) {
				if current.At/(100*time.Millisecond)%2 == 1 {
					current.Pools[0].Queued, current.Workers[0].State = sample.Unknown, sample.Asleep
				}
			}
		}, []string{"rate = 100 ", `block = "19ms"`}},
		"delayed by other processes": {func(s *service) {
			s.change = func(current *sample.Sample) { current.Workers[0].RunQueueWait = sample.Nanos(current.At / 2) }
		}, []string{"for a CPU", `block = "14ms"`}},
		"instrumented pool": {func(s *service) {
			settings, _ := setting.Resolve(setting.Overrides{setting.MaxThreads: 16}, setting.Machine{CPUs: 2})
			s.change = func(current *sample.Sample) { current.Pools[0].Executor, current.Pools[0].Settings = nil, &settings }
		}, []string{`max-threads = "16"`, `fillers = "sensed"`}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newService()
			test.configure(&s)
			text, err := s.formatScenario()
			if err != nil {
				t.Fatal(err)
			}
			for _, expected := range test.expected {
				if !strings.Contains(text, expected) {
					t.Errorf("expected %q in:\n%s", expected, text)
				}
			}
		})
	}
}

func TestRefusalNamesTheMissingEvidence(t *testing.T) {
	for expected, configure := range map[string]func(*service){
		"record for longer": func(s *service) { s.seconds = 1 },
		"completed 0 tasks": func(s *service) { s.throughput = 0 },
		"under load":        func(s *service) { s.throughput, s.sleepingCount = 0, 0 },
		"keeps no count": func(s *service) {
			s.change = func(current *sample.Sample) { current.Pools[0].Tasks.Completed = sample.Unknown }
		},
		"process-memory was unavailable: Yama": func(s *service) {
			s.change = func(current *sample.Sample) {
				current.Pools[0].Executor, current.Unavailable = nil, []sample.Unavailable{{Signal: "process-memory", Reason: "Yama"}}
			}
		},
	} {
		s := newService()
		configure(&s)
		_, err := s.formatScenario()
		if !errors.Is(err, ErrInsufficientEvidence) || !strings.Contains(err.Error(), expected) {
			t.Errorf("error = %v, expected %q", err, expected)
		}
	}
}

func TestAnyNameGivesAValidScenario(t *testing.T) {
	names := rapid.OneOf(rapid.String(), rapid.StringOf(rapid.SampledFrom([]rune("\"\\\n\r\x1b\x00 #a]"))))
	rapid.Check(t, func(t *rapid.T) {
		s := newService()
		s.name, s.target, s.seconds = names.Draw(t, "name"), names.Draw(t, "target"), 2
		s.waitCount, s.reason, s.queueGrowth = 14, sample.WaitLock, 50
		text, err := s.formatScenario()
		if err != nil {
			t.Fatal(err)
		}
		file, _ := scenarios.Parse("test.toml", []byte(text))
		scenario, err := file.Resolve(scenarios.Machine{Topology: testMachine}, scenarios.Overrides{})
		if err != nil || len(scenario.Pools) != 1 || math.Abs(scenario.Loads[0].Rate-150) > 1 || strings.ContainsRune(text, '\x1b') {
			t.Fatalf("error %v for:\n%s", err, text)
		}
	})
}

func TestCorruptSamplesAreFittedOrRefused(t *testing.T) {
	for seed := range uint64(50) {
		info, samples := sampletest.GenerateCorruptSamples(seed)
		info.Kind = sample.External
		var observed observation
		for _, current := range samples {
			observed.addSample(current)
		}
		if _, err := observed.formatScenario(info); err != nil && !errors.Is(err, ErrInsufficientEvidence) {
			t.Errorf("seed %d: %v", seed, err)
		}
	}
}
