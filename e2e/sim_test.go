package e2e

import (
	"strings"
	"testing"
)

func TestSimulatedReportDependsOnlyOnSeed(t *testing.T) {
	report := func(procs, seed string) string {
		t.Setenv("GOMAXPROCS", procs)
		return startTpviz(t, "run", "mixed", "--sim", "hybrid", "--quota", "3", "--duration", "2s", "--seed", seed, "--json").waitForExitCode(0)
	}
	first := report("1", "7")
	if !strings.Contains(first, `"source": "sim"`) || first != report("16", "7") || first == report("1", "8") {
		t.Errorf("the report must depend on the seed and on nothing else:\n%s", first)
	}
}

func TestIdealHasNoOverheads(t *testing.T) {
	file := writeScenario(t, "[[load]]\ncount = 800\nsteps = [{ cpu = '1ms' }]")
	ideal, withOverheads := startTpviz(t, "run", file, "--sim", "1x4x2", "--ideal", "--json").waitForReport(), startTpviz(t, "run", file, "--sim", "1x4x2", "--json").waitForReport()
	if ideal.Seconds != 0.1 || withOverheads.Seconds < 0.15 {
		t.Errorf("800 ms of work on 8 hyperthreads took %v s, and %v s with overheads", ideal.Seconds, withOverheads.Seconds)
	}
}

func TestInvalidMachineExits2(t *testing.T) {
	for _, machine := range []string{"mainframe", "64x64x2", ""} {
		p := startTpviz(t, "run", "mixed", "--sim", machine)
		p.waitForExitCode(2)
		if !strings.Contains(p.stderr.String(), "PACKAGESxCORESxTHREADS") {
			t.Errorf("%q: %s", machine, &p.stderr)
		}
	}
}
