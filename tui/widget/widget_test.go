package widget

import (
	"math"
	"regexp"
	"strings"
	"testing"

	tea "charm.land/bubbletea/v2"

	"github.com/tpviz/tpviz/internal/units"
	"github.com/tpviz/tpviz/tui/canvas"
	"github.com/tpviz/tpviz/tui/theme"
)

func renderToString(width, height int, draw func(canvas.Area)) string {
	var c canvas.Canvas
	draw(c.Reset(width, height))
	return c.String()
}

func TestWidgetsRenderExpectedCells(t *testing.T) {
	unknown := math.NaN()
	for name, c := range map[string]struct {
		width, height int
		draw          func(canvas.Area)
		expected      string
	}{
		"half a bar":     {4, 1, func(a canvas.Area) { DrawBar(a, 0.5, theme.LoadGradient) }, "▆▆▁▁"},
		"a little shows": {4, 1, func(a canvas.Area) { DrawBar(a, 0.01, theme.LoadGradient) }, "▆▁▁▁"},
		"unknown is a gap": {3, 1, func(a canvas.Area) {
			DrawFilledPlot(a, []float64{4, 4, unknown, unknown, 0, 2}, Scale{Top: 4}, theme.LoadGradient)
		}, "⣿ ⣠"},
		"a line joins up":                {1, 1, func(a canvas.Area) { DrawLinePlot(a, []float64{1, 4}, Scale{Top: 4}, 0) }, "⡸"},
		"wrapping":                       {9, 2, func(a canvas.Area) { DrawParagraph(a, Label("one two three four five")) }, "one two\nthree…"},
		"notes give way":                 {16, 3, func(a canvas.Area) { DrawBox(a, "t", Label("ab"), Label(" too long")) }, "╭─ t ───── ab ─╮\n│              │\n╰──────────────╯"},
		"a labelled scale":               {8, 2, Chart{Series: []Series{{Values: []float64{19, 19, 10, 10}}}, Format: units.FormatNumber}.Draw, "   20┤⣿\n    0┤⣿⣿"},
		"a short log scale has a middle": {7, 3, Chart{Series: []Series{{Values: []float64{1, 100}}}, Log: true, Format: units.FormatNumber}.Draw, "  100┤⢸\n   10┤⢸\n    1┤⣸"},
		"layers pile up": {7, 2, Chart{Format: units.FormatNumber, Series: []Series{
			{Values: []float64{20, 20}, Shape: Stacked, Glyph: '█'}, {Values: []float64{20, 20}, Shape: Stacked, Glyph: '▒'},
		}}.Draw, "   40┤▒\n    0┤█"},
	} {
		if got := renderToString(c.width, c.height, c.draw); got != c.expected {
			t.Errorf("%s: got\n%s\nexpected\n%s", name, got, c.expected)
		}
	}
}

func TestStackedSeriesAtLimitTouchesLimitLine(t *testing.T) {
	for height := 2; height <= 30; height++ {
		for _, n := range []float64{2, 11, 40, 256} {
			chart := Chart{Format: units.FormatNumber, Series: []Series{
				{Values: []float64{n, n}, Shape: Stacked, Glyph: '█'}, {Values: []float64{n, n}, Shape: Limit},
			}}
			if got := renderToString(AxisWidth+1, height, chart.Draw); !regexp.MustCompile(" " + units.FormatNumber(n) + "┤⣀\n.*█").MatchString(got) {
				t.Fatalf("limit %v at height %d does not touch the stacked series:\n%s", n, height, got)
			}
		}
	}
}

func TestTableHidesColumnWithHighestHidePriority(t *testing.T) {
	table := Table{{Title: "a", Width: 3, Grow: 1}, {Title: "b", Width: 3, HidePriority: 2}, {Title: "c", Width: 3, HidePriority: 1, AlignRight: true}}
	table.Fit(9)
	if got := renderToString(9, 1, table.DrawHeader); got != "a       c" {
		t.Errorf("got %q", got)
	}
}

func TestPickerFiltersItems(t *testing.T) {
	p := Picker{Items: []Item{{Name: "java"}, {Name: "qemu"}, {Name: "nginx", Detail: "Quick"}}}
	for _, r := range "/q" {
		if p.Update(tea.KeyPressMsg{Code: r, Text: string(r)}) != Undecided {
			t.Fatalf("%c ended the search", r)
		}
	}
	if screen := renderToString(60, 12, p.Draw); strings.Contains(screen, "java") || !strings.Contains(screen, "2 found") {
		t.Errorf("the filter did not reduce the list to 2 items:\n%s", screen)
	}
	p.Update(tea.KeyPressMsg{Code: tea.KeyDown})
	if p.Update(tea.KeyPressMsg{Code: tea.KeyEnter}) != Chosen || p.Cursor != 2 {
		t.Errorf("chose item %d, expected 2", p.Cursor)
	}
}
