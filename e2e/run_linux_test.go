package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/tpviz/tpviz/internal/sys/osthread"
	"github.com/tpviz/tpviz/internal/testutil/termtest"
)

const lightLoad = `load = [{rate=200, steps=[{cpu="10us"}]}]`

var workerStatusPattern = regexp.MustCompile(`(?s)^Name:\ttpviz-w\d+\n.*Cpus_allowed_list:\t(\S+)`)

// waitForWorkers waits until the load has started, and returns the CPUs that each worker is allowed.
func (p *process) waitForWorkers() (masks []string) {
	p.t.Helper()
	for start := time.Now(); time.Since(start) < time.Minute; time.Sleep(5 * time.Millisecond) {
		masks = nil
		loaded := false
		files, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/status", p.Process.Pid))
		for _, file := range files {
			status, _ := os.ReadFile(file)
			loaded = loaded || strings.HasPrefix(string(status), "Name:\ttpviz-load")
			if match := workerStatusPattern.FindSubmatch(status); match != nil {
				masks = append(masks, string(match[1]))
			}
		}
		if loaded && len(masks) > 0 {
			return masks
		}
	}
	p.t.Fatal("the load never started")
	return nil
}

func (p *process) sendSignal(signal syscall.Signal) {
	p.t.Helper()
	if err := p.Process.Signal(signal); err != nil {
		p.t.Fatal(err)
	}
}

func TestEachWorkerIsOnOneCPU(t *testing.T) {
	masks := startTpviz(t, "run", writeScenario(t, lightLoad), "--min-threads", "4").waitForWorkers()
	for _, mask := range masks {
		if cpu, err := strconv.Atoi(mask); err != nil || !slices.Contains(osthread.ReadProcessAffinity(), cpu) {
			t.Errorf("the workers are allowed on %q", masks)
		}
	}
}

func TestWorkersInheritTasksetAffinity(t *testing.T) {
	cpu := strconv.Itoa(slices.Max(osthread.ReadProcessAffinity()))
	masks := startProcess(t, "taskset", "-c", cpu, buildBinary(), "run", writeScenario(t, lightLoad), "--min-threads", "4").waitForWorkers()
	if !slices.Equal(slices.Compact(masks), []string{cpu}) {
		t.Errorf("the workers are allowed on %q, expected %s", masks, cpu)
	}
}

func TestSignalPrintsPartialReport(t *testing.T) {
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM} {
		p := startTpviz(t, "run", writeScenario(t, `load = [{rate=200, steps=[{block="1h"}]}]`), "--json", "--duration", "1h")
		p.waitForWorkers()
		time.Sleep(200 * time.Millisecond)
		p.sendSignal(signal)
		r := p.waitForReport()
		if r.Tasks.Pending != r.Tasks.Submitted || !strings.Contains(p.stderr.String(), "interrupted") {
			t.Errorf("actual %+v and %q", r, &p.stderr)
		}
	}
}

func TestTimeStoppedIsNotLatency(t *testing.T) {
	const stop = 2 * time.Second
	p := startTpviz(t, "run", writeScenario(t, lightLoad), "--json", "--duration", "500ms")
	p.waitForWorkers()
	p.sendSignal(syscall.SIGSTOP)
	time.Sleep(stop)
	p.sendSignal(syscall.SIGCONT)
	r := p.waitForReport()
	if r.Seconds >= stop.Seconds() || r.Latency.Max >= 1000*stop.Seconds()*3/4 {
		t.Errorf("actual %+v", r)
	}
}

func TestProgressOnATerminalIsCleared(t *testing.T) {
	terminal, err := termtest.Start(exec.Command(buildBinary(), "run", writeScenario(t, lightLoad), "--duration", "1h"), 80, 60, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer terminal.Close()
	if _, err := terminal.WaitForScreen(`test .* [1-9]\d* done`, time.Minute); err != nil {
		t.Fatal(err)
	}
	terminal.PressKeys("ctrl+c")
	if _, err := terminal.WaitForScreen(`(?s)interrupted.*latency`, time.Minute); err != nil || strings.Contains(terminal.Screen(), "Ctrl-C") {
		t.Fatal(err, terminal.Screen())
	}
}
