package diagnose

import (
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/tpviz/tpviz/internal/sample"
)

// A serviceCase is a fixture whose only finding has a text that matches pattern, and that has no finding
// once one input is changed. Its name starts with the finding's ID.
type serviceCase struct {
	pattern string
	fixture ruleFixture
}

var serviceCases = map[string]serviceCase{
	"stopped/or only traced": {`stopped 2 of 2 threads.*kill -CONT 999`, func(s *script, shouldFire bool) func() {
		s.DeclareService("native")
		workers := s.AddWorkers(2, sample.Asleep)
		return func() {
			isStopped := shouldFire || s.State.At/sampleInterval%3 > 0
			workers[0].Stopped, workers[1].Stopped = isStopped, isStopped
		}
	}},
	"deadlock/or a timed wait": {`tid 1000\) waits for mutex #1, held by worker \(tid 1001\), which waits for mutex #2`, func(s *script, shouldFire bool) func() {
		s.DeclareService("native")
		workers := s.AddWaiters(2, sample.WaitLock, "mutex #1")
		workers[0].WaitOwnerTID, workers[1].WaitOwnerTID, workers[1].WaitTarget, workers[1].WaitHasTimeout = 1001, 1000, "mutex #2", !shouldFire
		return nil
	}},
	"deadlock/or nothing queued": {`every worker \(4\) waits for a future`, func(s *script, shouldFire bool) func() {
		s.DeclareExecutor(4, 4, choose[sample.Count](shouldFire, 9, 0))
		s.AddWaiters(4, sample.WaitTask, "FutureTask")
		return nil
	}},
	"quota-throttled/one freeze, or a negligible one": {`1 of \d+ periods.*cpu.max.burst`, func(s *script, shouldFire bool) func() {
		s.DeclareService("native")
		advance := setQuota(s, 0.5, 3*ms, false)
		return func() {
			advance()
			if s.State.At == time.Second {
				s.State.Quota.ThrottledPeriods, s.State.Quota.Throttled = 1, sample.Nanos(choose(shouldFire, 60*ms, ms))
			}
		}
	}},
	"quota-throttled/OpenMP": {`set OMP_NUM_THREADS \(now 16\) to 1`, func(s *script, shouldFire bool) func() {
		s.DeclareService("native")
		s.State.Service.Settings = []sample.RuntimeSetting{{Name: "OMP_NUM_THREADS", Value: 16}}
		s.AddWorkers(choose(shouldFire, 16, 0), sample.Running)
		return setQuota(s, 0.5, 50*ms, shouldFire)
	}},
	"quota-throttled/used up by a sibling, or only nearly": {`other processes in the group`, func(s *script, shouldFire bool) func() {
		s.DeclareService("native")
		advance := setQuota(s, 0.5, 50*ms, shouldFire)
		return func() {
			advance()
			s.State.Process.CPUTime, s.State.Quota.Throttled = 0, 0
		}
	}},
	"churn/or one burst at startup": {`threads start and .* exit each second`, func(s *script, shouldFire bool) func() {
		s.DeclareService("native")
		s.AddWorkers(1, sample.Asleep)
		return func() {
			if shouldFire || s.State.At < 300*ms {
				s.State.Pools[0].Created += 20
				s.State.Pools[0].Exited += 20
			}
		}
	}},
	"gc-pause/or short pauses": {`30% of the time.*-Xmx`, func(s *script, shouldFire bool) func() {
		s.DeclareService("jvm")
		return func() {
			s.State.Service.GCPauseTime = sample.Nanos(s.State.At+sampleInterval) * choose[sample.Nanos](shouldFire, 30, 3) / 100
		}
	}},
	"event-loop-blocked/or short iterations": {`900ms.*worker_threads`, func(s *script, shouldFire bool) func() {
		s.DeclareExecutor(1, 1, sample.Unknown).IterationTime = sample.Nanos(choose(shouldFire, 900*ms, 100*ms))
		s.AddWorkers(1, sample.Running)
		return nil
	}},
	"gil-contention/or a rare wait": {`wait for the GIL.*processes`, func(s *script, shouldFire bool) func() {
		s.DeclareService("python")
		s.AddWorkers(1, sample.Running)
		workers := s.AddWaiters(2, sample.WaitGIL, "")
		return func() {
			state := choose(shouldFire || s.State.At/sampleInterval%4 == 0, sample.Blocked, sample.Asleep)
			workers[0].State, workers[1].State = state, state
		}
	}},
	"resource-exhausted/or idle consumers": {`14 of 16 busy workers wait for a permit of Semaphore#1.*more threads will not help`, func(s *script, shouldFire bool) func() {
		s.DeclareExecutor(16, 16, choose[sample.Count](shouldFire, 300, 0))
		s.AddWaiters(14, sample.WaitSemaphore, "Semaphore#1")
		s.AddWaiters(2, sample.WaitSleep, "")
		return nil
	}},
	"convoy/or followers of an idle leader": {`owner is worker \(tid 1000\).*in a sleep while holding it`, func(s *script, shouldFire bool) func() {
		s.DeclareService("native")
		s.AddWaiters(1, sample.WaitSleep, "")[0].State = choose(shouldFire, sample.Asleep, sample.Idle)
		s.AddWaiters(7, sample.WaitLock, "mutex #1")[0].WaitOwnerTID = 1000
		return nil
	}},
	"convoy/goroutines, or on many mutexes": {`199 goroutines wait for sync.Mutex #1`, func(s *script, shouldFire bool) func() {
		executor := s.DeclareExecutor(2, 2, 0)
		executor.ReplacesBlockedThreads = true
		executor.BlockedTasks = []sample.WaitGroup{{Reason: sample.WaitLock, Target: choose(shouldFire, "sync.Mutex #1", ""), WaiterCount: 199}}
		return nil
	}},
	"not-growing/or a short delay": {`2 of 16 threads behind an unbounded queue.*raise corePoolSize \(now 2\)`, func(s *script, shouldFire bool) func() {
		s.DeclareExecutor(2, 16, 20)
		s.AddWaiters(2, sample.WaitSleep, "")
		return func() { s.Pool().Tasks.Completed += choose[sample.Count](shouldFire, 2, 200) }
	}},
	"starved/or long polling": {`16 of 16 workers wait for socket db:5432.*1.2k tasks.*corePoolSize and maximumPoolSize \(now 16\)`, func(s *script, shouldFire bool) func() {
		s.DeclareExecutor(16, 16, choose[sample.Count](shouldFire, 1200, 0))
		s.AddWaiters(16, sample.WaitSocket, "db:5432")
		return nil
	}},
	"starved/short-lived sockets": {`4 of 4 workers wait for socket db:5432 or an unidentified one; .*fix db:5432`, func(s *script, shouldFire bool) func() {
		s.DeclareExecutor(4, 4, 0)
		workers := s.AddWaiters(4, sample.WaitSocket, "db:5432")
		return func() {
			s.Pool().Queued = choose(shouldFire, 50+sample.Count(s.State.At/sampleInterval), 0)
			for i := range workers {
				workers[i].WaitTarget = choose(s.State.At <= sampleInterval, "db:5432", "")
			}
		}
	}},
	"starved/connections accepted by threaded workers": {`92 connections waiting for a worker`, func(s *script, shouldFire bool) func() {
		s.DeclareExecutor(8, 8, choose[sample.Count](shouldFire, 92, 0)).Kind = "pre-fork"
		s.AddWaiters(8, sample.WaitSocket, "db:5432")
		return nil
	}},
	"starved/pinned virtual threads": {`2 of 2 workers.*pinned.*ReentrantLock`, func(s *script, shouldFire bool) func() {
		s.DeclareExecutor(0, 2, choose[sample.Count](shouldFire, 400, 0)).Kind = virtualThreadSchedulerKind
		s.AddWaiters(2, sample.WaitCondition, "LockSupport.park")
		return nil
	}},
	"starved/with a queue that is often unreadable": {`4 of 4 workers wait for file`, func(s *script, shouldFire bool) func() {
		s.DeclareExecutor(4, 4, 0)
		s.AddWaiters(4, sample.WaitFile, "/data")
		return func() {
			s.Pool().Queued = choose[sample.Count](shouldFire && s.State.At/sampleInterval%3 == 0, 50, sample.Unknown)
		}
	}},
	"starved/accept queue, or an idle worker": {`97 connections in the accept queue`, func(s *script, shouldFire bool) func() {
		s.DeclareService("native")
		s.State.Service.Listeners = []sample.Listener{{Address: "127.0.0.1:80", Queued: 97, OldestWait: sample.Nanos(time.Second)}}
		s.AddWaiters(4, sample.WaitSocket, "db:5432")[0].State = choose(shouldFire, sample.Blocked, sample.Idle)
		return nil
	}},
	"overloaded/accept queue, or a short wait in it": {`97 connections in the accept queue, for about 500ms`, func(s *script, shouldFire bool) func() {
		s.DeclareService("native")
		s.State.Service.Listeners = []sample.Listener{{Queued: 97, OldestWait: sample.Nanos(choose(shouldFire, 500*ms, 15*ms))}}
		s.AddWorkers(4, sample.Running)
		return nil
	}},
	"overloaded/accept queue with a lower bound on its wait": {`accept queue, for at least 300ms`, func(s *script, shouldFire bool) func() {
		s.DeclareService("native")
		s.State.Service.Listeners = []sample.Listener{{Queued: 97, OldestWait: sample.Nanos(choose(shouldFire, 300*ms, 0)), IsWaitLowerBound: true}}
		s.AddWorkers(4, sample.Running)
		return nil
	}},
	"overloaded/full accept queue with an unknown wait, or a steady one": {`97 connections in the accept queue`, func(s *script, shouldFire bool) func() {
		s.DeclareService("native")
		s.State.Service.Listeners = []sample.Listener{{Queued: 97, BacklogLimit: choose[sample.Count](shouldFire, 96, sample.Unknown), OldestWait: sample.Unknown}}
		s.AddWorkers(4, sample.Running)
		return nil
	}},
	"noisy-neighbor/or idle CPUs": {`stress \(pid 7\).*move stress`, func(s *script, shouldFire bool) func() {
		s.DeclareService("native")
		s.State.Service.Neighbors = []sample.Neighbor{{PID: 7, Name: "stress", CPUsUsed: 3}}
		s.AddWorkers(1, sample.Running)
		return func() {
			s.State.Process.RunQueueWait += sample.Nanos(50 * ms)
			for i := 1; shouldFire && i < len(s.State.CPUs); i++ {
				s.State.CPUs[i].Busy += sample.Nanos(sampleInterval)
			}
		}
	}},
	"oversubscribed/or a hidden cgroup": {`16 runnable threads on 4 CPUs`, func(s *script, shouldFire bool) func() {
		s.DeclareService("native")
		s.AddWorkers(16, sample.Running)
		s.State.Unavailable = choose(shouldFire, nil, []sample.Unavailable{{Signal: "cgroup"}})
		return nil
	}},
	"overloaded/or busy with a short delay": {`16 of 16 workers are runnable.*will not help`, func(s *script, shouldFire bool) func() {
		s.DeclareExecutor(16, 16, 80)
		s.AddWorkers(16, sample.Running)
		return func() { s.Pool().Tasks.Completed += choose[sample.Count](shouldFire, 10, 1000) }
	}},
}

