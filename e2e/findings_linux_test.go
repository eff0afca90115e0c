package e2e

import (
	"encoding/json"
	"io"
	"net"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/tpviz/tpviz/internal/testutil/probetest"
)

type serviceReport struct {
	Runtime   struct{ Name string }
	Findings  []struct{ ID, Pool, Evidence, Advice string }
	Listeners []struct {
		Queued     struct{ Peak float64 }
		OldestWait struct{ Peak float64 } `json:"oldest_wait_ms"`
	}
}

// startService runs a program from testdata/services in one mode, and returns its PID and the values
// that it prints once its fault is in place.
func startService(t *testing.T, variable, interpreter, file, mode string) (pid int, values map[string]int64) {
	t.Helper()
	command := exec.Command(probetest.FindExecutables(t, variable, interpreter)[0], filepath.Join("testdata", "services", file), mode, t.TempDir())
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	program := probetest.StartProgram(t, command)
	t.Cleanup(func() { _ = syscall.Kill(-command.Process.Pid, syscall.SIGKILL) })
	return command.Process.Pid, program.ReadReport(t)
}

// attachToService omits noisy-neighbor, which depends on the other load on the machine.
func attachToService(t *testing.T, pid int) (r serviceReport) {
	t.Helper()
	output := startTpviz(t, "attach", strconv.Itoa(pid), "--json", "--duration", "2s").waitForExitCode(0)
	requireNoError(t, json.Unmarshal([]byte(output), &r))
	r.Findings = slices.DeleteFunc(r.Findings, func(f struct{ ID, Pool, Evidence, Advice string }) bool { return f.ID == "noisy-neighbor" })
	return r
}

// expectOnlyFinding checks that r has one finding whose ID, pool, evidence and advice match pattern, or none if it is empty.
func (r serviceReport) expectOnlyFinding(t *testing.T, pattern string) {
	t.Helper()
	var actual []string
	for _, f := range r.Findings {
		actual = append(actual, strings.Join([]string{f.ID, f.Pool, f.Evidence, f.Advice}, " | "))
	}
	if len(actual) != min(len(pattern), 1) || len(actual) == 1 && !regexp.MustCompile(pattern).MatchString(actual[0]) {
		t.Errorf("findings are %q, expected %q", actual, pattern)
	}
}

func TestAttachDiagnosesUnmodifiedServices(t *testing.T) {
	buildBinary()
	for _, service := range []struct {
		runtime, variable, interpreter, file string
		expectedByMode                       map[string]string
	}{
		{"jvm", "TPVIZ_TEST_JAVA", "java", "Faults.java", map[string]string{
			"peer":      `^starved \| orders \|.*4 of 4 workers wait for socket 127.0.0.1:\d+.*36 tasks queued`,
			"semaphore": `^resource-exhausted \| orders \|.*more threads will not help`,
			"cycle":     `^deadlock \| orders \|.*held by orders-\d`,
			"core-size": `^not-growing \|.*2 of 4 threads.*corePoolSize`,
			"idle":      "",
		}},
		{"node", "TPVIZ_TEST_NODE", "node", "faults.js", map[string]string{
			"fifo": `^starved \|.*4 of 4 workers wait for file.*UV_THREADPOOL_SIZE`,
			"loop": `^event-loop-blocked \| event-loop \|`,
		}},
		{"python", "TPVIZ_TEST_PYTHON", "python3", "faults.py", map[string]string{
			"lock": `^convoy \|.*threading.Lock`,
		}},
	} {
		for mode, expected := range service.expectedByMode {
			t.Run(service.runtime+"/"+mode, func(t *testing.T) {
				t.Parallel()
				pid, _ := startService(t, service.variable, service.interpreter, service.file, mode)
				r := attachToService(t, pid)
				r.expectOnlyFinding(t, expected)
				if r.Runtime.Name != service.runtime {
					t.Errorf("the runtime is %q, expected %q", r.Runtime.Name, service.runtime)
				}
			})
		}
	}
}

func TestAttachDiagnosesPreforkServer(t *testing.T) {
	const workerCount, clientCount = 2, 12
	pid, values := startService(t, "TPVIZ_TEST_PYTHON", "python3", "faults.py", "prefork")
	for range clientCount {
		connection, err := net.Dial("tcp", "127.0.0.1:"+strconv.FormatInt(values["port"], 10))
		requireNoError(t, err)
		defer connection.Close()
		_, err = io.WriteString(connection, "request")
		requireNoError(t, err)
	}
	r := attachToService(t, pid)
	r.expectOnlyFinding(t, `^starved \|.*2 of 2 workers.*10 connections in the accept queue`)
	if len(r.Listeners) != 1 || r.Listeners[0].Queued.Peak < clientCount-workerCount || r.Listeners[0].OldestWait.Peak < 500 {
		t.Errorf("listeners are %+v, expected one with %d connections queued for over 500 ms", r.Listeners, clientCount-workerCount)
	}
}

func TestAttachDiagnosesStoppedProcess(t *testing.T) {
	buildBinary()
	sleeper := startProcess(t, "sleep", "60")
	requireNoError(t, sleeper.Process.Signal(syscall.SIGSTOP))
	attachToService(t, sleeper.Process.Pid).expectOnlyFinding(t, `^stopped \|.*kill -CONT `+strconv.Itoa(sleeper.Process.Pid))
}
