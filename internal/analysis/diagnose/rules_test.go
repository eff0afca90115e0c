package diagnose

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/setting"
	"github.com/tpviz/tpviz/internal/testutil/sampletest"
	"github.com/tpviz/tpviz/topology"
)

const (
	ms             = time.Millisecond
	sampleInterval = 100 * ms
)

type script = sampletest.Script

// A ruleFixture configures s and returns a function to call before each sample, or nil.
type ruleFixture func(s *script, shouldFire bool) func()

func choose[T any](condition bool, ifTrue, ifFalse T) T {
	if condition {
		return ifTrue
	}
	return ifFalse
}

// queueTasks keeps taskCount tasks queued, and attributes their wait to cause.
func queueTasks(s *script, taskCount int, cause sample.Cause) func() {
	s.Pool().Queued = sample.Count(taskCount)
	return func() { s.Pool().WaitTimes[cause] += sample.Nanos(taskCount) * sample.Nanos(sampleInterval) }
}

func addBlockedWorkers(s *script, n int, reason sample.WaitReason) {
	workers := s.AddWorkers(n, sample.Blocked)
	for i := range workers {
		workers[i].WaitReason = reason
	}
}

func setQuota(s *script, cpus float64, used time.Duration, throttled bool) func() {
	q := &sample.Quota{Group: "/pods/api", Version: 2, CPUs: cpus, Period: sampleInterval}
	s.State.Quota = q
	return func() {
		q.Periods++
		q.Used += sample.Nanos(used)
		s.State.Process.CPUTime = q.Used
		if throttled {
			q.ThrottledPeriods++
			q.Throttled += sample.Nanos(40 * ms)
		}
	}
}

