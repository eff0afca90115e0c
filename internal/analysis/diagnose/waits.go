package diagnose

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tpviz/tpviz/internal/analysis/metrics"
	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/units"
)

// maxWaitsPerPool bounds the wait groups that a summary retains. The largest are kept.
const maxWaitsPerPool = 8

// waitSummary is the workers of one pool that wait for one target.
type waitSummary struct {
	sample.WaitGroup
	owner *sample.Worker // nil if unknown
}

type waitKey struct {
	reason sample.WaitReason
	target string
}

func (w *waitSummary) key() waitKey { return waitKey{w.Reason, w.Target} }

func summarizeWaits(s *sample.Sample, pool int) []waitSummary {
	var waits []waitSummary
	for _, group := range sample.GroupWaits(&s.Pools[pool], metrics.ListPoolWorkers(s, pool)) {
		if len(waits) == maxWaitsPerPool {
			break
		}
		wait := waitSummary{WaitGroup: group}
		for i := 0; group.OwnerTID > 0 && wait.owner == nil && i < len(s.Workers); i++ {
			if sample.Count(s.Workers[i].TID) == group.OwnerTID {
				wait.owner = new(s.Workers[i])
			}
		}
		waits = append(waits, wait)
	}
	return waits
}

// findWait returns the pool's wait for key in s, which has no waiters if there is none.
func (p poolWindow) findWait(s *sampleSummary, key waitKey) waitSummary {
	for _, wait := range s.pool(p.index).waits {
		if wait.key() == key {
			return wait
		}
	}
	return waitSummary{}
}

// findDominantWait returns the latest state and the mean waiter count of the target with the most
// waiters over the window, among those for which matches is true.
func (p poolWindow) findDominantWait(matches func(waitKey) bool) (dominant waitSummary, meanWaiters float64) {
	var means map[waitKey]float64
	for i, s := range p.summaries[1:] {
		for _, wait := range s.pool(p.index).waits {
			if !matches(wait.key()) {
				continue
			}
			if means == nil {
				means = map[waitKey]float64{}
			}
			means[wait.key()] += float64(wait.WaiterCount) * float64(s.At-p.summaries[i].At) / float64(p.To.At-p.From.At)
			if means[wait.key()] >= meanWaiters {
				dominant, meanWaiters = wait, means[wait.key()]
			}
		}
	}
	return dominant, meanWaiters
}

func matchReasons(reasons ...sample.WaitReason) func(waitKey) bool {
	return func(key waitKey) bool { return slices.Contains(reasons, key.reason) }
}

// mostlyHasWaiters reports whether key had at least minCount waiters for most of the window.
func (p poolWindow) mostlyHasWaiters(key waitKey, minCount sample.Count) bool {
	return p.holdsMostly(func(s *sampleSummary) bool { return p.findWait(s, key).WaiterCount >= minCount })
}

// getWaitAge returns how long the oldest waiter of wait has slept, or 0 if that is unknown.
func (w *ruleWindow) getWaitAge(wait waitSummary) time.Duration {
	if wait.OldestStart < 0 {
		return 0
	}
	return max(w.To.At-time.Duration(wait.OldestStart), 0)
}

// describeWait returns a phrase to follow "wait", such as "for socket 10.0.0.2:5432".
func describeWait(key waitKey) string {
	switch {
	case key.reason == sample.WaitSleep:
		return "in a sleep"
	case key.reason == sample.WaitGIL:
		return "for the GIL"
	case key.reason == sample.WaitUnknown, key.reason == sample.WaitIO:
		return "for an unidentified event"
	case key.reason == sample.WaitLock && strings.Contains(key.target, "#"): // the name includes the kind of lock
		return "for " + key.target
	case key.target == "":
		return "for a " + key.reason.String()
	}
	return fmt.Sprintf("for %s %s", key.reason, key.target)
}

// describeWaitAge returns a clause on the oldest waiter, or "" if it has slept for under a second.
func (w *ruleWindow) describeWaitAge(wait waitSummary) string {
	if age := w.getWaitAge(wait); age >= time.Second {
		return ", the longest for at least " + units.FormatDuration(age.Truncate(100*time.Millisecond))
	}
	return ""
}

func formatThread(w *sample.Worker) string {
	return fmt.Sprintf("%s (tid %d)", cmp.Or(w.Name, "thread"), w.TID)
}
