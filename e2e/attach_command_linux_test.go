package e2e

import (
	"fmt"
	"image/color"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/prometheus/procfs"

	"github.com/tpviz/tpviz/internal/sys/cgroup"
)

func TestAttachByNameIgnoresWorkersAndListsAmbiguousMatches(t *testing.T) {
	t.Parallel()
	shell, err := exec.LookPath("sh")
	requireNoError(t, err)
	name := fmt.Sprint("svc", os.Getpid())
	program := filepath.Join(t.TempDir(), name)
	requireNoError(t, os.Symlink(shell, program))
	const script = `while kill -0 $$; do sleep 0.1; done & wait` // the subshell is a worker with the same name
	first := startProcess(t, program, "-c", script)
	startTpviz(t, "attach", name, "--json", "--duration", "100ms").waitForDiagnosis()

	second := startProcess(t, program, "-c", script)
	attach := startTpviz(t, "attach", name, "--report")
	attach.waitForExitCode(2)
	for _, expected := range []string{"2 processes match", fmt.Sprint(first.Process.Pid, "  "), fmt.Sprint(second.Process.Pid, "  ")} {
		if !strings.Contains(attach.stderr.String(), expected) {
			t.Errorf("stderr lacks %q: %s", expected, &attach.stderr)
		}
	}
}

func TestCommandOutputGoesToStderrAndFailureIsReported(t *testing.T) {
	t.Parallel()
	attach := startTpviz(t, "attach", "--json", "--", "sh", "-c", "echo out; echo err >&2; sleep 2; exit 3")
	stdout := attach.waitForExitCode(1)
	if !strings.HasPrefix(stdout, "{") || attach.stderr.String() != "out\nerr\ntpviz: sh exited with status 3\n" {
		t.Errorf("stdout %.40q, stderr %q", stdout, &attach.stderr)
	}
}

func TestCommandOutputIsLoggedBehindTheDashboard(t *testing.T) {
	t.Parallel()
	cmd := exec.Command(buildBinary(), "attach", "--", "sh", "-c", "echo line $((6*7)); sleep 600")
	cmd.Env = []string{"TMPDIR=" + t.TempDir()}
	p := startOnTerminal(t, cmd, 200, 24, color.Black)
	p.waitForScreen(`ATTACHED +0:0[1-9]`)
	p.PressKeys("q")
	path := p.waitForScreen(`is in (\S+\.log)`)[1]
	if content := readFile(t, path); content != "line 42\n" || strings.Contains(p.Screen(), "line 42") {
		t.Errorf("the log holds %q, and the screen:\n%s", content, p.Screen())
	}
}

// startCommandWithDaemon attaches to a busy command, and returns the PID of a daemon that it starts.
func startCommandWithDaemon(t *testing.T, flags ...string) (attach *process, daemonPID int) {
	pidFile := filepath.Join(t.TempDir(), "pid")
	script := `(setsid sh -c 'echo $$ >"$0"; exec sleep 600' "$0" &); while :; do :; done`
	attach = startTpviz(t, append(append([]string{"attach", "--json"}, flags...), "--", "sh", "-c", script, pidFile)...)
	waitUntil(t, "the daemon to start", func() bool {
		text, _ := os.ReadFile(pidFile)
		daemonPID, _ = strconv.Atoi(strings.TrimSpace(string(text)))
		return daemonPID > 0
	})
	return attach, daemonPID
}

func isRunning(pid int) bool {
	_, err := procfs.NewProc(pid)
	return err == nil
}

func TestCommandUnderQuotaLeavesNoProcessOrCgroup(t *testing.T) {
	t.Parallel()
	requireCgroupPrivilege(t)
	attach, daemonPID := startCommandWithDaemon(t, "--quota", "50m", "--duration", "3s")
	limit := cgroup.Host().ReadLimits(daemonPID)[0]
	if d := attach.waitForDiagnosis(); d.Quota == nil || d.Quota.CPUs != 0.05 || d.Quota.Throttled == 0 || isRunning(daemonPID) {
		t.Errorf("daemon running: %v; report: %s", isRunning(daemonPID), &attach.stdout)
	}
	waitUntil(t, "the cgroup to be removed", func() bool { return cgroup.Host().ReadCounters(limit).Periods < 0 })
}

func TestCommandIsTerminatedWhenTpvizIsKilled(t *testing.T) {
	t.Parallel()
	attach, daemonPID := startCommandWithDaemon(t)
	attach.sendSignal(syscall.SIGKILL)
	waitUntil(t, "the daemon to exit", func() bool { return !isRunning(daemonPID) })
}

func TestInvalidAttachArgumentsExit2(t *testing.T) {
	t.Parallel()
	for expected, args := range map[string]string{
		"cannot start": "--report -- no-such-program", "COMMAND is missing": "--", "put -- before": "sleep 1",
		"before --": "1 -- true", "--quota needs": "1 --quota 1", "needs a terminal": "-- true",
	} {
		attach := startTpviz(t, strings.Fields("attach "+args)...)
		attach.waitForExitCode(2)
		if !strings.Contains(attach.stderr.String(), expected) {
			t.Errorf("%s: stderr is %q, expected %q", args, &attach.stderr, expected)
		}
	}
}
