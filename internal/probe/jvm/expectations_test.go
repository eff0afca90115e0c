package jvm

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tpviz/tpviz/internal/probe"
	"github.com/tpviz/tpviz/internal/sample"
)

// checker compares a snapshot with what a program in testdata set up and reported of itself.
type checker struct {
	*probe.Snapshot
	report map[string]int64
	errs   []error
}

type check func(*checker)

func runChecks(snapshot *probe.Snapshot, report map[string]int64, checks ...check) error {
	c := &checker{Snapshot: snapshot, report: report}
	for _, run := range checks {
		run(c)
	}
	return errors.Join(c.errs...)
}

func expectEqual[T comparable](c *checker, description string, actual, expected T) {
	if actual != expected {
		c.errs = append(c.errs, fmt.Errorf("%s = %+v, expected %+v", description, actual, expected))
	}
}

func (c *checker) findThread(name string) probe.Thread {
	index := slices.IndexFunc(c.Threads, func(thread probe.Thread) bool { return thread.Name == name })
	if index < 0 {
		c.errs = append(c.errs, fmt.Errorf("no thread is named %q", name))
		return probe.Thread{}
	}
	return c.Threads[index]
}

// findPool takes a pool's name, or the kind of one whose name varies.
func (c *checker) findPool(name string) (probe.Pool, []probe.Thread) {
	index := slices.IndexFunc(c.Pools, func(pool probe.Pool) bool { return pool.Name == name || pool.Kind == name })
	if index < 0 {
		c.errs = append(c.errs, fmt.Errorf("no pool is named %q", name))
		return probe.Pool{}, nil
	}
	return c.Pools[index], slices.DeleteFunc(slices.Clone(c.Threads), func(thread probe.Thread) bool { return thread.Pool != index })
}

func countActivity(workers []probe.Thread, activity probe.Activity) (count int64) {
	for _, worker := range workers {
		if worker.Activity == activity {
			count++
		}
	}
	return count
}

func (c *checker) listReportedPools() (names []string) {
	for key := range c.report {
		if name, ok := strings.CutSuffix(key, "/threads"); ok {
			names = append(names, name)
		}
	}
	return names
}

func checkReportedCounts(c *checker) {
	expectEqual(c, "Err", c.Err, nil)
	expectEqual(c, "some pool is reported", len(c.listReportedPools()) > 0, true)
	for _, name := range c.listReportedPools() {
		pool, workers := c.findPool(name)
		threadCount, busyCount, reservedCount := c.report[name+"/threads"], c.report[name+"/busy"], c.report[name+"/reserved"]
		expectEqual(c, name+" threads", int64(len(workers)), threadCount)
		expectEqual(c, name+" busy", countActivity(workers, probe.ActivityBusy), busyCount)
		expectEqual(c, name+" reserved", countActivity(workers, probe.ActivityReserved), reservedCount)
		expectEqual(c, name+" idle", countActivity(workers, probe.ActivityIdle), threadCount-busyCount-reservedCount)
		expectEqual(c, name+" queued", int64(pool.Queued), c.report[name+"/queued"])
		expectEqual(c, name+" completed", int64(pool.Completed), c.report[name+"/completed"])
	}
}

func (c *checker) expectBounds(name, expected string) {
	pool, _ := c.findPool(name)
	actual := fmt.Sprintf("%s %v %v limit=%d grows=%t", pool.Kind, pool.MinThreads, pool.MaxThreads, pool.QueueLimit, pool.GrowsWhenQueueFull)
	expectEqual(c, name, strings.ReplaceAll(actual, fmt.Sprint(sample.UnboundedQueue), "max"), expected)
}

func checkExecutorBounds(c *checker) {
	for name, expected := range map[string]string{
		"linked":      "{corePoolSize 2} {maximumPoolSize 16} limit=max grows=true",
		"array":       "{corePoolSize 1} {maximumPoolSize 2} limit=5 grows=true",
		"synchronous": "{corePoolSize 0} {maximumPoolSize max} limit=0 grows=true",
		"deque":       "{corePoolSize 1} {maximumPoolSize 1} limit=30 grows=true",
		"priority":    "{corePoolSize 1} {maximumPoolSize 1} limit=max grows=true",
		"transfer":    "{corePoolSize 1} {maximumPoolSize 1} limit=max grows=true",
		"partly-idle": "{corePoolSize 3} {maximumPoolSize 3} limit=10 grows=true",
		"subclass":    "{corePoolSize 1} {maximumPoolSize 4} limit=max grows=false",
	} {
		c.expectBounds(name, "ThreadPoolExecutor "+expected)
	}
	c.expectBounds("scheduled", "ScheduledThreadPoolExecutor {corePoolSize 1} {corePoolSize 1} limit=max grows=false")
}

