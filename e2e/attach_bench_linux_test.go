package e2e

import (
	"bufio"
	"crypto/sha256"
	"fmt"
	"image/color"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/prometheus/procfs"

	"github.com/tpviz/tpviz/internal/testutil/probetest"
)

const manyGoroutinesVariable = "TPVIZ_TEST_MANY_GOROUTINES"

func init() { subprocessMains[manyGoroutinesVariable] = runManyGoroutines }

// runManyGoroutines is testdata/benchmark/ManyThreads.java with 100,000 goroutines.
func runManyGoroutines() {
	tasks := make(chan struct{})
	for range 100_000 {
		go func() {
			for range tasks {
				time.Sleep(20 * time.Millisecond)
			}
		}()
	}
	go func() {
		for range time.Tick(10 * time.Millisecond) {
			for range 10 {
				tasks <- struct{}{}
			}
		}
	}()
	var operationCount atomic.Int64
	if slices.Contains(os.Args, "busy") {
		go func() {
			for data := make([]byte, 1024); ; operationCount.Add(1) {
				data[0] = sha256.Sum256(data)[0]
			}
		}()
	}
	for input := bufio.NewScanner(os.Stdin); input.Scan(); {
		fmt.Printf("{\"operations\":%d}\n", operationCount.Load())
	}
}

// largeTarget is a running service with 2,000 Java threads or 100,000 goroutines.
type largeTarget struct{ *probetest.Program }

func (t largeTarget) readOperationCount(b *testing.B) float64 {
	t.SendCommand(b, "")
	return float64(t.ReadReport(b)["operations"])
}

func startLargeTarget(b *testing.B, command *exec.Cmd) largeTarget {
	target := largeTarget{probetest.StartProgram(b, command)}
	target.readOperationCount(b)
	time.Sleep(2 * time.Second) // for the JIT compiler and the first collections
	return target
}

func findJDKTool(b *testing.B, name string) string {
	return filepath.Join(filepath.Dir(probetest.FindExecutables(b, "TPVIZ_TEST_JAVA", "javac")[0]), name)
}

func runOnLargeTargets(b *testing.B, mode string, benchmark func(*testing.B, largeTarget)) {
	b.Run("2000-java-threads", func(b *testing.B) {
		benchmark(b, startLargeTarget(b, exec.Command(findJDKTool(b, "java"), "testdata/benchmark/ManyThreads.java", mode)))
	})
	b.Run("100000-goroutines", func(b *testing.B) {
		command := exec.Command(os.Args[0], mode)
		command.Env = append(os.Environ(), manyGoroutinesVariable+"=1")
		benchmark(b, startLargeTarget(b, command))
	})
}

func (t largeTarget) startDashboard(b *testing.B) screenProcess {
	dashboard := startOnTerminal(b, exec.Command(buildBinary(), "attach", strconv.Itoa(t.PID), "--refresh", "100ms"), 160, 48, color.Black)
	dashboard.waitForScreen(`ATTACHED`)
	time.Sleep(2 * time.Second) // the first samples read every thread
	return dashboard
}

// BenchmarkAttachCPU compares the dashboard with top -H, both set to ten frames a second, for a
// second in each round. top sleeps once between frames, so slow frames lower its rate; the ratio
// is to its cost at ten.
func BenchmarkAttachCPU(b *testing.B) {
	runOnLargeTargets(b, "sleeping", func(b *testing.B, target largeTarget) {
		dashboard := target.startDashboard(b)
		top := startOnTerminal(b, exec.Command("top", "-H", "-d", "0.1", "-p", strconv.Itoa(target.PID)), 160, 48, color.Black)
		top.waitForScreen(`COMMAND`)
		dashboardBefore, topBefore := dashboard.getCPUTime(), top.getCPUTime()
		topFramesBefore := top.countSleeps()
		for b.Loop() {
			time.Sleep(time.Second)
		}
		dashboardSeconds, topSeconds := (dashboard.getCPUTime() - dashboardBefore).Seconds(), (top.getCPUTime() - topBefore).Seconds()
		b.ReportMetric(0, "ns/op")
		b.ReportMetric(100*dashboardSeconds/b.Elapsed().Seconds(), "tpviz-%cpu")
		b.ReportMetric(100*topSeconds/b.Elapsed().Seconds(), "top-%cpu")
		topFrameRate := (top.countSleeps() - topFramesBefore) / b.Elapsed().Seconds()
		b.ReportMetric(topFrameRate, "top-frames/s")
		b.ReportMetric(dashboardSeconds/(topSeconds*10/min(topFrameRate, 10)), "ratio")
	})
}

func (p screenProcess) countSleeps() float64 {
	process, err := procfs.NewProc(p.Cmd.Process.Pid)
	if err != nil {
		p.tb.Fatal(err)
	}
	status, err := process.NewStatus()
	if err != nil {
		p.tb.Fatal(err)
	}
	return float64(status.VoluntaryCtxtSwitches)
}

// BenchmarkAttachThroughputLoss measures the target for a second with the dashboard stopped and a
// second with it running, in each round. It reports the mean loss and its standard error.
func BenchmarkAttachThroughputLoss(b *testing.B) {
	runOnLargeTargets(b, "busy", func(b *testing.B, target largeTarget) {
		dashboard := target.startDashboard(b)
		measureThroughput := func(signal syscall.Signal) float64 {
			if err := dashboard.Cmd.Process.Signal(signal); err != nil {
				b.Fatal(err)
			}
			time.Sleep(200 * time.Millisecond) // the first sample after a stop reads more than usual
			before, start := target.readOperationCount(b), time.Now()
			time.Sleep(time.Second)
			return (target.readOperationCount(b) - before) / time.Since(start).Seconds()
		}
		var sum, sumOfSquares float64
		for b.Loop() {
			baseline := measureThroughput(syscall.SIGSTOP)
			loss := 100 * (1 - measureThroughput(syscall.SIGCONT)/baseline)
			sum, sumOfSquares = sum+loss, sumOfSquares+loss*loss
		}
		count := float64(b.N)
		b.ReportMetric(0, "ns/op")
		b.ReportMetric(sum/count, "loss-%")
		b.ReportMetric(math.Sqrt((sumOfSquares-sum*sum/count)/max(count-1, 1)/count), "standard-error-%")
	})
}

var threadDumpPattern = regexp.MustCompile(`Safepoint "PrintThreads".*Total: (\d+) ns`)

// BenchmarkJstackPause reports how long one jstack stops 2,000 Java threads, from the JVM's own log.
func BenchmarkJstackPause(b *testing.B) {
	logPath := filepath.Join(b.TempDir(), "safepoint.log")
	target := startLargeTarget(b, exec.Command(findJDKTool(b, "java"), "-Xlog:safepoint:file="+logPath, "testdata/benchmark/ManyThreads.java"))
	for b.Loop() {
		if err := exec.Command(findJDKTool(b, "jstack"), strconv.Itoa(target.PID)).Run(); err != nil {
			b.Fatal(err)
		}
	}
	log, err := os.ReadFile(logPath)
	var pauses []time.Duration
	for _, match := range threadDumpPattern.FindAllSubmatch(log, -1) {
		nanoseconds, _ := strconv.Atoi(string(match[1]))
		pauses = append(pauses, time.Duration(nanoseconds))
	}
	if len(pauses) == 0 {
		b.Fatalf("%s has no thread dump: %v", logPath, err)
	}
	reportPercentiles(b, pauses)
}
