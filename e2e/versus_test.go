//go:build unix

package e2e

import (
	"encoding/json"
	"image/color"
	"os/exec"
	"strings"
	"testing"
)

func TestVersusScreenStepsBothSidesOnSameArrivals(t *testing.T) {
	t.Parallel()
	p := startOnTerminal(t, exec.Command(buildBinary(), "blocking", "--sim", "1x2x1", "--vs", "max-threads=2", "--paused", "--speed", "10"), 80, 24, color.Black)
	p.waitForScreen(`(?s)SIMULATED +0\.000s +PAUSED.*A +baseline +B +max-threads=2`)
	p.PressKeys(".")
	counts := p.waitForScreen(`(?s)1\.000s.*arrived (\S+) +done (\S+) .*arrived (\S+) +done (\S+) `)
	if counts[1] != counts[3] || counts[2] == counts[4] {
		t.Errorf("expected equal arrivals and different completions:\n%s", p.Screen())
	}
	p.PressKeys("u", ".")
	p.waitForScreen(`(?s)2\.000s.*┊ 1s `)
	if after := p.waitForScreen(`arrived (\S+) .*arrived (\S+) `); after[1] != after[2] {
		t.Errorf("the burst did not reach both sides:\n%s", p.Screen())
	}
	for _, size := range [][2]int{{1, 1}, {15, 13}, {200, 50}} {
		if err := p.Resize(size[0], size[1]); err != nil {
			t.Fatal(err)
		}
		p.PressKeys("r")
	}
	p.waitForScreen(`(?s)0\.000s.*CPUs used`)
}

func TestRunVersusPrintsComparison(t *testing.T) {
	t.Parallel()
	var comparison struct {
		A, B     struct{ Report runReport }
		Settings []struct{ Name, A, B string }
	}
	stdout := startTpviz(t, "run", "blocking", "--sim", "1x2x1", "--duration", "1s", "--max-threads", "8", "--min-threads", "1", "--vs", "max-threads=2", "--json").waitForExitCode(0)
	if err := json.Unmarshal([]byte(stdout), &comparison); err != nil {
		t.Fatal(err)
	}
	a, b := comparison.A.Report, comparison.B.Report
	if a.Tasks.Submitted != b.Tasks.Submitted || a.Threads.Peak != 8 || b.Threads.Peak != 2 || len(comparison.Settings) != 1 {
		t.Errorf("comparison: %+v", comparison)
	}
}

func TestSimulationStartsPausedAtGivenSpeed(t *testing.T) {
	t.Parallel()
	p := startOnTerminal(t, exec.Command(buildBinary(), "--sim", "laptop", "--paused", "--speed", "0.01"), 120, 24, color.Black)
	p.waitForScreen(`SIMULATED +0:00(\.0+)? +PAUSED ×1/100`)
	p.PressKeys("space")
	p.waitForScreen(`SIMULATED +0:00\.\d*[1-9]\d* +×1/100`)
}

func TestInvalidVersusAndClockFlagsExit2(t *testing.T) {
	t.Parallel()
	for expected, args := range map[string]string{
		"one value": "--vs max-threads=1,2", "max-threads must": "--vs max-threads=0", "no setting": "--vs colour=red", "variant": "--vs absent",
		"record": "--vs steal=off --record out.tpviz", "add --sim": "--paused", "at least 0.001": "--sim laptop --speed 1e-9",
	} {
		p := startTpviz(t, strings.Fields(args)...)
		p.waitForExitCode(2)
		if !strings.Contains(p.stderr.String(), expected) {
			t.Errorf("%s: stderr is %q, expected %q", args, &p.stderr, expected)
		}
	}
}
