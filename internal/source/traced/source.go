// Package traced adds the exact schedule to the samples of any source that runs on this machine.
package traced

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/schedule"
)

// Source is a sample.Source that also accepts sample.Trace.
type Source struct {
	sample.Source
	isRequested atomic.Bool
	wasPaused   atomic.Bool // the source's clock has stood still since the last sample

	mu       sync.Mutex // Close may come during Next
	tracer   tracer
	isClosed bool
}

// Wrap returns source with tracing, which costs nothing until it is requested.
func Wrap(source sample.Source) *Source { return &Source{Source: source} }

// Send implements sample.Source.
func (s *Source) Send(command sample.Command) error {
	switch command.Type {
	case sample.Trace:
		s.isRequested.Store(command.Argument != 0)
		return nil
	case sample.Resume:
		s.wasPaused.Store(true)
	}
	return s.Source.Send(command)
}

// Next implements sample.Source.
func (s *Source) Next(ctx context.Context, interval time.Duration) (*sample.Sample, error) {
	original, err := s.Source.Next(ctx, interval)
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.wasPaused.Swap(false) {
		s.tracer.stop()
	}
	batch, unavailable := s.tracer.update(s.Info(), original, s.isRequested.Load() && !s.isClosed)
	if batch == nil && unavailable == nil {
		return original, nil
	}
	next := *original
	next.Schedule = batch
	if unavailable != nil {
		unavailable.Signal = "schedule"
		next.Unavailable = append(slices.Clip(next.Unavailable), *unavailable)
	}
	return &next, nil
}

// FlushSchedule stops tracing, and returns the schedule up to the last sample that the samples have
// not carried, or nil.
func (s *Source) FlushSchedule() *schedule.Batch {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.tracer.flush()
}

// Close implements sample.Source.
func (s *Source) Close() error {
	s.mu.Lock()
	s.isClosed = true
	s.tracer.stop()
	s.mu.Unlock()
	return s.Source.Close()
}
