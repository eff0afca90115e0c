package live

import (
	"testing"
	"time"

	"github.com/tpviz/tpviz/internal/sample"
)

func TestDrainAwaitsPendingTimerAndReportsTaskAge(t *testing.T) {
	const expectedAge = sample.Nanos(6 * heartbeatInterval)
	for _, step := range []string{`{block="1h"}`, `{async="1h"}`} {
		source := startSource(t, `load = [{count=1, steps=[`+step+`]}]`, Options{stallTimeout: 3 * heartbeatInterval})
		for snapshot := source.nextSample(); ; snapshot = source.nextSample() {
			if snapshot == nil || snapshot.Loads[0].Tasks.Cancelled > 0 {
				t.Fatalf("%s was cancelled", step)
			}
			if ages := snapshot.Loads[0].Unfinished; ages.Run.Max >= expectedAge {
				if ages.Latency.Total() != 1 || ages.Wait.Total() != 0 || time.Duration(ages.Latency.Max) > snapshot.At {
					t.Errorf("%s: ages at %v are %+v", step, snapshot.At, ages)
				}
				break
			}
		}
	}
}

func TestCompletionsInTheDrainAreExcludedFromThroughput(t *testing.T) {
	last := startSource(t, "duration = \"50ms\"\n"+`load = [{rate=100, arrivals="steady", steps=[{async="60ms"}]}]`, Options{}).runToEnd()
	expected := sample.ArrivalPeriod{End: 50 * time.Millisecond, Excluded: 5}
	if actual := last.Loads[0].Arrivals.Periods[sample.RunScope]; actual != expected {
		t.Errorf("the arrival period is %+v, expected %+v", actual, expected)
	}
}
