package tui

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/charmbracelet/colorprofile"

	"github.com/tpviz/tpviz/scenarios"
	"github.com/tpviz/tpviz/tui/canvas"
	"github.com/tpviz/tpviz/tui/theme"
)

// BenchmarkFrame measures one 200x50 frame of each view: metrics, cells and escape sequences.
func BenchmarkFrame(b *testing.B) {
	palette := theme.Appearance{Profile: colorprofile.TrueColor}.NewPalette()
	sources := map[string]fakeSource{}
	for _, machine := range []string{"1x2x1", "2x16x2", "2x64x2", "8x64x2"} {
		c := recordSamples(b, newSimulation(b, strings.ReplaceAll(busyScenario, "8ms", "40ms"), machine, scenarios.Overrides{}, false), 300)
		sources[fmt.Sprintf("cpus=%04d", len(c.info.Topology.CPUs))] = c
	}
	sources["threads=2000"] = convertToExternal(sources["cpus=0002"], 2000)
	for _, name := range slices.Sorted(maps.Keys(sources)) {
		ui := replaySamples(b, sources[name])
		for tab, v := range ui.views {
			b.Run(name+"/"+v.Name(), func(b *testing.B) {
				ui.showTab(tab)
				b.ReportAllocs()
				var out []byte
				for b.Loop() {
					ui.render.SetModel(ui.snapshot.Model)
					ui.Draw(ui.canvas.Reset(200, 50))
					out = ui.canvas.AppendChanges(out[:0], new(canvas.Canvas), palette)
				}
			})
		}
	}
}

// BenchmarkScheduleFrame measures one 200x50 frame of the Schedule view over a history of a million spans.
func BenchmarkScheduleFrame(b *testing.B) {
	palette := theme.Appearance{Profile: colorprofile.TrueColor}.NewPalette()
	for _, machine := range []string{"1x2x1", "1x4x2", "2x64x2"} {
		ui := replaySamples(b, recordSamples(b, newSimulation(b, saturatedScenario, machine, scenarios.Overrides{}, false), 101))
		cpuCount := len(ui.render.Tree.Order)
		ui.pressKeys("8")
		history := generateSchedule(cpuCount, 1_000_000)
		drawFrame := func(out []byte) []byte {
			ui.render.Schedule = history
			ui.Draw(ui.canvas.Reset(200, 50))
			return ui.canvas.AppendChanges(out[:0], new(canvas.Canvas), palette)
		}
		for _, window := range []string{"60ms", "600ms", "6s"} {
			b.Run(fmt.Sprintf("cpus=%03d/window=%s", cpuCount, window), func(b *testing.B) {
				var out []byte
				for b.Loop() {
					out = drawFrame(out)
				}
			})
			drawFrame(nil)
			for range 3 { // the zoom levels in a power of ten
				ui.handleKey("o")
			}
		}
	}
}
