package procstat

import (
	"errors"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/sys/cpuclock"
	"github.com/tpviz/tpviz/topology"
)

// fakeProc is a /proc with one process, whose ID is above any real one.
type fakeProc struct {
	*testing.T
	root string
}

const fakePID = 5000000

func (p fakeProc) write(name, text string) {
	path := filepath.Join(p.root, fmt.Sprint(fakePID), "task", fmt.Sprint(fakePID), name)
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o644)); err != nil {
		p.Fatal(err)
	}
}

func (p fakeProc) stat(name string, state byte, ticks, started int) {
	p.write("stat", fmt.Sprintf("%d (%s) %c 1 1 1 0 -1 0 0 0 0 0 %d 0 0 0 20 0 1 0 %d%s 3 0 0\n", fakePID, name, state, ticks, started, strings.Repeat(" 0", 16)))
}

func (p fakeProc) open() *Reader {
	r, err := openIn(p.root, fakePID)
	if err != nil {
		p.Fatal(err)
	}
	p.Cleanup(r.Close)
	return r
}

func readThreads(t *testing.T, r *Reader) []*Thread {
	t.Helper()
	list, err := r.ReadThreads(nil)
	if err != nil {
		t.Fatal(err)
	}
	return list
}

func TestStatFileAloneWithParenthesesInName(t *testing.T) {
	const name = "a) R (b\n\x1b[2J"
	p := fakeProc{t, t.TempDir()}
	p.stat(name, 'S', 100, 7)
	r := p.open()
	readThreads(t, r)
	p.stat(name, 'D', 103, 7)
	actual := readThreads(t, r)[0]
	expected := unknownCounters
	expected.CPUTime = 3 * clockTick
	if actual.Name != name || actual.State != 'D' || actual.LastCPU != 3 || actual.Counters != expected || actual.AllowedCPUs != "" {
		t.Errorf("thread = %+v", actual)
	}
	if process := r.ReadProcess(); process != (sample.Process{CPUTime: -1, RunQueueWait: -1, Switches: -1, Migrations: -1, Memory: -1}) {
		t.Errorf("process = %+v, expected all unknown", process)
	}
}

func TestReusedTIDIsANewThread(t *testing.T) {
	p := fakeProc{t, t.TempDir()}
	p.stat("old", 'R', 500, 7)
	r := p.open()
	old := readThreads(t, r)[0]
	p.stat("new", 'R', 2, 9)
	if actual := readThreads(t, r)[0]; actual == old || actual.Name != "new" || actual.CPUTime != 2*clockTick {
		t.Errorf("thread = %+v, expected a new one that has used 2 ticks", actual)
	}
}

func TestDormantThreadBecomesRunnable(t *testing.T) {
	p := fakeProc{t, t.TempDir()}
	p.stat("w", 'S', 1, 7)
	p.write("schedstat", "1000 2000 3\n")
	p.write("status", "Name:\tw\nvoluntary_ctxt_switches:\t2\nnonvoluntary_ctxt_switches:\t1\n")
	r := p.open()
	for range 2 * dormantPollCount {
		readThreads(t, r)
	}
	p.stat("w", 'R', 1, 7)
	for range fullReadInterval - 1 {
		readThreads(t, r)
	}
	if actual := readThreads(t, r)[0]; actual.State != 'R' {
		t.Fatalf("state = %c, expected R", actual.State)
	}
	p.write("schedstat", "1500 9000 4\n")
	p.write("status", "Name:\tw\nvoluntary_ctxt_switches:\t2\nnonvoluntary_ctxt_switches:\t2\n")
	if actual, expected := readThreads(t, r)[0].Counters, (Counters{500, 7000, 0, 1, sample.Unknown}); actual != expected {
		t.Errorf("counters = %+v, expected %+v", actual, expected)
	}
}

