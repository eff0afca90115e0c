package process

import (
	"testing"
	"time"

	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/sys/sockdiag"
)

func TestAcceptWaitIsKnownOnlyForAnObservedArrival(t *testing.T) {
	const listenerInode, interval = 1, 100 * time.Millisecond
	var queues acceptQueues
	now := time.Now()
	for _, step := range []struct {
		name     string
		elapsed  time.Duration
		clients  []uint64
		expected sample.Nanos
	}{
		{"first update", 0, []uint64{10}, sample.Unknown},
		{"queued before the first update", interval, []uint64{10, 11}, sample.Unknown},
		{"observed arrival", interval, []uint64{11, 12}, sample.Nanos(interval)},
		{"still queued", interval, []uint64{11, 12}, sample.Nanos(2 * interval)},
		{"oldest not first", interval, []uint64{12, 11}, sample.Nanos(3 * interval)},
		{"a later arrival in a long interval", time.Second, []uint64{11, 16}, sample.Nanos(3*interval + time.Second)},
		{"replaced within one interval", interval, []uint64{13, 14}, 0},
		{"closed client", interval, []uint64{0, 14}, sample.Unknown},
		{"arrival in a long interval", time.Second, []uint64{15}, sample.Unknown},
		{"empty queue", interval, nil, 0},
	} {
		now = now.Add(step.elapsed)
		queues.update(map[uint64]sockdiag.Socket{listenerInode: {Queued: sample.Count(len(step.clients)), QueuedClients: step.clients}}, now)
		if actual := queues.getOldestWait(listenerInode); actual != step.expected {
			t.Errorf("%s: oldest wait = %d, expected %d", step.name, actual, step.expected)
		}
	}
}
