package e2e

import (
	"fmt"
	"image/color"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
)

const previousContent = "previous content"

// fileSizeLimitScript runs its arguments so that writing to a file fails, as on a full disk.
const fileSizeLimitScript = `ulimit -f 0; exec "$@"`

func requireNoError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	requireNoError(t, err)
	return string(data)
}

// checkUnchanged checks a file that writeScenario made with previousContent, and its directory.
func checkUnchanged(t *testing.T, path string) {
	t.Helper()
	entries, err := os.ReadDir(filepath.Dir(path))
	requireNoError(t, err)
	if content := readFile(t, path); content != previousContent || len(entries) != 1 {
		t.Errorf("the file holds %.40q, and its directory %v", content, entries)
	}
}

func TestFailedWriteKeepsThePreviousFile(t *testing.T) {
	input, _ := recordRun(t, "--sim", "laptop", "--duration", "1s")
	for _, args := range [][]string{
		{"export", input, "--format", "csv", "--force", "-o"},
		{"run", "mixed", "--sim", "laptop", "--duration", "1s", "--force", "--record"},
	} {
		output := writeScenario(t, previousContent)
		p := startProcess(t, "sh", slices.Concat([]string{"-c", fileSizeLimitScript, "sh", buildBinary()}, args, []string{output})...)
		p.waitForExitCode(1)
		if stderr := p.stderr.String(); !strings.Contains(stderr, "file too large") || !strings.Contains(stderr, output) {
			t.Errorf("%s: stderr is %q", args[0], stderr)
		}
		checkUnchanged(t, output)
	}
}

func TestInterruptedExportKeepsThePreviousFile(t *testing.T) {
	input, _ := recordRun(t, "--sim", "server", "--duration", "60s")
	for signal, exitCode := range map[syscall.Signal]int{syscall.SIGINT: 1, syscall.SIGKILL: -1} {
		output := writeScenario(t, previousContent)
		p := startTpviz(t, "export", input, "--format", "perfetto", "--force", "-o", output)
		waitUntil(t, "the output to be opened", func() bool {
			descriptors, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", p.Process.Pid))
			return slices.ContainsFunc(descriptors, func(descriptor string) bool {
				target, _ := os.Readlink(descriptor)
				return target == output
			})
		})
		p.sendSignal(signal)
		p.waitForExitCode(exitCode)
		checkUnchanged(t, output)
	}
}

func TestFailedSaveLeavesNoFile(t *testing.T) {
	p := startOnTerminal(t, exec.Command("sh", "-c", fileSizeLimitScript, "sh", buildBinary(), "--sim", "laptop"), 80, 24, color.Black)
	p.waitForScreen(`SIMULATED  0:0[1-9]`)
	p.PressKeys("w")
	p.waitForScreen(`not saved.*file too large`)
	if entries, err := os.ReadDir(p.Cmd.Dir); err != nil || len(entries) > 0 {
		t.Errorf("the directory holds %v (%v)", entries, err)
	}
}

func TestExportWritesThroughSymlinksAndStreams(t *testing.T) {
	input, _ := recordRun(t, "--sim", "laptop", "--duration", "1s")
	args := []string{"export", input, "--format", "csv", "--force", "-o"}
	expected := startTpviz(t, append(args, "/dev/stdout")...).waitForExitCode(0)
	if !strings.HasPrefix(expected, "seconds,") {
		t.Fatalf("stdout is %.40q", expected)
	}
	t.Chdir(t.TempDir())
	requireNoError(t, os.WriteFile("target", nil, 0o600))
	requireNoError(t, os.Chmod("target", 0o660))
	for link, target := range map[string]string{"link": "target", "dangling": "new"} {
		requireNoError(t, os.Symlink(target, link))
		startTpviz(t, append(args, link)...).waitForExitCode(0)
		if readFile(t, target) != expected {
			t.Errorf("%s was not written through %s", target, link)
		}
	}
	if info, err := os.Stat("target"); err != nil || info.Mode() != 0o660 {
		t.Errorf("the replaced file is %v (%v), expected mode 0660", info, err)
	}

	requireNoError(t, syscall.Mkfifo("fifo", 0o600))
	reader := startProcess(t, "cat", "fifo")
	startTpviz(t, append(args, "fifo")...).waitForExitCode(0)
	if reader.waitForExitCode(0) != expected {
		t.Error("the FIFO did not receive the export")
	}

	startProcess(t, "sh", slices.Concat([]string{"-c", `"$@" /dev/stdout >>target`, "sh", buildBinary()}, args)...).waitForExitCode(0)
	if readFile(t, "target") != expected+expected {
		t.Error("a redirected /dev/stdout was not appended to")
	}
}

func TestOutputIsNeverAnInput(t *testing.T) {
	recording, _ := recordRun(t, "--sim", "laptop", "--duration", "1s")
	scenario := writeScenario(t, recordedLoad)
	machine := t.TempDir()
	machineFile := filepath.Join(machine, "sys/devices/system/cpu/online")
	requireNoError(t, os.MkdirAll(filepath.Dir(machineFile), 0o755))
	requireNoError(t, os.WriteFile(machineFile, []byte("0-1\n"), 0o600))
	run := []string{"run", scenario, "--sim", machine, "--duration", "1s", "--force", "--record"}
	for input, args := range map[string][]string{
		scenario:    run,
		machineFile: run,
		recording:   {"export", recording, "--format", "csv", "--force", "-o"},
	} {
		t.Chdir(filepath.Dir(input))
		before := readFile(t, input)
		hardLink, symlink := filepath.Join(t.TempDir(), "hard"), filepath.Join(t.TempDir(), "symbolic")
		requireNoError(t, os.Link(input, hardLink))
		requireNoError(t, os.Symlink(input, symlink))
		for _, output := range []string{input, "./" + filepath.Base(input), hardLink, symlink} {
			p := startTpviz(t, append(args, output)...)
			p.waitForExitCode(2)
			if readFile(t, input) != before || !strings.Contains(p.stderr.String(), input) {
				t.Errorf("writing %s as %s: %s", input, output, &p.stderr)
			}
		}
	}
}

func TestSecondWriterIsRefused(t *testing.T) {
	input, _ := recordRun(t, "--sim", "laptop", "--duration", "1s")
	for _, output := range []string{filepath.Join(t.TempDir(), "new.tpviz"), writeScenario(t, previousContent)} {
		first := startTpviz(t, "run", writeScenario(t, lightLoad), "--duration", "1h", "--json", "--force", "--record", output)
		waitUntil(t, "the recording to start", func() bool {
			info, err := os.Stat(output)
			return err == nil && info.Size() > int64(len(previousContent))
		})
		for _, args := range [][]string{
			{"run", "mixed", "--sim", "laptop", "--duration", "1s", "--force", "--record", output},
			{"export", input, "--format", "csv", "--force", "-o", output},
		} {
			second := startTpviz(t, args...)
			second.waitForExitCode(2)
			if !strings.Contains(second.stderr.String(), "being written") {
				t.Errorf("%s: stderr is %q", args[0], &second.stderr)
			}
		}
		first.sendSignal(syscall.SIGINT)
		expected := first.waitForExitCode(0)
		if startTpviz(t, "replay", output, "--json").waitForExitCode(0) != expected {
			t.Error("the replay differs from the first writer's report")
		}
	}
}
