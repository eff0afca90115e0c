package scenarios

import (
	"math"
	"regexp"
	"strings"

	"github.com/tpviz/tpviz/internal/units"
)

// Lesson is the teaching text of a scenario. It steps through the file's variants in order. Its text
// fields have one line per paragraph.
type Lesson struct {
	Title    string
	Claim    string // shown after the prediction
	Setup    string // the workload, in words
	Question string
	Choices  []string
	Answer   int // index in Choices

	Parameter string   // what the variants change: a setting's name, or any label
	Watch     []Metric // the first is the primary metric
	View      string   // the dashboard's view to start on; empty for the first
	Needs     Requirement
	MaxCPUs   int      // on a larger machine it runs on File.Machine, simulated; 0 for no limit
	Speed     float64  // simulated seconds per second; 0 for real time
	Charts    []Metric // drawn over time for each variant

	Explanation []TextSegment
	Explore     string // what to try next
	Expect      []Expectation
	Runtimes    []RuntimeNote
}

// RuntimeNote names the settings that match a lesson in one runtime.
type RuntimeNote struct{ Runtime, Text string }

// The keys of [lesson.runtimes] and their display names, in display order.
var (
	runtimeKeys  = []string{"java", "dotnet", "go", "tokio", "node"}
	runtimeNames = []string{"Java", ".NET", "Go", "Tokio", "Node"}
)

var defaultCharts = []Metric{{Name: "throughput"}, {Name: "queued-mean"}, {Name: "threads-mean"}}

// Requirement is what a lesson needs to run live. If it is unmet, the lesson is simulated.
type Requirement uint8

// The requirements.
const (
	NeedsNothing Requirement = iota
	NeedsLinux               // for its counts of context switches and run-queue wait
	NeedsQuota
	NeedsSimulator
)

// Metric names a metric of a report, such as "throughput" or "latency-p99:LOAD".
type Metric struct {
	Name string
	Line int // in the file, for the error about an unknown metric
}

// TextSegment is literal text followed, except in the last segment, by a metric placeholder.
type TextSegment struct {
	Text    string
	Variant int // index in File.Variants
	Metric  Metric
}

// Expectation is an assertion about a metric that verifies the lesson's claim.
type Expectation struct {
	Metric     Metric
	From, To   int // indexes in File.Variants; equal for Above and Below
	Comparison Comparison
	Amount     float64
	IsTime     bool // Amount was written as a duration, and is in seconds
}

// Comparison is the operator of an Expectation.
type Comparison string

// The comparisons.
const (
	Falls  Comparison = "falls"  // From is at least Amount times To
	Rises  Comparison = "rises"  // To is at least Amount times From
	Keeps  Comparison = "keeps"  // To is at least the share Amount of From
	Within Comparison = "within" // To differs from From by at most the share Amount
	Above  Comparison = "above"  // To is at least Amount
	Below  Comparison = "below"  // To is at most Amount
)

// Views are the names of the dashboard's views, in its order.
var Views = []string{"cores", "timeline", "topology", "steals", "throttling", "workers", "pools", "schedule"}

const (
	maxChoiceCount        = 6
	maxWatchedMetricCount = 6
	maxChartCount         = 3
	maxExpectationCount   = 64
)

