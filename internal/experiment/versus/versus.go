// Package versus advances two simulations in step, so that they can be compared at every moment.
package versus

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/tpviz/tpviz/internal/analysis/diagnose"
	"github.com/tpviz/tpviz/internal/analysis/metrics"
	"github.com/tpviz/tpviz/internal/sample"
)

// Side is the state of one simulation. It is never modified.
type Side struct {
	Model    *metrics.Model
	Findings []diagnose.Finding
	Ended    bool
}

// Frame is the state of both simulations at one simulated time.
type Frame struct {
	At    time.Duration
	Sides [2]Side
}

// Pair drives two sources whose Next advances by exactly its interval, as an unpaced simulation's
// does. It is not safe for concurrent use.
type Pair struct {
	at   time.Duration
	runs [2]run
}

type run struct {
	source    sample.Source
	sanitizer sample.Sanitizer
	model     *metrics.Model
	diagnoser *diagnose.Diagnoser
	ended     bool
}

// New returns a pair at time 0, and its first frame.
func New(ctx context.Context, sources [2]sample.Source) (*Pair, Frame, error) {
	p := new(Pair)
	for i, source := range sources {
		info := source.Info()
		p.runs[i] = run{source: source, sanitizer: sample.NewSanitizer(info.Topology), model: metrics.New(info), diagnoser: diagnose.New(info)}
	}
	frame, err := p.Advance(ctx, 0)
	return p, frame, err
}

// Send applies command to both simulations at the current simulated time.
func (p *Pair) Send(command sample.Command) (err error) {
	for i := range p.runs {
		if sendErr := p.runs[i].source.Send(command); sendErr != nil {
			err = errors.Join(err, fmt.Errorf("%c: %w", 'A'+i, sendErr))
		}
	}
	return err
}

// Advance simulates interval on both sides.
func (p *Pair) Advance(ctx context.Context, interval time.Duration) (Frame, error) {
	var frame Frame
	for i := range p.runs {
		r := &p.runs[i]
		next, err := r.source.Next(ctx, interval)
		switch {
		case errors.Is(err, io.EOF):
			r.ended = true
		case err != nil:
			return Frame{}, err
		default:
			next = r.sanitizer.Sanitize(next)
			r.model.Add(next)
			r.diagnoser.Add(next)
			p.at = max(p.at, next.At)
		}
		frame.Sides[i] = Side{Model: r.model.Snapshot(), Findings: r.diagnoser.Active(), Ended: r.ended}
	}
	frame.At = p.at
	return frame, nil
}
