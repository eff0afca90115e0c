package monitor

import (
	"context"
	"errors"
	"io"
	"reflect"
	"time"

	"github.com/tpviz/tpviz/internal/analysis/diagnose"
	"github.com/tpviz/tpviz/internal/analysis/metrics"
	"github.com/tpviz/tpviz/internal/sample"
)

// followSource ingests samples until the source ends or ctx is cancelled.
func (m *Monitor) followSource(ctx context.Context) {
	diagnoser, reader, lastArrival := diagnose.New(m.info), sampleReader{source: m.source}, time.Now()
	for {
		previous := reader.previous
		s, err := reader.next(ctx, m.refresh)
		if err != nil {
			if ctx.Err() == nil {
				m.handleSourceEnd(err)
			}
			return
		}
		if previous != nil && s.At == previous.At && reflect.DeepEqual(s, previous) {
			continue // a paused simulation
		}
		if m.recorder != nil {
			err := m.recorder.Write(s)
			m.reportRecordingError(err)
		}
		diagnoser.Add(s)
		// A pause of the source, or of this whole process, must not age the history.
		elapsed := min(time.Since(lastArrival), 2*m.refresh)
		lastArrival = time.Now()
		m.ingestSample(s, diagnoser.Active(), elapsed)
	}
}

func (m *Monitor) ingestSample(s *sample.Sample, active []diagnose.Finding, elapsed time.Duration) {
	m.updateView(func(v *View) bool {
		if m.liveModel == nil {
			m.liveModel = metrics.New(m.info)
		}
		m.liveModel.Add(s)
		if s.Schedule != nil {
			v.Schedule = v.Schedule.Add(s.Schedule)
		}
		if err := m.history.Add(s, elapsed); err != nil {
			v.Notice = Notice{Seq: v.Notice.Seq + 1, Text: "history: " + err.Error(), Failed: true}
		}
		v.Oldest, v.Newest = m.history.Oldest(), s.At
		m.index.add(s, active)
		m.index.dropBefore(v.Oldest)
		return m.isLive
	})
}

func (m *Monitor) handleSourceEnd(err error) {
	if errors.Is(err, io.EOF) {
		err = nil
	}
	m.reportRecordingError(closeRecording(m.recorder, m.source, err))
	m.fail(err)
}

func (m *Monitor) reportRecordingError(err error) {
	m.updateView(func(v *View) bool {
		if err == nil || v.RecordErr != nil {
			return false
		}
		v.RecordErr, v.Notice = err, Notice{Seq: v.Notice.Seq + 1, Text: err.Error(), Failed: true}
		return true
	})
}

// maxIndexEntries bounds the timeline index of a recording of any length.
const maxIndexEntries = 4096

// buildIndex reads the whole recording once, to index its marks and findings.
func (m *Monitor) buildIndex(ctx context.Context) {
	diagnoser := diagnose.New(m.info)
	m.updateView(func(*View) bool { m.index.entryDistance = m.replay.End / maxIndexEntries; return false })
	for s, err := range m.replay.All() {
		if ctx.Err() != nil {
			return
		}
		if err != nil {
			m.fail(err)
			break
		}
		diagnoser.Add(s)
		m.updateView(func(*View) bool { m.index.add(s, diagnoser.Active()); return false })
	}
	m.updateView(func(*View) bool { m.index.complete = true; return true })
}
