package diagnose

import (
	"math"
	"slices"
	"time"

	"github.com/tpviz/tpviz/internal/analysis/metrics"
	"github.com/tpviz/tpviz/internal/sample"
)

// serviceSummary is the part of a sampleSummary that only an uninstrumented process has.
type serviceSummary struct {
	cycle                    []sample.Worker // of the wait-for graph
	stoppedCount, stoppedTID int
	gilWaiters               float64
	acceptQueue              float64 // summed over listeners
	acceptWait               float64 // of the oldest connection, in seconds; NaN if unknown
	isWaitLowerBound         bool
	isAcceptQueueFull        bool
}

// summarizeService fills in summary from s, a sample of an uninstrumented process.
func (w *ruleWindow) summarizeService(summary *sampleSummary, s *sample.Sample) {
	summary.cycle = findWaitCycle(s.Workers)
	for i := range s.Workers {
		worker := &s.Workers[i]
		if worker.Stopped {
			summary.stoppedCount++
			summary.stoppedTID = worker.TID
		}
		if worker.State == sample.Blocked && worker.WaitReason == sample.WaitGIL {
			summary.gilWaiters++
		}
	}
	if w.latest != nil {
		interval := metrics.Window{From: w.latest, To: s}
		for from, to := range interval.Workers() {
			if used := interval.Rate(metrics.Delta(from.CPUTime, to.CPUTime) / 1e9); used > 0 {
				summary.pools[to.Pool].cpusUsed += used
			}
		}
	}
	hasExecutor := false
	for i := range s.Pools {
		w.updatePeer(&summary.pools[i], i, s.At)
		if s.Pools[i].Executor == nil {
			continue
		}
		hasExecutor = true
		// A JVM's queues are unreadable during a collection, so the last depth stays valid for one window.
		if p := &summary.pools[i]; !math.IsNaN(p.backlog) {
			p.backlogReadAt = s.At
		} else if w.latest != nil && s.At-w.newest().pool(i).backlogReadAt < windowSpan {
			p.backlog, p.backlogReadAt = w.newest().pool(i).backlog, w.newest().pool(i).backlogReadAt
		}
	}
	if s.Service == nil {
		return
	}
	for _, listener := range s.Service.Listeners {
		summary.acceptQueue += float64(max(listener.Queued, 0))
		summary.isAcceptQueueFull = summary.isAcceptQueueFull || listener.BacklogLimit > 0 && listener.Queued >= listener.BacklogLimit
		summary.isWaitLowerBound = summary.isWaitLowerBound || listener.IsWaitLowerBound
		summary.acceptWait = max(summary.acceptWait, metrics.Value(listener.OldestWait)/1e9)
	}
	if !hasExecutor {
		summary.assignAcceptQueue()
	}
}

// updatePeer sets the peer of p, the pool at index, from its waits or else from the previous summary.
func (w *ruleWindow) updatePeer(p *poolSummary, index int, now time.Duration) {
	const maxPeerAge = 4 * time.Second // above the longest interval between reads of the socket table
	isIdentified := func(wait waitSummary) bool { return wait.Reason == sample.WaitSocket && wait.Target != "" }
	if i := slices.IndexFunc(p.waits, isIdentified); i >= 0 {
		p.peer, p.peerReadAt = p.waits[i].Target, now
	} else if w.latest != nil && now-w.newest().pool(index).peerReadAt < maxPeerAge {
		p.peer, p.peerReadAt = w.newest().pool(index).peer, w.newest().pool(index).peerReadAt
	}
}

// assignAcceptQueue makes the accept queue the backlog of the thread group with the most busy workers.
func (s *sampleSummary) assignAcceptQueue() {
	var busiest *poolSummary
	for i := range s.pools {
		if p := &s.pools[i]; s.Pools[i].Role == sample.RoleApplication && (busiest == nil || getBusy(p) > getBusy(busiest)) {
			busiest = p
		}
	}
	if busiest != nil {
		busiest.backlog = s.acceptQueue
	}
}
