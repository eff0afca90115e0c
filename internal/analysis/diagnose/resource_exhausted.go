package diagnose

import (
	"cmp"
	"fmt"

	"github.com/tpviz/tpviz/internal/analysis/metrics"
	"github.com/tpviz/tpviz/internal/sample"
)

var resourceExhausted = rule{
	id: "resource-exhausted", title: "Resource exhausted", summary: "workers queue for a semaphore's permits",
	check: checkEachPool(checkResource), checkService: checkEachPool(checkResource),
}

func checkResource(p poolWindow) *ruleResult {
	wait, waiters := p.findDominantWait(matchReasons(sample.WaitSemaphore))
	if !p.reaches(waiters, max(2, 0.3*p.computePoolMean(getBusy))) || !p.mostlyHasWaiters(wait.key(), 1) {
		return nil
	}
	resource, previous := findResource(p.To, wait.Target), findResource(p.From, wait.Target)
	// Idle consumers also wait on a semaphore. They have no known permit count, and nothing queues or completes.
	if resource.Permits < 0 && !(p.getMeanBacklog() >= 1) && !(p.getMetrics().Tasks.Completed > 0) {
		return nil
	}
	evidence := fmt.Sprintf("%s for a permit of %s",
		formatWaiters(waiters, max(waiters, p.computePoolMean(getBusy)), "busy worker"), cmp.Or(wait.Target, "a semaphore"))
	limit := "its permit count"
	if resource.Permits >= 0 {
		evidence += ", which has " + formatCount(float64(resource.Permits), "permit")
		limit = formatSetting(sample.RuntimeSetting{Name: cmp.Or(resource.LimitName, "its permits"), Value: resource.Permits})
	}
	if holdTime := metrics.Ratio(metrics.Delta(previous.Held, resource.Held)/1e9, metrics.Delta(previous.Acquired, resource.Acquired)); holdTime > 0 {
		evidence += fmt.Sprintf(", each held for %s", metrics.Seconds(holdTime))
	}
	if p.current().backlog >= 1 {
		evidence += "; " + p.describeBacklog()
	}
	return &ruleResult{
		evidence: evidence, severity: waiters, threadAdvice: noMoreThreads,
		advice: "raise " + limit + " if what it guards has spare capacity, or hold each permit for less time: more threads will not help",
	}
}

var unknownResource = sample.NewUnknown[sample.Resource]()

func findResource(s *sample.Sample, name string) sample.Resource {
	for _, resource := range s.Resources {
		if resource.Name == name {
			return resource
		}
	}
	return unknownResource
}
