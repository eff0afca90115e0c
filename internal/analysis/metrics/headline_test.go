package metrics

import (
	"testing"
	"time"

	"github.com/tpviz/tpviz/internal/sample"
)

func TestHeadlineFollowsABlockDuringABurst(t *testing.T) {
	const at = time.Second
	s := &sample.Sample{
		At:    at + 100*time.Millisecond,
		Loads: []sample.Load{{Name: "block", Injected: true}, {Name: "burst", Injected: true}},
		Workers: []sample.Worker{
			{ID: 0, State: sample.Blocked, Task: "block", TaskStart: sample.Nanos(at + time.Millisecond)},
			{ID: 1, Task: "burst", TaskStart: sample.Nanos(at + 99*time.Millisecond)},
		},
	}
	var h headline
	h.offer(Event{At: at, Kind: sample.EventInjected}, s)
	h.offer(Event{At: at + 2*time.Millisecond, Kind: sample.EventFiller, Worker: 0, OtherID: 1}, s)
	if h.event.Kind != sample.EventFiller {
		t.Errorf("the headline is %q, expected the filler event", h.event.Describe())
	}
}
