package procstat

import (
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/tpviz/tpviz/internal/sample"
)

func TestBusyTimeFollowsRoundedIdleTime(t *testing.T) {
	const unit = sample.Nanos(10 * time.Millisecond)
	rapid.Check(t, func(t *rapid.T) {
		var meter busyMeter
		var busy, reported sample.Nanos
		now, idle := time.Unix(1, 0), sample.Nanos(rapid.Int64Range(0, 1e9).Draw(t, "idle"))
		meter.record(now, idle/unit*unit)
		for range 50 {
			elapsed := rapid.Int64Range(1, 2e8).Draw(t, "elapsed")
			worked := sample.Nanos(rapid.Int64Range(0, elapsed).Draw(t, "worked"))
			now, idle, busy = now.Add(time.Duration(elapsed)), idle+sample.Nanos(elapsed)-worked, busy+worked
			next := meter.record(now, idle/unit*unit)
			if next < reported || next-reported > sample.Nanos(elapsed) || max(next-busy, busy-next) > unit {
				t.Fatalf("busy went from %d to %d in %d, and is really %d", reported, next, elapsed, busy)
			}
			reported = next
		}
	})
}
