package e2e

import (
	"encoding/json"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/tpviz/tpviz/internal/recording"
	"github.com/tpviz/tpviz/internal/testutil/termtest"
)

func TestRecordingIsReadableAfterSIGKILL(t *testing.T) {
	path := filepath.Join(t.TempDir(), "run.tpviz")
	run := startTpviz(t, "run", writeScenario(t, recordedLoad), "--duration", "1h", "--record", path)
	for deadline, recordedDuration := time.Now().Add(time.Minute), time.Duration(0); recordedDuration < time.Second; time.Sleep(50 * time.Millisecond) {
		if r, err := recording.Open(path); err == nil {
			recordedDuration = r.Newest
			r.Close()
		}
		if time.Now().After(deadline) {
			t.Fatal("nothing was recorded")
		}
	}
	run.sendSignal(syscall.SIGKILL)
	run.waitForExitCode(-1)
	replay := startTpviz(t, "replay", path, "--json")
	r := replay.waitForReport()
	if r.Seconds < 1 || r.Tasks.Completed == 0 || !strings.Contains(replay.stderr.String(), "was cut") {
		t.Errorf("%+v\n%s", r, &replay.stderr)
	}
}

func TestRunContinuesAndReportsENOSPC(t *testing.T) {
	run := startTpviz(t, "run", "mixed", "--sim", "laptop", "--duration", "2s", "--record", "/dev/full", "--force")
	out := run.waitForExitCode(1)
	if !strings.Contains(out, "latency") || !strings.Contains(run.stderr.String(), "no space left") {
		t.Errorf("%s\n%s", out, &run.stderr)
	}
}

// runKeySequence presses keys on a dashboard. The steps are keys and the patterns to wait for, alternately.
func runKeySequence(t *testing.T, directory string, args []string, steps ...string) {
	cmd := exec.Command(buildBinary(), args...)
	cmd.Dir = directory
	terminal, err := termtest.Start(cmd, 100, 30, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer terminal.Close()
	for ; len(steps) > 0; steps = steps[2:] {
		terminal.PressKeys(strings.Fields(steps[0])...)
		if _, err := terminal.WaitForScreen(steps[1], time.Minute); err != nil {
			t.Fatal(err)
		}
	}
}

func TestTheDashboardRewindsSavesAndReplays(t *testing.T) {
	directory := t.TempDir()
	runKeySequence(t, directory, []string{writeScenario(t, recordedLoad), "--record", "/dev/full", "--force"},
		"", `REC FAILED`,
		"", `0:0[1-9]`,
		"+", `256 → \d+`,
		"home", `0:00.*PAUSED`,
		"w", `saved .* to tpviz-`)
	saved, _ := filepath.Glob(filepath.Join(directory, "*.tpviz"))
	if len(saved) != 1 {
		t.Fatalf("saved %q", saved)
	}
	runKeySequence(t, directory, []string{"replay", saved[0], "--speed", "0.1"},
		"", `REPLAY`,
		"n", `256 → \d+`,
		"end", `ENDED`)
}

// BenchmarkThroughputWhileRecording saturates every CPU, and reports the pool's throughput with
// --record as a share of that without: the median of pairs of runs.
func BenchmarkThroughputWhileRecording(b *testing.B) {
	file := writeScenario(b, `load = [{count=6000, steps=[{cpu="100us"}]}]`)
	throughput := func(flags ...string) float64 {
		var r struct{ Throughput float64 }
		out, err := exec.Command(buildBinary(), append([]string{"run", file, "--json"}, flags...)...).Output()
		if err != nil || json.Unmarshal(out, &r) != nil {
			b.Fatal(err, string(out))
		}
		return r.Throughput
	}
	var shares []float64
	for b.Loop() {
		shares = append(shares, throughput("--record", filepath.Join(b.TempDir(), "run.tpviz"))/throughput())
	}
	slices.Sort(shares)
	b.ReportMetric(100*shares[len(shares)/2], "%-of-plain")
}
