package lesson

import (
	"fmt"
	"math"

	"github.com/tpviz/tpviz/internal/analysis/report"
	"github.com/tpviz/tpviz/internal/units"
	"github.com/tpviz/tpviz/scenarios"
)

// CheckResult says whether one expectation held.
type CheckResult struct {
	Metric   string `json:"metric"`
	Expected string `json:"expected"`
	Measured string `json:"measured"`
	Holds    bool   `json:"holds"`

	// Unknown is set if the system does not measure the metric. The expectation then neither holds nor fails.
	Unknown bool `json:"unknown"`
}

// Failed reports whether the measurement contradicts the lesson.
func (result CheckResult) Failed() bool { return !result.Holds && !result.Unknown }

// CheckExpectations compares the results with each of the lesson's expectations.
func (l *Lesson) CheckExpectations(results Results) []CheckResult {
	var checks []CheckResult
	for _, e := range l.Expect {
		checks = append(checks, l.checkExpectation(e, results))
	}
	return checks
}

func (l *Lesson) checkExpectation(e scenarios.Expectation, results Results) CheckResult {
	metric := l.LookupMetric(e.Metric)
	from, to := l.ReadMetric(e.Metric, results[e.From]), l.ReadMetric(e.Metric, results[e.To])
	fromName, toName := l.File.Variants[e.From].Name, l.File.Variants[e.To].Name
	result := CheckResult{
		Metric:   metric.Name,
		Expected: fmt.Sprintf("%s %gx from %s to %s", e.Comparison, e.Amount, fromName, toName),
		Measured: l.FormatMetric(e.Metric, results[e.From]) + " to " + l.FormatMetric(e.Metric, results[e.To]),
		Unknown:  math.IsNaN(from) || math.IsNaN(to),
	}
	switch e.Comparison {
	case scenarios.Falls:
		result.Holds = from > to && from >= e.Amount*to
	case scenarios.Rises:
		result.Holds = to > from && to >= e.Amount*from
	case scenarios.Keeps:
		result.Holds = to >= e.Amount*from
		result.Expected = fmt.Sprintf("keeps %s from %s to %s", units.FormatPercent(e.Amount), fromName, toName)
	case scenarios.Within:
		result.Holds = math.Abs(to-from) <= e.Amount*from
		result.Expected = fmt.Sprintf("within %s from %s to %s", units.FormatPercent(e.Amount), fromName, toName)
	case scenarios.Above, scenarios.Below:
		bound, relation := e.Amount, "at least"
		if metric.Unit == report.Milliseconds {
			bound *= 1000
		}
		result.Holds = to >= bound
		if e.Comparison == scenarios.Below {
			result.Holds, relation = to <= bound, "at most"
		}
		result.Expected, result.Measured = fmt.Sprintf("%s %s at %s", relation, metric.Format(bound), toName), l.FormatMetric(e.Metric, results[e.To])
	}
	if result.Holds && dependsOnLowerBound(e, metric, results) {
		result.Holds = false
	}
	return result
}

// dependsOnLowerBound reports whether e needs an upper bound on a value that has only a lower bound.
func dependsOnLowerBound(e scenarios.Expectation, metric report.Metric, results Results) bool {
	isLowerBound := func(variant int) bool { return results[variant] != nil && metric.IsLowerBound(results[variant]) }
	switch e.Comparison {
	case scenarios.Falls, scenarios.Below:
		return isLowerBound(e.To)
	case scenarios.Rises, scenarios.Keeps:
		return isLowerBound(e.From)
	case scenarios.Within:
		return isLowerBound(e.From) || isLowerBound(e.To)
	}
	return false
}

// FormatTable returns a header of variant names and one row for each metric in l.Watch.
func (l *Lesson) FormatTable(results Results) [][]string {
	rows := [][]string{append([]string{""}, l.File.VariantNames()...)}
	for _, m := range l.Watch {
		row := []string{l.LookupMetric(m).Label}
		for _, r := range results {
			row = append(row, l.FormatMetric(m, r))
		}
		rows = append(rows, row)
	}
	return rows
}
