package tui

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/tpviz/tpviz/internal/analysis/diagnose"
	"github.com/tpviz/tpviz/internal/monitor"
	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/setting"
	"github.com/tpviz/tpviz/scenarios"
)

// startLiveDashboard opens a dashboard on a paced simulation that accepts commands.
func startLiveDashboard(t *testing.T, scenario string, options Options) *driver {
	options.Open = func(name, variant string) (*monitor.Monitor, error) {
		if name == "broken" {
			return nil, errors.New("line 3: no such key")
		}
		source := newSimulation(t, scenario, "1x2x1", scenarios.Overrides{Variant: variant}, true)
		return monitor.Watch(source, monitor.Options{Refresh: 10 * time.Millisecond}), nil
	}
	ui := newDriver(t, options)
	ui.waitForScreen(`threads \d`)
	return ui
}

func (ui *driver) assertNotOnScreen(text string) {
	ui.t.Helper()
	if screen := ui.renderScreen(); strings.Contains(screen, text) {
		ui.t.Fatalf("screen unexpectedly contains %q:\n%s", text, screen)
	}
}

func (ui *driver) clickText(text string) {
	ui.t.Helper()
	for y, line := range strings.Split(ui.renderScreen(), "\n") {
		if before, _, found := strings.Cut(line, text); found {
			ui.Update(tea.MouseClickMsg{X: len([]rune(before)), Y: y, Button: tea.MouseLeft})
			return
		}
	}
	ui.t.Fatalf("click target %q is not on the screen:\n%s", text, ui.renderScreen())
}

func TestKeysAndClicksChangeSettings(t *testing.T) {
	ui := startLiveDashboard(t, busyScenario, Options{})
	ui.pressKeys("-", "-", "-") // faster than the sampling interval
	ui.waitForScreen(`‹max threads 64›`)
	ui.pressKeys("left", "enter", "9", "0", "enter")
	ui.waitForScreen(`‹min threads 90› max threads 90`)
	ui.pressKeys("enter", "-", "1", "enter")
	ui.waitForScreen(`✗ min-threads must be a whole number from 0`)
	ui.clickText("active limit 2 ")
	ui.pressKeys("right", "right", "enter", "down", "enter")
	ui.waitForScreen(`‹steal off›`)
}

func TestHideFindingsSuppressesStarvationFinding(t *testing.T) {
	starved := recordSamples(t, newSimulation(t, strings.Replace(busyScenario, "0.1", "1", 1), "1x2x1",
		scenarios.Overrides{Settings: setting.Overrides{setting.MaxThreads: 2}}, false), 60)
	ui := replaySamples(t, starved)
	ui.waitForScreen(`tasks wait: max threads \d+%`)
	ui.waitForScreen(`(?s)! Starved.*→ `)
	ui.options.HideFindings = true
	for ui.width = 80; ui.width < 300; ui.width, ui.height = ui.width+120, 50 {
		ui.assertNotOnScreen("Starved")
		ui.pressKeys("f")
		ui.assertNotOnScreen("Starved")
		ui.pressKeys("esc")
	}
}

func TestAdviceIsInlinedToAvoidTruncation(t *testing.T) {
	ui := replaySamples(t, recordSamples(t, newSimulation(t, busyScenario, "1x2x1", scenarios.Overrides{}, false), 2))
	ui.snapshot.Findings = []diagnose.Finding{{Title: "Overloaded", Evidence: strings.Repeat("why ", 20), Advice: strings.Repeat("how ", 20) + "end"}}
	ui.waitForScreen(`how end +f more`)
}

func TestEachThrottledPeriodHasAMarker(t *testing.T) {
	ui := replaySamples(t, recordSamples(t, newSimulation(t, busyScenario, "1x2x1", scenarios.Overrides{Quota: 0.5, Settings: setting.Overrides{setting.ActiveLimit: 2}}, false), 31))
	ui.pressKeys("5")
	ui.waitForScreen(`0.5 CPUs .* throttled in (\d+) of \d+ periods`)
	throttled := int(ui.render.Sample.Quota.ThrottledPeriods)
	if marks := strings.Count(ui.renderScreen(), "▼") - 1; marks != throttled || throttled < 20 { // the legend contains one
		t.Errorf("marker count is %d, expected the throttled period count %d (at least 20):\n%s", marks, throttled, ui.renderScreen())
	}
}

