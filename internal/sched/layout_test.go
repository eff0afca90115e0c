package sched

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/tpviz/tpviz/internal/setting"
	"github.com/tpviz/tpviz/topology"
)

func drawLayout(t *rapid.T) *Layout {
	size := rapid.IntRange(1, 3)
	machine := topology.Uniform(size.Draw(t, "packages"), size.Draw(t, "cores"), size.Draw(t, "threads"))
	for i := 1; i < len(machine.CPUs); i++ {
		machine.CPUs[i].Allowed = rapid.IntRange(0, 4).Draw(t, "allowed") > 0
	}
	return NewLayout(machine, rapid.IntRange(0, 9).Draw(t, "first core"))
}

func TestVictimsAreEveryOtherCPUNearestFirst(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		layout := drawLayout(t)
		for thief := range layout.Len() {
			victims := layout.Victims(thief)
			isNearestFirst := slices.IsSortedFunc(victims, func(a, b int32) int {
				return int(layout.Distance(thief, int(a))) - int(layout.Distance(thief, int(b)))
			})
			distinctCount := len(slices.Compact(slices.Sorted(slices.Values(victims))))
			if !isNearestFirst || distinctCount != layout.Len()-1 || slices.Contains(victims, int32(thief)) {
				t.Fatalf("CPU %d steals from %v", thief, victims)
			}
		}
	})
}

func TestFastCoresFillFirstAndHyperthreadsLast(t *testing.T) {
	machine := topology.Uniform(1, 2, 2)
	machine.CPUs[1].Capacity, machine.CPUs[3].Capacity = 1024, 1024
	expectEqual(t, "fillOrder", NewLayout(machine, 0).fillOrder, []int{1, 0, 3, 2})
}

func TestPermitCountsMatchARecount(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		layout, settings := drawLayout(t), &setting.Values{setting.ActiveLimit: 1}
		permits := NewPermits(layout, 1)
		var occupancy Occupancy
		occupancy.initOccupancy(permits, publisher{})
		var homes []int
		anyCPU := rapid.IntRange(0, layout.Len()-1)
		t.Repeat(map[string]func(*rapid.T){
			"acquire": func(t *rapid.T) {
				homes = append(homes, anyCPU.Draw(t, "cpu"))
				occupancy.acquire(homes[len(homes)-1])
			},
			"release": func(t *rapid.T) {
				if cpu := anyCPU.Draw(t, "cpu"); slices.Contains(homes, cpu) {
					occupancy.release(cpu)
					homes = Remove(homes, cpu)
				}
			},
			"set limit": func(t *rapid.T) { permits.SetLimit(rapid.IntRange(1, 2*layout.Len()).Draw(t, "limit")) },
			"": func(t *rapid.T) {
				leastLoaded := permits.LeastLoadedCPU(anyCPU.Draw(t, "preferred"))
				for cpu := range layout.Len() {
					if permits.getLoad(cpu) < permits.getLoad(leastLoaded) {
						t.Fatalf("with permits on %v, CPU %d is less loaded than %d", homes, cpu, leastLoaded)
					}
				}
				anyMustYield := slices.ContainsFunc(homes, func(cpu int) bool { return permits.MustYield(cpu, true) })
				if anyMustYield != permits.AnyMustYield() || len(homes) > permits.Limit() && !anyMustYield {
					t.Fatalf("with permits on %v and a limit of %d, some worker must yield: %v", homes, permits.Limit(), anyMustYield)
				}
				for ticket := range uint32(len(homes)) {
					if queue := occupancy.SelectQueue(ticket, settings); !slices.Contains(homes, queue) {
						t.Fatalf("SelectQueue returned CPU %d with permits on %v", queue, homes)
					}
				}
			},
		})
	})
}

func TestPinnedWorkersYieldOnlyOnTheOvercommittedCPU(t *testing.T) {
	permits := NewPermits(NewLayout(topology.Uniform(1, 2, 1), 0), 2)
	permits.add(0, 2)
	permits.add(1, 1)
	expectEqual(t, "MustYield for pinned on CPU 0, pinned on CPU 1 and unpinned on CPU 1",
		[]bool{permits.MustYield(0, true), permits.MustYield(1, true), permits.MustYield(1, false)}, []bool{true, false, true})
}

func TestLeastLoadedCPUMatchesALinearScan(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		machine := topology.Uniform(2, rapid.SampledFrom([]int{1, 16, 33}).Draw(t, "cores"), rapid.SampledFrom([]int{1, 2, 4}).Draw(t, "siblings"))
		layout := NewLayout(machine, rapid.IntRange(0, 3).Draw(t, "first core"))
		permits, cpus := NewPermits(layout, 1), rapid.IntRange(0, layout.Len()-1)
		for n := range rapid.IntRange(0, 3*layout.Len()).Draw(t, "held") {
			permits.add(layout.NthPreferredCPU(n), 1)
		}
		for range 30 {
			cpu := cpus.Draw(t, "cpu")
			permits.add(cpu, rapid.IntRange(-permits.countByCPU[cpu], 1).Draw(t, "delta"))
			preferred := rapid.IntRange(AnyCPU, layout.Len()-1).Draw(t, "preferred")
			candidates := Remove(append([]int{preferred}, layout.fillOrder...), AnyCPU)
			expected := slices.MinFunc(candidates, func(a, b int) int { return permits.getLoad(a) - permits.getLoad(b) })
			if actual := permits.LeastLoadedCPU(preferred); actual != expected {
				t.Fatalf("LeastLoadedCPU(%d) = %d, expected %d; permits by CPU: %v", preferred, actual, expected, permits.countByCPU)
			}
		}
	})
}
