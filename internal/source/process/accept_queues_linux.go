package process

import (
	"cmp"
	"time"

	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/sys/sockdiag"
)

// maxArrivalUncertainty is the longest interval between two updates that still dates a client's arrival.
const maxArrivalUncertainty = 500 * time.Millisecond

// acceptQueues measures the wait in accept queues for which the kernel reports none, by following each
// client from one update to the next. A wait is underestimated by up to the interval between updates.
type acceptQueues struct {
	updateTime  time.Time
	arrivals    map[uint64]arrival       // by client
	oldestWaits map[uint64]time.Duration // by listener inode; absent if unknown
}

// arrival is the first update that listed a client.
type arrival struct {
	at        time.Time
	isPrecise bool // the previous update was at most maxArrivalUncertainty earlier
}

func (q *acceptQueues) update(listeners map[uint64]sockdiag.Socket, now time.Time) {
	newArrival := arrival{now, now.Sub(q.updateTime) <= maxArrivalUncertainty}
	arrivals, oldestWaits := map[uint64]arrival{}, map[uint64]time.Duration{}
	for inode, listener := range listeners {
		oldest := newArrival
		for _, client := range listener.QueuedClients {
			if client == 0 { // closed, so it has no identity
				continue
			}
			arrivals[client] = cmp.Or(q.arrivals[client], newArrival)
			if arrivals[client].at.Before(oldest.at) {
				oldest = arrivals[client]
			}
		}
		switch {
		case listener.Queued == 0:
			oldestWaits[inode] = 0
		case len(listener.QueuedClients) > 0 && listener.QueuedClients[0] != 0 && oldest.isPrecise:
			oldestWaits[inode] = now.Sub(oldest.at)
		}
	}
	*q = acceptQueues{updateTime: now, arrivals: arrivals, oldestWaits: oldestWaits}
}

func (q *acceptQueues) getOldestWait(listenerInode uint64) sample.Nanos {
	if wait, isKnown := q.oldestWaits[listenerInode]; isKnown {
		return sample.Nanos(wait)
	}
	return sample.Unknown
}
