package sched

import (
	"maps"
	"testing"
	"time"

	"github.com/tpviz/tpviz/internal/setting"
)

func TestThreadCeilingRisesWhileEveryWorkerIsBlocked(t *testing.T) {
	const cpuCount = 2
	for _, test := range []struct {
		name       string
		design     setting.Design
		isDeclared bool
		maxThreads setting.Value
		expected   map[int]int // the millisecond at which each value is reached
	}{
		{"declared, without compensation", "slow-injection", true, 4, map[int]int{3: 500, 4: 1000}},
		{"undeclared", setting.CompensatingInjection, false, 4, map[int]int{3: 500, 4: 1000}},
		{"declared", setting.CompensatingInjection, true, 9, map[int]int{4: 5, 5: 30, 6: 55, 7: 105, 8: 155, 9: 230}},
	} {
		t.Run(test.name, func(t *testing.T) {
			settings := setting.Values{setting.MinThreads: cpuCount, setting.MaxThreads: test.maxThreads}
			ceiling := NewThreadCeiling(test.design.Spec(), cpuCount)
			getValue := func() int { return int(ceiling.Apply(settings)[setting.MaxThreads]) }
			interval := test.design.Spec().GetGrowthPollInterval()
			actual := map[int]int{}
			// A new worker blocks at once, so the compensation that it needs is pending from then on.
			for now := interval; now < 3*time.Second; now += interval {
				for hasRisen := true; hasRisen; {
					counts := WorkerCounts{HasQueuedTasks: true, Total: getValue(), Blocked: getValue()}
					if test.isDeclared {
						counts.Declared = counts.Blocked
					}
					hasRisen = ceiling.Update(now, &settings, counts)
					if hasRisen {
						actual[getValue()] = int(now.Milliseconds())
					}
				}
			}
			if !maps.Equal(actual, test.expected) {
				t.Errorf("reached %v, expected %v", actual, test.expected)
			}
		})
	}
}
