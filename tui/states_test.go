package tui

import (
	"testing"

	"github.com/tpviz/tpviz/internal/setting"
	"github.com/tpviz/tpviz/scenarios"
)

// saturatedScenario keeps every permit in use with 900 ms tasks.
const saturatedScenario = `
name = "saturated"
[[load]]
name = "batch"
rate = 50
steps = [{ cpu = "900ms" }]
`

const competingProcess = `
[[sim.rival]]
name = "encoder"
threads = 2
`

const twoPoolScenario = `
name = "two"
[[pool]]
name = "front"
max-threads = 3
[[pool]]
name = "back"
max-threads = 5
[[load]]
name = "fast"
pool = "front"
rate = 100
arrivals = "steady"
steps = [{ cpu = "10us" }]
[[load]]
name = "slow"
pool = "back"
rate = 10
arrivals = "steady"
steps = [{ cpu = "20ms" }]
`

// replayScenario shows the first 3 s of scenario on two simulated CPUs.
func replayScenario(t *testing.T, scenario string, overrides scenarios.Overrides) *driver {
	t.Helper()
	return replaySamples(t, recordSamples(t, newSimulation(t, scenario, "1x2x1", overrides, false), 31))
}

func TestDelayedWorkersAreNotShownAsRunning(t *testing.T) {
	for expected, overrides := range map[string]scenarios.Overrides{
		"╳ throttled 7[4-6]%":    {Quota: 0.5, Settings: setting.Overrides{setting.ActiveLimit: 2}},
		"▷ runnable (49|5[01])%": {Settings: setting.Overrides{setting.ActiveLimit: 4}},
	} {
		ui := replayScenario(t, saturatedScenario, overrides)
		ui.waitForScreen(`threads .*` + expected)
		for _, key := range []string{"1", "6"} {
			ui.pressKeys(key)
			ui.waitForScreen(`worker \d.*` + expected)
		}
	}
}

func TestCompetingProcessIsShown(t *testing.T) {
	ui := replayScenario(t, saturatedScenario+competingProcess, scenarios.Overrides{})
	ui.waitForScreen(`other processes use 1 CPUs`)
}

func TestSharedQueueHasARow(t *testing.T) {
	ui := replayScenario(t, saturatedScenario, scenarios.Overrides{Settings: setting.Overrides{setting.Queues: setting.QueuesShared}})
	ui.waitForScreen(`shared queue ▆+▁* +1\d\d `)
}

func TestLongTaskHasABadgeAtNormalSpeed(t *testing.T) {
	source := recordSamples(t, newSimulation(t, saturatedScenario, "1x2x1", scenarios.Overrides{}, false), 8)
	replaySamples(t, source).waitForScreen(`100% +▶ \d+ `)
}

func TestRejectionLineIsLabelledInANarrowChart(t *testing.T) {
	ui := replayScenario(t, saturatedScenario+"[pool]\nqueue-limit = 1\nwhen-full = \"reject\"\n", scenarios.Overrides{})
	ui.pressKeys("2")
	ui.waitForScreen(`tasks/s ─+ ─ rejected.* ⣿ done`)
}

func TestShortLivedThreadsAreShownAsARate(t *testing.T) {
	ui := replayScenario(t, "name = \"churn\"\n[pool]\ndesign = \"thread-per-task\"\n[[load]]\nrate = 500\nsteps = [{ cpu = \"10us\" }]\n", scenarios.Overrides{})
	ui.pressKeys("2")
	ui.waitForScreen(`(?s)created/s [45]\d\d.*threads created ─+ [45]\d\d/s`)
}

func TestPoolsAndLoadsAreSelectedOneAtATime(t *testing.T) {
	ui := replayScenario(t, twoPoolScenario, scenarios.Overrides{})
	ui.waitForScreen(`(?s)front: threads \d/3.*all loads: tasks/s 1[01]\d `)
	ui.pressKeys("2", "p", "L", "L")
	ui.waitForScreen(`(?s)back: threads \d/5.*slow: tasks/s (9|10|11)\b.*throughput: slow.* 1[026]┤.*threads: back`)
	ui.pressKeys("L", "7")
	ui.waitForScreen(`(?s)all loads.*│ front +\d/3.*▸back +\d/5`)
}

const resourceScenario = `
name = "database"
[[resource]]
name = "db"
permits = 2
[[load]]
rate = 200
timeout = "50ms"
steps = [{ acquire = "db", steps = [{ block = "20ms" }] }]
`

func TestResourceHasARowAndAControl(t *testing.T) {
	ui := startLiveDashboard(t, resourceScenario, Options{View: "pools", Highlight: Highlight{Control: "db.permits"}})
	ui.waitForScreen(`(?s)\d+ semaphore db.*│ db .*2 of 2 permits in use`)
	ui.pressKeys("+")
	ui.waitForScreen(`(?s)of 3 permits in use.*‹db.permits 3›`)
	ui.pressKeys("enter", "1", ".", "5", "enter")
	ui.waitForScreen(`✗ db.permits must be a whole number from 1`)
}

func TestGoodputIsShownBesideThroughput(t *testing.T) {
	ui := replayScenario(t, resourceScenario, scenarios.Overrides{})
	ui.pressKeys("2")
	ui.waitForScreen(`(?s)tasks/s (9\d|10\d) +goodput 0 .*─ goodput.* ⣿ done`)
}
