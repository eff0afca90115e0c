package diagnose

import (
	"fmt"
	"time"
)

var stopped = rule{id: "stopped", title: "Stopped", summary: "a signal or a debugger stopped the process", checkService: func(w *ruleWindow) *ruleResult {
	// A tracer stops a thread briefly at each system call.
	if !w.holdsFor(300*time.Millisecond, func(s *sampleSummary) bool { return s.stoppedCount > 0 }) {
		return nil
	}
	now, pid := w.newest(), w.pid
	if now.stoppedCount < len(w.latest.Workers) {
		pid = now.stoppedTID
	}
	evidence := fmt.Sprintf("a signal or a debugger has stopped %d of %s", now.stoppedCount, formatCount(float64(len(w.latest.Workers)), "thread"))
	if now.acceptQueue > 0 {
		evidence += ", with " + formatCount(now.acceptQueue, "connection") + " in the accept queue"
	}
	return &ruleResult{evidence: evidence, advice: fmt.Sprintf("resume it with kill -CONT %d, or detach the debugger", pid), severity: float64(now.stoppedCount)}
}}