func TestFractionalQuotaIsNotRounded(t *testing.T) {
	ui := replaySamples(t, recordSamples(t, newSimulation(t, busyScenario, "1x2x1", scenarios.Overrides{Quota: 0.25}, false), 11))
	ui.width = 120
	ui.pressKeys("5")
	ui.waitForScreen(`(?s)quota 0\.25.* 0\.25┤`)
}

func TestSmallChartsShowTimeLabelsLegendAndMarkers(t *testing.T) {
	c := recordSamples(t, newSimulation(t, busyScenario, "1x2x1", scenarios.Overrides{}, false), 61)
	for _, s := range []*sample.Sample{c.samples[40], c.samples[50], c.samples[58]} {
		s.Events = append(s.Events, sample.Event{At: s.At, Kind: sample.EventInjected, Text: "a task with a long name"})
	}
	ui := replaySamples(t, c)
	ui.waitForScreen(`(?s)p99 ⣿ p50.* -4s ─+ now`)
	ui.pressKeys("2")
	ui.waitForScreen(`a task with[^▼]*▼ +▼ +▼`)
}

func TestWorkerHistoryStaysVisibleWithAFinding(t *testing.T) {
	starved := scenarios.Overrides{Settings: setting.Overrides{setting.MaxThreads: 8}}
	for machine, size := range map[string][2]int{"1x4x2": {80, 24}, "1x16x2": {200, 50}, "2x16x2": {200, 50}} {
		ui := replaySamples(t, recordSamples(t, newSimulation(t, strings.Replace(busyScenario, "0.1", "1", 1), machine, starved, false), 40))
		ui.width, ui.height = size[0], size[1]
		ui.waitForScreen(`! Starved`)
		ui.waitForScreen(`│ worker \d+ +cpu \d`)
	}
}

func TestStealsViewLabelsRatesAndTotals(t *testing.T) {
	ui := replaySamples(t, recordSamples(t, newSimulation(t, busyScenario, "1x2x1", scenarios.Overrides{}, false), 2))
	ui.pressKeys("4")
	ui.waitForScreen(`victim.*per second.*distance.*per second`)
	ui.pressKeys("t")
	ui.waitForScreen(`victim.*in total.*distance.*in total`)
}

func TestExpandingRowsReachesLastCPU(t *testing.T) {
	c := recordSamples(t, newSimulation(t, busyScenario, "2x64x2", scenarios.Overrides{}, false), 3)
	c.commands = make(chan sample.Command, 1)
	ui := replaySamples(t, c)
	for ui.pressKeys("pgdown", "pgdown"); strings.Contains(ui.renderScreen(), "Enter expand"); {
		ui.pressKeys("enter", "pgdown", "pgdown")
	}
	ui.waitForScreen(`▸ +╰ 255 `)
	ui.pressKeys("b")
	if (<-c.commands).CPU != 255 {
		t.Error("the Inject command does not target the selected CPU 255")
	}
	ui.pressKeys("esc", "esc", "esc")
	ui.waitForScreen(`collapsed`)
}

func TestSeekBackwardAndReturnToLatest(t *testing.T) {
	ui := replaySamples(t, recordSamples(t, newSimulation(t, busyScenario, "1x2x1", scenarios.Overrides{}, false), 121))
	ui.waitForScreen(`SIMULATED  0:12`)
	ui.pressKeys("[", "2")
	ui.waitForScreen(`(?s)0:07.0 +PAUSED.*0:00 ━+●─+ 0:12`)
	ui.pressKeys(",")
	ui.waitForScreen(`0:06.9`)
	ui.clickText("━")
	ui.waitForScreen(`SIMULATED  0:00`)
	ui.pressKeys("end")
	ui.waitForScreen(`SIMULATED  0:12  pinned`)
}

func TestSingleStepShowsOneDecision(t *testing.T) {
	ui := startLiveDashboard(t, busyScenario, Options{})
	ui.pressKeys("space", ".")
	ui.waitForScreen(`(?s)\.\d{6} +PAUSED.*\n \d:\d\d\.\d{6} · \w+`)
}

