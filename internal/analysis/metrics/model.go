// Package metrics turns samples into rates, percentiles and bounded history, with no styling.
//
// Every metric is computed on demand from a Window, which is a pair of sanitized samples. An unknown value is NaN.
package metrics

import (
	"cmp"
	"slices"
	"time"

	"github.com/tpviz/tpviz/internal/sample"
)

// The lengths of the sliding windows.
const (
	recentSpan       = time.Second
	shortSpan        = 500 * time.Millisecond
	shortSampleCount = 16 // so that utilization resolves single tasks in slow motion
)

// Model holds the recent history of one source. It is not safe for concurrent use.
type Model struct {
	Info    sample.Info // its Topology is never nil
	Machine *Machine

	History Ring[Point]         // about one point a sample
	Markers Ring[Marker]        // changes and injections
	Events  Ring[Event]         // what the pool did
	Periods Ring[sample.Period] // of the quota

	latest        *sample.Sample
	recent, short slidingWindow
	points        pointScheduler
	workers       workerHistories
	busyShares    Ring[[]uint8]
	change        changeTracker
	headline      headline
}

// New returns a Model with no samples.
func New(info sample.Info) *Model {
	machine := NewMachine(info.Topology)
	info.Topology = machine.Topology
	return &Model{
		Info:       info,
		Machine:    machine,
		History:    Ring[Point]{limit: HistoryLength},
		Markers:    Ring[Marker]{limit: 256},
		Events:     Ring[Event]{limit: 256},
		Periods:    Ring[sample.Period]{limit: HistoryLength},
		busyShares: Ring[[]uint8]{limit: WorkerHistoryLength},
		recent:     slidingWindow{span: recentSpan},
		short:      slidingWindow{span: shortSpan, maxSampleCount: shortSampleCount},
		change:     changeTracker{window: slidingWindow{span: comparisonSpan}},
	}
}

// Add appends the next sanitized sample. A sample older than the previous one resets m.
func (m *Model) Add(s *sample.Sample) {
	if s == nil {
		return
	}
	if m.latest != nil && s.At < m.latest.At {
		*m = *New(m.Info)
	}
	previous := cmp.Or(m.latest, s)
	m.latest = s
	m.Machine = m.Machine.FollowAffinity(s)
	m.Info.Topology = m.Machine.Topology
	m.recent.add(s)
	m.short.add(s)
	if from := m.points.advance(s); from != nil {
		w := Window{From: from, To: s}
		m.History.push(newPoint(w))
		m.busyShares.push(quantizeBusyShares(w))
		m.workers.add(w)
	}
	if s.Quota != nil {
		for _, period := range s.Quota.Ended {
			m.Periods.push(period)
		}
	}
	m.logEvents(previous, s)
	m.change.window.add(StripDetail(s))
}

// Latest returns the latest sample or, before the first, one in which every value is unknown.
func (m *Model) Latest() *sample.Sample {
	if m.latest == nil {
		return sample.NewSanitizer(m.Machine.Topology).Sanitize(&sample.Sample{Process: sample.NewUnknown[sample.Process]()})
	}
	return m.latest
}

// Recent returns a window of about one second, for smoothed rates and percentiles.
func (m *Model) Recent() Window { return m.recent.getWindow(m.Latest()) }

// Whole returns the window from the start of the source.
func (m *Model) Whole() Window { return Window{To: m.Latest()} }

// CPUs returns the metrics of each CPU, parallel to Topology.CPUs. It reuses the capacity of buffer.
func (m *Model) CPUs(buffer []CPU) []CPU {
	cpus := m.Machine.CPUs(m.Recent(), buffer)
	short := m.short.getWindow(m.Latest())
	for i := range cpus {
		cpus[i].Busy = short.BusyShare(i)
	}
	return cpus
}

// Worker returns the metrics of Latest().Workers[i].
func (m *Model) Worker(i int) Worker { return m.Recent().Worker(i) }

// Snapshot returns a read-only copy that other goroutines can use while m receives samples.
func (m *Model) Snapshot() *Model {
	s := *m
	for _, t := range []*slidingWindow{&s.recent, &s.short, &s.change.window} {
		t.entries = slices.Clone(t.entries)
	}
	s.workers = workerHistories{current: slices.Clone(m.workers.current)}
	return &s
}
