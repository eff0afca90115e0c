package e2e

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"testing"
)

type diagnosis struct {
	Source string
	Tasks  struct{ Submitted *int }
	Quota  *struct {
		CPUs      float64
		Throttled int `json:"throttled_periods"`
	}
	Findings []struct{ ID string }
}

func (p *process) waitForDiagnosis() (d diagnosis) {
	p.t.Helper()
	if err := json.Unmarshal([]byte(p.waitForExitCode(0)), &d); err != nil {
		p.t.Fatalf("%v\n%s", err, &p.stdout)
	}
	return d
}

func (d diagnosis) hasFinding(id string) bool {
	return slices.ContainsFunc(d.Findings, func(f struct{ ID string }) bool { return f.ID == id })
}

func TestAttachReportsWhenTargetExits(t *testing.T) {
	buildBinary() // before the target starts to sleep
	sleeper := startProcess(t, "sleep", "2")
	attach := startTpviz(t, "attach", strconv.Itoa(sleeper.Process.Pid), "--json", "--duration", "50s")
	d := attach.waitForDiagnosis()
	if d.Source != "process" || d.Tasks.Submitted != nil || d.Quota == nil && len(d.Findings) > 0 || !strings.Contains(attach.stderr.String(), "has ended") {
		t.Errorf("report = %+v, stderr = %q", d, &attach.stderr)
	}
}

func TestAttachRejectsInvalidPID(t *testing.T) {
	for pid, expected := range map[string]string{"5000000": "no process 5000000", "no-such-name": `no process is called "no-such-name"`, "0": `not "0"`, "99999999999": "number of a process"} {
		attach := startTpviz(t, "attach", pid, "--report")
		out := attach.waitForExitCode(2)
		if out != "" || !strings.Contains(attach.stderr.String(), expected) {
			t.Errorf("attach %s: %q, expected %q", pid, &attach.stderr, expected)
		}
	}
}