func TestRestartSwitchesVariantAndRecoversFromFailure(t *testing.T) {
	ui := startLiveDashboard(t, busyScenario+"[[variant]]\nname = \"small\"\n[variant.pool]\nmax-threads = 3\n",
		Options{Scenario: "busy", Scenarios: []Scenario{{Name: "busy", Variants: []string{"small"}}, {Name: "broken"}}})
	ui.pressKeys("v")
	ui.waitForScreen(`variant small .*max threads 3`)
	ui.pressKeys("s", "down", "enter")
	ui.waitForScreen(`(?s)could not start broken.*line 3: no such key`)
	ui.pressKeys("esc")
	ui.waitForScreen(`ENDED`)
	ui.pressKeys("r")
	ui.assertNotOnScreen("ENDED")
}

func TestEmbeddedDashboardShowsHighlightAndIgnoresQuit(t *testing.T) {
	ui := startLiveDashboard(t, busyScenario, Options{Embedded: true, Highlight: Highlight{Control: "idle-timeout", Metric: "latency-p99"}})
	ui.height = 16
	ui.waitForScreen(`(?s)latency p99 \d.*‹idle timeout 10s›`)
	if ui.pressKeys("q") {
		t.Error("q quit a dashboard with Embedded set")
	}
}

// convertToExternal returns c as samples of an exited external process whose names contain escape sequences.
func convertToExternal(c fakeSource, threads int) fakeSource {
	const nameWithEscapes, unknown = "\x1b]0;x\a\n世界", sample.Unknown
	c.info.Kind, c.info.Capabilities, c.info.Name, c.info.Machine, c.endsWithEOF = sample.External, sample.Capabilities{}, nameWithEscapes, "", true
	c.samples = slices.Clone(c.samples)
	for i, s := range c.samples {
		external := &sample.Sample{At: s.At, Process: s.Process, Quota: s.Quota, Pools: []sample.Pool{{
			Name: nameWithEscapes, Queued: unknown, Blocked: unknown, Held: unknown, Idle: unknown,
			Tasks: sample.Tasks{Submitted: unknown, Completed: unknown, Failed: unknown, Rejected: unknown, Cancelled: unknown},
		}}}
		for _, cpu := range s.CPUs {
			external.CPUs = append(external.CPUs, sample.CPU{Busy: cpu.Busy, Queued: unknown, Completed: unknown, FailedSteals: unknown})
		}
		for id := range threads {
			external.Workers = append(external.Workers, sample.Worker{ID: id, TID: id, Name: fmt.Sprint("t", id, nameWithEscapes), State: sample.Asleep,
				HomeCPU: unknown, Completed: unknown, TaskID: unknown, TaskStart: unknown, RunQueueWait: unknown, BlockedAt: nameWithEscapes,
				CPUTime: sample.Nanos(s.At) * sample.Nanos(id) / sample.Nanos(threads)})
		}
		c.samples[i] = external
	}
	return c
}

func TestUnnamedTaskIsShownAsUnknown(t *testing.T) {
	for state, expected := range map[sample.State]string{sample.Running: `\?`, sample.Blocked: `\?`, sample.Held: `\?`, sample.Idle: `none`} {
		c := recordSamples(t, newSimulation(t, busyScenario, "1x2x1", scenarios.Overrides{}, false), 2)
		c.info.Kind = sample.Remote
		w := &c.samples[1].Workers[0]
		w.State, w.Task, w.TaskStart = state, "", sample.Unknown
		ui := replaySamples(t, c)
		ui.pressKeys("6", "enter")
		ui.waitForScreen(`task +` + expected + ` +thread`)
	}
}

func TestExitedProcessKeepsLastSample(t *testing.T) {
	ui := replaySamples(t, convertToExternal(recordSamples(t, newSimulation(t, busyScenario, "1x2x1", scenarios.Overrides{}, false), 12), 2000))
	ui.waitForScreen(`(?s)ATTACHED.*ENDED.*threads 2000.*The process has exited`)
	ui.pressKeys("6")
	ui.waitForScreen(`▸t1999.* 100% +\? `) // sorted by utilization; unknown values are "?"
	ui.pressKeys("b")
	ui.waitForScreen(`✗ the run has ended`)
	ui.pressKeys("?")
	ui.assertNotOnScreen("block a worker")
}
