package process

import (
	"net"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/testutil/sourcetest"
	"github.com/tpviz/tpviz/internal/testutil/testenv"
)

func listenOnLoopback(t *testing.T) *net.TCPListener {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	return listener
}

// attachWithPtrace skips the test where the child's system calls cannot be read, as under Yama.
func attachWithPtrace(t *testing.T, child *exec.Cmd) *Source {
	source := attach(t, child)
	_, err := os.ReadFile("/proc/" + strconv.Itoa(child.Process.Pid) + "/syscall")
	testenv.SkipWithoutPrivilege(t, err)
	return source
}

// The shell's forks share the listener, and each reads from a downstream that never answers.
func TestPreforkServerBlockedOnADownstream(t *testing.T) {
	const workerCount, clientCount = 3, 5
	downstream, listener := listenOnLoopback(t), listenOnLoopback(t)
	listenerFile, err := listener.File()
	if err != nil {
		t.Fatal(err)
	}
	defer listenerFile.Close()
	child := exec.Command("bash", "-c", `for i in 1 2 3; do (read </dev/tcp/127.0.0.1/$0) & done; echo ready; wait`,
		strconv.Itoa(downstream.Addr().(*net.TCPAddr).Port))
	child.ExtraFiles = []*os.File{listenerFile}
	source := attachWithPtrace(t, start(t, child))
	for range clientCount {
		client, err := net.Dial("tcp", listener.Addr().String())
		if err != nil {
			t.Fatal(err)
		}
		defer client.Close()
	}
	sourcetest.WaitForSample(t, source, "a pre-fork pool with a queue and blocked workers", func(s *sample.Sample) bool {
		index := slices.IndexFunc(s.Pools, func(p sample.Pool) bool { return p.Executor != nil && p.Queued == clientCount && p.Idle == 0 })
		if index < 0 {
			return false
		}
		waits := sample.GroupWaits(&s.Pools[index], s.Workers)
		return s.Pools[index].Executor.MaxThreads.Value == workerCount && len(s.Unavailable) == 0 &&
			len(s.Service.Listeners) == 1 && s.Service.Listeners[0].Address == listener.Addr().String() &&
			len(waits) == 1 && waits[0].Reason == sample.WaitSocket && waits[0].Target == downstream.Addr().String() && waits[0].WaiterCount == workerCount
	})
}

func TestStopAndAffinityChangesAreFollowed(t *testing.T) {
	child := start(t, exec.Command("bash", "-c", "echo ready; read"))
	source := attach(t, child)
	cpuID := source.Info().Topology.Allowed()[0]
	var mask unix.CPUSet
	mask.Set(cpuID)
	if err := unix.SchedSetaffinity(child.Process.Pid, &mask); err != nil {
		t.Fatal(err)
	}
	if err := child.Process.Signal(syscall.SIGSTOP); err != nil {
		t.Fatal(err)
	}
	sourcetest.WaitForSample(t, source, "a stopped thread on one CPU", func(s *sample.Sample) bool {
		return s.Workers[0].Stopped && s.Service.AllowedCPUs == strconv.Itoa(cpuID) && s.Service.RuntimeName == "native"
	})
}

func TestShortLivedProcessesAreCountedExactlyOrReportedUnavailable(t *testing.T) {
	const forkCount = 300
	child := exec.Command("bash", "-c", `echo ready; read; for ((i = 0; i < $0; i++)); do (:); done; exec cat`, strconv.Itoa(forkCount))
	input, _ := child.StdinPipe()
	source := attach(t, start(t, child))
	if _, err := input.Write([]byte("\n")); err != nil {
		t.Fatal(err)
	}
	sourcetest.WaitForSample(t, source, "every fork", func(s *sample.Sample) bool {
		if source.shortLived.err != nil {
			return slices.ContainsFunc(s.Unavailable, func(u sample.Unavailable) bool { return u.Signal == "short-lived-threads" })
		}
		var createdCount, exitedCount sample.Count
		for _, pool := range s.Pools {
			createdCount, exitedCount = createdCount+pool.Created, exitedCount+pool.Exited
		}
		return s.Workers[0].Name == "cat" && createdCount == forkCount && exitedCount == forkCount
	})
}

func TestGoRuntimeIsDetected(t *testing.T) {
	t.Setenv("GOMAXPROCS", "7")
	sourcetest.WaitForSample(t, attachWithPtrace(t, startTarget(t, "1 1h w")), "the Go scheduler's pool", func(s *sample.Sample) bool {
		return s.Service.RuntimeName == "go" && slices.ContainsFunc(s.Pools, func(p sample.Pool) bool {
			return p.Executor != nil && p.Executor.MaxThreads == sample.RuntimeSetting{Name: "GOMAXPROCS", Value: 7} && len(p.Executor.LocalQueued) == 7
		})
	})
}
