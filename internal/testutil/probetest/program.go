package probetest

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"
)

// waitTimeout allows for a heavily loaded machine.
const waitTimeout = time.Minute

// FindExecutables returns the paths listed in the environment variable, or else the path of name.
// If there is none it skips the test, or fails it under CI=true.
func FindExecutables(tb testing.TB, variable, name string) []string {
	tb.Helper()
	if paths := filepath.SplitList(os.Getenv(variable)); len(paths) > 0 {
		return paths
	}
	path, err := exec.LookPath(name)
	if err != nil && os.Getenv("CI") == "true" {
		tb.Fatal(err)
	}
	if err != nil {
		tb.Skip(err)
	}
	return []string{path}
}

// Program is a child process that reads commands and prints reports, one on each line. A report is
// a JSON object of integers.
type Program struct {
	PID int

	input  io.Writer
	output *bufio.Reader
}

// StartProgram starts command, and kills it when the test ends.
func StartProgram(tb testing.TB, command *exec.Cmd) *Program {
	tb.Helper()
	command.Stderr = os.Stderr
	input, err := command.StdinPipe()
	if err != nil {
		tb.Fatal(err)
	}
	output, err := command.StdoutPipe()
	if err != nil {
		tb.Fatal(err)
	}
	if err := command.Start(); err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() {
		_ = command.Process.Kill()
		_ = command.Wait()
	})
	return &Program{PID: command.Process.Pid, input: input, output: bufio.NewReader(output)}
}

// SendCommand writes one line to the program.
func (p *Program) SendCommand(tb testing.TB, command string) {
	tb.Helper()
	if _, err := fmt.Fprintln(p.input, command); err != nil {
		tb.Fatal(err)
	}
}

// ReadReport waits for the program's next report.
func (p *Program) ReadReport(tb testing.TB) map[string]int64 {
	tb.Helper()
	line, err := p.output.ReadBytes('\n')
	if err != nil {
		tb.Fatalf("read a report from process %d: %v", p.PID, err)
	}
	var report map[string]int64
	if err := json.Unmarshal(line, &report); err != nil {
		tb.Fatalf("parse the report %q: %v", line, err)
	}
	return report
}

// WaitUntil calls check until it returns nil, and fails with its last error after a timeout.
func WaitUntil(tb testing.TB, check func() error) {
	tb.Helper()
	deadline := time.Now().Add(waitTimeout)
	for err := check(); err != nil; err = check() {
		if time.Now().After(deadline) {
			tb.Fatalf("after %v: %v", waitTimeout, err)
		}
		time.Sleep(20 * time.Millisecond)
	}
}

// RunCommand sends command and waits for its report.
func (p *Program) RunCommand(tb testing.TB, command string) map[string]int64 {
	tb.Helper()
	p.SendCommand(tb, command)
	return p.ReadReport(tb)
}

// StartCat returns the PID of a process that has finished starting and hosts no runtime.
func StartCat(tb testing.TB) int {
	tb.Helper()
	program := StartProgram(tb, exec.Command("cat"))
	program.RunCommand(tb, "{}")
	return program.PID
}
