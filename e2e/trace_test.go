package e2e

import (
	"encoding/csv"
	"encoding/json"
	"math"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
)

const throttledScenario = `
quota = 0.2

[pool]
active-limit = 2

[[load]]
count = 50
steps = [{ cpu = "3ms" }]
`

// sumScheduleSeconds exports the schedule of a recording, and returns the total duration of each state.
func sumScheduleSeconds(t *testing.T, path string) map[string]float64 {
	t.Helper()
	text := startTpviz(t, "export", path, "--format", "csv", "--table", "schedule").waitForExitCode(0)
	rows, err := csv.NewReader(strings.NewReader(text)).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	secondsByState := map[string]float64{}
	for _, row := range rows[1:] {
		seconds, err := strconv.ParseFloat(row[slices.Index(rows[0], "duration_seconds")], 64)
		if err != nil {
			t.Fatal(err)
		}
		secondsByState[row[slices.Index(rows[0], "state")]] += seconds
	}
	return secondsByState
}

func TestSimulatedScheduleAgreesWithAnUnchangedReport(t *testing.T) {
	path := filepath.Join(t.TempDir(), "traced.tpviz")
	args := []string{"run", writeScenario(t, throttledScenario), "--sim", "1x2x1", "--ideal", "--json"}
	traced := startTpviz(t, append(args, "--trace", "--record", path)...).waitForExitCode(0)
	if untraced := startTpviz(t, args...).waitForExitCode(0); traced != untraced {
		t.Errorf("the report with --trace is\n%s\nexpected\n%s", traced, untraced)
	}
	var report struct {
		CPUSeconds    float64 `json:"cpu_seconds"`
		FrozenSeconds float64 `json:"frozen_seconds"`
	}
	if err := json.Unmarshal([]byte(traced), &report); err != nil {
		t.Fatal(err)
	}
	actual := sumScheduleSeconds(t, path)
	for state, expected := range map[string]float64{"running": report.CPUSeconds, "throttled": report.FrozenSeconds} {
		if expected <= 0 || math.Abs(actual[state]/expected-1) > 0.01 {
			t.Errorf("the schedule has %v s %s, and the report %v s", actual[state], state, expected)
		}
	}
}
