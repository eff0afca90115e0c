// Package sweep runs a scenario once for each value of one or two settings, and recommends one.
package sweep

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tpviz/tpviz/internal/analysis/report"
	"github.com/tpviz/tpviz/internal/setting"
	"github.com/tpviz/tpviz/internal/units"
	"github.com/tpviz/tpviz/scenarios"
)

// MaxRuns is the maximum number of runs in one sweep.
const MaxRuns = 1024

// Sweep is a plan and, once it has run, its results.
type Sweep struct {
	Axes []Axis
	Goal Goal
	Runs []Run // in lexicographic order of their axis values
}

// Run is one combination of values.
type Run struct {
	Values    []Value             // parallel to the axes
	Label     string              // such as "active-limit 2"
	Overrides scenarios.Overrides // the sweep's fixed overrides, with Values applied
	Report    *report.Report      // nil until it has run to its end
}

// Plan lists the runs of every combination. fixed holds the overrides that all runs share.
func Plan(axes []Axis, fixed scenarios.Overrides, goal Goal) (*Sweep, error) {
	switch {
	case len(axes) == 0:
		return nil, errors.New("say what to vary, such as --vary active-limit=1,2,4")
	case len(axes) > 2:
		return nil, fmt.Errorf("one or two settings can be varied, not %d", len(axes))
	case len(axes) == 2 && units.NormalizeKey(axes[0].Name) == units.NormalizeKey(axes[1].Name):
		return nil, fmt.Errorf("%s is varied twice: list its values in one --vary", axes[0].Name)
	case len(axes) == 2 && len(axes[0].Values)*len(axes[1].Values) > MaxRuns:
		return nil, errTooManyRuns
	}
	runs := []Run{{Overrides: fixed}}
	for _, axis := range axes {
		_, isFixed := fixed.Settings[axis.Setting]
		if isFixed && axis.isSetting() && axis.Pool == "" || axis.IsQuota() && fixed.Quota > 0 {
			return nil, fmt.Errorf("%s is both varied and fixed by --%[1]s", axis.Name)
		}
		var combinations []Run
		for _, run := range runs {
			for _, value := range axis.Values {
				combinations = append(combinations, run.withValue(axis, value))
			}
		}
		runs = combinations
	}
	// Varying both min-threads and max-threads can give invalid combinations, which are skipped.
	var firstError error
	runs = slices.DeleteFunc(runs, func(r Run) bool {
		err := r.checkSettings()
		firstError = cmp.Or(firstError, err)
		return err != nil
	})
	if len(runs) == 0 || len(axes) == 1 && firstError != nil {
		return nil, firstError
	}
	return &Sweep{Axes: axes, Goal: goal, Runs: runs}, nil
}

func (r Run) withValue(axis Axis, value Value) Run {
	r.Values = append(slices.Clone(r.Values), value)
	r.Label = strings.TrimPrefix(r.Label+", "+axis.Name+" "+value.Text, ", ")
	r.Overrides = axis.Apply(r.Overrides, value)
	return r
}

// Apply returns a copy of overrides in which the axis has value.
func (a Axis) Apply(overrides scenarios.Overrides, value Value) scenarios.Overrides {
	pool := units.NormalizeKey(a.Pool)
	switch {
	case a.IsQuota():
		overrides.Quota = value.Number
	case a.Resource != "":
		overrides.Permits = cloneWithEntry(overrides.Permits, a.Resource, int(value.Number))
	case pool != "":
		settings := cloneWithEntry(overrides.PoolSettings[pool], a.Setting, setting.Value(value.Number))
		overrides.PoolSettings = cloneWithEntry(overrides.PoolSettings, pool, settings)
	default:
		overrides.Settings = cloneWithEntry(overrides.Settings, a.Setting, setting.Value(value.Number))
	}
	return overrides
}

func cloneWithEntry[M ~map[K]V, K comparable, V any](original M, key K, value V) M {
	clone := M{}
	maps.Copy(clone, original)
	clone[key] = value
	return clone
}

// checkSettings returns an error if the overrides of any pool contradict each other.
func (r Run) checkSettings() error {
	_, err := setting.Resolve(r.Overrides.Settings, setting.Machine{CPUs: 1})
	for _, poolSettings := range r.Overrides.PoolSettings {
		merged := setting.Overrides{}
		maps.Copy(merged, r.Overrides.Settings)
		maps.Copy(merged, poolSettings)
		_, poolErr := setting.Resolve(merged, setting.Machine{CPUs: 1})
		err = cmp.Or(err, poolErr)
	}
	return err
}

// Execute performs the runs sequentially, since live runs would interfere. It stops at the first error or
// when ctx is cancelled, and keeps the finished runs.
func (s *Sweep) Execute(ctx context.Context, run func(ctx context.Context, index int) (*report.Report, error)) error {
	for i := range s.Runs {
		r, err := run(ctx, i)
		if ctx.Err() != nil {
			return fmt.Errorf("interrupted after %d of %d runs", i, len(s.Runs))
		}
		if err != nil {
			return fmt.Errorf("%s: %w", s.Runs[i].Label, err)
		}
		s.Runs[i].Report = r
	}
	return nil
}

// FinishedRuns returns the runs that have a report.
func (s *Sweep) FinishedRuns() []Run {
	if i := slices.IndexFunc(s.Runs, func(r Run) bool { return r.Report == nil }); i >= 0 {
		return s.Runs[:i]
	}
	return s.Runs
}
