package monitor

import (
	"cmp"
	"context"
	"errors"
	"io"
	"time"

	"github.com/tpviz/tpviz/internal/analysis/report"
	"github.com/tpviz/tpviz/internal/recording"
	"github.com/tpviz/tpviz/internal/sample"
)

// RunOptions configure a run without a screen.
type RunOptions struct {
	Refresh  time.Duration // between samples; 0 is 100 ms
	Duration time.Duration // on the source's clock; 0 is until the source ends
	Record   *recording.Writer
	Progress func(*sample.Sample) // if not nil, sees each sample
}

// Run follows a source until it ends, Duration has passed or ctx is cancelled, and reports on it.
// It closes the recording but not the source. If either fails it returns the report of what was
// seen, and the error; a failed recording does not stop the run.
func Run(ctx context.Context, source sample.Source, options RunOptions) (*report.Report, error) {
	builder, reader := report.NewBuilder(source.Info()), sampleReader{source: source}
	if options.Record != nil && options.Record.StoresSchedule {
		setSourceTracing(source, true)
	}
	var failure error
	for interval := cmp.Or(options.Refresh, defaultRefresh); interval > 0; {
		s, err := reader.next(ctx, min(interval, reader.getMaxInterval()))
		if ctx.Err() != nil {
			interval = 0
			if err != nil {
				s, err = reader.readFinal(ctx)
			}
		}
		if err != nil {
			if ctx.Err() == nil && !errors.Is(err, io.EOF) {
				failure = err
			}
			break
		}
		builder.Add(s)
		if options.Record != nil {
			_ = options.Record.Write(s) // Close returns the failure too
		}
		if options.Progress != nil {
			options.Progress(s)
		}
		if options.Duration > 0 {
			interval = min(interval, options.Duration-s.At)
		}
	}
	return builder.Report(), errors.Join(failure, closeRecording(options.Record, source, failure))
}

// Summarize returns the report of the run, or the partial run, in log.
func Summarize(ctx context.Context, log *recording.SampleLog) (*report.Report, error) {
	builder, needsBaseline := report.NewBuilder(log.Info), log.Partial
	for s, err := range log.All() {
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return nil, err
		}
		if needsBaseline {
			builder, needsBaseline = report.NewBuilderFrom(log.Info, s), false
		} else {
			builder.Add(s)
		}
	}
	return builder.Report(), nil
}
