package jvm

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/tpviz/tpviz/internal/probe"
	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/sys/procmem"
	"github.com/tpviz/tpviz/internal/testutil/probetest"
)

func listChecks(program string) []check { return slices.Collect(maps.Values(programChecks[program])) }

func (r *runningJVM) recordImage(t *testing.T, name string, report map[string]int64) {
	if !slices.Contains(imageNames, name) {
		return
	}
	threads := r.listThreads(t)
	for index, thread := range threads {
		threads[index].Name = strings.ToValidUTF8(thread.Name, "?") // CBOR requires it
	}
	probetest.RecordImage(t, name, Detect, procmem.New(r.PID), threads, report)
}

func TestDecodesEveryHeapLayout(t *testing.T) {
	variants := []struct {
		name                   string
		minVersion, maxVersion int
		options, settings      string
	}{
		{"g1", 17, 99, "-XX:+UseG1GC", "[{ParallelGCThreads 3} {ConcGCThreads 2}]"},
		{"parallel-wide-oops", 17, 99, "-XX:+UseParallelGC -XX:-UseCompressedOops", "[{ParallelGCThreads 3}]"},
		{"serial-wide-classes", 17, 25, "-XX:+UseSerialGC -XX:-UseCompressedClassPointers -Xshare:off", "[]"},
		{"g1-heap-base", 17, 99, "-XX:+UseG1GC -XX:HeapBaseMinAddress=64g", "[{ParallelGCThreads 3} {ConcGCThreads 2}]"},
		{"biased-locking", 17, 17, "-XX:+UseSerialGC -XX:+UseBiasedLocking", "[]"},
		{"lightweight-locking", 21, 21, "-XX:+UseSerialGC -XX:+UnlockExperimentalVMOptions -XX:LockingMode=2", "[]"},
		{"stack-locking", 25, 25, "-XX:+UseSerialGC -XX:LockingMode=1", "[]"},
		{"compact-headers", 25, 99, "-XX:+UseG1GC -XX:+UseCompactObjectHeaders", "[{ParallelGCThreads 3} {ConcGCThreads 2}]"},
	}
	runOnEachJDK(t, func(t *testing.T, j jdk) {
		for _, variant := range variants {
			if j.majorVersion < variant.minVersion || j.majorVersion > variant.maxVersion {
				continue
			}
			t.Run(variant.name, func(t *testing.T) {
				running := j.startJVM(t, "Service", strings.Fields(variant.options)...)
				checkSettings := func(c *checker) { expectEqual(c, "Settings", fmt.Sprint(c.Settings), variant.settings) }
				report := running.waitForChecks(t, append(listChecks("Service"), checkSettings)...)
				if version := running.probe.Runtime().Version; !strings.HasPrefix(version, fmt.Sprint(j.majorVersion, ".")) {
					t.Errorf("Version = %q, expected major version %d", version, j.majorVersion)
				}
				running.recordImage(t, fmt.Sprintf("Service-%d-%s", j.majorVersion, variant.name), report)
			})
		}
	})
}

func TestDecodesTomcatJettyAndHikari(t *testing.T) {
	runOnEachJDK(t, func(t *testing.T, j jdk) {
		running := j.startJVM(t, "Servers", "-XX:+UseSerialGC")
		running.waitForChecks(t, listChecks("Servers")...)
		running.collectGarbage(t, 50)
		report := running.waitForChecks(t, listChecks("Servers")...)
		running.recordImage(t, fmt.Sprintf("Servers-%d", j.majorVersion), report)
	})
}

func TestReadsOnlyNativeStateUnderConcurrentCollectors(t *testing.T) {
	runOnEachJDK(t, func(t *testing.T, j jdk) {
		for _, option := range []string{"-XX:+UseZGC", "-XX:+UseShenandoahGC"} {
			t.Run(option, func(t *testing.T) {
				running := j.startJVM(t, "Service", option)
				running.waitForChecks(t, func(c *checker) {
					expectEqual(c, fmt.Sprintf("Err %q names the option", c.Err), strings.Contains(fmt.Sprint(c.Err), option), true)
					expectEqual(c, "pools", len(c.Pools), 0)
					expectEqual(c, "SafepointTime is known", c.SafepointTime > 0, true)
					expectEqual(c, "GCPauseTime is within SafepointTime", c.GCPauseTime <= c.SafepointTime, true)
					expectEqual(c, "some thread has RoleGC", slices.ContainsFunc(c.Threads, func(thread probe.Thread) bool { return thread.Role == sample.RoleGC }), true)
					waiterCounts := map[string]int{}
					for _, thread := range c.Threads {
						if thread.Wait.Reason == sample.WaitLock {
							waiterCounts[thread.Wait.Target]++
						}
					}
					expectEqual(c, "waiters of each monitor", fmt.Sprint(slices.Sorted(maps.Values(waiterCounts))), "[1 1 2]")
				})
			})
		}
	})
}

func TestPausesAreUnknownWithoutPerfData(t *testing.T) {
	running := findJDKs(t)[0].startJVM(t, "Service", "-XX:-UsePerfData")
	running.waitForChecks(t, checkExecutorBounds, func(c *checker) {
		expectEqual(c, "GCPauseTime", c.GCPauseTime, sample.Unknown)
		expectEqual(c, "Err names the option", strings.Contains(fmt.Sprint(c.Err), "-XX:-UsePerfData"), true)
	})
}

