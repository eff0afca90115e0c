package e2e

import (
	"encoding/json"
	"strings"
	"testing"
)

const checkoutScenario = `
name = "checkout"
duration = "10s"
seed = 1

[pool]
max-threads = 16
active-limit = 2

[[load]]
name = "api"
rate = 800
arrivals = "poisson"
steps = [{ cpu = "300us" }, { block = "exp(20ms)" }]
`

func TestRunDrainsAndFlagsOverrideTheFile(t *testing.T) {
	file := writeScenario(t, checkoutScenario)
	baseline := startTpviz(t, "run", file, "--json", "--duration", "200 MS")
	fourThreads := startTpviz(t, "run", file, "--json", "--duration=200ms", "--MAX_THREADS", "4")
	reseeded := startTpviz(t, "run", file, "--json", "--duration=200ms", "--seed", "2")
	r := baseline.waitForReport()
	if r.Source != "live" || r.Seconds < 0.2 || r.Tasks.Completed < 100 || r.Tasks.Completed != r.Tasks.Submitted || r.Threads.Peak > 16 {
		t.Errorf("actual %+v", r)
	}
	if baseline.stderr.Len() > 0 {
		t.Errorf("progress without a terminal: %q", &baseline.stderr)
	}
	other := fourThreads.waitForReport()
	if other.Tasks != r.Tasks || other.Threads.Peak > 4 {
		t.Errorf("with 4 threads actual %+v, and with 16 %+v", other, r)
	}
	other = reseeded.waitForReport()
	if other.Tasks == r.Tasks {
		t.Errorf("another seed gave the same %+v", r.Tasks)
	}
}

func TestRunEndsADeadlock(t *testing.T) {
	file := writeScenario(t, `load = [{count=50, steps=[{block="10ms"}, {hand-off="main", steps=[{cpu="1us"}]}]}]`)
	p := startTpviz(t, "run", file, "--json", "--max-threads", "1")
	r := p.waitForReport()
	if r.Tasks.Cancelled != 50 || !strings.Contains(p.stderr.String(), "the rest is cancelled") {
		t.Errorf("actual %+v and %q", r.Tasks, &p.stderr)
	}
}

func TestBadInputExits2AndNamesTheCause(t *testing.T) {
	for expected, args := range map[string][]string{
		"min-threads (8) is above max-threads (4)": {"run", "mixed", "--min-threads", "8", "--max-threads", "4"},
		"active-limit must be":                     {"run", "mixed", "--active-limit", "-1"},
		"max-threads must be":                      {"run", "mixed", "--max-threads", "0"},
		`queue-limit must be a whole number`:       {"run", "mixed", "--queue-limit", "Lots"},
		`not "Sometimes"`:                          {"run", "mixed", "--when-full", "Sometimes"},
		`duration: "3" has no unit`:                {"run", "mixed", "--duration", "3"},
		"seed must be":                             {"run", "mixed", "--seed", "-1"},
		"refresh must be":                          {"run", "mixed", "--refresh", "0"},
		"variant":                                  {"run", "mixed", "--variant", "nope"},
		"unknown flag: --fast":                     {"run", "mixed", "--fast"},
		"SCENARIO is missing":                      {"run"},
		`unexpected argument "more"`:               {"list", "more"},
		"blocking":                                 {"show", "bloking"},
		"the command tpviz list":                   {"lisst"},
		"the command tpviz replay":                 {"repaly", "run.tpviz"},
		"the command tpviz attach 4242":            {"4242"},
		"test.toml:2":                              {"run", writeScenario(t, "[[load]]\nrtae = 5")},
		"No-Such.toml":                             {"run", "\x1b[2JNo-Such.toml"},
	} {
		p := startTpviz(t, args...)
		out, stderr := p.waitForExitCode(2), p.stderr.String()
		if out != "" || !strings.Contains(stderr, expected) || strings.Contains(stderr, "\x1b") {
			t.Errorf("%q printed %q and on stderr %q, expected %q", args, out, stderr, expected)
		}
	}
}

func TestListedScenariosCanBeShownAndRun(t *testing.T) {
	var listed []struct{ Name, Summary string }
	if err := json.Unmarshal([]byte(startTpviz(t, "list", "--json").waitForExitCode(0)), &listed); err != nil || len(listed) == 0 {
		t.Fatal(listed, err)
	}
	text := startTpviz(t, "list").waitForExitCode(0)
	for _, scenario := range listed {
		if !strings.Contains(text, scenario.Name+" ") || !strings.Contains(text, scenario.Summary) {
			t.Errorf("%s is not in\n%s", scenario.Name, text)
		}
	}
	name := listed[0].Name
	copied := writeScenario(t, startTpviz(t, "show", name).waitForExitCode(0))
	builtIn, custom := startTpviz(t, "run", name, "--json", "--duration", "100ms"), startTpviz(t, "run", copied, "--json", "--duration", "100ms")
	if a, b := builtIn.waitForReport().Tasks, custom.waitForReport().Tasks; a != b || a.Completed == 0 {
		t.Errorf("%s ran %+v, and its copy %+v", name, a, b)
	}
}

func TestVersionAndHelp(t *testing.T) {
	for expected, args := range map[string][]string{
		"tpviz version": {"--version"},
		"--max-threads": {"run", "--help"},
		"complete":      {"completion", "bash"},
		".TH":           {"man"},
	} {
		actual := startTpviz(t, args...).waitForExitCode(0)
		if !strings.Contains(actual, expected) {
			t.Errorf("%q printed %q", args, actual)
		}
	}
}
