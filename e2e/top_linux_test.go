package e2e

import (
	"encoding/json"
	"fmt"
	"image/color"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/tpviz/tpviz/internal/sys/cgroup"
	"github.com/tpviz/tpviz/internal/sys/cpuclock"
	"github.com/tpviz/tpviz/internal/testutil/testenv"
)

// createCPUGroup creates a cgroup with a quota of 0.05 CPUs, and returns its directory.
func createCPUGroup(tb testing.TB, suffix string) string {
	tb.Helper()
	mountPoint, version := cgroup.Host().FindMount()
	directory, err := os.MkdirTemp(mountPoint, "tpviz-test-*"+suffix)
	testenv.SkipWithoutPrivilege(tb, err)
	tb.Cleanup(func() { waitUntil(tb, "the group to be empty", func() bool { return os.Remove(directory) == nil }) })
	testenv.SkipWithoutPrivilege(tb, os.WriteFile(filepath.Join(directory, map[int]string{1: "cpu.cfs_quota_us", 2: "cpu.max"}[version]), []byte("5000"), 0))
	return directory
}

// startInGroup runs a shell script in the cgroup directory, and returns the shell's PID.
func startInGroup(tb testing.TB, directory, script string) int {
	tb.Helper()
	cmd := exec.Command("sh", "-c", `echo $$ >"$0/cgroup.procs"; echo; `+script, directory)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	output, _ := cmd.StdoutPipe()
	if err := cmd.Start(); err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() {
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
		_ = cmd.Wait()
	})
	if _, err := output.Read(make([]byte, 1)); err != nil {
		tb.Fatal(err)
	}
	return cmd.Process.Pid
}

func TestTopReportsThrottledGroupWithHostileName(t *testing.T) {
	t.Parallel()
	buildBinary()
	pid := startInGroup(t, createCPUGroup(t, "\x1b[2J\xff"), "while :; do :; done")
	type entry struct {
		PIDs                     []int
		QuotaCPUs                float64 `json:"quota_cpus"`
		CPUsUsed                 float64 `json:"cpus_used"`
		ThrottledPeriods         int     `json:"throttled_periods"`
		LifetimeThrottledPeriods int     `json:"lifetime_throttled_periods"`
	}
	var report struct{ Cgroups []entry }
	stdout := startTpviz(t, "top", "--json", "--duration", "1s").waitForExitCode(0)
	requireNoError(t, json.Unmarshal([]byte(stdout), &report))
	i := slices.IndexFunc(report.Cgroups, func(e entry) bool { return slices.Equal(e.PIDs, []int{pid}) })
	if i < 0 || strings.Contains(stdout, `\u001b`) {
		t.Fatal(stdout)
	}
	if e := report.Cgroups[i]; e.QuotaCPUs != 0.05 || e.CPUsUsed <= 0 || e.ThrottledPeriods == 0 || e.LifetimeThrottledPeriods < e.ThrottledPeriods {
		t.Errorf("entry: %+v", e)
	}
}

func TestTopAttachesToServiceInsteadOfWorker(t *testing.T) {
	t.Parallel()
	directory := createCPUGroup(t, "")
	pid := startInGroup(t, directory, `printf server >/proc/$$/comm; while :; do :; done & wait`)
	p := startOnTerminal(t, exec.Command(buildBinary(), "attach"), 120, 24, color.Black)
	p.waitForScreen(`tpviz top`)
	p.PressKeys("/", filepath.Base(directory))
	p.waitForScreen(`▸ ` + filepath.Base(directory) + ` .* [1-9]\d*/\d+ +now`)
	p.PressKeys("enter")
	p.waitForScreen(`server +ATTACHED.* pid ` + strconv.Itoa(pid))
	requireNoError(t, syscall.Kill(-pid, syscall.SIGKILL))
	p.waitForScreen(`ENDED`)
}

func TestTopListsProcessesOfGroupWithSeveralServices(t *testing.T) {
	t.Parallel()
	directory := createCPUGroup(t, "")
	startInGroup(t, directory, "exec sleep 600")
	pid := strconv.Itoa(startInGroup(t, directory, "exec sleep 601"))
	p := startOnTerminal(t, exec.Command(buildBinary(), "top"), 120, 24, color.Black)
	p.waitForScreen(`tpviz top`)
	p.PressKeys("/", filepath.Base(directory), "enter")
	p.waitForScreen(`Attach to a process`)
	p.PressKeys("/", pid+" s", "enter")
	p.waitForScreen(`ATTACHED.* pid ` + pid)
}

// BenchmarkTop compares tpviz top with procps's top, both refreshing once a second, on 1,000 cgroups
// with one sleeping process each.
func BenchmarkTop(b *testing.B) {
	const groupCount = 1000
	buildBinary()
	for range groupCount {
		directory := createCPUGroup(b, "")
		// Container runtimes also create the group under cpuacct, where v1 mounts that separately.
		accounting := strings.Replace(directory, "/cpu/", "/cpuacct/", 1)
		if os.Mkdir(accounting, 0o755) == nil {
			b.Cleanup(func() { _ = os.Remove(accounting) })
		}
		startInGroup(b, directory, fmt.Sprintf("echo $$ >%q; exec sleep 3600", accounting+"/cgroup.procs"))
	}
	ours := startOnTerminal(b, exec.Command(buildBinary(), "top"), 160, 48, color.Black)
	ours.waitForScreen(`cgroups \d{4}`)
	firstFrame := time.Since(ours.Started)
	procps := startOnTerminal(b, exec.Command("top", "-d", "1"), 160, 48, color.Black)
	time.Sleep(3 * time.Second)
	readClocks := func() (tpviz, top float64) {
		return float64(cpuclock.ReadProcess(ours.Cmd.Process.Pid)), float64(cpuclock.ReadProcess(procps.Cmd.Process.Pid))
	}
	tpvizBefore, topBefore := readClocks()
	for b.Loop() {
		time.Sleep(time.Second)
	}
	tpvizAfter, topAfter := readClocks()
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(firstFrame.Seconds()*1000, "first-frame-ms")
	b.ReportMetric(100*(tpvizAfter-tpvizBefore)/float64(b.Elapsed()), "tpviz-%cpu")
	b.ReportMetric(100*(topAfter-topBefore)/float64(b.Elapsed()), "top-%cpu")
}
