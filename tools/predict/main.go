// Predict runs scenarios on the real pool and on a simulation of this machine, and prints how well
// the two agree. Run it from the repository's root, on an otherwise idle Linux machine:
//
//	go run ./tools/predict [NAME...]
package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tpviz/tpviz/internal/units"
)

// The tolerances between simulated and live results.
const (
	maxThroughputError = 0.1
	maxP99Ratio        = 2
)

func main() {
	binary := flag.String("tpviz", "", "the program to run (default: build it)")
	runCount := flag.Int("runs", 3, "live runs of each scenario; the one with the median p99 is shown")
	flag.Parse()
	if err := printComparisonTable(*binary, max(*runCount, 1), flag.Args()); err != nil {
		fmt.Fprintln(os.Stderr, "predict:", err)
		os.Exit(1)
	}
}

func printComparisonTable(binary string, runCount int, names []string) error {
	const scenarioDirectory = "tools/predict/scenarios"
	files, _ := filepath.Glob(filepath.Join(scenarioDirectory, "*.toml"))
	if len(files) == 0 {
		return errors.New("no scenarios in " + scenarioDirectory + ": run it from the repository's root")
	}
	if len(names) > 0 {
		files = nil
	}
	for _, name := range names {
		files = append(files, filepath.Join(scenarioDirectory, name+".toml"))
	}
	if binary == "" {
		buildDirectory, err := os.MkdirTemp("", "predict")
		if err != nil {
			return err
		}
		defer os.RemoveAll(buildDirectory)
		binary = filepath.Join(buildDirectory, "tpviz")
		if _, err := runCommand("go", "build", "-o", binary, "."); err != nil {
			return err
		}
	}
	fmt.Println("| Scenario | Tasks/s live | Simulated | Error | p99 live | Simulated | Ratio | Findings live | Simulated | Misses |")
	fmt.Println("|---|--:|--:|--:|--:|--:|--:|---|---|---|")
	for _, file := range files {
		row, err := compareScenario(binary, file, runCount)
		if err != nil { // for example, no permission to create a cgroup for a quota
			fmt.Fprintln(os.Stderr, err)
			row = "| | | | | | | | not run"
		}
		fmt.Printf("| `%s` | %s |\n", strings.TrimSuffix(filepath.Base(file), ".toml"), row)
	}
	return nil
}

func runCommand(program string, args ...string) ([]byte, error) {
	var stderr bytes.Buffer
	cmd := exec.Command(program, args...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("%s: %w\n%s", cmd, err, &stderr)
	}
	return out, err
}

// result is the part of a report that is compared.
type result struct {
	Throughput float64
	Latency    struct{ P99 float64 } `json:"latency_ms"`
	Findings   []struct{ ID string }
}

func runScenario(binary string, args ...string) (r result, err error) {
	out, err := runCommand(binary, append([]string{"run", "--json"}, args...)...)
	if err == nil {
		err = json.Unmarshal(out, &r)
	}
	return r, err
}

func (r result) formatP99() string {
	return units.FormatDuration(time.Duration(r.Latency.P99 * float64(time.Millisecond)))
}

func (r result) formatFindings() string {
	var ids []string
	for _, finding := range r.Findings {
		ids = append(ids, finding.ID)
	}
	slices.Sort(ids)
	return cmp.Or(strings.Join(slices.Compact(ids), ", "), "none")
}

func compareScenario(binary, file string, runCount int) (row string, err error) {
	simulated, err := runScenario(binary, file, "--sim", "/")
	if err != nil {
		return "", err
	}
	results := make([]result, runCount)
	for i := range results {
		results[i], err = runScenario(binary, file)
		if err != nil {
			return "", err
		}
	}
	slices.SortFunc(results, func(a, b result) int { return cmp.Compare(a.Latency.P99, b.Latency.P99) })
	live := results[runCount/2]

	deviation, ratio := simulated.Throughput/live.Throughput-1, simulated.Latency.P99/live.Latency.P99
	var mismatches []string
	if !(math.Abs(deviation) <= maxThroughputError) {
		mismatches = append(mismatches, "**throughput**")
	}
	if !(max(ratio, 1/ratio) <= maxP99Ratio) {
		mismatches = append(mismatches, "**p99**")
	}
	if live.formatFindings() != simulated.formatFindings() {
		mismatches = append(mismatches, "**findings**")
	}
	return fmt.Sprintf("%.0f | %.0f | %+.1f%% | %s | %s | %.2f | %s | %s | %s", live.Throughput, simulated.Throughput, 100*deviation,
		live.formatP99(), simulated.formatP99(), ratio, live.formatFindings(), simulated.formatFindings(), strings.Join(mismatches, ", ")), nil
}
