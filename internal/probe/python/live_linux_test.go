package python

import (
	"errors"
	"os/exec"
	"testing"
	"time"

	"github.com/tpviz/tpviz/internal/probe"
	"github.com/tpviz/tpviz/internal/sys/procmem"
	"github.com/tpviz/tpviz/internal/testutil/probetest"
)

func TestDecodesRunningProgram(t *testing.T) {
	for _, executable := range probetest.FindExecutables(t, "TPVIZ_TEST_PYTHON", "python3") {
		t.Run(executable, func(t *testing.T) {
			program := probetest.StartProgram(t, exec.Command(executable, "testdata/target.py"))
			program.RunCommand(t, "report")
			target := procmem.New(program.PID)
			detected := probetest.Detect(t, Detect, target)
			var report map[string]int64
			var threads []probe.KernelThread
			var now time.Duration
			for _, command := range []string{"park", "collect", "hold"} {
				report = program.RunCommand(t, command)
				probetest.WaitUntil(t, func() error {
					threads, now = probetest.ListThreads(t, program.PID), now+time.Minute
					return checkThreads(detected.ReadSnapshot(threads, now), report)
				})
			}
			name := detected.Runtime().Version
			if report["has_gil"] == 0 {
				name += "t"
			}
			probetest.RecordImage(t, name, Detect, target, threads, report)
		})
	}
}

func TestOtherProgramIsNotDetected(t *testing.T) {
	if _, err := Detect(procmem.New(probetest.StartCat(t))); !errors.Is(err, probe.ErrNotDetected) {
		t.Errorf("Detect returned %v, expected ErrNotDetected", err)
	}
}
