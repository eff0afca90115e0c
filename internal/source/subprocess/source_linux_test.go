package subprocess

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/sys/cgroup"
	"github.com/tpviz/tpviz/internal/testutil/testenv"
	"github.com/tpviz/tpviz/scenarios"
	"github.com/tpviz/tpviz/topology"
)

const parentVariable = "TPVIZ_TEST_PARENT"

// TestMain also runs as the child, and as a parent for a test to kill.
func TestMain(m *testing.M) {
	RunIfChild()
	if os.Getenv(parentVariable) == "" {
		os.Exit(m.Run())
	}
	s, err := Open(context.Background(), newJob(true))
	if err != nil {
		os.Exit(1)
	}
	fmt.Println(s.Info().PID)
	_, _ = io.Copy(io.Discard, os.Stdin)
	_ = s.Close()
}

// newJob returns a job whose load exceeds its quota until the quota is raised.
func newJob(endless bool) Job {
	machine, _ := topology.Host()
	return Job{Path: "test.toml", Machine: scenarios.Machine{Topology: machine}, Endless: endless, Text: []byte(`
duration = "1s"
quota = 0.1
[[load]]
rate = 100
steps = [{ cpu = "3ms" }]
[[change]]
at = "800ms"
quota = 0.9
`)}
}

func openSource(t *testing.T, endless bool) sample.Source {
	t.Helper()
	s, err := Open(t.Context(), newJob(endless))
	testenv.SkipWithoutPrivilege(t, err)
	t.Cleanup(func() { _ = s.Close() })
	return s
}

// findGroupDirectory returns the directory of the cgroup that has the quota of pid.
func findGroupDirectory(t *testing.T, pid int) string {
	t.Helper()
	limits := cgroup.Host().ReadLimits(pid)
	i := slices.IndexFunc(limits, func(l cgroup.Limit) bool { return !l.Inherited })
	if i < 0 {
		t.Fatalf("the child has no limit of its own: %+v", limits)
	}
	mountPoint, _ := cgroup.Host().FindMount()
	// A container mounts only its own subtree, so leading elements of the group's path may be absent.
	for elements := strings.Split(limits[i].Group, "/"); len(elements) > 0; elements = elements[1:] {
		if directory := filepath.Join(mountPoint, filepath.Join(elements...)); !isMissing(directory) {
			return directory
		}
	}
	t.Fatalf("group %s is not under %s", limits[i].Group, mountPoint)
	return ""
}

func waitUntil(t *testing.T, description string, condition func() bool) {
	t.Helper()
	for deadline := time.Now().Add(10 * time.Second); !condition(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("timed out waiting until " + description)
		}
	}
}

func isMissing(path string) bool {
	_, err := os.Stat(path)
	return err != nil
}

func TestRunIsThrottledAndRemovesCgroup(t *testing.T) {
	s := openSource(t, false)
	info := s.Info()
	if info.Kind != sample.Live || !info.Capabilities.SetQuota || info.PID == os.Getpid() {
		t.Fatalf("info = %+v", info)
	}
	directory, tree := findGroupDirectory(t, info.PID), cgroup.Host()
	limit := tree.ReadLimits(info.PID)[0]
	first, _ := s.Next(t.Context(), time.Millisecond)
	maxMissedPeriods := tree.ReadCounters(limit).Periods - first.Quota.Periods
	last, ended, changes := first, len(first.Quota.Ended), ""
	var before, after cgroup.Counters // around the last sample
	for {
		previous := tree.ReadCounters(limit)
		next, err := s.Next(t.Context(), 50*time.Millisecond)
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			t.Fatal(err)
		}
		last, ended, before, after = next, ended+len(next.Quota.Ended), previous, tree.ReadCounters(limit)
		for _, event := range next.Events {
			changes += event.Text
		}
	}
	q, tasks := last.Quota, last.Loads[0].Tasks
	if q.ThrottledPeriods == 0 || q.Periods > after.Periods || q.Periods < before.Periods-maxMissedPeriods || int(q.Periods) != ended || q.Used < 1e8 {
		t.Errorf("quota = %+v with %d single periods; the kernel counted from %+v to %+v", q, ended, before, after)
	}
	if q.CPUs != 0.9 || !strings.Contains(changes, "quota 0.1 → 0.9") || tasks.Completed == 0 || tasks.Completed != tasks.Submitted {
		t.Errorf("%g CPUs after %q, with %+v", q.CPUs, changes, tasks)
	}
	if err := s.Close(); err != nil || !isMissing(fmt.Sprint("/proc/", info.PID)) {
		t.Errorf("closing: %v, or the child is still there", err)
	}
	waitUntil(t, "the group is removed", func() bool { return isMissing(filepath.Dir(directory)) })
}

