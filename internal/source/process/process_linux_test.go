package process

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/sys/cpuclock"
	"github.com/tpviz/tpviz/internal/sys/procstat"
	"github.com/tpviz/tpviz/internal/testutil/sourcetest"
)

const targetModeVariable = "TPVIZ_TEST_SUBJECT"

func init() { runtime.LockOSThread() } // so that no thread of the target's pool is the main one

// TestMain also runs the target process, in the mode "THREADS SLEEP NAME". With a sleep of 0 they spin.
func TestMain(m *testing.M) {
	words := strings.SplitN(os.Getenv(targetModeVariable), " ", 3)
	if len(words) < 3 {
		os.Exit(m.Run())
	}
	threads, _ := strconv.Atoi(words[0])
	sleepTime, _ := time.ParseDuration(words[1])
	var started sync.WaitGroup
	started.Add(threads)
	for i := range threads {
		go func() {
			runtime.LockOSThread()
			_ = os.WriteFile("/proc/thread-self/comm", fmt.Append(nil, words[2], i), 0)
			started.Done()
			for pause := unix.NsecToTimespec(int64(sleepTime)); ; {
				if sleepTime > 0 {
					_ = unix.Nanosleep(&pause, nil)
				}
			}
		}()
	}
	started.Wait()
	fmt.Println("ready")
	_, _ = io.Copy(io.Discard, os.Stdin)
}

func startTarget(t testing.TB, mode string) *exec.Cmd {
	t.Helper()
	child := exec.Command(os.Args[0])
	child.Env = append(os.Environ(), targetModeVariable+"="+mode)
	return start(t, child)
}

// start runs a child until the test ends, and waits for its first line.
func start(t testing.TB, child *exec.Cmd) *exec.Cmd {
	t.Helper()
	_, _ = child.StdinPipe() // fails if the caller has made the pipe
	output, _ := child.StdoutPipe()
	if err := child.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = child.Process.Kill()
		_ = child.Wait()
	})
	if _, err := bufio.NewReader(output).ReadString('\n'); err != nil {
		t.Fatal(err)
	}
	return child
}

func attach(t testing.TB, child *exec.Cmd) *Source {
	t.Helper()
	source, err := Open(child.Process.Pid)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = source.Close() })
	return source
}

func TestPoolWithControlCharactersInItsNameUntilExit(t *testing.T) {
	const name = "a) S (\n\x1b"
	child := startTarget(t, "2 0 "+name+"-")
	source := attach(t, child)
	sourcetest.WaitForSample(t, source, "two workers that use CPU time", func(s *sample.Sample) bool {
		busy := slices.DeleteFunc(slices.Clone(s.Workers), func(w sample.Worker) bool {
			return s.Pools[w.Pool].Name != name || w.CPUTime < 5e6 || w.AllowedCPUs == ""
		})
		return len(busy) == 2 && s.Process.CPUTime >= 10e6 && s.Pools[busy[0].Pool].Queued == sample.Unknown
	})
	if err := source.Send(sample.Command{Type: sample.Inject}); err == nil {
		t.Error("an injection was accepted")
	}
	_ = child.Process.Kill()
	last := sourcetest.WaitForSample(t, source, "the exit", func(s *sample.Sample) bool {
		return len(s.Events) == 1 && strings.HasSuffix(s.Events[0].Text, "has exited")
	})
	if _, err := source.Next(t.Context(), time.Hour); !errors.Is(err, io.EOF) || len(last.Workers) == 0 {
		t.Errorf("after the exit: %v, with %d workers on show", err, len(last.Workers))
	}
}

func TestDescendantsCountWhateverTheirNames(t *testing.T) {
	child := start(t, exec.Command("bash", "-c", "exec 3<&0; (read <&3) & cat <&3 & until [ $(</proc/$!/comm) = cat ]; do :; done; echo ready; wait"))
	sourcetest.WaitForSample(t, attach(t, child), "the shell, its fork and cat", func(s *sample.Sample) bool {
		return len(s.Workers) == 3 && len(s.Pools) == 2 && s.Pools[1].Name == "cat"
	})
}

// Each child is counted once, whether or not a sample saw it.
func TestCPUTimeOfExitedChildrenEqualsTheKernelsTotal(t *testing.T) {
	child := exec.Command("bash", "-c", `echo ready; read; for n in 300 300 300 300 60000 300 60000; do (for ((i = 0; i < n; i++)); do :; done); done; exec cat`)
	input, _ := child.StdinPipe()
	start(t, child)
	source := attach(t, child)
	fmt.Fprintln(input)
	sourcetest.WaitForSample(t, source, "the end of the loop", func(s *sample.Sample) bool { return len(s.Workers) == 1 && s.Workers[0].Name == "cat" })
	last, _ := source.Next(t.Context(), 0)
	status, _ := procstat.ReadStatus(child.Process.Pid)
	expected := status.ReapedCPU + cpuclock.ReadProcess(child.Process.Pid)
	const tolerance = sample.Nanos(30 * time.Millisecond) // reaped time is rounded to ticks
	if actual := last.Process.CPUTime; actual < expected-tolerance || actual > expected+tolerance {
		t.Errorf("CPU time is %v, expected %v", time.Duration(actual), time.Duration(expected))
	}
}

// BenchmarkAgainstTop compares CPU time with that of top -H, both at ten refreshes a second.
func BenchmarkAgainstTop(b *testing.B) {
	const refreshes = 30
	for _, sleepTime := range []string{"1h", "1s", "50ms"} {
		b.Run("2000-threads-waking-every-"+sleepTime, func(b *testing.B) {
			child := startTarget(b, "2000 "+sleepTime+" worker-")
			var ours, tops time.Duration
			for b.Loop() {
				top := exec.Command("top", "-H", "-b", "-d", "0.1", "-n", strconv.Itoa(refreshes), "-p", strconv.Itoa(child.Process.Pid))
				top.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
				if err := top.Run(); err != nil {
					b.Skip("needs top: ", err)
				}
				tops += top.ProcessState.UserTime() + top.ProcessState.SystemTime()
				before := cpuclock.ReadProcess(os.Getpid())
				source := attach(b, child)
				for range refreshes {
					if _, err := source.Next(b.Context(), 100*time.Millisecond); err != nil {
						b.Fatal(err)
					}
				}
				_ = source.Close()
				ours += time.Duration(cpuclock.ReadProcess(os.Getpid()) - before)
			}
			b.ReportMetric(float64(ours)/float64(tops), "x-top")
		})
	}
}