// observeCollections passes snapshots to checkSnapshot until count collections have ended.
func (r *runningJVM) observeCollections(t *testing.T, count int, readSnapshot func() *probe.Snapshot, checkSnapshot check) {
	t.Helper()
	finalCount := readSnapshot().GCPauseCount + sample.Count(count)
	r.SendCommand(t, fmt.Sprint(count))
	for isDone := false; !isDone; {
		snapshot := readSnapshot()
		if err := runChecks(snapshot, nil, checkSnapshot); err != nil {
			t.Fatalf("after %d collections: %v", snapshot.GCPauseCount, err)
		}
		isDone = snapshot.GCPauseCount >= finalCount
	}
	r.ReadReport(t)
}

// expectEqualOrUnknown allows a value to be unknown while objects move.
func expectEqualOrUnknown[T comparable](c *checker, description string, actual, expected, unknown T) {
	if actual != unknown {
		expectEqual(c, description, actual, expected)
	}
}

func TestNothingIsWrongDuring500Collections(t *testing.T) {
	runOnEachJDK(t, func(t *testing.T, j jdk) {
		for _, collector := range []string{"G1", "Parallel", "Serial"} {
			t.Run(collector, func(t *testing.T) {
				running := j.startJVM(t, "Service", "-XX:+Use"+collector+"GC", "-XX:ParallelGCThreads=1", "-XX:ConcGCThreads=1")
				running.waitForChecks(t, listChecks("Service")...)
				expected := cloneSnapshot(running.readSnapshot(t))
				threads, snapshotCount, knownCount := running.listThreads(t), 0, 0
				workerTIDs := map[int]bool{}
				for _, thread := range expected.Threads {
					workerTIDs[thread.TID] = thread.Pool != probe.NoPool
				}
				readSnapshot := func() *probe.Snapshot {
					// Every other snapshot reads all workers again, to overlap with many collections.
					snapshotCount++
					for index := range threads {
						threads[index].Unchanged = snapshotCount%2 == 0 || !workerTIDs[threads[index].TID]
					}
					return running.probe.ReadSnapshot(threads, 0)
				}
				running.observeCollections(t, 500, readSnapshot, func(c *checker) {
					expectEqual(c, "Err", c.Err, nil)
					expectSameState(c, expected)
					if c.Pools[0].Queued != sample.Unknown {
						knownCount++
					}
				})
				if knownCount == 0 {
					t.Errorf("none of %d snapshots had a known queue depth", snapshotCount)
				}
				running.waitForChecks(t, listChecks("Service")...)
			})
		}
	})
}

func cloneSnapshot(snapshot *probe.Snapshot) *probe.Snapshot {
	return &probe.Snapshot{Pools: slices.Clone(snapshot.Pools), Threads: slices.Clone(snapshot.Threads)}
}

func expectSameState(c *checker, expected *probe.Snapshot) {
	expectEqual(c, "pool count", len(c.Pools), len(expected.Pools))
	for index, pool := range c.Pools[:min(len(c.Pools), len(expected.Pools))] {
		expectEqual(c, "key", pool.Key, expected.Pools[index].Key)
		expectEqualOrUnknown(c, pool.Name+" queued", pool.Queued, expected.Pools[index].Queued, sample.Unknown)
		expectEqualOrUnknown(c, pool.Name+" completed", pool.Completed, expected.Pools[index].Completed, sample.Unknown)
	}
	for _, expectedThread := range expected.Threads {
		if expectedThread.Role != sample.RoleApplication || expectedThread.Name == "main" {
			continue
		}
		thread := c.Threads[slices.IndexFunc(c.Threads, func(other probe.Thread) bool { return other.TID == expectedThread.TID })]
		expectEqual(c, "name", thread.Name, expectedThread.Name)
		expectEqual(c, thread.Name+" pool", thread.Pool, expectedThread.Pool)
		expectEqualOrUnknown(c, thread.Name+" activity", thread.Activity, expectedThread.Activity, probe.ActivityUnknown)
		expectEqualOrUnknown(c, thread.Name+" reason", thread.Wait.Reason, expectedThread.Wait.Reason, sample.WaitUnknown)
		expectEqualOrUnknown(c, thread.Name+" target", thread.Wait.Target, expectedThread.Wait.Target, "")
		expectEqualOrUnknown(c, thread.Name+" owner", thread.Wait.OwnerTID, expectedThread.Wait.OwnerTID, 0)
	}
}

func TestFollowsRunningAndExitingWorkers(t *testing.T) {
	runOnEachJDK(t, func(t *testing.T, j jdk) {
		running := j.startJVM(t, "Traffic", "-XX:+UseSerialGC")
		running.waitForChecks(t, func(c *checker) { expectEqual(c, "pools", len(c.Pools), 2) })
		completed := map[string]sample.Count{}
		running.observeCollections(t, 200, func() *probe.Snapshot { return running.readSnapshot(t) }, func(c *checker) {
			expectEqual(c, "pools", len(c.Pools), 2)
			convoy, workers := c.findPool("convoy")
			expectEqual(c, "convoy threads", len(workers), 4)
			expectEqual(c, fmt.Sprintf("convoy depth %d is within 16 to 20", convoy.Queued), convoy.Queued == sample.Unknown || 16 <= convoy.Queued && convoy.Queued <= 20, true)
			for _, pool := range c.Pools {
				if pool.Completed != sample.Unknown {
					expectEqual(c, fmt.Sprintf("%s completed %d after %d", pool.Name, pool.Completed, completed[pool.Name]), pool.Completed >= completed[pool.Name], true)
					completed[pool.Name] = pool.Completed
				}
			}
		})
		report := running.collectGarbage(t, 0)
		for _, name := range []string{"convoy", "exiting"} {
			if actual := int64(completed[name]); actual == 0 || actual > report[name+"/completed"] {
				t.Errorf("%s completed %d tasks, and the JVM then reported %d", name, actual, report[name+"/completed"])
			}
		}
	})
}