func checkForkJoinPools(c *checker) {
	c.expectBounds("fork-join", "ForkJoinPool { 0} {parallelism 2} limit=max grows=false")
	c.expectBounds("ForkJoinPool.commonPool-worker", "ForkJoinPool { 0} {java.util.concurrent.ForkJoinPool.common.parallelism 3} limit=max grows=false")
	const kind = "virtual-thread-scheduler"
	if _, hasVirtualThreads := c.report[kind+"/threads"]; hasVirtualThreads {
		c.expectBounds(kind, kind+" { 0} {jdk.virtualThreadScheduler.parallelism 1} limit=max grows=false")
		_, carriers := c.findPool(kind)
		for _, carrier := range carriers {
			expectEqual(c, "wait of a pinned virtual thread", carrier.Wait.Reason, sample.WaitSemaphore)
		}
	}
}

// expectLock checks the threads that wait for one lock, which no other thread waits for.
func (c *checker) expectLock(reason sample.WaitReason, class, ownerName string, waiterNames ...string) {
	label, ownerTID := c.findThread(waiterNames[0]).Wait.Target, 0
	if ownerName != "" {
		ownerTID = c.findThread(ownerName).TID
	}
	expectEqual(c, fmt.Sprintf("label %q has class %q", label, class), strings.HasPrefix(label, class+"#"), true)
	for _, thread := range c.Threads {
		if slices.Contains(waiterNames, thread.Name) || thread.Wait.Target == label {
			expected := probe.Wait{Reason: reason, Target: label, OwnerTID: ownerTID, HasTimeout: strings.HasSuffix(thread.Name, "-timed")}
			expectEqual(c, thread.Name+" wait", thread.Wait, expected)
			expectEqual(c, thread.Name+" is a waiter of "+label, slices.Contains(waiterNames, thread.Name), true)
		}
	}
}

func checkMonitors(c *checker) {
	c.expectLock(sample.WaitLock, "synchronized Service$Account", "monitor-owner", "monitor-waiter-1", "monitor-waiter-2")
	c.expectLock(sample.WaitLock, "synchronized Service$Account", "notifier", "notified")
	c.expectLock(sample.WaitLock, "synchronized Object", "deadlock-2", "deadlock-1")
	c.expectLock(sample.WaitLock, "synchronized Object", "deadlock-1", "deadlock-2")
}

func checkParkedLocks(c *checker) {
	c.expectLock(sample.WaitLock, "ReentrantLock", "lock-a-owner", "lock-a-waiter-1", "lock-a-waiter-2", "lock-a-timed")
	c.expectLock(sample.WaitLock, "ReentrantLock", "lock-b-owner", "lock-b-waiter-1", "lock-b-waiter-2", "lock-b-timed")
	c.expectLock(sample.WaitLock, "ReentrantReadWriteLock", "write-owner", "read-waiter")
	c.expectLock(sample.WaitLock, "ReentrantReadWriteLock", "read-owner", "write-waiter")
	c.expectLock(sample.WaitLock, "ReentrantReadWriteLock", "upgrader", "upgrader")
	c.expectLock(sample.WaitSemaphore, "Semaphore", "", "semaphore-1", "semaphore-2")
}