func TestServiceRulesFireOnlyOnTheirCondition(t *testing.T) {
	for name, c := range serviceCases {
		t.Run(name, func(t *testing.T) {
			id, _, _ := strings.Cut(name, "/")
			actual := runFixture(c.fixture, true, 25).All()
			if len(actual) != 1 || actual[0].ID != id || !regexp.MustCompile(c.pattern).MatchString(actual[0].Evidence+" "+actual[0].Advice) {
				t.Errorf("findings are %+v, expected only %s, matching %q", actual, id, c.pattern)
			}
			actual = runFixture(c.fixture, false, 100).All()
			if len(actual) > 0 {
				t.Errorf("findings are %+v, expected none", actual)
			}
		})
	}
}

func TestLaterFindingDoesNotContradictItsCause(t *testing.T) {
	actual := runFixture(func(s *script, _ bool) func() {
		s.DeclareExecutor(4, 4, 100)
		s.State.Service.Settings = []sample.RuntimeSetting{{Name: "OMP_NUM_THREADS", Value: 16}}
		s.AddWaiters(4, sample.WaitSleep, "")
		return setQuota(s, 1, 100*ms, true)
	}, true, 20).All()
	if !slices.Equal(listIDs(actual), []string{"quota-throttled", "starved"}) || strings.Contains(actual[1].Advice, "raise") || actual[1].Pool != "main" {
		t.Errorf("findings are %+v, expected starved in main to defer to quota-throttled", actual)
	}
}

