package learn

import (
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/tpviz/tpviz/internal/analysis/report"
	"github.com/tpviz/tpviz/internal/experiment/lesson"
	"github.com/tpviz/tpviz/internal/sample"
)

const noPrediction = -1

// lessonState holds this session's prediction and runs for one lesson.
type lessonState struct {
	*lesson.Lesson
	index      int // in the menu
	runner     *lesson.Runner
	prediction int
	explained  bool

	// The latest run of each variant. Atomic because Dashboard.Restart starts runs on another goroutine.
	runs []atomic.Pointer[lesson.MeasuredRun]
}

func newLessonState(index int, l *lesson.Lesson, host lesson.Host) *lessonState {
	return &lessonState{
		Lesson: l, index: index, runner: host.NewRunner(l.File), prediction: noPrediction,
		runs: make([]atomic.Pointer[lesson.MeasuredRun], len(l.File.Variants)),
	}
}

func (s *lessonState) findVariant(variant string) int {
	return slices.Index(s.File.VariantNames(), variant)
}

func (s *lessonState) startRun(variant string) (sample.Source, error) {
	run, err := s.runner.StartMeasuredRun(variant, s.listChartMetrics()...)
	if err != nil {
		return nil, err
	}
	s.runs[s.findVariant(variant)].Store(run)
	return run, nil
}

func (s *lessonState) listChartMetrics() (metrics []report.Metric) {
	for _, chart := range s.Charts {
		metrics = append(metrics, s.LookupMetric(chart))
	}
	return metrics
}

func (s *lessonState) clearRuns() {
	for i := range s.runs {
		s.runs[i].Store(nil)
	}
}

func (s *lessonState) collectResults() lesson.Results {
	results := make(lesson.Results, len(s.runs))
	for i := range s.runs {
		results[i] = s.runs[i].Load().Report()
	}
	return results
}

// findUnmeasuredVariant returns the first variant without a result, or -1.
func (s *lessonState) findUnmeasuredVariant() int { return slices.Index(s.collectResults(), nil) }

func (s *lessonState) formatHeading() string { return fmt.Sprintf("%d. %s", s.Number, s.Title) }
