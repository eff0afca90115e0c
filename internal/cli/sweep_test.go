package cli

import (
	"encoding/json"
	"strings"
	"testing"
)

func runSweep(t *testing.T, args string) (status int, stdout, stderr string) {
	var out, errs strings.Builder
	root := newRootCommand()
	root.SetArgs(strings.Fields("sweep blocking --duration 1s " + args))
	root.SetOut(&out)
	root.SetErr(&errs)
	return execute(t.Context(), root), out.String(), errs.String()
}

func TestSweepFindsTheSmallestPoolThatMeetsTheGoal(t *testing.T) {
	// 600 queries a second that sleep for 10ms keep 6 threads blocked.
	status, out, errs := runSweep(t, "--sim 1x2x1 --vary max-threads=64,2,4,16 --p99 100ms --json")
	var actual struct {
		Recommended map[string]string
		Runs        []struct {
			Report struct{ Tasks struct{ Submitted int } }
		}
	}
	if err := json.Unmarshal([]byte(out), &actual); err != nil || status != exitSuccess {
		t.Fatal(err, errs)
	}
	if actual.Recommended["max-threads"] != "16" || len(actual.Runs) != 4 || actual.Runs[0] != actual.Runs[3] {
		t.Errorf("actual %+v", actual)
	}
}

func TestSweepRejectsInvalidInputBeforeAnyRun(t *testing.T) {
	for args, expected := range map[string]string{
		"":                                 "--vary",
		"--vary steal=on --load querys":    "queries",
		"--vary steal=on --p99 20":         "no unit",
		"--vary steal=on --throughput -1":  "throughput",
		"--vary steal=on --csv --json":     "choose one",
		"--vary quota=1,2 --quota 1":       "both varied and fixed",
		"--vary steal=on --variant absent": "variants",
	} {
		status, out, errs := runSweep(t, args)
		if status != exitInvalidInput || out != "" || !strings.Contains(errs, expected) {
			t.Errorf("%s: status %d, %q", args, status, errs)
		}
	}
}
