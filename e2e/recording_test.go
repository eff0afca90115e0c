package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

const recordedLoad = `load = [{name="=api", rate=300, steps=[{cpu="100us"}, {block="exp(20ms)"}]}]`

// recordRun runs a scenario with --record, and returns the recording's path and the run's JSON.
func recordRun(t *testing.T, flags ...string) (path, report string) {
	path = filepath.Join(t.TempDir(), "run.tpviz")
	args := append([]string{"run", writeScenario(t, recordedLoad), "--json", "--record", path}, flags...)
	return path, startTpviz(t, args...).waitForExitCode(0)
}

func TestReplayReportEqualsRunReport(t *testing.T) {
	for name, flags := range map[string][]string{
		"live":      {"--duration", "500ms"},
		"simulated": {"--sim", "server", "--max-threads", "2"},
	} {
		path, expected := recordRun(t, flags...)
		replay := startTpviz(t, "replay", path, "--json")
		actual := replay.waitForExitCode(0)
		if actual != expected || replay.stderr.Len() > 0 {
			t.Errorf("%s: replayed %s%s\noriginal %s", name, actual, &replay.stderr, expected)
		}
	}
}

func TestRecordingsConvertAndCompare(t *testing.T) {
	few, _ := recordRun(t, "--sim", "laptop", "--max-threads", "2", "--duration", "3s")
	many, _ := recordRun(t, "--sim", "laptop", "--duration", "3s")
	compared := startTpviz(t, "compare", few, many).waitForExitCode(0)
	if !regexp.MustCompile(`(?s)max-threads +2 +256.*latency p99 .* lower.*starved +\S+ +no`).MatchString(compared) {
		t.Error(compared)
	}
	for name, expected := range map[string]string{"a.HTML": "<h3>Starved", "a.json": `"traceEvents"`, "a.csv": "seconds,throughput"} {
		out := filepath.Join(t.TempDir(), name)
		startTpviz(t, "export", few, "-o", out).waitForExitCode(0)
		if text, _ := os.ReadFile(out); !strings.Contains(string(text), expected) {
			t.Errorf("%s lacks %q", name, expected)
		}
	}
	rows := startTpviz(t, "export", few, "--format", "CSV", "--table", "loads").waitForExitCode(0)
	if !strings.Contains(rows, ",'=api,") {
		t.Errorf("%.300s", rows)
	}
}

func TestInvalidRecordingsAndOutputsExit2WithoutDataLoss(t *testing.T) {
	path, _ := recordRun(t, "--sim", "laptop", "--duration", "3s")
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	half := len(data) / 2
	damaged := writeScenario(t, string(data[:half])+"oops"+string(data[half+4:]))
	newer := writeScenario(t, string(data[:16])+"\x63"+string(data[17:]))
	for expected, args := range map[string][]string{
		"damaged":               {"replay", damaged, "--json"},
		"newer tpviz":           {"export", newer, "--format", "csv"},
		"not a tpviz recording": {"compare", path, writeScenario(t, recordedLoad)},
		"is a recording":        {path},
		"needs a terminal":      {"replay", path},
		"exists":                {"run", "mixed", "--sim", "laptop", "--record", path},
		"--force":               {"export", path, "--format", "csv", "-o", newer},
		"the recording itself":  {"export", path, "--format", "csv", "-o", path, "--force"},
		"perfetto, csv, html":   {"export", path, "--format", "pdf"},
		`not "--json"`:          {"run", "mixed", "--sim", "laptop", "--record", "--json"},
		`name, not ""`:          {"run", "mixed", "--sim", "laptop", "--record", ""},
		"cannot go to stdout":   {"run", "mixed", "--sim", "laptop", "--record", "-"},
		`not "--force"`:         {"export", path, "--format", "csv", "-o", "--force"},
		"nothing to convert":    {"export", path, "--format", "csv", "--from", "1h"},
	} {
		p := startTpviz(t, args...)
		out := p.waitForExitCode(2)
		if out != "" || !strings.Contains(p.stderr.String(), expected) {
			t.Errorf("%q printed %q and %q, expected %q", args, out, &p.stderr, expected)
		}
	}
	if after, _ := os.ReadFile(path); string(after) != string(data) {
		t.Error("the recording was changed")
	}
	for _, size := range []int{0, 1, 100, half, len(data) - 1} {
		p := startTpviz(t, "replay", writeScenario(t, string(data[:size])), "--json")
		r := p.waitForReport()
		if !strings.Contains(p.stderr.String(), "was cut") || size >= half && r.Seconds < 1 {
			t.Errorf("cut at byte %d: %v seconds, and %q", size, r.Seconds, &p.stderr)
		}
	}
}
