package cli

import (
	"testing"
	"time"

	"github.com/tpviz/tpviz/internal/sample"
)

func TestOnlyALongDrainIsDescribed(t *testing.T) {
	load := sample.Load{Name: "api", Tasks: sample.Tasks{Submitted: 9, Completed: 7}, Arrivals: &sample.Arrivals{}, Unfinished: &sample.Unfinished{}}
	load.Arrivals.Periods[sample.RunScope].End = 10 * time.Second
	load.Unfinished.Latency.Max = sample.Nanos(12 * time.Second)
	workers := []sample.Worker{{State: sample.Blocked, WaitReason: sample.WaitIO}, {State: sample.Blocked, WaitReason: sample.WaitLock}, {State: sample.Idle}}
	for at, expected := range map[time.Duration]string{
		11 * time.Second: "",
		14 * time.Second: "waiting for 2 pending (oldest: api, 12s), 1 asleep, 1 on a lock",
	} {
		if actual := describeDrain(&sample.Sample{At: at, Loads: []sample.Load{load}, Workers: workers}); actual != expected {
			t.Errorf("at %v: %q, expected %q", at, actual, expected)
		}
	}
}
