// Package fit derives a scenario file from a recording of an attached service.
//
// An observer sees states and counters, never single tasks, so each time is a mean from Little's
// law: the mean number of workers in a state, divided by the rate of completions.
package fit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/tpviz/tpviz/internal/recording"
	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/units"
	"github.com/tpviz/tpviz/scenarios"
)

// ErrInsufficientEvidence is wrapped by the error for a recording that no scenario can be fitted to.
var ErrInsufficientEvidence = errors.New("no scenario can be fitted")

// WriteScenario writes the scenario for the samples from time from to time to, which is 0 for the end.
func WriteScenario(ctx context.Context, out io.Writer, log *recording.SampleLog, from, to time.Duration) error {
	var observed observation
	for cursor := log.NewCursor(log.Start); cursor.Number() < log.End; {
		s, err := cursor.Next()
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
		if to > 0 && s.At > to {
			break
		}
		if s.At >= from {
			observed.addSample(s)
		}
	}
	text, err := observed.formatScenario(log.Info)
	if err != nil {
		return err
	}
	_, err = io.WriteString(out, text)
	return err
}

func (o *observation) formatScenario(info sample.Info) (string, error) {
	if !info.Kind.Traits().Attached {
		return "", fmt.Errorf("%w: the recording is of the scenario %s, not of an attached service", ErrInsufficientEvidence, units.SanitizeText(info.Name))
	}
	models, omissions, err := o.fitPools()
	if err != nil {
		return "", err
	}
	text := o.formatFile(info, models, omissions)
	if _, err := scenarios.Parse("the fitted scenario", []byte(text)); err != nil {
		return "", fmt.Errorf("%w: %w", ErrInsufficientEvidence, err)
	}
	return text, nil
}

// fitPools returns the models of the pools, busiest first, and why each other active pool has none.
// It fails if the busiest executor has none: a scenario without it would hide the fault.
func (o *observation) fitPools() (models []poolModel, omissions []string, err error) {
	pools := slices.DeleteFunc(slices.Clone(o.pools), func(pool *poolObservation) bool { return !pool.isActiveExecutor() })
	slices.SortStableFunc(pools, func(a, b *poolObservation) int { return cmp.Compare(b.taskSeconds, a.taskSeconds) })
	for _, pool := range pools {
		missing := pool.findMissingEvidence()
		if len(models) == scenarios.MaxPools-1 { // one is kept for the other threads
			missing = fmt.Sprintf("a scenario has at most %d pools", scenarios.MaxPools)
		}
		switch {
		case missing == "":
			models = append(models, pool.fitModel(o.last.Resources))
		case len(models) == 0:
			return nil, nil, fmt.Errorf("%w to the busiest pool, %s: %s", ErrInsufficientEvidence, units.SanitizeText(pool.latest.Name), missing)
		default:
			omissions = append(omissions, pool.latest.Name+": "+missing)
		}
	}
	if len(models) == 0 {
		return nil, nil, fmt.Errorf("%w: %s", ErrInsufficientEvidence, o.explainMissingPools())
	}
	return models, omissions, nil
}

func (o *observation) explainMissingPools() string {
	if o.last == nil {
		return "the time range has no sample"
	}
	if slices.ContainsFunc(o.pools, (*poolObservation).isExecutor) {
		return "no pool ran a task; record the service under load"
	}
	reasons := []string{"the recording has threads, but no pool with a queue and a count of completed tasks"}
	for _, unavailable := range o.last.Unavailable {
		reasons = append(reasons, strings.TrimSuffix(unavailable.Signal+" was unavailable: "+unavailable.Reason+"; "+unavailable.Remedy, "; "))
	}
	return units.SanitizeText(strings.Join(reasons, "; "))
}