func TestFillAgreesWithTheThreadsOwnClock(t *testing.T) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	tid, kept := unix.Gettid(), cachedFileCount.Load()
	r, err := Open(tid)
	if err != nil || r.PID() != os.Getpid() {
		t.Fatalf("opening by a thread's ID: %v", err)
	}
	workers := []sample.Worker{{TID: tid}, {TID: sample.Unknown}}
	outerStart := cpuclock.ReadThread(tid)
	r.Fill(workers)
	innerStart := cpuclock.ReadThread(tid)
	for cpuclock.ReadThread(tid)-innerStart < sample.Nanos(5*time.Millisecond) {
		runtime.Gosched()
	}
	time.Sleep(time.Millisecond)
	inner := cpuclock.ReadThread(tid) - innerStart
	r.Fill(workers)
	outer := cpuclock.ReadThread(tid) - outerStart
	if w := workers[0]; w.CPUTime < inner || w.CPUTime > outer || w.Voluntary < 1 || w.AllowedCPUs == "" || w.Name == "" {
		t.Errorf("worker = %+v, expected between %d and %d of CPU time", w, inner, outer)
	}
	if w := workers[1]; w.CPUTime != sample.Unknown || w.LastCPU != sample.Unknown {
		t.Errorf("worker without a thread = %+v", w)
	}
	r.Fill(nil)
	if p := r.ReadProcess(); p.CPUTime < inner || p.Memory <= 0 || p.Switches < workers[0].Voluntary {
		t.Errorf("process = %+v, expected it to include the forgotten worker", p)
	}
	r.Close()
	if cachedFileCount.Load() != kept {
		t.Errorf("%d files left open", cachedFileCount.Load()-kept)
	}
}

func TestReusedThreadStartsWithZeroCounters(t *testing.T) {
	for started, expected := range map[int]sample.Nanos{0: 0, math.MaxInt32: 1000} {
		p := fakeProc{t, t.TempDir()}
		p.stat("w", 'S', 0, started)
		p.write("schedstat", "1000 2000 3\n")
		r, workers := p.open(), []sample.Worker{{TID: fakePID}}
		r.Fill(nil)
		r.Fill(workers)
		if workers[0].CPUTime != expected {
			t.Errorf("started at tick %d: CPU time %d, expected %d", started, workers[0].CPUTime, expected)
		}
	}
}

func TestExitedProcessGivesErrExited(t *testing.T) {
	child := exec.Command("sleep", "60")
	if err := child.Start(); err != nil {
		t.Fatal(err)
	}
	r, err := Open(child.Process.Pid)
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	readThreads(t, r)
	_ = child.Process.Kill()
	_ = unix.Waitid(unix.P_PID, child.Process.Pid, new(unix.Siginfo), unix.WEXITED|unix.WNOWAIT, nil)
	if _, err := r.ReadThreads(nil); !errors.Is(err, ErrExited) {
		t.Errorf("a zombie gives %v", err)
	}
	_ = child.Wait()
	if _, err := r.ReadThreads(nil); !errors.Is(err, ErrExited) {
		t.Errorf("a reaped process gives %v", err)
	}
	if _, err := Open(fakePID); err == nil || !strings.Contains(err.Error(), "no process 5000000") {
		t.Errorf("a missing process gives %v", err)
	}
}

func TestParseSyscall(t *testing.T) {
	for text, expected := range map[string]Syscall{
		"202 0x55 0x80 0x2 0x0 0x0 0x0 0x7f00 0x7f11\n": {202, [6]uint64{0x55, 0x80, 2}, 0x7f00},
		"running\n": {}, "-1 0x7f00 0x7f11\n": {},
	} {
		if actual, err := parseSyscall(text); actual != expected || (err != nil) != (expected == Syscall{}) {
			t.Errorf("%q is %+v with error %v, expected %+v", text, actual, err, expected)
		}
	}
}

func TestIdleTimeSkipsTheTotalAndSandboxZeros(t *testing.T) {
	idle := []sample.Nanos{-1, -1, -1}
	parseIdle([]byte("cpu  1 0 0 9 9 9\ncpu0 5 0 0 7 1 0\ncpu2 0 0 0 0 0 0\nintr 1\n"), topology.Uniform(1, 3, 1), idle)
	if idle[0] != 8*clockTick || idle[1] != sample.Unknown || idle[2] != sample.Unknown {
		t.Errorf("idle = %v", idle)
	}
}

func FuzzKernelText(f *testing.F) {
	f.Add([]byte("1 (a) b) S 1 1 1 0 -1 0 0 0 0 0 5 6 0 0 20 0 1 0 77"))
	f.Add([]byte("cpu  1 2 3 4 5\ncpu0 1 2 3 4 5\n"))
	f.Add([]byte("x\nnr_voluntary_switches  :  12\n"))
	f.Fuzz(func(t *testing.T, text []byte) {
		s, _ := parseStat(text)
		if min(int64(s.cpuTime), int64(s.lastCPU), int64(parseLabeledCount(text, "\nnr_voluntary_switches"))) < sample.Unknown {
			t.Errorf("a negative figure from %q", text)
		}
		parseIdle(text, topology.Uniform(1, 2, 1), make([]sample.Nanos, 2))
		_, _ = parseSyscall(string(text))
	})
}
