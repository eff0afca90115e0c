package node

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/tpviz/tpviz/internal/probe"
	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/sys/procmem"
	"github.com/tpviz/tpviz/internal/testutil/probetest"
)

// strippedTarget hides the static symbols, as strip does.
type strippedTarget struct{ probe.Target }

func (s strippedTarget) FindSymbols(module probe.Module, names ...string) (map[string]probe.Symbol, error) {
	return s.Target.FindSymbols(module, slices.DeleteFunc(names, func(name string) bool { return slices.Contains(threadPoolSymbols, name) })...)
}

type liveTarget struct {
	*probetest.Program
	memory probe.Target
	probe  probe.Probe
	now    time.Duration
}

// readSnapshot advances the clock past every rate limit.
func (l *liveTarget) readSnapshot(t *testing.T) *probe.Snapshot {
	l.now += time.Minute
	return l.probe.ReadSnapshot(probetest.ListThreads(t, l.PID), l.now)
}

func (l *liveTarget) waitForState(t *testing.T, command string, loopActivity probe.Activity) map[string]int64 {
	t.Helper()
	report := l.RunCommand(t, command)
	probetest.WaitUntil(t, func() error { return checkSnapshot(l.readSnapshot(t), report, loopActivity) })
	return report
}

func runOnTargets(t *testing.T, test func(t *testing.T, target *liveTarget)) {
	modes := []string{"default"}
	if runtime.GOARCH == "amd64" {
		modes = append(modes, "stripped")
	}
	for _, executable := range probetest.FindExecutables(t, "TPVIZ_TEST_NODE", "node") {
		for _, mode := range modes {
			t.Run(mode, func(t *testing.T) {
				fifo := filepath.Join(t.TempDir(), "fifo")
				if err := syscall.Mkfifo(fifo, 0o600); err != nil {
					t.Fatal(err)
				}
				command := exec.Command(executable, "--expose-gc", "testdata/target.js", fifo)
				command.Env = append(os.Environ(), fmt.Sprint("UV_THREADPOOL_SIZE=", workerCount), "UV_USE_IO_URING=0")
				target := &liveTarget{Program: probetest.StartProgram(t, command)}
				target.RunCommand(t, "report")
				target.memory = procmem.New(target.PID)
				if mode == "stripped" {
					target.memory = strippedTarget{target.memory}
				}
				target.probe = probetest.Detect(t, Detect, target.memory)
				test(t, target)
			})
		}
	}
}

func TestDecodesRunningProgram(t *testing.T) {
	runOnTargets(t, func(t *testing.T, target *liveTarget) {
		if err := target.readSnapshot(t).Err; err != nil {
			t.Fatalf("before the first request: %v", err)
		}
		for _, command := range append(slices.Repeat([]string{"open"}, workerCount), "stat", "lookup", "collect") {
			target.waitForState(t, command, probe.ActivityIdle)
		}
		report := target.waitForState(t, "block", probe.ActivityBusy)
		threads := probetest.ListThreads(t, target.PID)
		checkBlockedLoop(t, probetest.Detect(t, Detect, target.memory), threads, report)
		mode, _, _ := strings.Cut(filepath.Base(t.Name()), "#")
		probetest.RecordImage(t, target.probe.Runtime().Version+"-"+mode, Detect, target.memory, threads, report)
	})
}

func TestBusyLoopWithShortIterationsIsNotBlocked(t *testing.T) {
	runOnTargets(t, func(t *testing.T, target *liveTarget) {
		target.RunCommand(t, "open")
		report := target.waitForState(t, "spin", probe.ActivityBusy)
		for range 3 {
			probetest.WaitUntil(t, func() error {
				snapshot := target.readSnapshot(t)
				if err := checkSnapshot(snapshot, report, probe.ActivityBusy); err != nil {
					return err
				}
				if loop := snapshot.Pools[0]; loop.IterationTime != sample.Nanos(0) {
					return fmt.Errorf("loop is %+v, expected a new iteration", loop)
				}
				return nil
			})
		}
	})
}

func TestOtherProgramIsNotDetected(t *testing.T) {
	if _, err := Detect(procmem.New(probetest.StartCat(t))); !errors.Is(err, probe.ErrNotDetected) {
		t.Errorf("Detect returned %v, expected ErrNotDetected", err)
	}
}