func TestOnlyTheWorkersAndTheMainThreadAreUnderTheQuota(t *testing.T) {
	s := openSource(t, true)
	for range 4 {
		_, _ = s.Next(t.Context(), 50*time.Millisecond)
	}
	process := fmt.Sprint("/proc/", s.Info().PID)
	limited, _ := os.ReadFile(process + "/cgroup")
	threads, _ := filepath.Glob(process + "/task/*")
	for _, thread := range threads {
		name, _ := os.ReadFile(thread + "/comm")
		group, err := os.ReadFile(thread + "/cgroup")
		belongs := strings.HasPrefix(string(name), "tpviz-w") || filepath.Base(thread) == filepath.Base(process)
		if err == nil && (string(group) == string(limited)) != belongs {
			t.Errorf("%q is in %s", name, group)
		}
	}
}

func TestSetQuotaValidatesAndChildExitIsReported(t *testing.T) {
	s := openSource(t, true)
	for cpus, valid := range map[float64]bool{0: false, -1: false, 1e9: false, 0.25: true} {
		if err := s.Send(sample.Command{Type: sample.SetQuota, Argument: cpus}); (err == nil) != valid {
			t.Errorf("a quota of %g gives %v", cpus, err)
		}
	}
	if limits := cgroup.Host().ReadLimits(s.Info().PID); limits[0].CPUs() != 0.25 {
		t.Errorf("limits = %+v", limits)
	}
	_ = syscall.Kill(s.Info().PID, syscall.SIGKILL)
	var err error
	for err == nil {
		_, err = s.Next(t.Context(), 10*time.Millisecond)
	}
	if !strings.Contains(err.Error(), "signal: killed") {
		t.Errorf("error = %v", err)
	}
}

func TestKilledParentLeavesNoChildAndStaleGroupIsRemoved(t *testing.T) {
	activeDirectory := findGroupDirectory(t, openSource(t, true).Info().PID)
	parent := exec.Command(os.Args[0])
	parent.Env = append(os.Environ(), parentVariable+"=1")
	_, _ = parent.StdinPipe()
	output, _ := parent.StdoutPipe()
	if err := parent.Start(); err != nil {
		t.Fatal(err)
	}
	var pid int
	if _, err := fmt.Fscan(bufio.NewReader(output), &pid); err != nil {
		t.Fatal(err)
	}
	directory := findGroupDirectory(t, pid)
	_ = syscall.Kill(pid, syscall.SIGSTOP) // so that it cannot exit on EOF
	_ = parent.Process.Kill()
	_ = parent.Wait()
	waitUntil(t, "the child is dead", func() bool {
		stat, _ := os.ReadFile(fmt.Sprint("/proc/", pid, "/stat"))
		return len(stat) == 0 || strings.Contains(string(stat), ") Z ")
	})
	waitUntil(t, "the stale group is removed", func() bool {
		cgroup.RemoveStale()
		return isMissing(filepath.Dir(directory))
	})
	if isMissing(activeDirectory) {
		t.Error("a group in use was removed")
	}
}
