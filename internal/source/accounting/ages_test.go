package accounting

import (
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/tpviz/tpviz/internal/sample"
)

func TestAgesAreTightLowerBounds(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		const now = 10 * time.Second
		var ages Ages
		var wait, run, latency sample.HistogramRecorder
		arrivalCount := rapid.Int64Range(0, 40).Draw(t, "arrivalCount")
		offeredCount := rapid.Int64Range(0, arrivalCount).Draw(t, "offeredCount")
		var at time.Duration
		for ordinal := int64(1); ordinal <= arrivalCount; ordinal++ {
			at += time.Duration(rapid.Int64Range(0, int64(2*AgeResolution)).Draw(t, "gap"))
			ages.MarkDue(ordinal, at)
			var hasStarted bool
			if ordinal <= offeredCount {
				entry := ages.Arrive(at)
				hasStarted = rapid.Bool().Draw(t, "hasStarted")
				if hasStarted {
					ages.Start(&entry, at+time.Second)
				}
				if rapid.Bool().Draw(t, "hasFinished") {
					entry.Finish()
					ages.Read(at, offeredCount)
					continue
				}
			}
			latency.Record(now - at)
			if hasStarted {
				run.Record(now - at - time.Second)
			} else {
				wait.Record(now - at)
			}
		}
		actual := ages.Read(now, offeredCount)
		for _, pair := range [][2]sample.Histogram{{actual.Wait, wait.Histogram()}, {actual.Run, run.Histogram()}, {actual.Latency, latency.Histogram()}} {
			actual, exact := pair[0], pair[1]
			shortfall := time.Duration(exact.Sum - actual.Sum)
			if actual.Total() != exact.Total() || shortfall < 0 || shortfall > time.Duration(exact.Total())*AgeResolution {
				t.Fatalf("ages are %+v, expected at most %v a task below %+v", actual, AgeResolution, exact)
			}
		}
	})
}
