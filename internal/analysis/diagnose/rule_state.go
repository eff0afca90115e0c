package diagnose

import "time"

// ruleState debounces one rule.
type ruleState struct {
	holds, active, fired    bool
	holdsSince, first, last time.Duration
	textUpdatedAt           time.Duration
	pool                    int // of the latest result
	displayed, worst        ruleResult
	heldCount               int // windows in which the rule held
}

// update records the latest result, which is nil if the rule does not hold. The rule becomes active after delay.
func (s *ruleState) update(result *ruleResult, now, delay time.Duration) {
	if result == nil {
		s.holds = false
		s.active = s.active && now-s.last < clearDelay
		return
	}
	if !s.holds {
		s.holds, s.holdsSince = true, now
	}
	s.heldCount++
	if !s.fired {
		s.first, s.last, s.worst = s.holdsSince, now, *result
	}
	if !s.active && now-s.holdsSince < delay {
		return
	}
	if result.severity >= s.worst.severity {
		s.worst = *result
	}
	if !s.active || now-s.textUpdatedAt >= textUpdateInterval {
		s.displayed, s.textUpdatedAt = *result, now
	}
	s.active, s.fired, s.last, s.pool = true, true, now, result.pool
}
