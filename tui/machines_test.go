package tui

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tpviz/tpviz/scenarios"
	"github.com/tpviz/tpviz/tui/view"
)

// TestRealMachinesShowEveryCPU checks the Cores and Topology views. With -v it prints them.
func TestRealMachinesShowEveryCPU(t *testing.T) {
	archives, _ := filepath.Glob("../../shared/machines/*.tar.gz")
	if len(archives) == 0 {
		t.Skip("no sysfs archives of real machines found")
	}
	for _, archive := range archives {
		t.Run(strings.TrimSuffix(filepath.Base(archive), ".tar.gz"), func(t *testing.T) {
			t.Parallel()
			root := t.TempDir()
			if out, err := exec.Command("tar", "-xzf", archive, "-C", root).CombinedOutput(); err != nil {
				t.Fatalf("tar: %v: %s", err, out)
			}
			ui := replaySamples(t, recordSamples(t, newSimulation(t, busyScenario, root, scenarios.Overrides{}, false), 8))
			for _, size := range [][2]int{{80, 24}, {200, 50}} {
				for _, key := range []string{"1", "3"} {
					ui.width, ui.height = size[0], size[1]
					ui.pressKeys(key)
					t.Logf("\n%s", ui.renderScreen())
					if shown, all := ui.countVisibleCPUs(), len(ui.render.Tree.Order); shown != all {
						t.Errorf("view %s at %v has hit regions for %d CPUs, expected %d", key, size, shown, all)
					}
				}
			}
		})
	}
}

func (ui *driver) countVisibleCPUs() int {
	cpus := map[int]bool{}
	for i := range ui.width * ui.height {
		if target, _, ok := ui.render.HitTest(i%ui.width, i/ui.width); ok && target.Kind == view.CPUTarget {
			cpus[target.Index] = true
		}
	}
	return len(cpus)
}
