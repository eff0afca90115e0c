package e2e

import (
	"image/color"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"charm.land/cvt"
	"github.com/creack/pty"
	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

// screenCases lists each kind of page with the arguments that open it and a pattern that it shows.
var screenCases = map[string]struct {
	args    []string
	pattern string
}{
	"dashboard": {[]string{"--sim", "laptop"}, `SIMULATED`},
	"learn":     {[]string{"learn", "--sim", "laptop"}, `tpviz learn`},
	"top":       {[]string{"top"}, `tpviz top`},
}

func isAlternateScreen(p screenProcess) (active bool) {
	p.Inspect(func(e *cvt.Emulator) { active = e.IsAltScreen() })
	return active
}

func isStopped(pid int) bool {
	process, _ := procfs.NewProc(pid)
	stat, err := process.Stat()
	return err == nil && stat.State == "T"
}

func TestCtrlZWithoutJobControlContinues(t *testing.T) {
	t.Parallel()
	for name, c := range screenCases {
		t.Run(name, func(t *testing.T) {
			p := startOnTerminal(t, exec.Command(buildBinary(), c.args...), 80, 24, color.Black)
			p.waitForScreen(c.pattern)
			// Only a full repaint brings the page back after this.
			p.Inspect(func(e *cvt.Emulator) { _, _ = e.Write([]byte("\x1b[2J")) })
			p.PressKeys("ctrl+z")
			p.waitForScreen(c.pattern)
			p.PressKeys("q")
			exitCode := p.waitForExit()
			if exitCode != 0 {
				t.Errorf("exit code %d", exitCode)
			}
		})
	}
}

func TestStoppedJobResumesAfterBgAndFg(t *testing.T) {
	t.Parallel()
	for _, signal := range []syscall.Signal{syscall.SIGTSTP, syscall.SIGSTOP, syscall.SIGTTIN, syscall.SIGTTOU} {
		t.Run(unix.SignalName(signal), func(t *testing.T) {
			t.Parallel()
			p, isRestored := runInShell(t, buildBinary()+" "+writeScenario(t, lightLoad))
			pid := int(parseFloat(t, p.waitForScreen(`pid (\d+)`)[1]))
			requireNoError(t, syscall.Kill(pid, signal))
			p.waitUntil("the job to stop", func() bool { return isStopped(pid) })
			if signal == syscall.SIGTSTP {
				p.waitUntil("the terminal to be restored", isRestored)
			}
			// Not every shell resets the modes when a job stops, and a raw terminal needs \n.
			p.PressKeys("stty sane; bg\n")
			p.waitUntil("the background job to stop", func() bool { return !isAlternateScreen(p) && isStopped(pid) })
			p.PressKeys("fg\n")
			p.waitForScreen(`(?s)LIVE.*q quit`)
			p.PressKeys("?")
			p.waitForScreen(`this help`)
			p.PressKeys("ctrl+c")
			p.waitUntil("the terminal to be restored", isRestored)
		})
	}
}

func TestStoppedJobEndsOnSIGTERM(t *testing.T) {
	t.Parallel()
	p, isRestored := runInShell(t, buildBinary()+" "+writeScenario(t, lightLoad))
	pid := p.waitForScreen(`pid (\d+)`)[1]
	p.PressKeys("ctrl+z")
	p.waitForScreen(`\+ +Stopped`)
	p.PressKeys("kill "+pid+"; bg; wait "+pid+"; echo status $?", "enter")
	p.waitForScreen(`status 0`)
	p.waitUntil("the terminal to be restored", isRestored)
}

// startWithoutControllingTerminal runs tpviz on a terminal that sends it no signals, and returns
// the master side after the first output.
func startWithoutControllingTerminal(t *testing.T, size pty.Winsize, args ...string) (*process, *os.File) {
	t.Helper()
	master, tty, err := pty.Open()
	requireNoError(t, err)
	t.Cleanup(func() { master.Close() })
	requireNoError(t, pty.Setsize(master, &size))
	// The data limit keeps a regression from exhausting the machine's memory.
	script := `exec <"$0" >"$0"; printf started; ulimit -d 2000000; TERM=xterm exec "$@"`
	p := startProcess(t, "sh", append([]string{"-c", script, tty.Name(), buildBinary()}, args...)...)
	_, err = io.ReadFull(master, make([]byte, len("started")))
	requireNoError(t, err)
	// Now that the shell has the terminal open, an exit ends the next read.
	requireNoError(t, tty.Close())
	_, err = io.ReadFull(master, make([]byte, 500))
	requireNoError(t, err)
	return p, master
}

func TestHangupWithoutSignalExits(t *testing.T) {
	t.Parallel()
	for name, c := range screenCases {
		t.Run(name, func(t *testing.T) {
			p, master := startWithoutControllingTerminal(t, pty.Winsize{Cols: 80, Rows: 24}, c.args...)
			requireNoError(t, master.Close())
			p.waitForExitCode(0)
		})
	}
}

func TestOversizedTerminalIsClamped(t *testing.T) {
	t.Parallel()
	p, master := startWithoutControllingTerminal(t, pty.Winsize{Cols: 9999, Rows: 9999}, "--sim", "laptop")
	go func() { _, _ = io.Copy(io.Discard, master) }()
	_, err := master.WriteString("q")
	requireNoError(t, err)
	p.waitForExitCode(0)
}

// waitForQuotaChild returns the child of parentPID once it has started its threads.
func waitForQuotaChild(t *testing.T, parentPID int) (child procfs.Proc) {
	waitUntil(t, "the child to start its threads", func() bool {
		processes, _ := procfs.AllProcs()
		for _, child = range processes {
			if stat, err := child.Stat(); err == nil && stat.PPID == parentPID && stat.NumThreads > 1 {
				return true
			}
		}
		return false
	})
	return child
}

func TestJobControlAppliesToQuotaChild(t *testing.T) {
	t.Parallel()
	requireCgroupPrivilege(t)
	p, _ := runInShell(t, `sh -c 'echo pid $$.; exec "$@"' sh `+buildBinary()+" run "+writeScenario(t, lightLoad)+" --quota 500m --duration 1h")
	child := waitForQuotaChild(t, int(parseFloat(t, p.waitForScreen(`pid (\d+)\.`)[1])))
	p.waitForScreen(`[1-9]\d* done`)
	p.PressKeys("ctrl+z")
	p.waitUntil("the child to stop", func() bool { return isStopped(child.PID) })
	p.PressKeys("fg", "enter")
	p.waitUntil("the child to continue", func() bool { return !isStopped(child.PID) })
	p.PressKeys("ctrl+c")
	p.waitForScreen(`latency`)
	p.PressKeys("echo status $?", "enter")
	p.waitForScreen(`status 0`)
}

func TestStoppedQuotaChildIsReported(t *testing.T) {
	t.Parallel()
	requireCgroupPrivilege(t)
	run := startTpviz(t, "run", writeScenario(t, lightLoad), "--quota", "100m", "--duration", "1h")
	child := waitForQuotaChild(t, run.Process.Pid)
	requireNoError(t, syscall.Kill(child.PID, syscall.SIGSTOP))
	run.waitForExitCode(1)
	if !strings.Contains(run.stderr.String(), "stopped by a signal") {
		t.Errorf("stderr is %q", &run.stderr)
	}
}
