package sched

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/tpviz/tpviz/internal/setting"
	"github.com/tpviz/tpviz/topology"
)

// searchFromCPU0 makes count searches, and returns the queue and the priority of each result.
func searchFromCPU0(p *fakePool, count int, canSteal bool) (queues []int, priorities []Priority) {
	var search Search
	for range count {
		search.Begin()
		queues = append(queues, search.Next(p, p.layout, 0, canSteal))
		priorities = append(priorities, p.lastPriority)
	}
	return queues, priorities
}

func TestSearchOrderIsHomeThenSharedThenNearestVictim(t *testing.T) {
	const siblingCPU, sameCacheCPU, remoteCPU, sharedQueue = 4, 1, 2, 8
	for canSteal, expected := range map[bool][]int{
		true:  {0, sharedQueue, siblingCPU, sameCacheCPU, remoteCPU, NoQueue},
		false: {0, sharedQueue, NoQueue},
	} {
		p := addFakePool(t, newFakeScheduler(NewLayout(topology.Uniform(2, 2, 2), 0)), nil)
		for _, queue := range []int{0, siblingCPU, sameCacheCPU, remoteCPU, sharedQueue} {
			p.depths[queue][Normal] = 1
		}
		queues, _ := searchFromCPU0(p, len(expected), canSteal)
		expectEqual(t, "the order of queues", queues, expected)
	}
}

func TestSearchTakesFrontTasksFirstAtHomeAndLastElsewhere(t *testing.T) {
	p := newFakePool(t, 2, nil)
	p.depths[0] = [PriorityCount]int{Front: 1, Normal: 1, Low: 1}
	p.depths[1] = [PriorityCount]int{Front: 1, High: 1}
	_, priorities := searchFromCPU0(p, 5, true)
	expectEqual(t, "the order of priorities", priorities, []Priority{Front, High, Normal, Low, Front})
}

func TestSearchBoundsHowOftenAPriorityIsSkipped(t *testing.T) {
	for priority, maxSkips := range map[Priority]int{Normal: maxNormalSkips, Low: maxLowSkips} {
		p := newFakePool(t, 1, nil)
		p.depths[0][High], p.depths[0][priority] = 100, 1
		_, priorities := searchFromCPU0(p, 50, true)
		expectEqual(t, "the number of High tasks that ran first", slices.Index(priorities, priority), maxSkips)
	}
}

func TestSearchDrainsAStarvedQueueOnEverySecondTick(t *testing.T) {
	p := newFakePool(t, 3, nil)
	p.depths[0][Normal], p.depths[2][Normal] = 1000, 2
	queues, _ := searchFromCPU0(p, 3*FairnessInterval, true)
	expectEqual(t, "the first search that steals", slices.Index(queues, 2), 2*FairnessInterval-1)
	expectEqual(t, "the queues from then on", queues[2*FairnessInterval-1:][:5], []int{2, 0, 2, 0, 0})
}

func TestWithoutStealingFindCPUNeedingWorkerMatchesALinearScan(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		cpuCount := rapid.SampledFrom([]int{1, 2, 63, 64, 65, 128, 200}).Draw(rt, "cpus")
		p := newFakePool(t, cpuCount, setting.Overrides{setting.Steal: setting.StealOff, setting.MinThreads: 0})
		someCPUs := rapid.SliceOf(rapid.IntRange(0, cpuCount-1))
		nonEmptyCPUs := someCPUs.Draw(rt, "non-empty")
		for _, cpu := range nonEmptyCPUs {
			p.depths[cpu][Normal]++
		}
		homes := slices.Concat(someCPUs.Draw(rt, "others"), nonEmptyCPUs, nonEmptyCPUs)
		for _, cpu := range homes {
			p.acquire(cpu)
		}
		p.permits.SetLimit(rapid.IntRange(1, 3*cpuCount).Draw(rt, "limit"))
		for _, cpu := range homes[rapid.IntRange(0, len(homes)).Draw(rt, "kept"):] {
			p.release(cpu)
		}
		p.nextCPU = rapid.IntRange(0, cpuCount).Draw(rt, "next")

		expected := AnyCPU
		for cpu := cpuCount - 1; cpu >= 0; cpu-- {
			if p.HasTasksIn(cpu) && p.countByCPU[cpu] < p.permits.perCPULimit {
				expected = cpu
			}
		}
		for offset := cpuCount - 1; offset >= 0; offset-- {
			if cpu := (p.nextCPU + offset) % cpuCount; p.HasTasksIn(cpu) && p.countByCPU[cpu] == 0 {
				expected = cpu
			}
		}
		if cpu, needed := p.findCPUNeedingWorker(); cpu != expected || needed != (expected != AnyCPU) {
			rt.Fatalf("findCPUNeedingWorker returned %d, %v; expected CPU %d", cpu, needed, expected)
		}
	})
}

func TestFindNextQueueMatchesALinearScan(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		cpuCount := rapid.SampledFrom([]int{1, 2, 63, 64, 65, 200}).Draw(rt, "cpus")
		p, queues := newFakePool(t, cpuCount, nil), rapid.IntRange(0, cpuCount)
		for _, queue := range rapid.SliceOf(queues).Draw(rt, "non-empty") {
			p.depths[queue][Normal]++
		}
		current, ineligible := queues.Draw(rt, "current"), queues.Draw(rt, "ineligible")
		expected := current
		for offset := cpuCount; offset > 0; offset-- {
			if queue := (current + offset) % (cpuCount + 1); queue != ineligible && p.HasTasksIn(queue) {
				expected = queue
			}
		}
		if actual := findNextQueue(p, p.layout, current, func(queue int) bool { return queue != ineligible }); actual != expected {
			rt.Fatalf("findNextQueue returned %d, expected %d", actual, expected)
		}
	})
}
