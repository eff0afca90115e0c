package cli

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tpviz/tpviz/internal/analysis/report"
	"github.com/tpviz/tpviz/internal/experiment/lesson"
	"github.com/tpviz/tpviz/internal/sample"
)

// lessonCheck is the result of learn --check for one lesson, or one case of the challenge.
type lessonCheck struct {
	Lesson           string               `json:"lesson"`
	Source           sample.Kind          `json:"source"`
	SimulationReason string               `json:"why_simulated,omitempty"`
	Expectations     []lesson.CheckResult `json:"expectations"`

	table string // of the watched metrics
}

// checkCourse checks the course's lessons or, if it has none, the cases of its challenge.
func checkCourse(cmd *cobra.Command, host lesson.Host, course *lesson.Course, asJSON bool) error {
	progress, noun := progressLine{writer: cmd.ErrOrStderr()}, "lessons"
	var measurements []func() (lessonCheck, error)
	for _, l := range course.Lessons {
		measurements = append(measurements, func() (lessonCheck, error) { return checkLesson(cmd.Context(), host, l, &progress) })
	}
	if len(course.Lessons) == 0 {
		noun = "cases"
		for _, c := range course.Cases {
			measurements = append(measurements, func() (lessonCheck, error) { return checkCase(cmd.Context(), host, c, &progress) })
		}
	}
	var checks []lessonCheck
	var failed []string
	for _, measure := range measurements {
		check, err := measure()
		progress.clear()
		if err != nil {
			return err
		}
		checks = append(checks, check)
		if slices.ContainsFunc(check.Expectations, lesson.CheckResult.Failed) {
			failed = append(failed, check.Lesson)
		}
		if !asJSON {
			if _, err := io.WriteString(cmd.OutOrStdout(), check.formatText()); err != nil {
				return err
			}
		}
	}
	var err error
	if asJSON {
		err = writeJSON(cmd.OutOrStdout(), checks)
	} else {
		_, err = fmt.Fprintf(cmd.OutOrStdout(), "%d of %d %s hold.\n", len(checks)-len(failed), len(checks), noun)
	}
	if len(failed) > 0 {
		return fmt.Errorf("did not show what it claims: %s", strings.Join(failed, ", "))
	}
	return err
}

func checkLesson(ctx context.Context, host lesson.Host, l *lesson.Lesson, progress *progressLine) (lessonCheck, error) {
	runner := host.NewRunner(l.File)
	results, err := runner.MeasureVariants(ctx, func(variant string, current *sample.Sample) { progress.showRun(l.File.Name+" "+variant, current) })
	if err != nil {
		return lessonCheck{}, fmt.Errorf("%s: %w", l.File.Name, err)
	}
	return lessonCheck{
		Lesson: l.File.Name, Source: results[0].Source, SimulationReason: runner.SimulationReason(),
		Expectations: l.CheckExpectations(results), table: report.FormatTable(l.FormatTable(results)),
	}, nil
}

func checkCase(ctx context.Context, host lesson.Host, c lesson.Case, progress *progressLine) (lessonCheck, error) {
	results, expectations, err := host.CheckCase(ctx, c, func(current *sample.Sample) { progress.showRun(c.GetID(), current) })
	if err != nil {
		return lessonCheck{}, fmt.Errorf("%s: %w", c.GetID(), err)
	}
	return lessonCheck{Lesson: c.GetID(), Source: results[0].Source, SimulationReason: host.NewRunner(c.File).SimulationReason(), Expectations: expectations}, nil
}

func (c lessonCheck) formatText() string {
	sourceLabel := "LIVE"
	if c.Source.Traits().Simulated {
		sourceLabel = strings.TrimSuffix("SIMULATED: "+c.SimulationReason, ": ")
	}
	var text strings.Builder
	fmt.Fprintf(&text, "%s, %s\n%s", c.Lesson, sourceLabel, c.table)
	for _, v := range c.Expectations {
		mark := "FAILS"
		if v.Holds {
			mark = "holds"
		} else if v.Unknown {
			mark = "?    "
		}
		fmt.Fprintf(&text, "  %s %s %s: %s\n", mark, v.Metric, v.Expected, v.Measured)
	}
	return text.String() + "\n"
}