func checkOtherWaits(c *checker) {
	runnerTID := c.findThread("future-runner").TID
	for name, expected := range map[string]probe.Wait{
		"future":             {Reason: sample.WaitTask, Target: "FutureTask", OwnerTID: runnerTID},
		"join":               {Reason: sample.WaitTask, Target: "Thread.join", OwnerTID: runnerTID},
		"completable-future": {Reason: sample.WaitTask, Target: "CompletableFuture"},
		"fork-join-task":     {Reason: sample.WaitTask, Target: "ForkJoinTask"},
		"latch":              {Reason: sample.WaitTask, Target: "CountDownLatch"},
		"condition":          {Reason: sample.WaitCondition, Target: "Condition.await"},
		"handoff":            {Reason: sample.WaitCondition, Target: "SynchronousQueue"},
		"object-wait":        {Reason: sample.WaitCondition, Target: "Service$Account.wait"},
		"linked-1":           {Reason: sample.WaitSleep, Target: "Thread.sleep", HasTimeout: true},
		"transfer-idle-1":    {},
		"main":               {},
	} {
		expectEqual(c, name+" wait", c.findThread(name).Wait, expected)
	}
}

func checkNamesAndRoles(c *checker) {
	for name, expected := range map[string]sample.Role{
		"a name of more than 15 bytes: é": sample.RoleApplication,
		"线程 🧵":                            sample.RoleApplication,
		"main":                            sample.RoleApplication,
		"Reference Handler":               sample.RoleRuntime,
		"Monitor Deflation Thread":        sample.RoleRuntime,
	} {
		expectEqual(c, name+" role", c.findThread(name).Role, expected)
	}
	hasGCThread := false
	for _, thread := range c.Threads {
		hasGCThread = hasGCThread || thread.Role == sample.RoleGC
		if thread.Name == "" {
			expectEqual(c, fmt.Sprintf("native thread %d is the JVM's own", thread.TID), thread.Role != sample.RoleApplication, true)
		}
	}
	expectEqual(c, "some thread has RoleGC", hasGCThread, true)
}

func checkPauses(c *checker) {
	// JDK 17's management beans omit the pauses of G1's concurrent cycle.
	expectEqual(c, fmt.Sprintf("GCPauseCount %d covers the reported collections", c.GCPauseCount), c.GCPauseCount >= sample.Count(c.report["collections"]), true)
	expectEqual(c, fmt.Sprintf("GCPauseCount %d is at most 3 for each", c.GCPauseCount), c.GCPauseCount <= 3*sample.Count(c.report["collections"]), true)
	expectEqual(c, fmt.Sprintf("0 < GCPauseTime %d <= SafepointTime %d", c.GCPauseTime, c.SafepointTime), 0 < c.GCPauseTime && c.GCPauseTime <= c.SafepointTime, true)
}

func checkTomcatAndHikari(c *checker) {
	c.expectBounds("tomcat", "tomcat {minSpareThreads 2} {maxThreads 5} limit=max grows=false")
	pool, workers := c.findPool("tomcat")
	expectEqual(c, "name "+pool.Name+" ends in -exec", strings.HasSuffix(pool.Name, "-exec"), true)
	expected := probe.Wait{Reason: sample.WaitSemaphore, Target: "orders-db", Capacity: 2, LimitName: "maximumPoolSize", HasTimeout: true}
	waiters := slices.DeleteFunc(workers, func(worker probe.Thread) bool { return worker.Wait != expected })
	expectEqual(c, "connection waiters", len(waiters), 3)
	expectEqual(c, "reported connection waiters", c.report["connection-waiters"], 3)
	expectEqual(c, "wait below the limit", c.findThread("connecting").Wait, probe.Wait{Reason: sample.WaitSemaphore, Target: "unreachable-db", HasTimeout: true})
}

func checkJetty(c *checker) {
	c.expectBounds("jetty-saturated", "jetty {minThreads 6} {maxThreads 8} limit=max grows=false")
	_, workers := c.findPool("jetty-idle")
	expectEqual(c, "busy workers of an idle Jetty", countActivity(workers, probe.ActivityBusy), 0)
}

// programChecks lists what must hold for each program in testdata.
var programChecks = map[string]map[string]check{
	"Service": {
		"counts": checkReportedCounts, "bounds": checkExecutorBounds, "ForkJoinPool": checkForkJoinPools, "monitors": checkMonitors,
		"locks": checkParkedLocks, "waits": checkOtherWaits, "roles": checkNamesAndRoles, "pauses": checkPauses,
	},
	"Servers": {"counts": checkReportedCounts, "Tomcat": checkTomcatAndHikari, "Jetty": checkJetty},
}
