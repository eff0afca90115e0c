// Package diagnose derives findings from samples: the causes of waiting, with evidence and advice.
//
// Each finding is one rule in its own file, and one line in rules.
package diagnose

import (
	"cmp"
	"fmt"
	"time"

	"github.com/tpviz/tpviz/internal/analysis/metrics"
	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/units"
)

// rules lists causes before their effects. Findings are reported in this order.
var rules = [...]rule{
	internalLimit,
	stopped,
	deadlock,
	quotaThrottled,
	gcPause,
	eventLoopBlocked,
	gilContention,
	retryStorm,
	resourceExhausted,
	convoy,
	notGrowing,
	starved,
	noisyNeighbor,
	imbalance,
	overshoot,
	churn,
	oversubscribed,
	unpinned,
	siblingContention,
	shortQueue,
	overloaded,
	headOfLine,
}

const (
	confirmDelay       = 200 * time.Millisecond // a rule must hold for this long to become active
	clearDelay         = time.Second            // and fail for this long to become inactive
	textUpdateInterval = time.Second            // an active finding's text changes at most this often, so that it is readable

	// MinRunTime is the shortest run in which every rule can fire.
	MinRunTime = time.Second
	// maxInterval is the longest time between samples at which a window still spans windowSpan.
	maxInterval = windowSpan / minIntervalCount
)

type rule struct {
	id, title string
	summary   string // a definition in under 50 columns

	// check applies to a source that observes tasks, and checkService to an uninstrumented process.
	// Either can be nil. They return nil if the rule does not hold.
	check, checkService func(*ruleWindow) *ruleResult

	// checkSample replaces check for exact counters, which need no window and no confirmation.
	checkSample func(previous, current *sample.Sample) *ruleResult
}

type ruleResult struct {
	evidence, advice string
	severity         float64 // orders the results of one rule; a report quotes the highest
	pool             int     // index of the affected pool, for a per-pool rule
	poolName         string  // empty if the result is about the whole process
	threadAdvice     threadAdvice
}

// threadAdvice is the direction in which a result's advice moves the thread count.
type threadAdvice int8

const (
	noMoreThreads threadAdvice = -1
	moreThreads   threadAdvice = 1
)

// Finding is a cause of waiting, its evidence and the advice. Its text is safe for a terminal.
type Finding struct {
	ID, Title        string
	Pool             string // the affected pool's name; empty if the finding is about the whole process
	Evidence, Advice string
	First, Last      time.Duration // the first and last detection, on the source's clock
	Active           bool
}

// Kind identifies one rule. Summary defines it in under 50 columns.
type Kind struct{ ID, Title, Summary string }

// ListKinds returns every possible finding, root causes first.
func ListKinds() []Kind {
	kinds := make([]Kind, len(rules))
	for i, rule := range rules {
		kinds[i] = Kind{rule.id, rule.title, rule.summary}
	}
	return kinds
}

// Diagnoser evaluates the rules on one source's samples. It is not safe for concurrent use.
type Diagnoser struct {
	window ruleWindow
	states [len(rules)]ruleState

	start       time.Duration // of the first sample
	previous    *sample.Sample
	windowCount int
	sparseTime  time.Duration // in intervals above maxInterval
}

// New returns a Diagnoser with no samples.
func New(info sample.Info) *Diagnoser {
	return &Diagnoser{window: ruleWindow{kind: info.Kind, pid: info.PID, machine: metrics.NewMachine(info.Topology)}}
}

// Add evaluates the rules on the next sanitized sample. A sample older than the previous one resets d.
func (d *Diagnoser) Add(s *sample.Sample) {
	w := &d.window
	if s == nil {
		return
	}
	now := s.At
	if d.previous != nil && now < d.previous.At {
		*d = Diagnoser{window: ruleWindow{kind: w.kind, pid: w.pid, machine: w.machine}}
	}
	if d.previous == nil {
		d.start = now
	}
	previous := cmp.Or(d.previous, s)
	hasWindow := w.add(s)
	d.previous = s
	if interval := now - previous.At; interval > maxInterval {
		d.sparseTime += interval
	}
	if hasWindow {
		d.windowCount++
	}
	for i := range rules {
		rule, state := &rules[i], &d.states[i]
		check := rule.check
		if w.isUninstrumented() {
			check = rule.checkService
		}
		switch {
		case rule.checkSample != nil:
			state.update(rule.checkSample(previous, s), now, 0)
		case hasWindow && check != nil:
			w.hysteresisActive, w.reportedPool = state.active, state.pool
			state.update(check(w), now, confirmDelay)
		}
	}
}

func (d *Diagnoser) getSpan() time.Duration {
	if d.previous == nil {
		return 0
	}
	return d.previous.At - d.start
}

// ExplainInconclusive returns why a finding can be missing from All, or "" if every rule was evaluated.
func (d *Diagnoser) ExplainInconclusive() string {
	span := d.getSpan()
	if span < MinRunTime {
		return fmt.Sprintf("the run is too short to judge (%s, where some findings need %s)", metrics.Seconds(span.Seconds()), MinRunTime)
	}
	if d.sparseTime > span/10 {
		return fmt.Sprintf("the samples are too far apart to judge %s of the run; use a --refresh of at most 500ms", units.FormatDuration(d.sparseTime))
	}
	return ""
}

// Active returns the active findings, root cause first, with their current evidence.
func (d *Diagnoser) Active() []Finding {
	return d.listFindings(func(c *ruleState) (ruleResult, bool) { return c.displayed, c.active })
}

// All returns every finding that has fired, root cause first, with its most severe evidence. A run under
// MinRunTime can end before a rule is confirmed, so there a rule that held in half the windows counts.
func (d *Diagnoser) All() []Finding {
	isShort := d.getSpan() < MinRunTime && d.windowCount > 0
	return d.listFindings(func(c *ruleState) (ruleResult, bool) {
		return c.worst, c.fired || isShort && 2*c.heldCount >= d.windowCount
	})
}

// listFindings replaces advice that contradicts an earlier finding's by a reference to that finding.
func (d *Diagnoser) listFindings(selectResult func(*ruleState) (ruleResult, bool)) []Finding {
	var findings []Finding
	titlesByAdvice := map[adviceScope]string{}
	for i := range d.states {
		state := &d.states[i]
		result, ok := selectResult(state)
		if !ok {
			continue
		}
		scope := adviceScope{result.poolName, result.threadAdvice}
		cause := cmp.Or(titlesByAdvice[adviceScope{scope.pool, -scope.advice}], titlesByAdvice[adviceScope{"", -scope.advice}])
		switch {
		case cause != "":
			result.advice = fmt.Sprintf("fix %q first, then check again before changing the thread count", cause)
		case scope.advice == 0:
		case rules[i].id == quotaThrottled.id: // a quota binds every pool
			titlesByAdvice[adviceScope{"", scope.advice}] = rules[i].title
		default:
			titlesByAdvice[scope] = rules[i].title
		}
		findings = append(findings, Finding{
			ID: rules[i].id, Title: rules[i].title, Pool: units.SanitizeText(result.poolName),
			Evidence: units.SanitizeText(result.evidence), Advice: units.SanitizeText(result.advice),
			First: state.first, Last: state.last, Active: state.active,
		})
	}
	return findings
}

type adviceScope struct {
	pool   string // empty for every pool
	advice threadAdvice
}
