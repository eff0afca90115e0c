package monitor

import (
	"context"
	"slices"
	"time"

	"github.com/tpviz/tpviz/internal/analysis/metrics"
	"github.com/tpviz/tpviz/internal/recording"
	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/schedule"
)

// The low digits of worker and CPU clocks are noise, as are task IDs at real speed, and would be half of a
// recording's size. They are dropped on entry, so that a run and its replay have the same values.
const (
	clockResolution      = sample.Nanos(time.Millisecond) // a percent of the usual interval
	taskStartResolution  = sample.Nanos(100 * time.Microsecond)
	minQuantizedInterval = 50 * time.Millisecond // between samples; closer ones, as in slow motion, stay exact
)

// sampleReader reads samples from a source, sanitizes them and quantizes their clocks.
type sampleReader struct {
	source    sample.Source
	sanitizer sample.Sanitizer
	previous  *sample.Sample
}

func (reader *sampleReader) next(ctx context.Context, interval time.Duration) (*sample.Sample, error) {
	s, err := reader.source.Next(ctx, interval)
	if err != nil {
		return nil, err
	}
	if reader.previous == nil {
		reader.sanitizer = sample.NewSanitizer(reader.source.Info().Topology)
	}
	s = reader.sanitizer.Sanitize(s)
	if reader.previous != nil && s.At-reader.previous.At >= minQuantizedInterval {
		s = quantizeClocks(reader.previous, s)
	}
	reader.previous = s
	return s, nil
}

// getMaxInterval returns a tenth of the time so far, and at least defaultRefresh. A run of any
// length then has enough samples for its findings, however long its refresh interval.
// It ends early at either bound of the arrival period, so that the means cover exactly that.
func (reader *sampleReader) getMaxInterval() time.Duration {
	if reader.previous == nil {
		return defaultRefresh
	}
	interval := max(reader.previous.At/10, defaultRefresh)
	if loads := reader.previous.Loads; len(loads) > 0 && loads[0].Arrivals != nil {
		period := loads[0].Arrivals.Periods[sample.RunScope]
		for _, bound := range []time.Duration{period.Start, period.End} {
			if bound > reader.previous.At {
				interval = min(interval, bound-reader.previous.At)
			}
		}
	}
	return interval
}

// readFinal reads one more sample after ctx was cancelled, so that the final interval is included.
func (reader *sampleReader) readFinal(ctx context.Context) (*sample.Sample, error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 200*time.Millisecond)
	defer cancel()
	return reader.next(ctx, 0)
}

func quantizeClocks(previous, exact *sample.Sample) *sample.Sample {
	s := *exact
	s.Workers, s.CPUs = slices.Clone(s.Workers), slices.Clone(s.CPUs)
	tracksTasks := slices.ContainsFunc(s.CPUs, func(c sample.CPU) bool { return len(c.Front) > 0 }) ||
		slices.ContainsFunc(s.Events, func(e sample.Event) bool { return e.Kind == sample.EventDecision })
	for baseline, w := range (metrics.Window{From: previous, To: &s}).Workers() {
		w.CPUTime, w.RunQueueWait = quantize(baseline.CPUTime, w.CPUTime, clockResolution), quantize(baseline.RunQueueWait, w.RunQueueWait, clockResolution)
		w.TaskStart = quantize(baseline.TaskStart, w.TaskStart, taskStartResolution)
		isLongTask := w.TaskStart >= 0 && s.At-time.Duration(w.TaskStart) > sample.LongTaskThreshold
		if !tracksTasks && !isLongTask {
			w.TaskID = sample.Unknown
		}
	}
	for i := range min(len(s.CPUs), len(previous.CPUs)) {
		s.CPUs[i].Busy = quantize(previous.CPUs[i].Busy, s.CPUs[i].Busy, clockResolution)
	}
	return &s
}

// quantize rounds now down to a multiple of resolution, but not below before. Unknown is preserved.
func quantize(before, now, resolution sample.Nanos) sample.Nanos {
	if now < 0 {
		return now
	}
	return max(now-now%resolution, min(before, now))
}

// closeRecording first stores the end of the schedule, which lags the samples of source under a quota.
func closeRecording(w *recording.Writer, source sample.Source, failure error) error {
	if w == nil {
		return nil
	}
	if tracer, ok := source.(interface{ FlushSchedule() *schedule.Batch }); ok {
		w.WriteSchedule(tracer.FlushSchedule())
	}
	return w.Close(failure)
}
