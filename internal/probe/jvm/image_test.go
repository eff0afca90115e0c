package jvm

import (
	"errors"
	"io/fs"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tpviz/tpviz/internal/probe"
	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/testutil/memimage"
	"github.com/tpviz/tpviz/internal/testutil/probetest"
)

// imageNames start with the recorded program. To record them again, run the tests with
// -record-images on JDK 17, 21 and 25.
var imageNames = []string{"Service-17-g1", "Service-21-lightweight-locking", "Service-25-compact-headers", "Service-25-parallel-wide-oops", "Servers-21"}

func getImagePath(name string) string { return "testdata/" + name + ".image.zst" }

// readSettledSnapshot returns the second snapshot of threads that do not run.
func readSettledSnapshot(p probe.Probe, threads []probe.KernelThread) *probe.Snapshot {
	threads = slices.Clone(threads)
	for index := range threads {
		threads[index].Unchanged = true
	}
	p.ReadSnapshot(threads, 0)
	return p.ReadSnapshot(threads, 0)
}

func TestDecodesRecordedImages(t *testing.T) {
	for _, name := range imageNames {
		image := memimage.Load(t, getImagePath(name))
		for index := range image.Threads {
			image.Threads[index].TID += 1_000_000 // as seen from outside the JVM's PID namespace
		}
		snapshot := readSettledSnapshot(probetest.Detect(t, Detect, image), image.Threads)
		program, _, _ := strings.Cut(name, "-")
		for checkName, run := range programChecks[program] {
			t.Run(name+"/"+checkName, func(t *testing.T) {
				if err := runChecks(snapshot, image.Expected, run); err != nil {
					t.Error(err)
				}
			})
		}
	}
}

func TestImagesHoldNoHostPaths(t *testing.T) {
	pathPattern := regexp.MustCompile(`(^|[^\w])/(usr|opt|tmp|home|root|work)/[[:print:]]*`)
	for _, name := range imageNames {
		for _, extent := range memimage.Load(t, getImagePath(name)).Memory {
			if path := pathPattern.Find(extent.Data); path != nil {
				t.Errorf("image %s holds %q", name, path)
			}
		}
	}
}

// observedImage counts reads, and fails them all with err if it is set.
type observedImage struct {
	*memimage.Image
	readCount int
	err       error
}

func (i *observedImage) ReadMemory(address uint64, buffer []byte) error {
	i.readCount++
	if i.err != nil {
		return i.err
	}
	return i.Image.ReadMemory(address, buffer)
}

func (i *observedImage) ReadBatch(reads []probe.Read) error {
	i.readCount += len(reads)
	return i.Image.ReadBatch(reads)
}

func TestDetectsNoOtherProcess(t *testing.T) {
	_, err := Detect(&memimage.Image{Modules: []probe.Module{{Path: "/java"}, {Path: "/libc.so.6"}}})
	if !errors.Is(err, probe.ErrNotDetected) {
		t.Errorf("error = %v, expected %v", err, probe.ErrNotDetected)
	}
}

func TestReportsAJVMOtherThanHotSpot(t *testing.T) {
	p := probetest.Detect(t, Detect, &memimage.Image{Modules: []probe.Module{{Path: "/libjvm.so"}}})
	for range maxSilentFailures {
		p.ReadSnapshot(nil, 0)
	}
	snapshot := p.ReadSnapshot(nil, 0)
	if snapshot.Err == nil || !strings.Contains(snapshot.Err.Error(), "not HotSpot") {
		t.Errorf("Err = %v, expected it to say that the JVM is not HotSpot", snapshot.Err)
	}
}

func TestReportsUnreadableMemoryUntilItIsReadable(t *testing.T) {
	image := &observedImage{Image: memimage.Load(t, getImagePath(imageNames[0])), err: fs.ErrPermission}
	p := probetest.Detect(t, Detect, image)
	snapshot := p.ReadSnapshot(image.Threads, 0)
	if p.Runtime().Name != "jvm" || !errors.Is(snapshot.Err, fs.ErrPermission) || snapshot.GCPauseTime != sample.Unknown {
		t.Errorf("runtime %v has snapshot %+v, expected a permission error and unknown values", p.Runtime(), snapshot)
	}
	image.err = nil
	if err := runChecks(p.ReadSnapshot(image.Threads, time.Minute), image.Expected, checkReportedCounts); err != nil {
		t.Error(err)
	}
}

func TestReportsNoErrorWhileTheLibraryLoads(t *testing.T) {
	image := memimage.Load(t, getImagePath(imageNames[0]))
	loading := image.Corrupt(nil)
	for _, symbols := range loading.Symbols {
		for _, symbol := range symbols {
			loading.WriteMemory(symbol.Address, make([]byte, 8))
		}
	}
	target := &observedImage{Image: loading}
	p := probetest.Detect(t, Detect, target)
	if err := p.ReadSnapshot(image.Threads, 0).Err; err != nil {
		t.Errorf("Err = %v, expected nil", err)
	}
	target.Image = image
	if err := runChecks(p.ReadSnapshot(image.Threads, 0), image.Expected, checkReportedCounts); err != nil {
		t.Error(err)
	}
}

func TestSkipsThreadsThatDidNotRun(t *testing.T) {
	image := &observedImage{Image: memimage.Load(t, getImagePath(imageNames[0]))}
	p := probetest.Detect(t, Detect, image)
	countReads := func(isUnchanged bool) int {
		for index := range image.Threads {
			image.Threads[index].Unchanged = isUnchanged
		}
		image.readCount = 0
		p.ReadSnapshot(image.Threads, 0)
		return image.readCount
	}
	countReads(false)
	activeCount, inactiveCount := countReads(false), countReads(true)
	if inactiveCount > activeCount/2 {
		t.Errorf("%d reads with no thread running, and %d with all", inactiveCount, activeCount)
	}
}

func FuzzReadSnapshot(f *testing.F) { probetest.FuzzDetector(f, Detect) }
