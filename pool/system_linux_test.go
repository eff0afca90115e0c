package pool

import (
	"fmt"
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

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"

	"github.com/tpviz/tpviz/internal/sys/osthread"
)

type threadStatus struct {
	name string
	cpus []int
}

func readThreads(t *testing.T) map[int]threadStatus {
	all, err := procfs.AllThreads(os.Getpid())
	requireNoError(t, err)
	found := map[int]threadStatus{}
	for _, proc := range all {
		if status, err := proc.NewStatus(); err == nil {
			th := threadStatus{name: status.Name}
			for _, cpu := range status.CpusAllowedList {
				th.cpus = append(th.cpus, int(cpu))
			}
			found[proc.PID] = th
		}
	}
	return found
}

func waitUntilPinned(t *testing.T, p *Pool, expected func(WorkerStats) []int) {
	t.Helper()
	waitUntil(t, p, "each worker's thread has the expected name and affinity", func(s Stats) bool {
		actual := readThreads(t)
		return !slices.ContainsFunc(s.Workers, func(w WorkerStats) bool {
			th := actual[w.ThreadID]
			return th.name != "tpviz-w"+strconv.Itoa(w.ID) || !slices.Equal(th.cpus, expected(w))
		})
	})
}

func getHomeCPUs(w WorkerStats) []int  { return []int{w.CPU} }
func getProcessCPUs(WorkerStats) []int { return osthread.ReadProcessAffinity() }

func TestWorkersAreNamedAndPinnedAsConfigured(t *testing.T) {
	requireWorkers(t, ThreadWorkers)
	p := startPool(t, Config{OnPanic: ignoreExpectedPanic})
	requireNoError(t, p.Submit(runtime.Goexit))
	s := waitUntil(t, p, "the worker is replaced", func(s Stats) bool { return s.Died == 1 })
	if s.Failed != 1 || len(s.Workers) != p.Config().MinThreads {
		t.Errorf("%+v", s)
	}
	waitUntilPinned(t, p, getHomeCPUs)
	for _, step := range []struct {
		affinity Affinity
		cpus     func(WorkerStats) []int
		pinning  Pinning
	}{{SoftAffinity, getProcessCPUs, Pinned}, {HardAffinity, getHomeCPUs, Pinned}, {NoAffinity, getProcessCPUs, PinningOff}} {
		reconfigure(t, p, func(c *Config) { c.Affinity = step.affinity })
		receive(t, submitProbeTask(t, p), "a task")
		waitUntilPinned(t, p, step.cpus)
		if p.Stats().Pinning != step.pinning {
			t.Errorf("affinity %d: pinning %d", step.affinity, p.Stats().Pinning)
		}
	}
}

func TestNoOtherThreadIsPinned(t *testing.T) {
	p := startPool(t, Config{})
	check := func() {
		for id, th := range readThreads(t) {
			if !strings.HasPrefix(th.name, "tpviz-w") && !slices.Equal(th.cpus, osthread.ReadProcessAffinity()) {
				t.Errorf("thread %d, %q, has the affinity %v", id, th.name, th.cpus)
			}
		}
	}
	var locked sync.WaitGroup
	released := make(chan struct{})
	defer close(released)
	runTasks(t, p, 1, func(*Task) error {
		for range 40 {
			locked.Add(1)
			go func() { runtime.LockOSThread(); locked.Done(); <-released }()
			time.Sleep(100 * time.Microsecond)
		}
		return nil
	})
	locked.Wait()
	check()
	drain(t, p)
	check()
	waitUntil(t, p, "the workers' threads are gone", func(Stats) bool { return !strings.Contains(fmt.Sprint(readThreads(t)), "tpviz-w") })
}

func setAffinity(t *testing.T, id int, cpus []int) {
	mask := unix.NewCPUSet(cpus[len(cpus)-1] + 1)
	for _, cpu := range cpus {
		mask.Set(cpu)
	}
	requireNoError(t, unix.SchedSetaffinityDynamic(id, mask))
}

func TestExternalAffinityChangesAreRestoredOrReported(t *testing.T) {
	requireWorkers(t, ThreadWorkers)
	allowed := osthread.ReadProcessAffinity()
	p := startPool(t, Config{MinThreads: len(allowed)})
	blockWorkers(t, p, 1) // keeps the block detector polling
	for _, w := range p.Stats().Workers {
		setAffinity(t, w.ThreadID, allowed)
	}
	waitUntilPinned(t, p, getHomeCPUs)

	defer setAffinity(t, os.Getpid(), allowed)
	setAffinity(t, os.Getpid(), allowed[:1])
	waitUntilPinned(t, p, getProcessCPUs)
	if failed := p.Stats().Pinning == PinningFailed; failed != (len(allowed) > 1) {
		t.Errorf("with 1 of %d CPUs left, failed = %v", len(allowed), failed)
	}
}

func TestThousandsOfPoolsLeakNothing(t *testing.T) {
	openFiles := func() int {
		entries, err := os.ReadDir("/proc/self/fd")
		requireNoError(t, err)
		return len(entries)
	}
	var p *Pool
	cycle := func(times int) {
		for range times {
			p = startPool(t, Config{ActiveLimit: 2})
			requireNoError(t, p.Submit(func() {}))
			requireNoError(t, p.Submit(func() {}))
			drain(t, p)
		}
	}
	cycle(50) // the runtime keeps the threads and the poller that it needs
	files, goroutines, threadCount := openFiles(), runtime.NumGoroutine(), len(readThreads(t))
	cycle(2000)
	waitUntil(t, p, "the descriptor, goroutine and thread counts return to their baseline", func(Stats) bool {
		return openFiles() <= files && runtime.NumGoroutine() <= goroutines && len(readThreads(t)) <= threadCount+2*runtime.GOMAXPROCS(0)+4
	})
}

func TestChildProcessHasTheProcessAffinityAndOutlivesThePool(t *testing.T) {
	requireWorkers(t, GoroutineWorkers)
	p, child := startPool(t, Config{}), exec.Command("cat")
	child.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	input, err := child.StdinPipe()
	requireNoError(t, err)
	requireNoError(t, runTask(t, p, func(*Task) error { return child.Start() }))
	drain(t, p)
	var mask unix.CPUSet
	requireNoError(t, unix.SchedGetaffinity(child.Process.Pid, &mask))
	if expected := len(osthread.ReadProcessAffinity()); mask.Count() != expected {
		t.Errorf("the child may use %d CPUs, expected %d", mask.Count(), expected)
	}
	requireNoError(t, input.Close())
	requireNoError(t, child.Wait())
}

func TestPoolLinksOnlyTheStandardLibraryAndXSys(t *testing.T) {
	requireWorkers(t, GoroutineWorkers)
	output, err := exec.Command("go", "list", "-deps", "-f", "{{with .Module}}{{.Path}}{{end}}", ".").Output()
	requireNoError(t, err)
	modules := slices.Compact(slices.Sorted(strings.FieldsSeq(string(output))))
	if expected := []string{"github.com/tpviz/tpviz", "golang.org/x/sys"}; !slices.Equal(modules, expected) {
		t.Errorf("the modules are %v, expected %v", modules, expected)
	}
}