func TestNarrowedAffinityIsFollowed(t *testing.T) {
	actual := runFixture(func(s *script, _ bool) func() {
		s.DeclareService("native")
		s.State.Service.AllowedCPUs = "0"
		s.AddWorkers(2, sample.Running)[1].LastCPU = 0
		return nil
	}, true, 20).All()
	if !slices.Equal(listIDs(actual), []string{"oversubscribed"}) || !strings.Contains(actual[0].Evidence, "on 1 CPU") {
		t.Errorf("findings are %+v, expected oversubscribed on 1 CPU", actual)
	}
}

func TestFindWaitCycleFindsACycleIfOneExists(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		owners := rapid.SliceOfN(rapid.IntRange(0, 8), 0, 8).Draw(t, "owners") // of the lock that thread index+1 waits for
		var workers []sample.Worker
		expected := false
		for i, owner := range owners {
			workers = append(workers, sample.Worker{TID: i + 1, WaitReason: sample.WaitLock, WaitOwnerTID: sample.Count(owner)})
			for step := 0; step < len(owners) && owner > 0 && owner <= len(owners); step++ {
				expected = expected || owner == i+1
				owner = owners[owner-1]
			}
		}
		cycle := findWaitCycle(workers)
		if (len(cycle) > 0) != expected {
			t.Fatalf("the cycle has %d threads, expected a cycle: %v", len(cycle), expected)
		}
		for i, w := range cycle {
			if int(w.WaitOwnerTID) != cycle[(i+1)%len(cycle)].TID {
				t.Fatalf("thread %d does not wait for its successor in %+v", w.TID, cycle)
			}
		}
	})
}
