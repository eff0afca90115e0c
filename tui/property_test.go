package tui

import (
	"slices"
	"strings"
	"testing"
	"unicode"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"
	"pgregory.net/rapid"

	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/scenarios"
	"github.com/tpviz/tpviz/tui/canvas"
)

func TestFramesAreValidForAnySizeInputAndSource(t *testing.T) {
	small := recordSamples(t, newSimulation(t, busyScenario, "1x2x1", scenarios.Overrides{Quota: 1}, false), 30)
	traced := newSimulation(t, busyScenario+competingProcess, "1x2x2", scenarios.Overrides{Quota: 1}, false)
	if err := traced.Send(sample.Command{Type: sample.Trace, Argument: 1}); err != nil {
		t.Fatal(err)
	}
	sources := []fakeSource{
		recordSamples(t, traced, 10),
		small,
		convertToExternal(small, 50),
		recordSamples(t, newSimulation(t, busyScenario, "hybrid", scenarios.Overrides{}, false), 4),
		recordSamples(t, newSimulation(t, busyScenario, "4x32x2", scenarios.Overrides{}, false), 2),
		scriptService(t, func(*sample.Sample) {}),
		{info: small.info},
		{info: sample.Info{Kind: sample.Remote}, samples: []*sample.Sample{{}, {At: 1}}, endsWithEOF: true},
	}
	keys := []string{"9", "é", "backspace"}
	for _, b := range replaySamples(t, small).keyBindings {
		keys = append(keys, b.keys...)
	}
	keys = slices.DeleteFunc(append(keys, "o", "O", "t", "i", "i", "H", "J", "7", "8", "8", "8", "left", "enter", "enter", "down"), func(key string) bool {
		return key == "w" || key == "shift+tab" || strings.EqualFold(key, "q") // w writes a file
	})
	size := func(t *rapid.T, maxValue int) int {
		return rapid.OneOf(rapid.IntRange(1, 12), rapid.IntRange(1, maxValue), rapid.IntRange(maxValue/2, maxValue)).Draw(t, "size")
	}
	rapid.Check(t, func(t *rapid.T) {
		ui := replaySamples(t, sources[rapid.IntRange(0, len(sources)-1).Draw(t, "source")])
		for range 40 {
			switch rapid.IntRange(0, 5).Draw(t, "action") {
			case 0:
				ui.width, ui.height = size(t, 220), size(t, 60)
			case 1:
				ui.Update(tea.MouseClickMsg{X: size(t, 220), Y: size(t, 60), Button: tea.MouseLeft})
			default:
				ui.pressKeys(rapid.SampledFrom(keys).Draw(t, "key"))
			}
			checkFrame(t, ui)
		}
		if !ui.pressKeys("q") {
			t.Fatalf("q did not quit:\n%s", ui.renderScreen())
		}
	})
}

func checkFrame(t *rapid.T, ui *driver) {
	screen := ui.renderScreen()
	lines := strings.Split(screen, "\n")
	for _, line := range lines {
		if ansi.StringWidthWc(line) > ui.width || strings.ContainsFunc(line, unicode.IsControl) || strings.Contains(line, "NaN") || strings.Contains(line, "Inf") {
			t.Fatalf("line %q is too wide or contains a control character, NaN or Inf:\n%s", line, screen)
		}
	}
	if origin := strings.TrimSpace(ui.formatSourceKind().Text); ui.width >= 20 && ui.height > 12 && !strings.Contains(lines[0], origin) {
		t.Fatalf("the header does not contain %q:\n%s", origin, screen)
	}
	ascii := ui.canvas.Render(&canvas.Palette{ASCII: true, NoEscapes: true})
	if strings.Count(ascii, "?") > strings.Count(screen, "?") && !strings.ContainsAny(screen, "\ufffd世é") {
		t.Fatalf("a glyph has no ASCII form:\n%s\n%s", screen, ascii)
	}
}
