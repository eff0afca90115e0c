// Presets runs the same loads on Java's executors, Tomcat's and libuv's, and on their presets, live
// and simulated, and prints how well they agree. It exits with status 1 if a row disagrees. It needs
// Linux, a JDK, a C compiler, and Debian's libtomcat10-embed-java and libuv1-dev. Run it from the
// repository's root:
//
//	go run ./tools/presets
package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
)

const (
	maxThroughputError = 0.1

	arrivalIntervalMillis = 100
	durationMillis        = 3000
)

// comparison is a pool under a steady load of sleeping tasks. A limit of 0 is left at its default.
type comparison struct {
	preset                             string
	minThreads, maxThreads, queueLimit int

	// taskMillis is 20 above a multiple of the arrival interval, so that for four tasks in a row no
	// worker finishes near an arrival, and the counts do not depend on timing noise.
	taskMillis int
}

var comparisons = []comparison{
	{"java-executor", 8, 8, 0, 320},
	{"java-executor", 2, 16, 0, 320},
	{"java-executor", 2, 4, 3, 720},
	{"java-cached", 0, 0, 0, 720},
	{"tomcat", 10, 200, 0, 320},
	{"tomcat", 10, 200, 0, 1420},
	{"tomcat", 2, 4, 3, 720},
	{"libuv", 0, 4, 0, 720},
	{"libuv", 0, 16, 0, 720},
}

// result is the part of a report that is compared. The programs in runtimes print the same keys.
type result struct {
	Threads    struct{ Peak int }
	Tasks      struct{ Rejected int }
	Throughput float64
}

func (r result) String() string {
	return fmt.Sprintf("%d, %d, %.1f", r.Threads.Peak, r.Tasks.Rejected, r.Throughput)
}

func (r result) agreesWith(expected result) bool {
	return r.Threads == expected.Threads && r.Tasks == expected.Tasks && math.Abs(r.Throughput/expected.Throughput-1) <= maxThroughputError
}

func main() {
	if err := printTable(); err != nil {
		fmt.Fprintln(os.Stderr, "presets:", err)
		os.Exit(1)
	}
}

func printTable() error {
	directory, err := os.MkdirTemp("", "presets")
	if err != nil {
		return err
	}
	defer os.RemoveAll(directory)
	for _, build := range [][]string{
		{"go", "build", "-o", filepath.Join(directory, "tpviz"), "."},
		{"cc", "-o", filepath.Join(directory, "libuv"), "tools/presets/runtimes/libuv.c", "-luv"},
		{"javac", "-cp", tomcatJar, "-d", directory, "tools/presets/runtimes/Executor.java"},
	} {
		if _, err := readOutput(exec.Command(build[0], build[1:]...)); err != nil {
			return err
		}
	}
	fmt.Printf("Each result is the peak threads, the rejected tasks, and tasks a second, for %d arrivals a second.\n\n", 1000/arrivalIntervalMillis)
	fmt.Println("| Pool | Task | Real runtime | Preset, live | Preset, simulated | Agree |\n|---|--:|--:|--:|--:|---|")
	var disagreement error
	for _, c := range comparisons {
		results, err := c.runAll(directory)
		if err != nil {
			return err
		}
		verdict := "yes"
		if !results[1].agreesWith(results[0]) || !results[2].agreesWith(results[0]) {
			verdict, disagreement = "no", errors.New("a preset disagrees with its runtime")
		}
		fmt.Printf("| `%s` | %d ms | %v | %v | %v | %s |\n", c.formatPoolKeys(), c.taskMillis, results[0], results[1], results[2], verdict)
	}
	return disagreement
}

func (c comparison) formatPoolKeys() string {
	keys := []string{fmt.Sprintf("preset = %q", c.preset)}
	for index, value := range []int{c.minThreads, c.maxThreads, c.queueLimit} {
		if value > 0 {
			keys = append(keys, fmt.Sprintf("%s = %d", []string{"min-threads", "max-threads", "queue-limit"}[index], value))
		}
	}
	return strings.Join(keys, ", ")
}

// runAll returns the results of the real runtime, the live preset and the simulated preset.
func (c comparison) runAll(directory string) (results [3]result, err error) {
	path := filepath.Join(directory, "scenario.toml")
	scenario := fmt.Sprintf("duration = \"%dms\"\npool = { %s }\nload = { rate = %d, arrivals = \"steady\", steps = [{ block = \"%dms\" }] }\n",
		durationMillis, c.formatPoolKeys(), 1000/arrivalIntervalMillis, c.taskMillis)
	if err := os.WriteFile(path, []byte(scenario), 0o600); err != nil {
		return results, err
	}
	tpviz := filepath.Join(directory, "tpviz")
	for index, command := range []*exec.Cmd{
		c.buildRuntimeCommand(directory),
		exec.Command(tpviz, "run", "--json", path),
		exec.Command(tpviz, "run", "--json", "--sim", "laptop", path),
	} {
		output, err := readOutput(command)
		if err != nil {
			return results, err
		}
		if err := json.Unmarshal(output, &results[index]); err != nil {
			return results, fmt.Errorf("%s: %w", command, err)
		}
	}
	return results, nil
}

const tomcatJar = "/usr/share/java/tomcat10-embed-core.jar"

func (c comparison) buildRuntimeCommand(directory string) *exec.Cmd {
	load := formatNumbers(arrivalIntervalMillis, c.taskMillis, durationMillis)
	if c.preset == "libuv" {
		command := exec.Command(filepath.Join(directory, "libuv"), load...)
		command.Env = append(os.Environ(), fmt.Sprint("UV_THREADPOOL_SIZE=", c.maxThreads))
		return command
	}
	command := exec.Command("java", "-cp", directory+":"+tomcatJar, "Executor", c.preset)
	command.Args = append(append(command.Args, formatNumbers(c.minThreads, c.maxThreads, c.queueLimit)...), load...)
	return command
}

func formatNumbers(numbers ...int) (texts []string) {
	for _, number := range numbers {
		texts = append(texts, strconv.Itoa(number))
	}
	return texts
}

func readOutput(command *exec.Cmd) ([]byte, error) {
	output, err := command.Output()
	if exitErr, ok := errors.AsType[*exec.ExitError](err); ok {
		return nil, fmt.Errorf("%s: %w\n%s", command, err, exitErr.Stderr)
	}
	return output, err
}
