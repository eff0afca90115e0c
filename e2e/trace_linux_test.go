package e2e

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/tpviz/tpviz/internal/testutil/probetest"
)

func TestLiveScheduleHasFreezes(t *testing.T) {
	requireCgroupPrivilege(t)
	path := filepath.Join(t.TempDir(), "traced.tpviz")
	report := startTpviz(t, "run", writeScenario(t, throttledScenario), "--json", "--trace", "--record", path).waitForExitCode(0)
	if strings.Contains(report, `"signal": "schedule"`) {
		t.Skipf("perf is refused or absent: %s", report)
	}
	if seconds := sumScheduleSeconds(t, path); seconds["running"] == 0 || seconds["throttled"] == 0 {
		t.Errorf("seconds by state are %v, expected running and throttled spans", seconds)
	}
}

const (
	pingPongVariable = "TPVIZ_TEST_PING_PONG"
	// pingPongWork gives just under the most switches a second that are traced.
	pingPongWork = 70 * time.Microsecond
)

func init() { subprocessMains[pingPongVariable] = runPingPong }

// runPingPong alternates two threads on one CPU. The work is wall time, so only the cost of a
// switch changes the rate, and not the CPU's speed.
func runPingPong() {
	runtime.GOMAXPROCS(3) // a raw system call keeps its P
	var pipes [2][2]int
	var allowed, only unix.CPUSet
	if unix.Pipe(pipes[0][:]) != nil || unix.Pipe(pipes[1][:]) != nil || unix.SchedGetaffinity(0, &allowed) != nil {
		panic("cannot create the pipes, or read the affinity")
	}
	for cpu := 0; only.Count() == 0; cpu++ {
		if allowed.IsSet(cpu) {
			only.Set(cpu)
		}
	}
	var operationCount atomic.Int64
	for index := range pipes {
		go func() {
			runtime.LockOSThread()
			_ = unix.SchedSetaffinity(0, &only)
			for token := byte(0); ; operationCount.Add(1) {
				if _, _, errno := unix.RawSyscall(unix.SYS_READ, uintptr(pipes[index][0]), uintptr(unsafe.Pointer(&token)), 1); errno != 0 {
					panic(errno)
				}
				for start, elapsed := time.Now(), time.Duration(0); elapsed < pingPongWork; {
					elapsed = time.Since(start)
				}
				_, _, _ = unix.RawSyscall(unix.SYS_WRITE, uintptr(pipes[1-index][1]), uintptr(unsafe.Pointer(&token)), 1)
			}
		}()
	}
	_, _ = unix.Write(pipes[0][1], []byte{0})
	for input := bufio.NewScanner(os.Stdin); input.Scan(); {
		fmt.Printf("{\"operations\":%d}\n", operationCount.Load())
	}
}

// BenchmarkTracingLoss reports the median throughput that a target loses to --trace and to perf sched record.
func BenchmarkTracingLoss(b *testing.B) {
	command := exec.Command(os.Args[0])
	command.Env = append(os.Environ(), pingPongVariable+"=1", "GODEBUG=asyncpreemptoff=1")
	target := largeTarget{probetest.StartProgram(b, command)}
	measureRate := func() float64 {
		time.Sleep(time.Second)
		before, start := target.readOperationCount(b), time.Now()
		time.Sleep(time.Second)
		return (target.readOperationCount(b) - before) / time.Since(start).Seconds()
	}
	directory, pid := b.TempDir(), strconv.Itoa(target.PID)
	tracers := map[string][]string{
		"tpviz": {buildBinary(), "attach", pid, "--duration", "1m", "--trace", "--force", "--record", directory + "/trace.tpviz"},
		"perf":  {"perf", "sched", "record", "-p", pid, "-o", directory + "/perf.data"},
	}
	results := map[string][]float64{}
	for b.Loop() {
		baseline := measureRate()
		results["switches/s"] = append(results["switches/s"], baseline)
		for name, args := range tracers {
			tracer := exec.Command(args[0], args[1:]...)
			if err := tracer.Start(); err != nil {
				b.Fatal(err)
			}
			results[name+"-loss-%"] = append(results[name+"-loss-%"], 100*(1-measureRate()/baseline))
			_ = tracer.Process.Signal(syscall.SIGINT)
			_ = tracer.Wait()
		}
	}
	b.ReportMetric(0, "ns/op")
	for unit, values := range results {
		b.ReportMetric(slices.Sorted(slices.Values(values))[len(values)/2], unit)
	}
}
