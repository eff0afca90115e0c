package e2e

import (
	"bytes"
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// process is a child process whose output is captured.
type process struct {
	*exec.Cmd
	t              *testing.T
	stdout, stderr bytes.Buffer
}

func startProcess(t *testing.T, name string, args ...string) *process {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), waitTimeout)
	p := &process{Cmd: exec.CommandContext(ctx, name, args...), t: t}
	p.Stdout, p.Stderr = &p.stdout, &p.stderr
	if err := p.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		cancel()
		_ = p.Wait()
	})
	return p
}

func startTpviz(t *testing.T, args ...string) *process {
	t.Helper()
	return startProcess(t, buildBinary(), args...)
}

// waitForExitCode waits for the process to exit with status, and returns its stdout.
func (p *process) waitForExitCode(status int) string {
	p.t.Helper()
	_ = p.Wait()
	if p.ProcessState.ExitCode() != status {
		p.t.Fatalf("%q: %v, expected status %d\n%s", p.Args[1:], p.ProcessState, status, &p.stderr)
	}
	return p.stdout.String()
}

type runReport struct {
	Source  string
	Seconds float64
	Tasks   struct{ Submitted, Completed, Failed, Rejected, Cancelled, Pending int }
	Threads struct{ Created, Peak int }
	Latency struct{ Max float64 } `json:"latency_ms"`
}

func (p *process) waitForReport() (r runReport) {
	p.t.Helper()
	if err := json.Unmarshal([]byte(p.waitForExitCode(0)), &r); err != nil {
		p.t.Fatalf("%v\n%s", err, &p.stdout)
	}
	if n := r.Tasks; n.Submitted != n.Completed+n.Failed+n.Rejected+n.Cancelled+n.Pending {
		p.t.Errorf("the tasks do not add up: %+v", n)
	}
	return r
}

func writeScenario(t testing.TB, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "test.toml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}
