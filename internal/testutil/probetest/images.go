package probetest

import (
	"errors"
	"flag"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tpviz/tpviz/internal/probe"
	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/testutil/memimage"
)

const imageSuffix = ".image.zst"

var shouldRecord = flag.Bool("record-images", false, "write memory images of the running programs to testdata")

// Detect returns detector's probe for target, or fails the test.
func Detect(tb testing.TB, detector probe.Detector, target probe.Target) probe.Probe {
	tb.Helper()
	detected, err := detector(target)
	if err != nil {
		tb.Fatal(err)
	}
	return detected
}

// RecordImage saves one snapshot of target in testdata, if the test runs with -record-images.
func RecordImage(tb testing.TB, name string, detector probe.Detector, target probe.Target, threads []probe.KernelThread, report map[string]int64) {
	tb.Helper()
	if !*shouldRecord {
		return
	}
	recorder, image := memimage.Record(target)
	Detect(tb, detector, recorder).ReadSnapshot(threads, 0)
	image.Threads, image.Expected = threads, report
	image.Save(tb, filepath.Join("testdata", name+imageSuffix))
}

// LoadImages returns the names and the contents of the images in testdata.
func LoadImages(tb testing.TB) (names []string, images []*memimage.Image) {
	tb.Helper()
	paths, err := filepath.Glob(filepath.Join("testdata", "*"+imageSuffix))
	if len(paths) == 0 {
		tb.Fatalf("testdata has no images: %v", err)
	}
	for _, path := range paths {
		names = append(names, strings.TrimSuffix(filepath.Base(path), imageSuffix))
		images = append(images, memimage.Load(tb, path))
	}
	return names, images
}

// RunOnImages runs a subtest for each image in testdata.
func RunOnImages(t *testing.T, test func(t *testing.T, name string, image *memimage.Image)) {
	names, images := LoadImages(t)
	for index, name := range names {
		t.Run(name, func(t *testing.T) { test(t, name, images[index]) })
	}
}

// FuzzDetector checks that detector's snapshots of corrupted images are well formed.
func FuzzDetector(f *testing.F, detector probe.Detector) {
	_, images := LoadImages(f)
	memimage.Fuzz(f, images, func(t *testing.T, image *memimage.Image) {
		detected, err := detector(image)
		if err != nil {
			return
		}
		for _, now := range []time.Duration{0, time.Hour} {
			checkInvariants(t, detected.ReadSnapshot(image.Threads, now), image.Threads)
		}
	})
}

func checkInvariants(t *testing.T, snapshot *probe.Snapshot, threads []probe.KernelThread) {
	isLiving := func(tid int) bool {
		return slices.ContainsFunc(threads, func(thread probe.KernelThread) bool { return thread.TID == tid })
	}
	isListed := map[int]bool{}
	for _, thread := range snapshot.Threads {
		hasValidOwner := thread.Wait.OwnerTID == 0 || isLiving(thread.Wait.OwnerTID)
		if !isLiving(thread.TID) || isListed[thread.TID] || !hasValidOwner || thread.Pool < probe.NoPool || thread.Pool >= len(snapshot.Pools) {
			t.Errorf("thread %+v is not valid among %d pools", thread, len(snapshot.Pools))
		}
		isListed[thread.TID] = true
	}
	counts := []sample.Count{snapshot.GCPauseCount, sample.Count(snapshot.GCPauseTime)}
	for _, pool := range snapshot.Pools {
		counts = slices.Concat(counts, pool.LocalQueued, []sample.Count{pool.Queued, pool.Completed, pool.MaxThreads.Value})
		for _, group := range pool.BlockedTasks {
			counts = append(counts, group.TaskCount)
		}
	}
	if slices.Min(counts) < sample.Unknown {
		t.Errorf("snapshot has a negative count: %+v", snapshot)
	}
}

// deniedTarget has readable files and unreadable memory, as a process does under Yama.
type deniedTarget struct{ probe.Target }

func (deniedTarget) ReadMemory(uint64, []byte) error { return fs.ErrPermission }
func (deniedTarget) ReadBatch([]probe.Read) error    { return fs.ErrPermission }

// CheckDeniedMemory checks that detector identifies each image in testdata without its memory, and
// that the snapshot then has only the cause.
func CheckDeniedMemory(t *testing.T, detector probe.Detector) {
	RunOnImages(t, func(t *testing.T, _ string, image *memimage.Image) {
		snapshot := Detect(t, detector, deniedTarget{image}).ReadSnapshot(image.Threads, 0)
		if !errors.Is(snapshot.Err, fs.ErrPermission) || len(snapshot.Pools) > 0 {
			t.Errorf("snapshot is %+v, expected fs.ErrPermission and no pools", snapshot)
		}
	})
}
