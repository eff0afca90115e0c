package node

import (
	"encoding/binary"
	"fmt"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/tpviz/tpviz/internal/probe"
	"github.com/tpviz/tpviz/internal/probe/decode"
	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/testutil/memimage"
	"github.com/tpviz/tpviz/internal/testutil/probetest"
)

// workerCount is the target's UV_THREADPOOL_SIZE. Above 4, libuv allocates the array of threads.
const workerCount = 5

func countThreads(snapshot *probe.Snapshot, poolIndex int, activity probe.Activity) int {
	count := 0
	for _, thread := range snapshot.Threads {
		if thread.Pool == poolIndex && thread.Activity == activity {
			count++
		}
	}
	return count
}

// checkSnapshot relies on the target's requests: none of them completes.
func checkSnapshot(snapshot *probe.Snapshot, report map[string]int64, loopActivity probe.Activity) error {
	if snapshot.Err != nil || len(snapshot.Pools) != 2 {
		return fmt.Errorf("snapshot is %+v, expected two pools", snapshot)
	}
	busyCount := min(int(report["pending"]), workerCount)
	queued := sample.Count(int(report["pending"]) - busyCount)
	if pool := snapshot.Pools[1]; pool.Queued != queued || pool.MaxThreads != (sample.RuntimeSetting{Name: "UV_THREADPOOL_SIZE", Value: workerCount}) {
		return fmt.Errorf("pool is %+v, expected %d queued for %d threads", pool, queued, workerCount)
	}
	if countThreads(snapshot, 1, probe.ActivityBusy) != busyCount || countThreads(snapshot, 1, probe.ActivityIdle) != workerCount-busyCount ||
		countThreads(snapshot, 0, loopActivity) != 1 {
		return fmt.Errorf("threads are %+v, expected %d busy workers and loop activity %d", snapshot.Threads, busyCount, loopActivity)
	}
	return nil
}

func checkBlockedLoop(t *testing.T, detected probe.Probe, threads []probe.KernelThread, report map[string]int64) {
	t.Helper()
	if expected := fmt.Sprintf("%d.%d.%d", report["major"], report["minor"], report["patch"]); detected.Runtime().Version != expected {
		t.Errorf("runtime is %+v, expected version %s", detected.Runtime(), expected)
	}
	detected.ReadSnapshot(threads, time.Hour)
	snapshot := detected.ReadSnapshot(threads, time.Hour+time.Second)
	if err := checkSnapshot(snapshot, report, probe.ActivityBusy); err != nil {
		t.Fatal(err)
	}
	loop := snapshot.Pools[0]
	if loop.IterationTime != sample.Nanos(time.Second) || report["loop_count"] >= 0 && loop.Completed != sample.Count(report["loop_count"]) {
		t.Errorf("loop is %+v, expected to be blocked for 1 s after %d iterations", loop, report["loop_count"])
	}
	if report["major"] >= 24 && !slices.ContainsFunc(snapshot.Threads, func(thread probe.Thread) bool { return thread.Role == sample.RoleRuntime }) {
		t.Errorf("threads are %+v, expected V8's among them", snapshot.Threads)
	}
}

func TestDecodesImages(t *testing.T) {
	probetest.RunOnImages(t, func(t *testing.T, _ string, image *memimage.Image) {
		checkBlockedLoop(t, probetest.Detect(t, Detect, image), image.Threads, image.Expected)
	})
}

func TestCountsRequestsInEveryListOnce(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		const work, slow, message = 0x100, 0x200, 0x300
		var image memimage.Image
		nextAddress := uint64(0x1000)
		allocateNodes := func(label string) (nodes []uint64) {
			for range rapid.IntRange(0, 9).Draw(t, label) {
				nodes, nextAddress = append(nodes, nextAddress), nextAddress+0x100
			}
			return nodes
		}
		rings := [][]uint64{slices.Concat([]uint64{work}, allocateNodes("before")), slices.Concat([]uint64{slow}, allocateNodes("slow")), {message}}
		if rapid.Bool().Draw(t, "isMessageQueued") {
			rings = [][]uint64{slices.Concat(rings[0], rings[2], allocateNodes("after")), rings[1]}
		}
		for _, ring := range rings {
			for index, address := range ring {
				next := ring[(index+1)%len(ring)]
				image.WriteMemory(address+listNext, binary.LittleEndian.AppendUint64(nil, next))
				image.WriteMemory(next+listPrevious, binary.LittleEndian.AppendUint64(nil, address))
			}
		}
		heads := rapid.Permutation([]uint64{work, slow, message}).Draw(t, "heads")
		expected := sample.Count(nextAddress-0x1000) / 0x100
		if count := countQueuedWork(&decode.Reader{Memory: &image}, heads); count != expected {
			t.Fatalf("counted %d requests, expected %d", count, expected)
		}
		if expected > 0 {
			image.WriteMemory(0x1000+listNext, make([]byte, decode.WordBytes))
			if count := countQueuedWork(&decode.Reader{Memory: &image}, heads); count != sample.Unknown {
				t.Fatalf("counted %d requests in a broken list, expected Unknown", count)
			}
		}
	})
}

func TestWorkerActivityIsUnknownIfFutexesAreAmbiguous(t *testing.T) {
	workers := []probe.KernelThread{{Futex: 0x10}, {Futex: 0x20}, {}}
	expected := []probe.Activity{probe.ActivityUnknown, probe.ActivityUnknown, probe.ActivityBusy}
	if activities := classifyWorkers(workers, 1); !slices.Equal(activities, expected) {
		t.Errorf("activities are %v, expected %v", activities, expected)
	}
}

func TestDeniedMemory(t *testing.T) { probetest.CheckDeniedMemory(t, Detect) }

func FuzzSnapshot(f *testing.F) { probetest.FuzzDetector(f, Detect) }
