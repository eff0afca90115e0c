package topologyview

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/tpviz/tpviz/topology"
	"github.com/tpviz/tpviz/tui/canvas"
)

// fakeLoad records which CPUs were drawn.
type fakeLoad map[int]bool

func (fakeLoad) Busy(int) float64           { return 0.5 }
func (fakeLoad) History(int, int) []float64 { return nil }
func (fakeLoad) Selected() int              { return 0 }

func (p fakeLoad) RecordCPURect(cpuIndex int, rect canvas.Rect) {
	if rect.W > 0 && rect.H > 0 {
		p[cpuIndex] = true
	}
}

func generateTree(t *rapid.T) *Tree {
	return New(topology.Uniform(rapid.IntRange(1, 8).Draw(t, "packages"), rapid.IntRange(1, 40).Draw(t, "cores"), rapid.IntRange(1, 4).Draw(t, "threads")))
}

func TestAggregatePartitionsScopeDownToOneCPU(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		tree, maxRowCount := generateTree(t), rapid.IntRange(4, 60).Draw(t, "limit")
		for scope := tree.Root.Span; scope.Len() > 1; {
			rows, _ := tree.Aggregate(scope, maxRowCount)
			next := scope.From
			for _, cpuRow := range rows {
				if cpuRow.From != next || cpuRow.Len() < 1 {
					t.Fatalf("row %v is empty or does not start at index %d", cpuRow, next)
				}
				next = cpuRow.To
			}
			if next != scope.To || len(rows) > maxRowCount || len(rows) < 2 {
				t.Fatalf("Aggregate(%v, %d) = %v, expected a partition within the row limit", scope, maxRowCount, rows)
			}
			scope = rapid.SampledFrom(rows).Draw(t, "opened").Span
		}
	})
}

func TestDrawingIncludesEveryCPU(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		tree, width, height := generateTree(t), rapid.IntRange(1, 200).Draw(t, "width"), rapid.IntRange(1, 50).Draw(t, "height")
		var c canvas.Canvas
		seen := fakeLoad{}
		tree.Layout(tree.Root, width, height).Draw(c.Reset(width, height), seen)
		// Rows contain a name and whole cores, so a cell per CPU is guaranteed only with spare space.
		if available := max(width-18, 0) * max(height-2, 0); 4*len(tree.Order) <= available && width >= 40 && len(seen) != len(tree.Order) {
			t.Fatalf("drew %d of %d CPUs:\n%s", len(seen), len(tree.Order), &c)
		}
	})
}

func TestWideStripSeparatesCPUs(t *testing.T) {
	var c canvas.Canvas
	New(topology.Uniform(1, 1, 2)).DrawStrip(c.Reset(8, 1), Span{0, 2}, fakeLoad{})
	if got := c.String(); got != "▄▄▄ ▄▄▄" {
		t.Errorf("got %q", got)
	}
}

func TestEqualGroupsUseSameGrid(t *testing.T) {
	tree := New(topology.Uniform(4, 32, 1))
	for width := 60; width <= 200; width++ {
		cores := tree.Layout(tree.Root, width, 40).cores
		countColumns := func(first int) int {
			return slices.IndexFunc(cores[first:], func(c positioned[*core]) bool { return c.Y != cores[first].Y })
		}
		if countColumns(0) != countColumns(96) {
			t.Errorf("at width %d the first package has %d core columns, and the last %d", width, countColumns(0), countColumns(96))
		}
	}
}

func TestRenderListsEveryCPUOfRealMachines(t *testing.T) {
	archives, _ := filepath.Glob("../../../shared/machines/*.tar.gz")
	if len(archives) == 0 {
		t.Skip("no sysfs archives of real machines found")
	}
	expectedTexts := map[string][]string{
		"hybrid-i7-1370p":   {"performance cores", "efficiency cores", "L3 24 MiB", "2× L2 2 MiB 16-way 64 B lines"},
		"epyc-7451-2s":      {"package 1", "node 7", "16× L3 8 MiB"},
		"opteron-cpuset-v2": {"allowed 0-5", "×"},
		"arm-big-little":    {"efficiency", "balanced", "performance"},
		"xeon-cpu0-offline": {"offline 0-3"},
	}
	for _, archive := range archives {
		name := strings.TrimSuffix(filepath.Base(archive), ".tar.gz")
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			root := t.TempDir()
			if out, err := exec.Command("tar", "-xzf", archive, "-C", root).CombinedOutput(); err != nil {
				t.Fatalf("tar: %v: %s", err, out)
			}
			top, err := topology.Read(os.DirFS(root))
			if err != nil {
				t.Fatal(err)
			}
			printed := New(top).Render(80, &canvas.Palette{NoEscapes: true})
			for _, cpu := range top.CPUs {
				if !regexp.MustCompile(fmt.Sprintf(`\b%d\b`, cpu.ID)).MatchString(printed) {
					t.Errorf("cpu %d is missing from:\n%s", cpu.ID, printed)
				}
			}
			for _, text := range expectedTexts[name] {
				if !strings.Contains(printed, text) {
					t.Errorf("%q is missing from:\n%s", text, printed)
				}
			}
		})
	}
}
