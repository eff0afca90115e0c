package golang

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/tpviz/tpviz/internal/probe"
	"github.com/tpviz/tpviz/internal/probe/decode"
	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/sys/elffile"
	"github.com/tpviz/tpviz/internal/sys/procmem"
	"github.com/tpviz/tpviz/internal/testutil/probetest"
)

var buildFlags = map[string][]string{
	"default":      nil,
	"stripped":     {"-ldflags=-s -w"},
	"stripped-pie": {"-ldflags=-s -w", "-buildmode=pie"},
}

func findToolchains(tb testing.TB) []string {
	return probetest.FindExecutables(tb, "TPVIZ_TEST_GO", "go")
}

// buildTarget names a file, not a package, so that an older toolchain ignores go.mod.
func buildTarget(tb testing.TB, toolchain, mode string) string {
	tb.Helper()
	directory := tb.TempDir()
	if err := os.CopyFS(directory, os.DirFS("testdata/target")); err != nil {
		tb.Fatal(err)
	}
	build := exec.Command(toolchain, slices.Concat([]string{"build", "-o", "target"}, buildFlags[mode], []string{"main.go"})...)
	build.Dir, build.Env = directory, append(os.Environ(), "GOFLAGS=-trimpath", "GOROOT=", "GOTOOLCHAIN=local", "CGO_ENABLED=0")
	if output, err := build.CombinedOutput(); err != nil {
		tb.Fatalf("%v: %v\n%s", build, err, output)
	}
	return filepath.Join(directory, "target")
}

type liveTarget struct {
	*probetest.Program
	probe probe.Probe
	now   time.Duration
}

func startTarget(tb testing.TB, path string) *liveTarget {
	command := exec.Command(path)
	command.Env = []string{"GOMAXPROCS=2", "GOGC=off", "GODEBUG=asyncpreemptoff=1"}
	program := probetest.StartProgram(tb, command)
	program.RunCommand(tb, "park")
	target := &liveTarget{Program: program, probe: probetest.Detect(tb, Detect, procmem.New(program.PID))}
	probetest.WaitUntil(tb, func() error { return checkParked(target.readSnapshot(tb)) })
	return target
}

// readSnapshot advances the clock past every rate limit.
func (l *liveTarget) readSnapshot(tb testing.TB) *probe.Snapshot {
	l.now += time.Hour
	return l.probe.ReadSnapshot(probetest.ListThreads(tb, l.PID), l.now)
}

func TestDecodesRunningProgram(t *testing.T) {
	for _, toolchain := range findToolchains(t) {
		for mode := range buildFlags {
			t.Run(mode, func(t *testing.T) {
				target := startTarget(t, buildTarget(t, toolchain, mode))
				target.RunCommand(t, "resize")
				report := target.RunCommand(t, "saturate")
				probetest.WaitUntil(t, func() error { return checkSaturated(target.readSnapshot(t), report) })
				name := fmt.Sprintf("%s-%s-%s", target.probe.Runtime().Version, runtime.GOARCH, mode)
				probetest.RecordImage(t, name, Detect, procmem.New(target.PID), probetest.ListThreads(t, target.PID), report)
			})
		}
	}
}

func TestCountsAreExactThroughGarbageCollections(t *testing.T) {
	for _, toolchain := range findToolchains(t) {
		target := startTarget(t, buildTarget(t, toolchain, "stripped"))
		target.SendCommand(t, "collect")
		probetest.WaitUntil(t, func() error {
			snapshot := target.readSnapshot(t)
			if err := checkParked(snapshot); err != nil {
				t.Fatal(err)
			}
			if snapshot.GCPauseCount < 500 {
				return fmt.Errorf("GCPauseCount is %d, expected 500", snapshot.GCPauseCount)
			}
			return nil
		})
		report := target.ReadReport(t)
		snapshot := target.readSnapshot(t)
		if snapshot.GCPauseCount != sample.Count(report["gc_count"]) || snapshot.GCPauseTime != sample.Nanos(report["gc_pause"]) {
			t.Errorf("read %d collections in %d ns, and the runtime reports %v", snapshot.GCPauseCount, snapshot.GCPauseTime, report)
		}
	}
}

func TestBuiltInLayoutMatchesDWARF(t *testing.T) {
	for _, toolchain := range findToolchains(t) {
		target := startTarget(t, buildTarget(t, toolchain, "default"))
		detected := target.probe.(*goProbe)
		err := decode.InspectModule(detected.target, detected.executable, func(file *elffile.File) error {
			expected, err := readDWARFLayout(file)
			if builtIn, _ := findLayout(detected.version); err == nil && builtIn != expected {
				t.Errorf("the built-in layout of Go %s is\n%+v\nand DWARF has\n%+v", detected.version, builtIn, expected)
			}
			return err
		})
		if err != nil {
			t.Error(err)
		}
	}
}

func TestUnknownReleaseIsDecodedThroughDWARF(t *testing.T) {
	target := startTarget(t, buildTarget(t, findToolchains(t)[0], "default"))
	target.probe = probetest.Detect(t, Detect, procmem.New(target.PID))
	target.probe.(*goProbe).version = "1.99.0"
	if err := checkParked(target.readSnapshot(t)); err != nil {
		t.Error(err)
	}
}

func TestOtherProgramIsNotDetected(t *testing.T) {
	if _, err := Detect(procmem.New(probetest.StartCat(t))); !errors.Is(err, probe.ErrNotDetected) {
		t.Errorf("Detect returned %v, expected ErrNotDetected", err)
	}
}

// BenchmarkSnapshot takes snapshots of 100,000 goroutines, 100 ms apart on the probe's clock.
func BenchmarkSnapshot(b *testing.B) {
	target := startTarget(b, buildTarget(b, findToolchains(b)[0], "stripped"))
	target.RunCommand(b, "scale")
	threads := probetest.ListThreads(b, target.PID)
	startTime := readCPUTime(b)
	for b.Loop() {
		target.now += 100 * time.Millisecond
		if err := target.probe.ReadSnapshot(threads, target.now).Err; err != nil {
			b.Fatal(err)
		}
	}
	b.ReportMetric(float64(readCPUTime(b)-startTime)/float64(b.N), "cpu-ns/op")
}

func readCPUTime(b *testing.B) int64 {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		b.Fatal(err)
	}
	return usage.Utime.Nano() + usage.Stime.Nano()
}

// BenchmarkFirstSnapshot includes the detection of a stripped executable.
func BenchmarkFirstSnapshot(b *testing.B) {
	target := startTarget(b, buildTarget(b, findToolchains(b)[0], "stripped"))
	threads := probetest.ListThreads(b, target.PID)
	for b.Loop() {
		if err := probetest.Detect(b, Detect, procmem.New(target.PID)).ReadSnapshot(threads, 0).Err; err != nil {
			b.Fatal(err)
		}
	}
}
