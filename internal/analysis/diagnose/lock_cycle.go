package diagnose

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tpviz/tpviz/internal/sample"
)

// findWaitCycle returns the threads of one cycle of untimed waits, each waiting for the next, or nil.
// The result depends only on the wait-for graph, so it can be compared between samples.
func findWaitCycle(workers []sample.Worker) []sample.Worker {
	waiters := map[int]*sample.Worker{}
	var tids []int
	for i := range workers {
		w := &workers[i]
		if w.WaitOwnerTID > 0 && !w.WaitHasTimeout && (w.WaitReason == sample.WaitLock || w.WaitReason == sample.WaitTask) {
			waiters[w.TID] = w
			tids = append(tids, w.TID)
		}
	}
	slices.Sort(tids)
	for _, tid := range tids {
		var path []sample.Worker
		for waiters[tid] != nil {
			path = append(path, *waiters[tid])
			delete(waiters, tid)
			tid = int(path[len(path)-1].WaitOwnerTID)
		}
		if start := slices.IndexFunc(path, func(w sample.Worker) bool { return w.TID == tid }); start >= 0 {
			cycle := path[start:]
			first := 0
			for i := range cycle {
				if cycle[i].TID < cycle[first].TID {
					first = i
				}
			}
			return slices.Concat(cycle[first:], cycle[:first])
		}
	}
	return nil
}

// checkLockCycle requires the same cycle in consecutive samples, because threads are read at different instants.
func checkLockCycle(w *ruleWindow) *ruleResult {
	const maxNamedThreads = 4
	cycle := w.newest().cycle
	isSameCycle := func(s *sampleSummary) bool {
		return slices.EqualFunc(s.cycle, cycle, func(a, b sample.Worker) bool { return a.TID == b.TID })
	}
	if len(cycle) == 0 || !w.holdsFor(minStallDuration, isSameCycle) {
		return nil
	}
	var evidence strings.Builder
	evidence.WriteString(formatThread(&cycle[0]))
	for i, waiter := range cycle[:min(len(cycle), maxNamedThreads)] {
		if i > 0 {
			evidence.WriteString(", which")
		}
		fmt.Fprintf(&evidence, " waits %s, held by %s", describeWait(waitKey{waiter.WaitReason, waiter.WaitTarget}), formatThread(&cycle[(i+1)%len(cycle)]))
	}
	if len(cycle) > maxNamedThreads {
		fmt.Fprintf(&evidence, ", in a cycle of %d threads", len(cycle))
	}
	advice := "acquire these locks in one order everywhere; only a restart ends this deadlock, and more threads will not help"
	if len(cycle) == 1 {
		advice = "release the lock before acquiring it again; only a restart ends this deadlock, and more threads will not help"
	}
	return &ruleResult{
		evidence: evidence.String(), advice: advice, severity: float64(len(cycle)),
		pool: cycle[0].Pool, poolName: w.To.Pools[cycle[0].Pool].Name, threadAdvice: noMoreThreads,
	}
}