// Each fixture runs twice on 2 cores of 2 CPUs: once to fire its rule, and once with one input changed.
var ruleFixtures = map[string]ruleFixture{
	"internal-limit/or no rejection": func(s *script, shouldFire bool) func() {
		return func() {
			s.State.Limits = &sample.Limits{PendingRejections: choose(shouldFire, sample.Count(s.State.At/ms), 0)}
		}
	},
	"internal-limit/or clients nearly on time": func(s *script, shouldFire bool) func() {
		s.State.Limits = &sample.Limits{ClientLag: sample.Nanos(choose(shouldFire, 2*time.Second, 50*ms))}
		return nil
	},
	"deadlock/or only waiting for I/O": func(s *script, shouldFire bool) func() {
		s.Set(setting.MaxThreads, 4)
		addBlockedWorkers(s, 3, sample.WaitTask)
		addBlockedWorkers(s, 1, choose(shouldFire, sample.WaitTask, sample.WaitIO))
		return queueTasks(s, 9, sample.CauseMaxThreads)
	},
	"retry-storm/or timeouts without retries": func(s *script, shouldFire bool) func() {
		return func() {
			count := sample.Count(s.State.At / ms)
			s.State.Limits = &sample.Limits{MaxPendingTasks: 1}
			s.State.Loads[0].Requests = &sample.Requests{Sent: count, TimedOut: count, Retried: choose(shouldFire, count, 0)}
		}
	},
	"quota-throttled/or just within it": func(s *script, shouldFire bool) func() { return setQuota(s, 2, 198*ms, shouldFire) },
	"convoy/or spread over many locks": func(s *script, shouldFire bool) func() {
		s.AddWorkers(1, sample.Running)
		addBlockedWorkers(s, 8, sample.WaitLock)
		s.State.Locks = choose(shouldFire, []sample.Lock{{Waiters: 8}}, slices.Repeat([]sample.Lock{{Waiters: 1}}, 8))
		return nil
	},
	"convoy/uninstrumented, or only asleep": func(s *script, shouldFire bool) func() {
		s.Info.Kind = sample.External
		s.AddWorkers(1, sample.Running)
		s.AddWorkers(8, sample.Asleep)
		addBlockedWorkers(s, choose(shouldFire, 8, 1), sample.WaitLock)
		return nil
	},
	"not-growing/or at max threads": func(s *script, shouldFire bool) func() {
		s.Set(setting.Growth, setting.GrowQueueFull)
		s.Set(setting.MaxThreads, choose[setting.Value](shouldFire, 64, 4))
		addBlockedWorkers(s, 4, sample.WaitIO)
		return queueTasks(s, 50, choose(shouldFire, sample.CauseNotGrowing, sample.CauseMaxThreads))
	},
	"starved/or fillers keep the CPUs busy": func(s *script, shouldFire bool) func() {
		s.Set(setting.MaxThreads, 8)
		s.AddWorkers(choose(shouldFire, 1, 4), sample.Running)
		addBlockedWorkers(s, choose(shouldFire, 7, 4), sample.WaitIO)
		return queueTasks(s, 50, sample.CauseMaxThreads)
	},
	"imbalance/or the other CPUs are busy too": func(s *script, shouldFire bool) func() {
		s.Set(setting.Steal, setting.StealOff)
		s.AddWorkers(choose(shouldFire, 1, 4), sample.Running)
		s.State.CPUs[0].Queued = 50
		return queueTasks(s, 50, sample.CauseBusyHome)
	},
	"imbalance/uninstrumented, or spread out": func(s *script, shouldFire bool) func() {
		s.Info.Kind = sample.External
		s.AddWorkers(2, sample.Running)[1].LastCPU = choose(shouldFire, 0, 1)
		return nil
	},
	"overshoot/or only for moments": func(s *script, shouldFire bool) func() {
		s.Set(setting.ActiveLimit, 2)
		s.AddWorkers(3, sample.Running)
		return func() {
			s.State.Workers[2].State = choose(shouldFire || s.State.At/sampleInterval%3 == 0, sample.Running, sample.Held)
		}
	},
	"churn/or growing once and shrinking once": func(s *script, shouldFire bool) func() {
		return func() {
			if shouldFire || s.State.At < time.Second {
				s.Pool().Created += 20
			}
			if shouldFire || s.State.At >= time.Second {
				s.Pool().Exited += 20
			}
		}
	},
	"oversubscribed/or one thread too many": func(s *script, shouldFire bool) func() {
		s.Set(setting.ActiveLimit, 16)
		s.AddWorkers(choose(shouldFire, 12, 5), sample.Running)
		return nil
	},
	"unpinned/or the system has no pinning": func(s *script, shouldFire bool) func() {
		s.Pool().Pinning = choose(shouldFire, sample.PinningFailed, sample.PinningUnsupported)
		return nil
	},
	"sibling-contention/or no core is idle": func(s *script, shouldFire bool) func() {
		s.AddWorkers(3, sample.Running)[1].State = choose(shouldFire, sample.Idle, sample.Running)
		return nil
	},
	"overloaded/or draining one burst": func(s *script, shouldFire bool) func() {
		s.AddWorkers(4, sample.Running)
		return func() {
			s.CompleteTasks(0, 400, ms, ms)
			change := choose(shouldFire, 100, choose(s.State.At == time.Second, 5000, choose(s.State.At > time.Second, -100, 0)))
			s.Submit(0, change)
			s.Pool().Queued += sample.Count(change)
		}
	},
	"overloaded/or rejecting with idle CPUs": func(s *script, shouldFire bool) func() {
		s.AddWorkers(choose(shouldFire, 4, 1), sample.Running)
		return func() {
			s.CompleteTasks(0, 400, ms, ms)
			s.Submit(0, 100)
			s.Pool().Tasks.Rejected += 100
		}
	},
	"short-queue/or a full one": func(s *script, shouldFire bool) func() {
		s.AddWorkers(choose(shouldFire, 1, 4), sample.Running)
		s.Pool().Queued = choose[sample.Count](shouldFire, 0, 10)
		return func() {
			s.CompleteTasks(0, 400, ms, ms)
			s.Submit(0, 100)
			s.Pool().Tasks.Rejected += 100
		}
	},
	"head-of-line/or the long tasks are asleep": func(s *script, shouldFire bool) func() {
		s.State.Loads = append(s.State.Loads, sample.Load{Name: "reports"})
		s.AddWorkers(4, sample.Running)
		addBlockedWorkers(s, choose(shouldFire, 0, 3), sample.WaitIO)
		return func() {
			s.CompleteTasks(0, 100, 30*ms, ms/2)
			s.CompleteTasks(1, 6, 30*ms, 50*ms)
		}
	},
}

func runFixture(fixture ruleFixture, shouldFire bool, sampleCount int) *Diagnoser {
	s := sampletest.NewScript(topology.Uniform(1, 2, 2))
	beforeSample := fixture(s, shouldFire)
	d := New(s.Info)
	d.Add(s.Advance(0))
	for range sampleCount {
		if beforeSample != nil {
			beforeSample()
		}
		d.Add(s.Advance(sampleInterval))
	}
	return d
}