func (f *validator) readLesson(table *node, variants []string) *Lesson {
	if table == nil {
		return nil
	}
	f.checkTable(table, "title", "claim", "setup", "question", "choices", "answer", "knob", "watch", "view", "needs",
		"max-cpus", "speed", "charts", "explanation", "explore", "expect", "runtimes")
	if len(variants) < 2 {
		f.fail(table, "a lesson needs at least two [[variant]] tables")
		return nil
	}
	l := &Lesson{
		Title:     f.readLine(f.requireKey(table, "title")),
		Claim:     f.readParagraphs(f.requireKey(table, "claim")),
		Setup:     f.readParagraphs(table.get("setup")),
		Question:  f.readParagraphs(f.requireKey(table, "question")),
		Parameter: f.readName(f.requireKey(table, "knob"), ""),
		View:      Views[f.readChoice(table.get("view"), Views...)],
		Needs:     Requirement(f.readChoice(table.get("needs"), "nothing", "linux", "quota", "simulator")),
		MaxCPUs:   f.readInteger(table.get("max-cpus"), 0, 1, math.MaxInt32),
		Explore:   f.readParagraphs(table.get("explore")),
	}
	for _, choice := range f.readList(f.requireKey(table, "choices"), maxChoiceCount) {
		l.Choices = append(l.Choices, f.readLine(choice))
	}
	for _, metric := range f.readList(f.requireKey(table, "watch"), maxWatchedMetricCount) {
		l.Watch = append(l.Watch, f.readMetric(metric))
	}
	for _, metric := range f.readList(table.get("charts"), maxChartCount) {
		l.Charts = append(l.Charts, f.readMetric(metric))
	}
	if len(l.Charts) == 0 {
		l.Charts = defaultCharts
	}
	if speed := table.get("speed"); speed != nil {
		l.Speed = f.readNumber(speed, 0.001, 1)
		if l.Needs != NeedsSimulator {
			f.fail(speed, `only the simulator has a speed; add needs = "simulator"`)
		}
	}
	f.checkTable(table.get("runtimes"), runtimeKeys...)
	for index, key := range runtimeKeys {
		if text := f.readLine(table.get("runtimes").get(key)); text != "" {
			l.Runtimes = append(l.Runtimes, RuntimeNote{Runtime: runtimeNames[index], Text: text})
		}
	}
	if len(l.Choices) < 2 || len(l.Watch) == 0 {
		f.fail(table, "expected at least two choices, and one metric to watch")
	}
	l.Answer = f.readInteger(f.requireKey(table, "answer"), 1, 1, len(l.Choices)) - 1
	l.Explanation = f.readTextSegments(f.requireKey(table, "explanation"), variants)
	for _, expectation := range f.readList(f.requireKey(table, "expect"), maxExpectationCount) {
		l.Expect = append(l.Expect, f.readExpectation(expectation, variants))
	}
	return l
}

func (f *validator) readMetric(n *node) Metric {
	if n == nil {
		return Metric{}
	}
	return Metric{Name: f.readLine(n), Line: n.line}
}

var placeholderPattern = regexp.MustCompile(`\{([^{}]*)\}`)

// readTextSegments splits the text of n at each {VARIANT.METRIC} placeholder.
func (f *validator) readTextSegments(n *node, variants []string) []TextSegment {
	var segments []TextSegment
	text, offset := f.readParagraphs(n), 0
	for _, match := range placeholderPattern.FindAllStringSubmatchIndex(text, -1) {
		variant, metric, ok := strings.Cut(text[match[2]:match[3]], ".")
		if !ok {
			f.fail(n, "expected a placeholder of the form {VARIANT.METRIC}, not %.60s", text[match[0]:match[1]])
		}
		segments = append(segments, TextSegment{
			Text:    text[offset:match[0]],
			Variant: f.readChoice(&node{key: n.key, line: n.line, text: variant}, variants...),
			Metric:  Metric{Name: strings.TrimSpace(metric), Line: n.line},
		})
		offset = match[1]
	}
	return append(segments, TextSegment{Text: text[offset:]})
}

func (f *validator) readExpectation(table *node, variants []string) Expectation {
	tests := []string{string(Falls), string(Rises), string(Keeps), string(Within), string(Above), string(Below)}
	f.checkTable(table, append([]string{"metric", "from", "to", "at"}, tests...)...)
	test := f.requireOneOf(table, tests...)
	e := Expectation{Metric: f.readMetric(f.requireKey(table, "metric")), Comparison: Comparison(test.key)}
	if e.Comparison == Above || e.Comparison == Below {
		f.rejectKeys(table, "is not valid with above or below; name the variant with at", "from", "to")
		e.From = f.readChoice(f.requireKey(table, "at"), variants...)
		e.To = e.From
		if d, err := units.ParseDuration(test.text); err == nil {
			e.Amount, e.IsTime = d.Seconds(), true
		} else {
			e.Amount = f.readNumber(test, 0, math.MaxInt64)
		}
		return e
	}
	f.rejectKeys(table, "is not valid in a comparison of two variants; use from and to", "at")
	e.From, e.To = f.readChoice(f.requireKey(table, "from"), variants...), f.readChoice(f.requireKey(table, "to"), variants...)
	if e.Comparison == Within || e.Comparison == Keeps {
		e.Amount = f.readFraction(test, 0, 1)
	} else {
		e.Amount = f.readNumber(test, 1, 1e9)
	}
	return e
}
