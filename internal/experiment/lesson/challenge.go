package lesson

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/tpviz/tpviz/internal/analysis/report"
	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/scenarios"
)

// Case is one unhealthy pool of the challenge.
type Case struct {
	File *scenarios.File
	scenarios.Variant
}

// GetID returns the case's name within its course.
func (c Case) GetID() string { return c.File.Name + "/" + c.Name }

// A case is resolved once it has met the goal for GoalTime.
const (
	GoalLatency = 100 * time.Millisecond // at p99
	GoalTime    = 3 * time.Second

	// minSheddingUtilization is the share of the CPUs from which the goal allows rejections.
	minSheddingUtilization = 0.8
)

// MeetsGoal reports whether r met the latency goal, and lost tasks only if the CPUs were saturated.
func MeetsGoal(r *report.Report) bool {
	isSaturated := float64(r.CPUsUsed) >= minSheddingUtilization*float64(r.CPUs)
	return r.Tasks.Completed > 0 && (r.Tasks.Rejected+r.Tasks.Cancelled == 0 || isSaturated) &&
		r.Latency.P99 <= report.NullableFloat(GoalLatency.Milliseconds())
}

// CheckCase verifies that c misses the goal, and meets it with its fix.
func (h Host) CheckCase(ctx context.Context, c Case, progress func(*sample.Sample)) (Results, []CheckResult, error) {
	var results Results
	var checks []CheckResult
	for index, file := range []*scenarios.File{c.File, c.File.ApplyFix(c.Variant)} {
		r, err := h.NewRunner(file).measureVariant(ctx, c.Name, progress)
		if err != nil {
			return nil, nil, err
		}
		results = append(results, r)
		checks = append(checks, CheckResult{
			Metric:   "goal",
			Expected: []string{"missed without the fix", "met with the fix"}[index],
			Measured: fmt.Sprintf("latency p99 %s, %s rejected", report.Milliseconds.Format(float64(r.Latency.P99)), report.Number.Format(float64(r.Tasks.Rejected))),
			Holds:    MeetsGoal(r) == (index == 1),
		})
	}
	return results, checks, nil
}

// Anonymous hides which scenario and variant a source runs, and the limit that its events name.
type Anonymous struct{ sample.Source }

// Info implements sample.Source.
func (a Anonymous) Info() sample.Info {
	info := a.Source.Info()
	info.Name, info.Variant = "challenge", ""
	return info
}

// Next implements sample.Source.
func (a Anonymous) Next(ctx context.Context, interval time.Duration) (*sample.Sample, error) {
	next, err := a.Source.Next(ctx, interval)
	if err != nil {
		return nil, err
	}
	anonymous := *next
	anonymous.Events = slices.Clone(next.Events)
	for i, event := range anonymous.Events {
		if event.Kind == sample.EventBlocked {
			anonymous.Events[i].Text = "" // why no filler was released
		}
	}
	return &anonymous, nil
}
