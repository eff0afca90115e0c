package lesson

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/tpviz/tpviz/internal/analysis/report"
	"github.com/tpviz/tpviz/scenarios"
)

func parseLessonWithExpectation(expectation string) (*Lesson, error) {
	file, err := scenarios.Parse("mine.toml", fmt.Appendf(nil, `load = { name = "api", rate = 1, steps = [] }
variant = [{ name = "a" }, { name = "b" }]
[lesson]
title = "t"
claim = "c"
question = "q"
choices = ["x", "y"]
answer = 1
knob = "k"
watch = "throughput"
explanation = "{a.throughput:API}"
expect = { %s }`, expectation))
	if err != nil {
		return nil, err
	}
	return New(file)
}

func TestComparisonsAtAndPastTheirBounds(t *testing.T) {
	for _, c := range []struct {
		test         string
		holds, fails float64 // variant b's value, when a's is 100
	}{
		{`from = "a", to = "b", falls = 4`, 25, 26},
		{`from = "a", to = "b", rises = 2`, 200, 199},
		{`from = "a", to = "b", keeps = 0.5`, 50, 49},
		{`from = "a", to = "b", within = "10%"`, 110, 89},
		{`at = "b", above = "20ms"`, 20, 19},
		{`at = "b", below = "1s"`, 1000, 1001},
	} {
		l, err := parseLessonWithExpectation(`metric = "latency-p99", ` + c.test)
		if err != nil {
			t.Fatal(err)
		}
		check := func(second float64) CheckResult {
			a, b := new(report.Report), new(report.Report)
			a.Latency.P99, b.Latency.P99 = 100, report.NullableFloat(second)
			return l.CheckExpectations(Results{a, b})[0]
		}
		if unknown := check(math.NaN()); !check(c.holds).Holds || !check(c.fails).Failed() || unknown.Holds || unknown.Failed() {
			t.Errorf("%s: %+v, %+v, %+v", c.test, check(c.holds), check(c.fails), unknown)
		}
	}
}

func TestInvalidLessonErrorHasLineAndSuggestion(t *testing.T) {
	for expectation, expected := range map[string]string{
		`metric = "latncy-p99", at = "a", above = 1`:     `did you mean "latency-p99"?`,
		`metric = "throughput:apj", at = "a", above = 1`: `did you mean "api"?`,
		`metric = "throughput", at = "c", above = 1`:     "expected a or b",
		`metric = "throughput", at = "a", falls = 2`:     "use from and to",
		`metric = "latency-p99", at = "a", above = 20`:   "needs a unit",
		`metric = "throughput", at = "a", above = "1s"`:  "is not a time",
	} {
		if _, err := parseLessonWithExpectation(expectation); err == nil || !strings.HasPrefix(err.Error(), "mine.toml:12:") || !strings.Contains(err.Error(), expected) {
			t.Errorf("%s: actual %v, expected %s", expectation, err, expected)
		}
	}
}

func TestLowerBoundSatisfiesOnlyMinimumExpectations(t *testing.T) {
	for test, expected := range map[string]bool{
		`from = "a", to = "b", rises = 2`: true, `at = "b", above = "20ms"`: true,
		`from = "b", to = "a", falls = 2`: true, `at = "b", below = "1s"`: false,
		`from = "a", to = "b", within = "100%"`: false,
	} {
		l, err := parseLessonWithExpectation(`metric = "latency-p99", ` + test)
		if err != nil {
			t.Fatal(err)
		}
		a, b := new(report.Report), new(report.Report)
		a.Latency.P99, b.Latency = 100, report.DurationSummary{P99: 200, LowerBounds: []string{"p99"}}
		if result := l.CheckExpectations(Results{a, b})[0]; result.Holds != expected || !strings.Contains(result.Measured, ">200ms") {
			t.Errorf("%s: %+v, expected Holds to be %v", test, result, expected)
		}
	}
}
