//go:build unix

package e2e

import (
	"image/color"
	"os/exec"
	"strconv"
	"testing"
	"time"

	"github.com/tpviz/tpviz/internal/testutil/termtest"
)

// screenProcess is a child process on a pseudo-terminal with an emulated screen.
type screenProcess struct {
	*termtest.Terminal
	tb testing.TB
}

// startOnTerminal starts cmd as a session leader, in a temporary directory unless cmd.Dir is set.
func startOnTerminal(tb testing.TB, cmd *exec.Cmd, width, height int, background color.Color) screenProcess {
	tb.Helper()
	if cmd.Dir == "" {
		cmd.Dir = tb.TempDir()
	}
	terminal, err := termtest.Start(cmd, width, height, background)
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(terminal.Close)
	return screenProcess{terminal, tb}
}

// startDashboard runs tpviz at 80x24 and waits for its first sample.
func startDashboard(tb testing.TB, args ...string) screenProcess {
	tb.Helper()
	p := startOnTerminal(tb, exec.Command(buildBinary(), args...), 80, 24, color.Black)
	p.waitForScreen(`threads \d`)
	return p
}

// waitForScreen waits until the screen matches pattern, and returns the match and its groups.
func (p screenProcess) waitForScreen(pattern string) []string {
	p.tb.Helper()
	match, err := p.WaitForScreen(pattern, waitTimeout)
	if err != nil {
		p.tb.Fatal(err)
	}
	return match
}

func (p screenProcess) waitUntil(description string, condition func() bool) {
	p.tb.Helper()
	if !pollUntil(condition) {
		p.tb.Fatalf("timed out after %v waiting for %s on:\n%s", waitTimeout, description, p.Screen())
	}
}

// waitForExit returns the exit code.
func (p screenProcess) waitForExit() int {
	p.tb.Helper()
	select {
	case <-p.Exited():
	case <-time.After(waitTimeout):
		p.tb.Fatalf("still running after %v:\n%s", waitTimeout, p.Screen())
	}
	return p.Cmd.ProcessState.ExitCode()
}

func parseFloat(tb testing.TB, text string) float64 {
	tb.Helper()
	n, err := strconv.ParseFloat(text, 64)
	if err != nil {
		tb.Fatal(err)
	}
	return n
}
