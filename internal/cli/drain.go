package cli

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tpviz/tpviz/internal/analysis/metrics"
	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/units"
)

// drainReportDelay is the time after the last arrival from which a drain is described. It exceeds
// scenarios.StallTimeout, which ends a deadlocked run.
const drainReportDelay = 3 * time.Second

// describeDrain describes the pending tasks, or returns "" until drainReportDelay after the last arrival.
func describeDrain(current *sample.Sample) string {
	var pendingCount float64
	var oldestAge sample.Nanos
	var oldestLoad string
	for i, load := range current.Loads {
		if load.Arrivals == nil || load.Unfinished == nil {
			return ""
		}
		if period := load.Arrivals.Periods[sample.RunScope]; current.At-max(period.Start, period.End) < drainReportDelay {
			return ""
		}
		pendingCount += metrics.Window{To: current}.CountTasks(i).Pending()
		if age := load.Unfinished.Latency.Max; age > oldestAge {
			oldestAge, oldestLoad = age, load.Name
		}
	}
	if pendingCount == 0 || oldestAge == 0 {
		return ""
	}
	return fmt.Sprintf("waiting for %s pending (oldest: %s, %s)%s", units.FormatNumber(pendingCount),
		units.SanitizeText(oldestLoad), units.FormatDuration(time.Duration(oldestAge)), describeWorkers(current.Workers))
}

func describeWorkers(workers []sample.Worker) string {
	var runningCount int
	var blockedCounts [sample.WaitReasonCount]int
	for _, w := range workers {
		if w.State == sample.Running {
			runningCount++
		} else if w.State == sample.Blocked && int(w.WaitReason) < len(blockedCounts) {
			blockedCounts[w.WaitReason]++
		}
	}
	counts := slices.Concat([]int{runningCount}, blockedCounts[:])
	var text strings.Builder
	for i, state := range []string{"running", "blocked", "asleep", "on a lock", "on a child task"} {
		if counts[i] > 0 {
			fmt.Fprintf(&text, ", %d %s", counts[i], state)
		}
	}
	if text.Len() == 0 {
		return ", in asynchronous waits"
	}
	return text.String()
}