func listIDs(findings []Finding) (ids []string) {
	for _, f := range findings {
		ids = append(ids, f.ID)
	}
	return ids
}

func TestEachRuleFiresOnlyOnItsCondition(t *testing.T) {
	tested := map[string]bool{}
	for name, fixture := range ruleFixtures {
		id, _, _ := strings.Cut(name, "/")
		tested[id] = true
		t.Run(name, func(t *testing.T) {
			actual := runFixture(fixture, true, 15).Active()
			if len(actual) == 0 || actual[0].ID != id || actual[0].Evidence == "" || actual[0].Advice == "" {
				t.Errorf("findings are %+v, expected this rule first", actual)
			}
			if actual := listIDs(runFixture(fixture, false, 50).All()); slices.Contains(actual, id) {
				t.Errorf("findings are %v, expected none of this rule", actual)
			}
		})
	}
	for name := range serviceCases {
		id, _, _ := strings.Cut(name, "/")
		tested[id] = true
	}
	for _, kind := range ListKinds() {
		if !tested[kind.ID] || kind.Summary == "" {
			t.Errorf("%s has no fixture or no summary", kind.ID)
		}
	}
}

func TestQuotaAdviceDependsOnLimitAndUsage(t *testing.T) {
	for _, c := range []struct {
		quota    float64
		limit    setting.Value
		used     time.Duration
		expected string
	}{
		{2.5, 4, 150 * ms, "set active-limit to 2 "},
		{2, 4, 199 * ms, "only more quota will add throughput"},
		{2, 2, 199 * ms, "only more quota will help"},
		{0.5, 1, 40 * ms, "only more quota will help"},
	} {
		actual := runFixture(func(s *script, _ bool) func() {
			s.Set(setting.ActiveLimit, c.limit)
			return setQuota(s, c.quota, c.used, true)
		}, true, 10).Active()
		if len(actual) != 1 || !strings.HasPrefix(actual[0].Advice, c.expected) || !strings.Contains(actual[0].Evidence, "/pods/api") {
			t.Errorf("%+v: %+v", c, actual)
		}
	}
}

func TestFindingIsDebounced(t *testing.T) {
	s := sampletest.NewScript(topology.Uniform(1, 2, 1))
	d := New(s.Info)
	var seen strings.Builder
	for _, mark := range "....x.........xxxxxxxx..x.xx...xxx..............." {
		s.Pool().Pinning = choose(mark == 'x', sample.PinningFailed, sample.Pinned)
		d.Add(s.Advance(sampleInterval))
		seen.WriteString(choose(len(d.Active()) > 0, "!", "."))
	}
	if expected := "................!!!!!!!!!!!!!!!!!!!!!!!!!!!......"; seen.String() != expected {
		t.Errorf("actual   %s\nexpected %s", &seen, expected)
	}
	if f := d.All(); len(f) != 1 || f[0].First != 1500*ms || f[0].Last != 3400*ms || f[0].Active {
		t.Errorf("actual %+v", f)
	}
}

func TestRulesFireAtAnySampleInterval(t *testing.T) {
	for _, interval := range []time.Duration{200 * time.Microsecond, 10 * ms, time.Second, time.Minute} {
		s := sampletest.NewScript(topology.Uniform(1, 2, 1))
		s.State.At = time.Hour
		s.Set(setting.ActiveLimit, 8)
		s.AddWorkers(8, sample.Running)
		d := New(s.Info)
		for s.State.At < time.Hour+max(time.Second, 4*interval) {
			d.Add(s.Advance(interval))
			d.Add(s.Advance(0))
		}
		if actual := listIDs(d.Active()); !slices.Equal(actual, []string{"oversubscribed"}) {
			t.Errorf("every %v: %v", interval, actual)
		}
	}
}

func TestUsageExcludesSamplesBeforeQuotaChange(t *testing.T) {
	d := runFixture(func(s *script, _ bool) func() {
		beforeSample := setQuota(s, 4, 200*ms, false)
		return func() {
			if s.State.At == 3*time.Second {
				before := *s.State.Quota
				beforeSample = setQuota(s, 0.5, 50*ms, true)
				before.CPUs = 0.5
				*s.State.Quota = before
			}
			beforeSample()
		}
	}, true, 40)
	if actual := d.All(); len(actual) != 1 || !strings.Contains(actual[0].Evidence, "100% of it used") {
		t.Errorf("actual %+v", actual)
	}
}
