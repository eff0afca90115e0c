package diagnose

import (
	"fmt"
	"math"

	"strconv"

	"github.com/tpviz/tpviz/internal/analysis/metrics"
	"github.com/tpviz/tpviz/internal/sample"

	"github.com/tpviz/tpviz/internal/units"
)

var quotaThrottled = rule{
	id: "quota-throttled", title: "Throttled by the quota", summary: "the kernel freezes the whole process",
	check: checkQuotaThrottled, checkService: checkQuotaThrottled,
}

func checkQuotaThrottled(w *ruleWindow) *ruleResult {
	q := w.measureQuota()
	minThrottledCPUs := 0.02 * min(q.Limit, 1) // CPUs frozen: a period can run out in its last microseconds
	if w.Pools().ActiveLimit <= q.Limit {
		minThrottledCPUs = 0.1 * q.Limit // a pool that fits still shares the quota with its submitters
	}
	minPeriodCount := 2.0
	if w.isUninstrumented() && !math.IsNaN(q.Throttled) {
		minPeriodCount = 1 // a service's latency is not visible, and one freeze in seconds spoils its p99
	}
	// A nearly idle service is frozen only briefly, but any request can meet a quota that its siblings use up.
	isUsedUpByOthers := w.isUninstrumented() && q.ThrottledShare >= 0.5 && q.Used-w.Process().CPUs > 0.3*q.Limit
	isNegligible := !math.IsNaN(q.Throttled) && !w.reaches(q.Throttled, minThrottledCPUs) && !isUsedUpByOthers
	if !w.reaches(q.ThrottledPeriods, minPeriodCount) || isNegligible {
		return nil
	}
	group := "cgroup " + w.To.Quota.Group
	if w.To.Quota.Version == 0 {
		group = "the simulated cgroup"
	} else if w.To.Quota.Inherited {
		group = "ancestor " + group
	}
	text := fmt.Sprintf("%.0f of %.0f periods were throttled by the %s-CPU quota of %s",
		q.ThrottledPeriods, q.Periods, strconv.FormatFloat(q.Limit, 'g', 3, 64), group)
	if !math.IsNaN(q.Used) {
		text += ", with " + units.FormatPercent(q.Used/q.Limit) + " of it used"
	}
	result := &ruleResult{evidence: text, severity: q.ThrottledPeriods}
	if w.isUninstrumented() {
		adviseOnServiceQuota(w, result)
	} else {
		result.advice = getQuotaAdvice(w)
	}
	return result
}

func getQuotaAdvice(w *ruleWindow) string {
	q, own := w.getQuotaWindow().Quota(), w.getQuotaWindow().Process().CPUs
	threadCount := max(math.Floor(q.Limit), 1)
	threadCountText := formatCount(threadCount, "running thread")
	action := fmt.Sprintf("set active-limit to %.0f", threadCount)
	if len(w.To.Pools) > 1 {
		action = fmt.Sprintf("share one active limit of %.0f", threadCount)
	}
	switch {
	case q.Used-own > 0.3*q.Limit:
		return fmt.Sprintf("other processes in the group use %s of it: move them out or raise the quota, which fits %s", formatMean(q.Used-own, "CPU"), threadCountText)
	case q.Limit < 1:
		return "only more quota will help: below 1 CPU, even 1 running thread is frozen mid-task"
	case w.Pools().ActiveLimit <= threadCount:
		return "only more quota will help: the active limit already fits it, at " + threadCountText
	case q.Used >= 0.93*q.Limit || own >= 0.93*q.Limit:
		return "only more quota will add throughput; " + action + " to stop the freezes mid-task, but the wait then moves to the queue"
	}
	return action + " to stop the freezes mid-task; some of that wait moves to the queue, and only more quota removes it"
}

// adviseOnServiceQuota adds the evidence and the advice that are specific to an uninstrumented process.
func adviseOnServiceQuota(w *ruleWindow, result *ruleResult) {
	window := w.getQuotaWindow()
	q, process, threadCount := w.measureQuota(), window.Process(), w.getCPUCapacity()
	result.evidence += w.describeGCShare()
	p, hasPool := w.findBusiestPool()
	if hasPool {
		result.pool, result.poolName = p.index, p.Name
	}
	action := w.adviseParallelism(threadCount)
	switch {
	case q.Used-process.CPUs > 0.3*q.Limit:
		result.evidence += fmt.Sprintf("; this service's own threads waited %s for a CPU in %s", metrics.Seconds((process.Frozen+process.RunQueue)*window.Seconds()), metrics.Seconds(window.Seconds()))
		result.advice = fmt.Sprintf("other processes in the group%s use %s of it: move them out, or raise the quota", describeQuotaNeighbor(w.To), formatMean(q.Used-process.CPUs, "CPU"))
	case action != "" && hasPool && p.schedulesTasks() && q.Used >= 0.93*q.Limit:
		result.advice = action + ", which fits the quota and ends the freezes; the wait then moves to the run queue, and only more quota adds throughput"
		result.threadAdvice = noMoreThreads
	case action != "":
		result.advice, result.threadAdvice = action+", which fits the quota: more threads only use it up earlier in each period", noMoreThreads
	case q.Used < 0.7*q.Limit:
		allowance := metrics.Seconds(q.Limit * w.To.Quota.Period.Seconds())
		result.advice = fmt.Sprintf("bursts need more than the %s allowed per period, and these freezes set the p99: raise the quota, or allow bursts (cpu.max.burst)", allowance)
	case w.computeMean(func(s *sampleSummary) float64 { return s.running }) > threadCount+0.5:
		result.advice = "only more quota will add throughput; running at most " + formatCount(threadCount, "thread") + " at once shortens the freezes, but moves the wait to the queue"
		result.threadAdvice = noMoreThreads
	default:
		result.advice = "only more quota, or less work, will help: the running threads already fit it"
	}
}

// measureQuota returns the metrics of the current quota. Without cpuacct, a cgroup v1 group's usage
// omits short-lived processes, so a service's own usage is its lower bound.
func (w *ruleWindow) measureQuota() metrics.Quota {
	window := w.getQuotaWindow()
	q := window.Quota()
	if own := min(window.Process().CPUs, q.Limit); w.isUninstrumented() && own > q.Used {
		q.Used = own
	}
	return q
}

func describeQuotaNeighbor(s *sample.Sample) string {
	if s.Service != nil {
		for _, neighbor := range s.Service.Neighbors {
			if neighbor.SharesQuota {
				return fmt.Sprintf(", such as %s (pid %d),", neighbor.Name, neighbor.PID)
			}
		}
	}
	return ""
}
