package golang

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tpviz/tpviz/internal/probe"
	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/testutil/memimage"
	"github.com/tpviz/tpviz/internal/testutil/probetest"
)

// parkedCounts is what the target's "park" command starts.
var parkedCounts = map[string]sample.Count{
	"lock: sync.Mutex in main.lockOrders":             199,
	"lock: sync.Mutex in main.lockPrices":             23,
	"lock: sync.Mutex in main.parkGoroutines.func1":   19,
	"lock: sync.Mutex in main.parkGoroutines.func2":   17,
	"lock: sync.RWMutex in main.parkGoroutines.func3": 13,
	"sleep: time.Sleep":                               11,
	"channel: receive":                                7,
	"channel: send":                                   6,
	"channel: select":                                 5,
	"condition: sync.Cond":                            4,
	"future: sync.WaitGroup":                          3,
	"socket: network poller":                          2,
}

func checkParked(snapshot *probe.Snapshot) error {
	if snapshot.Err != nil {
		return snapshot.Err
	}
	counts := map[string]sample.Count{}
	for _, group := range snapshot.Pools[0].BlockedTasks {
		target, _, _ := strings.Cut(group.Target, " #")
		counts[group.Reason.String()+": "+target] = group.TaskCount
	}
	if !maps.Equal(counts, parkedCounts) {
		return fmt.Errorf("blocked goroutines are %v, expected %v", counts, parkedCounts)
	}
	return nil
}

// checkSaturated checks the state after the target's "park" and "saturate" commands.
func checkSaturated(snapshot *probe.Snapshot, report map[string]int64) error {
	if err := checkParked(snapshot); err != nil {
		return err
	}
	pool, pCount := snapshot.Pools[0], int(report["gomaxprocs"])
	if pool.Queued != 400 || len(pool.LocalQueued) != pCount || pool.MaxThreads != (sample.RuntimeSetting{Name: "GOMAXPROCS", Value: sample.Count(pCount)}) {
		return fmt.Errorf("pool is %+v, expected 400 queued and %d Ps", pool, pCount)
	}
	var busyTIDs []int
	runtimeThreadCount := 0
	for _, thread := range snapshot.Threads {
		if thread.Activity == probe.ActivityBusy {
			busyTIDs = append(busyTIDs, thread.TID)
		}
		if thread.Role == sample.RoleRuntime {
			runtimeThreadCount++
		}
	}
	slices.Sort(busyTIDs)
	if !slices.Equal(busyTIDs, slices.Sorted(slices.Values(pool.LocalOwners))) || runtimeThreadCount == 0 {
		return fmt.Errorf("threads are %+v, expected sysmon, and %v to be the busy ones", snapshot.Threads, pool.LocalOwners)
	}
	return nil
}

func TestDecodesImages(t *testing.T) {
	probetest.RunOnImages(t, func(t *testing.T, name string, image *memimage.Image) {
		detected := probetest.Detect(t, Detect, image)
		if runtime := detected.Runtime(); runtime.Name != "go" || !strings.HasPrefix(name, runtime.Version+"-") {
			t.Errorf("runtime is %+v", runtime)
		}
		snapshot := detected.ReadSnapshot(image.Threads, 0)
		if err := checkSaturated(snapshot, image.Expected); err != nil {
			t.Fatal(err)
		}
		// One goroutine started all 400, so its P has some and the rest spilled to the global queue.
		if local := slices.Sorted(slices.Values(snapshot.Pools[0].LocalQueued)); local[1] != 0 || local[2] == 0 || local[2] > localQueueCapacity+1 {
			t.Errorf("the local queues have %v goroutines, expected them all on one P", local)
		}
	})
}

func TestUnknownStrippedReleaseIsAnError(t *testing.T) {
	probetest.RunOnImages(t, func(t *testing.T, name string, image *memimage.Image) {
		if !strings.Contains(name, "stripped") {
			return
		}
		for _, extent := range image.Files[image.Modules[0].Start] {
			copy(extent.Data, bytes.ReplaceAll(extent.Data, []byte("go1.2"), []byte("go1.9")))
		}
		snapshot := probetest.Detect(t, Detect, image).ReadSnapshot(image.Threads, 0)
		if len(snapshot.Pools) > 0 || !strings.Contains(fmt.Sprint(snapshot.Err), "no DWARF") {
			t.Errorf("snapshot is %+v, expected no pools and an error about DWARF", snapshot)
		}
	})
}

// countingTarget counts the bytes read in batches.
type countingTarget struct {
	probe.Target
	byteCount int
}

func (c *countingTarget) ReadBatch(reads []probe.Read) error {
	for _, read := range reads {
		c.byteCount += len(read.Buffer)
	}
	return c.Target.ReadBatch(reads)
}

func TestGoroutineTraversalIsRateLimited(t *testing.T) {
	const minTraversalBytes = 700 * 100 // 700 goroutines
	_, images := probetest.LoadImages(t)
	target := &countingTarget{Target: images[0]}
	detected := probetest.Detect(t, Detect, target)
	detected.ReadSnapshot(images[0].Threads, 0)
	for _, now := range []time.Duration{50 * time.Millisecond, time.Second} {
		target.byteCount = 0
		if err := checkParked(detected.ReadSnapshot(images[0].Threads, now)); err != nil {
			t.Error(err)
		}
		if didTraverse := target.byteCount > minTraversalBytes; didTraverse != (now == time.Second) {
			t.Errorf("the snapshot at %v read %d bytes", now, target.byteCount)
		}
	}
}

func TestOnlyPersistentTraversalFailureIsAnError(t *testing.T) {
	_, images := probetest.LoadImages(t)
	detected := probetest.Detect(t, Detect, images[0])
	detected.ReadSnapshot(images[0].Threads, 0)
	images[0].WriteMemory(detected.(*goProbe).program.allgs, make([]byte, 24))
	for failureCount := 1; failureCount <= 4; failureCount++ {
		snapshot := detected.ReadSnapshot(images[0].Threads, time.Duration(failureCount)*time.Hour)
		if err := checkParked(snapshot); (err != nil) != (failureCount == 4) || snapshot.Pools[0].Queued != 400 {
			t.Errorf("after %d failures the error is %v and the pool is %+v", failureCount, err, snapshot.Pools[0])
		}
	}
}

func TestDeniedMemory(t *testing.T) { probetest.CheckDeniedMemory(t, Detect) }

func FuzzSnapshot(f *testing.F) { probetest.FuzzDetector(f, Detect) }
