// Package monitor feeds a source or a recording to the metrics and the diagnoser, and provides playback controls.
//
// One goroutine follows the source or indexes the recording, and another runs the playbackController. Both publish
// immutable Views, so no call from the dashboard blocks on either.
package monitor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tpviz/tpviz/internal/analysis/metrics"
	"github.com/tpviz/tpviz/internal/recording"
	"github.com/tpviz/tpviz/internal/sample"
)

const (
	defaultRefresh = 100 * time.Millisecond

	// Ten minutes are seekable, and two more fill the timelines at the oldest seekable time.
	historyRetention   = 12 * time.Minute
	historyBudgetBytes = 6 << 20 // the garbage collector about doubles it; 8 busy CPUs fit without downsampling
)

// Options configure a Monitor.
type Options struct {
	Refresh time.Duration     // between samples, and between frames of playback; 0 is 100 ms
	Record  *recording.Writer // if not nil, gets every sample from a source
	Trace   bool              // trace the schedule from the start, whatever SetTracing says
}

// Monitor provides views of a source or a recording. Its methods are safe for concurrent use.
type Monitor struct {
	info     sample.Info
	refresh  time.Duration
	source   sample.Source     // nil in a replay
	replay   *recording.Reader // nil otherwise
	recorder *recording.Writer

	alwaysTraces bool

	view       atomic.Pointer[View]
	updates    chan struct{}
	requests   requestQueue
	stop       context.CancelFunc
	goroutines sync.WaitGroup
	close      func() error

	mu        sync.Mutex // guards the rest; never held during I/O or a seek
	state     View       // the published view, apart from what isLive overrides
	isLive    bool       // the source's newest sample is shown
	liveModel *metrics.Model
	history   *recording.History
	index     timelineIndex
}

// Watch follows a source. The monitor closes the source and the recording.
func Watch(source sample.Source, options Options) *Monitor {
	m := newMonitor(source.Info(), options)
	m.source, m.recorder, m.isLive = source, options.Record, true
	m.history = recording.NewHistory(m.info, historyRetention, historyBudgetBytes)
	m.alwaysTraces = options.Trace
	if options.Trace {
		setSourceTracing(source, true)
	}
	if m.recorder != nil {
		m.state.Recording = m.recorder.Path
	}
	return m.start(m.followSource)
}

// Replay plays a recording from its start. The monitor closes it.
func Replay(r *recording.Reader, options Options) *Monitor {
	info := r.Info
	info.Capabilities = sample.Capabilities{}
	m := newMonitor(info, options)
	m.replay = r
	m.state.Replay, m.state.Oldest, m.state.At, m.state.Newest = true, r.Oldest, r.Oldest, r.Newest
	if r.Truncated {
		m.state.Notice = Notice{Seq: 1, Text: "this recording was cut short"}
	}
	m.Seek(r.Oldest)
	return m.start(m.buildIndex)
}

func newMonitor(info sample.Info, options Options) *Monitor {
	return &Monitor{
		info: info, refresh: cmp.Or(options.Refresh, defaultRefresh),
		updates: make(chan struct{}, 1), requests: requestQueue{wake: make(chan struct{}, 1)},
		state: View{Info: info, Speed: 1},
	}
}

func (m *Monitor) start(feed func(context.Context)) *Monitor {
	ctx, stop := context.WithCancel(context.Background())
	m.stop, m.close = stop, sync.OnceValue(m.shutDown)
	first := m.state
	m.view.Store(&first)
	m.spawn(func() { feed(ctx) })
	m.spawn(func() { (&playbackController{monitor: m, speed: 1}).run(ctx) })
	return m
}

// spawn runs work on a goroutine and converts a panic to an error, because a crash would leave the terminal in raw
// mode.
func (m *Monitor) spawn(work func()) {
	m.goroutines.Go(func() {
		defer func() {
			if cause := recover(); cause != nil {
				m.fail(fmt.Errorf("internal error: %v\n%s", cause, debug.Stack()))
			}
		}()
		work()
	})
}

// View returns the current view. The pointer is the same until the view changes.
func (m *Monitor) View() *View { return m.view.Load() }

// Updates signals that the View has changed. Close closes it.
func (m *Monitor) Updates() <-chan struct{} { return m.updates }

// Close stops the source and finishes the recording and any saves. It returns their failures,
// and is safe to call twice.
func (m *Monitor) Close() error { return m.close() }

func (m *Monitor) shutDown() error {
	m.stop()
	m.goroutines.Wait()
	defer close(m.updates)
	failure := m.state.Err
	if m.replay != nil {
		return errors.Join(failure, m.replay.Close())
	}
	return errors.Join(failure, closeRecording(m.recorder, m.source, failure), m.source.Close())
}

// updateView calls edit with m.mu held, and publishes the state if edit returns true.
func (m *Monitor) updateView(edit func(v *View) (publish bool)) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if !edit(&m.state) {
		return
	}
	view := m.state
	view.Marks = m.index.marks
	if m.isLive && m.liveModel != nil {
		view.At, view.Model, view.Findings = view.Newest, m.liveModel.Snapshot(), m.index.latest
	}
	m.view.Store(&view)
	select {
	case m.updates <- struct{}{}:
	default:
	}
}

func (m *Monitor) fail(err error) {
	m.updateView(func(v *View) bool {
		v.Ended, v.Err = true, cmp.Or(v.Err, err)
		return true
	})
}

func (m *Monitor) notify(text string, failed bool) {
	m.updateView(func(v *View) bool {
		v.Notice = Notice{Seq: v.Notice.Seq + 1, Text: text, Failed: failed}
		return true
	})
}

// getLog returns the seekable samples.
func (m *Monitor) getLog() (*recording.SampleLog, error) {
	if m.replay != nil {
		return &m.replay.SampleLog, nil
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.history.Log()
}
