package lesson

import (
	"context"
	"errors"
	"io"
	"sync/atomic"
	"time"

	"github.com/tpviz/tpviz/internal/analysis/report"
	"github.com/tpviz/tpviz/internal/sample"
)

// chartPointCount is the number of points in a scenario's duration, if samples are that frequent.
const chartPointCount = 50

// Point has the value of each charted metric over the interval that ends at End.
type Point struct {
	End    time.Duration
	Values []float64
}

// MeasuredRun is a source that builds its own report. It ends at twice the scenario's duration at the
// latest, so a variant that never drains does not hold up the lesson.
type MeasuredRun struct {
	sample.Source

	builder        *report.Builder
	duration       time.Duration
	isPastDeadline bool
	result         atomic.Pointer[report.Report]
	wasModified    atomic.Bool

	charts     []report.Metric
	points     []Point // read by other goroutines only once result is set
	pointStart *sample.Sample
}

func newMeasuredRun(source sample.Source, duration time.Duration, charts []report.Metric) *MeasuredRun {
	return &MeasuredRun{Source: source, builder: report.NewBuilder(source.Info()), duration: duration, charts: charts}
}

// Next implements sample.Source.
func (m *MeasuredRun) Next(ctx context.Context, interval time.Duration) (*sample.Sample, error) {
	if m.isPastDeadline {
		return nil, m.finishRun()
	}
	now, err := m.Source.Next(ctx, interval)
	if errors.Is(err, io.EOF) {
		return nil, m.finishRun()
	}
	if err != nil {
		return nil, err
	}
	m.builder.Add(now)
	m.addPoint(now)
	m.isPastDeadline = now.At >= 2*m.duration
	return now, nil
}

func (m *MeasuredRun) addPoint(now *sample.Sample) {
	if m.pointStart == nil {
		m.pointStart = now
	}
	if len(m.charts) == 0 || now.At-m.pointStart.At < max(m.duration/chartPointCount, 1) {
		return
	}
	point, intervalReport := Point{End: now.At}, report.Between(m.Info(), m.pointStart, now)
	for _, metric := range m.charts {
		point.Values = append(point.Values, metric.Read(intervalReport))
	}
	m.points, m.pointStart = append(m.points, point), now
}

// finishRun closes the source, so that no load runs while the learner reads.
func (m *MeasuredRun) finishRun() error {
	if err := m.Close(); err != nil {
		return err
	}
	m.result.Store(m.builder.Report())
	return io.EOF
}

// Send implements sample.Source.
func (m *MeasuredRun) Send(command sample.Command) error {
	err := m.Source.Send(command)
	if err == nil && (command.Type == sample.Set || command.Type == sample.Inject || command.Type == sample.SetQuota || command.Type == sample.SetPermits) {
		m.wasModified.Store(true)
	}
	return err
}

// Report returns nil until the run has ended, and for a nil run.
func (m *MeasuredRun) Report() *report.Report {
	if m == nil {
		return nil
	}
	return m.result.Load()
}

// ListPoints returns the charted metrics over time, or nil while Report does.
func (m *MeasuredRun) ListPoints() []Point {
	if m.Report() == nil {
		return nil
	}
	return m.points
}

// WasModified reports whether the learner changed or injected anything.
func (m *MeasuredRun) WasModified() bool { return m != nil && m.wasModified.Load() }
