package diagnose

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tpviz/tpviz/internal/analysis/metrics"
	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/units"
)

const virtualThreadSchedulerKind = "virtual-thread-scheduler"

// Coverage states what the rules could and could not observe in an uninstrumented process, so that
// the absence of findings is not mistaken for health. Its text is safe for a terminal.
type Coverage struct {
	Checked    []string // noun phrases
	BlindSpots []string // what is unobservable, and where to look instead; Sample.Unavailable has what failed
}

// DescribeCoverage returns the coverage of s, a sample of an uninstrumented process.
func DescribeCoverage(s *sample.Sample) Coverage {
	var c Coverage
	isReadable := func(signal string) bool {
		return !slices.ContainsFunc(s.Unavailable, func(u sample.Unavailable) bool { return u.Signal == signal })
	}
	addChecked := func(wasChecked bool, subject string) {
		if wasChecked {
			c.Checked = append(c.Checked, subject)
		}
	}
	addChecked(s.Process.RunQueueWait >= 0, "run-queue wait")
	addChecked(isReadable("cgroup"), "CPU quota")
	addChecked(true, "thread churn")
	if s.Service == nil {
		c.BlindSpots = []string{"this recording has no executors, queues or wait targets: record again to check them"}
		return c
	}
	addChecked(isReadable("wait-reasons"), "wait reasons")
	addChecked(isReadable("sockets"), "accept queues")
	addChecked(s.Service.GCPauseTime >= 0, "GC pauses")
	var executors, unknownQueues []string
	for _, pool := range s.Pools {
		if pool.Executor == nil {
			continue
		}
		executors = append(executors, pool.Name)
		if pool.Executor.Kind == virtualThreadSchedulerKind {
			c.BlindSpots = append(c.BlindSpots, "virtual threads that wait without holding a carrier (jcmd PID Thread.dump_to_file FILE lists them)")
		}
		if len(pool.Executor.BlockedTasks) > 0 {
			c.BlindSpots = append(c.BlindSpots, "whether goroutines that wait for a socket or a channel have work: idle connections and stalled calls look the same (a goroutine profile can tell)")
		}
		if pool.Queued < 0 && pool.Executor.IterationTime < 0 {
			unknownQueues = append(unknownQueues, pool.Name)
		}
	}
	addChecked(len(executors) > 0, formatCount(float64(len(executors)), "executor"))
	if len(unknownQueues) > 0 {
		c.BlindSpots = append(c.BlindSpots, units.SanitizeText("the queue depth of "+strings.Join(unknownQueues, ", ")))
	}
	for _, listener := range s.Service.Listeners {
		if listener.Queued > 0 && listener.OldestWait < 0 {
			c.BlindSpots = append(c.BlindSpots, units.SanitizeText("the wait in the accept queue of "+listener.Address))
		}
	}
	c.BlindSpots = append(c.BlindSpots, describeSocketWaiters(s)...)
	if len(executors) == 0 && isReadable("process-memory") {
		c.BlindSpots = append(c.BlindSpots, "queues inside the process: it has no executor that tpviz can read")
	}
	c.BlindSpots = append(slices.Compact(c.BlindSpots), describeSleepers(s)...)
	return c
}

// describeSocketWaiters describes the thread groups that mostly wait for one peer, and whose queue is unknown.
func describeSocketWaiters(s *sample.Sample) (blindSpots []string) {
	for i, pool := range s.Pools {
		if pool.Executor != nil || pool.Role != sample.RoleApplication {
			continue
		}
		workers := metrics.ListPoolWorkers(s, i)
		for _, wait := range sample.GroupWaits(&pool, workers) {
			if wait.Reason == sample.WaitSocket && wait.WaiterCount >= 2 && 2*int(wait.WaiterCount) > len(workers) {
				blindSpots = append(blindSpots, units.SanitizeText(fmt.Sprintf("whether work is queued behind %s waiting %s: a stalled peer and long polling look the same",
					formatCount(float64(wait.WaiterCount), "thread"), describeWait(waitKey{wait.Reason, wait.Target}))))
			}
		}
	}
	return blindSpots
}

// describeSleepers describes the application threads whose state does not show whether work is delayed.
func describeSleepers(s *sample.Sample) (blindSpots []string) {
	var asleepCount, ownerlessCount float64
	advice := "the application's own statistics can tell"
	for i := range s.Workers {
		w := &s.Workers[i]
		switch {
		case w.State == sample.Asleep && !w.Stopped && s.Pools[w.Pool].Role == sample.RoleApplication:
			asleepCount++
			if strings.HasPrefix(w.Name, "postgres") {
				advice = "for PostgreSQL, query pg_stat_activity.wait_event"
			}
		case w.State == sample.Blocked && w.WaitReason == sample.WaitLock && w.WaitOwnerTID <= 0 &&
			(w.WaitStart < 0 || s.At-time.Duration(w.WaitStart) >= time.Second): // any lock lacks an owner during a hand-off
			ownerlessCount++
		}
	}
	if asleepCount > 0 {
		blindSpots = append(blindSpots, fmt.Sprintf("whether %s had work: a wait inside the application, such as for a row lock, looks the same from outside (%s)",
			formatCount(asleepCount, "sleeping thread"), advice))
	}
	if ownerlessCount > 0 {
		blindSpots = append(blindSpots, "a deadlock among "+formatCount(ownerlessCount, "waiting thread")+": the owners of their locks are not known")
	}
	return blindSpots
}
