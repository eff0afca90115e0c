// Package lesson runs a course: it measures each lesson's variants, checks the lesson's expectations
// against the reports, evaluates the challenge's goal and stores the learner's progress.
package lesson

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/tpviz/tpviz/internal/analysis/report"
	"github.com/tpviz/tpviz/internal/units"
	"github.com/tpviz/tpviz/scenarios"
)

// Lesson is a scenario with teaching text whose metrics all exist.
type Lesson struct {
	*scenarios.Lesson
	File   *scenarios.File
	Number int // in its course

	metrics map[string]report.Metric
}

// Results holds the report of each variant, or nil for one that has not run.
type Results []*report.Report

// New checks the metrics that a file's lesson names.
func New(file *scenarios.File) (*Lesson, error) {
	l := &Lesson{Lesson: file.Lesson, File: file, metrics: map[string]report.Metric{}}
	references := slices.Concat(l.Watch, l.Charts)
	for _, segment := range l.Explanation[:len(l.Explanation)-1] {
		references = append(references, segment.Metric)
	}
	for _, e := range l.Expect {
		references = append(references, e.Metric)
	}
	parts := listPartNames(file)
	for _, m := range references {
		metric, err := resolveMetric(m.Name, parts)
		if err != nil {
			return nil, &scenarios.Error{File: file.Path, Line: m.Line, Problem: err.Error()}
		}
		l.metrics[m.Name] = metric
	}
	for _, e := range l.Expect {
		if problem := l.checkBound(e); problem != "" {
			return nil, &scenarios.Error{File: file.Path, Line: e.Metric.Line, Key: string(e.Comparison), Problem: problem}
		}
	}
	return l, nil
}

// checkBound returns an error message if e's bound is not in its metric's unit, or "".
func (l *Lesson) checkBound(e scenarios.Expectation) string {
	metric := l.LookupMetric(e.Metric)
	switch isTime := metric.Unit == report.Milliseconds || metric.Unit == report.Seconds; {
	case e.Comparison != scenarios.Above && e.Comparison != scenarios.Below, e.Amount == 0, isTime == e.IsTime:
		return ""
	case isTime:
		return fmt.Sprintf(`a bound on %s needs a unit, as in "20ms"`, metric.Name)
	}
	return metric.Name + " is not a time; expected a number"
}

func resolveMetric(name string, parts []string) (report.Metric, error) {
	base, part, narrowed := strings.Cut(name, ":")
	if _, err := report.LookupMetric(base); err != nil {
		return report.Metric{}, fmt.Errorf("%.60q is not a metric; %s", base, scenarios.SuggestName(base, report.MetricNames()))
	}
	if narrowed && !slices.Contains(parts, strings.ToLower(strings.TrimSpace(part))) {
		return report.Metric{}, fmt.Errorf("%.60q is not a load or a pool; %s", part, scenarios.SuggestName(part, parts))
	}
	return report.LookupMetric(name)
}

// listPartNames returns the load and pool names of all variants.
func listPartNames(file *scenarios.File) []string {
	var names []string
	for _, variant := range file.Variants {
		for _, name := range variant.Parts {
			names = append(names, strings.ToLower(name))
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// LookupMetric returns one of the metrics that the lesson names.
func (l *Lesson) LookupMetric(m scenarios.Metric) report.Metric { return l.metrics[m.Name] }

// ReadMetric returns the value of m in r, or NaN if r is nil.
func (l *Lesson) ReadMetric(m scenarios.Metric, r *report.Report) float64 {
	if r == nil {
		return math.NaN()
	}
	return l.LookupMetric(m).Read(r)
}

// FormatMetric returns the value of m in r, formatted for display.
func (l *Lesson) FormatMetric(m scenarios.Metric, r *report.Report) string {
	if r == nil {
		return units.Unknown
	}
	return l.LookupMetric(m).FormatFrom(r)
}
