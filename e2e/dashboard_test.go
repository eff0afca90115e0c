//go:build unix

package e2e

import (
	"image/color"
	"os/exec"
	"path/filepath"
	"testing"
)

const singleWorkerLoad = `
[pool]
active-limit = 1
[[load]]
name = "api"
rate = 200
steps = [{ cpu = "200us" }]
`

func TestBlockingAWorkerIsShownAndExplained(t *testing.T) {
	t.Parallel()
	p := startDashboard(t, writeScenario(t, singleWorkerLoad))
	p.waitForScreen(`LIVE`)
	p.PressKeys("b")
	p.waitForScreen(`cpu \d+: worker \d+ blocked; `)
	p.waitForScreen(`■ blocked \d(\.\d)?s`)
	p.waitForScreen(`threads [2-9]/`) // the filler
	p.PressKeys("6", "enter")
	p.waitForScreen(`run-queue wait`)
	p.PressKeys("q")
	code := p.waitForExit()
	if code != 0 {
		t.Errorf("exit status %d", code)
	}
}

func TestBacklogBuildsAtMaxThreadsAndDrainsAbove(t *testing.T) {
	t.Parallel()
	p := startDashboard(t, writeScenario(t, singleWorkerLoad))
	p.PressKeys("enter", "1", "enter")
	p.waitForScreen(`threads 1/1 `)
	p.PressKeys("B")
	p.waitForScreen(`(?s)queued now \d\d\d.*tasks wait: max threads`)
	p.PressKeys("enter", "999", "enter")
	p.waitForScreen(`threads \d+/999 .*queued now 0`)
}

func TestSkewedLoadQueuesOnOneCPUWithoutStealing(t *testing.T) {
	t.Parallel()
	p := startDashboard(t, "skewed", "--sim", "1x2x1")
	p.PressKeys("right", "right", "right", "+")
	p.waitForScreen(`‹steal off›`)
	p.waitForScreen(`(?m) 0 +▆+ +100% .* \d\d\d+ +0 +0 +\d+ ?│\n│.* 1 +▆*▁+ +[1-4]?\d% .* 0 +0 +0 `)
}

func TestMouseSelectsEveryView(t *testing.T) {
	t.Parallel()
	p := startDashboard(t, "--sim", "laptop")
	for _, tab := range []struct {
		column  int
		pattern string
	}{
		{3, `core +cpu +busy`}, {12, `throughput`}, {22, `affinity asked hard`}, {31, `by distance`}, {41, `╌ limit 8`},
		{60, `waiting on`}, {68, `mean threads`}, {52, `delay`},
	} {
		p.Click(tab.column, 1)
		p.waitForScreen(tab.pattern)
	}
	p.PressKeys("\x1b[<65;10;10M", "\x1b[<65;10;10M") // the wheel
	p.waitForScreen(`▸worker 2 `)
}

func TestSaveAndReplay(t *testing.T) {
	t.Parallel()
	p := startDashboard(t, "--sim", "laptop")
	p.waitForScreen(`SIMULATED  0:01`)
	p.PressKeys("-")
	changedAt := p.waitForScreen(`(\d:\d\d) ▼ changed max-threads`)[1]
	p.waitUntil("the clock to move on", func() bool { return p.waitForScreen(`SIMULATED  (\S+)`)[1] != changedAt })
	p.PressKeys("w")
	saved := filepath.Join(p.Cmd.Dir, filepath.Base(p.waitForScreen(`saved.* (\S+\.tpviz)`)[1]))

	replay := startOnTerminal(t, exec.Command(buildBinary(), "replay", saved), 80, 24, color.Black)
	replay.waitForScreen(`REPLAY`)
	replay.PressKeys("home", "n")
	replay.waitForScreen(`(?s)PAUSED.*changed max-threads`)
	replay.PressKeys("b")
	replay.waitForScreen(`a recording cannot be changed`)
}
