package diagnose

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/tpviz/tpviz/internal/analysis/metrics"
	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/setting"
	"github.com/tpviz/tpviz/internal/units"
)

// InternalLimitID identifies the finding that tpviz's own limits changed the run.
const InternalLimitID = "internal-limit"

const systemLimitAdvice = "raise the system's thread limit (pids.max, ulimit -u), or use --sim: a higher max-threads has no effect"

var internalLimit = rule{id: InternalLimitID, title: "tpviz's own limit", summary: "tpviz, not the pool, limits the run", checkSample: func(previous, current *sample.Sample) *ruleResult {
	now := current.Limits
	if now == nil {
		return nil
	}
	before := cmp.Or(previous.Limits, &sample.Limits{})
	var result ruleResult
	var facts []string
	active := false
	addFact := func(holds bool, amount sample.Count, fact, advice string) {
		if amount > 0 {
			active, facts = active || holds, append(facts, fact)
			result.advice = cmp.Or(result.advice, advice)
			result.severity += float64(amount)
		}
	}
	pendingLimit := fmt.Sprintf("tpviz's own limit of %d pending tasks", now.MaxPendingTasks)
	addFact(now.PayloadRejections > before.PayloadRejections, now.PayloadRejections,
		fmt.Sprintf("tpviz's own payload limit of %s rejected %s", units.FormatBytes(int64(now.MaxPayloadBytes)), formatCount(float64(now.PayloadRejections), "task")),
		"lower payload or the load, or let tasks end sooner: the pool did not reject these tasks")
	addFact(now.PendingRejections > before.PendingRejections, now.PendingRejections,
		pendingLimit+" rejected "+formatCount(float64(now.PendingRejections), "task"),
		"lower the load's rate or count, or let tasks end sooner: the pool did not reject these tasks")
	addFact(now.InlinedForks > before.InlinedForks, now.InlinedForks,
		pendingLimit+" ran "+formatCount(float64(now.InlinedForks), "forked task")+" in the parent, not in parallel",
		"lower the fork's width or depth, or the load")
	addFact(now.RefusedChanges > before.RefusedChanges, now.RefusedChanges,
		"tpviz refused "+formatCount(float64(now.RefusedChanges), "timed change")+": "+now.LastRefusal,
		"correct or remove that [[change]]: the run went on without it")
	if lag := time.Duration(now.ClientLag); lag >= time.Second {
		addFact(true, sample.Count(lag.Milliseconds()), "tpviz is "+units.FormatDuration(lag)+" behind its clients' timeouts and retries, so the request counts are too low",
			"lower the load's rate or retries, or use --sim")
	}
	for _, lowered := range metrics.ListLoweredSettings(current) {
		if !isReached(lowered, &current.Pools[lowered.Pool]) {
			continue
		}
		advice := "use a smaller machine, or a smaller factor for " + lowered.Name
		if lowered.BySystem {
			advice = systemLimitAdvice
		}
		addFact(true, 1, metrics.DescribeLoweredSetting(current, lowered), advice)
	}
	if !active {
		return nil
	}
	result.evidence = strings.Join(facts, "; ")
	return &result
}}

// isReached reports whether p is at a lowered bound, so that the requested value would have differed.
func isReached(lowered sample.LoweredSetting, p *sample.Pool) bool {
	switch id, _ := setting.Lookup(lowered.Name); id {
	case setting.MaxThreads:
		return p.Running+p.Blocked+p.Held+p.Idle >= lowered.Value
	case setting.ActiveLimit:
		return p.Running >= lowered.Value
	case setting.QueueLimit:
		return p.Queued >= lowered.Value
	default:
		return true
	}
}

// hasSystemThreadLimit reports whether the operating system, not the scenario, sets the pool's max-threads.
func (p poolWindow) hasSystemThreadLimit() bool {
	for _, lowered := range metrics.ListLoweredSettings(p.latest) {
		if lowered.BySystem && lowered.Pool == p.index {
			return true
		}
	}
	return false
}

func countLimitRejections(s *sample.Sample) sample.Count {
	if s.Limits == nil {
		return 0
	}
	return s.Limits.PayloadRejections + s.Limits.PendingRejections
}

// omitAtInternalLimit returns advice on queue-limit, or "" once tpviz's own limit has rejected a task.
func (w *ruleWindow) omitAtInternalLimit(advice string) string {
	if countLimitRejections(w.To) > 0 {
		return ""
	}
	return advice
}
