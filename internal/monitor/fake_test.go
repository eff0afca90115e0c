package monitor

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tpviz/tpviz/internal/recording"
	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/setting"
	"github.com/tpviz/tpviz/topology"
)

const sampleInterval = 100 * time.Millisecond

// The event times of a fakeSource.
const (
	changeAt                        = 5 * time.Second
	throttleStart, throttleDuration = 20 * time.Second, 10 * time.Second
)

// fakeSource is a source whose samples depend only on the time.
type fakeSource struct {
	controlsClock bool
	end           time.Duration // 0 is never
	endError      error         // returned at the end

	mu       sync.Mutex
	at       time.Duration
	started  bool
	paused   bool
	closed   bool
	commands []sample.CommandType
}

func (s *fakeSource) Info() sample.Info {
	info := sample.Info{Kind: sample.Live, Name: "script", Topology: topology.Uniform(1, 2, 1), Capabilities: sample.Capabilities{Set: true}}
	if s.controlsClock {
		info.Kind, info.Capabilities.ControlClock = sample.Sim, true
	}
	return info
}

func (s *fakeSource) Next(ctx context.Context, interval time.Duration) (*sample.Sample, error) {
	if !s.started {
		s.started = true
		return createSample(0), nil
	}
	began := time.Now()
	select {
	case <-ctx.Done():
		s.mu.Lock()
		defer s.mu.Unlock()
		s.at += time.Since(began)
		return nil, ctx.Err()
	case <-time.After(interval):
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.end > 0 && s.at >= s.end {
		return nil, cmp.Or(s.endError, io.EOF)
	}
	if !s.paused {
		s.at += interval
	}
	return createSample(s.at), nil
}

func (s *fakeSource) Send(c sample.Command) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.commands = append(s.commands, c.Type)
	switch c.Type {
	case sample.Pause, sample.Resume:
		s.paused = c.Type == sample.Pause
	case sample.Step:
		s.at += time.Microsecond
	case sample.Inject:
		return errors.New("no injections here")
	}
	return nil
}

func (s *fakeSource) Close() error {
	s.closed = true
	return nil
}

func (s *fakeSource) listCommands() []sample.CommandType {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.commands)
}

func createSample(at time.Duration) *sample.Sample {
	settings, _ := setting.Resolve(nil, setting.Machine{CPUs: 2})
	n := sample.Count(at / sampleInterval)
	frozen := sample.Count(min(max(at-throttleStart, 0), throttleDuration) / sampleInterval)
	used := sample.Nanos(at/2) + sample.Nanos(frozen)*sample.Nanos(sampleInterval/2)
	tasks := sample.Tasks{Submitted: n * n, Completed: n * n}
	s := &sample.Sample{
		At: at, CPUs: make([]sample.CPU, 2),
		Pools:   []sample.Pool{{Name: "main", Settings: &settings, Tasks: tasks, Running: 2, Pinning: sample.Pinned}},
		Loads:   []sample.Load{{Name: "api", Tasks: tasks}},
		Workers: []sample.Worker{{ID: 0, CPUTime: sample.Nanos(at / 7)}, {ID: 1, HomeCPU: 1, LastCPU: 1, CPUTime: sample.Unknown}},
		Process: sample.Process{CPUTime: used},
		Quota: &sample.Quota{
			Group: "/app", Version: 2, CPUs: 1, Period: sampleInterval, Periods: n, ThrottledPeriods: frozen,
			Throttled: sample.Nanos(frozen) * sample.Nanos(sampleInterval), Used: used,
		},
	}
	if at == changeAt {
		s.Events = []sample.Event{{At: at, Kind: sample.EventChanged, Text: "max-threads 8 → 4"}}
	}
	return s
}

// advanceTime advances the fake clock by d, waits until the monitor is idle, and returns its view.
func advanceTime(m *Monitor, d time.Duration) *View {
	time.Sleep(d)
	synctest.Wait()
	return m.View()
}

// runWithMonitor runs test on a monitor of source, with a fake clock.
func runWithMonitor(t *testing.T, source *fakeSource, test func(*testing.T, *Monitor)) {
	synctest.Test(t, func(t *testing.T) {
		m := Watch(source, Options{})
		defer m.Close()
		test(t, m)
	})
}

type fakeFile struct {
	bytes.Buffer
	capacity int // 0 is unlimited
}

func (c *fakeFile) Write(data []byte) (int, error) {
	if c.capacity > 0 && c.Len()+len(data) > c.capacity {
		return 0, errors.New("no space left")
	}
	return c.Buffer.Write(data)
}

func (*fakeFile) Close() error { return nil }

func (c *fakeFile) open(t testing.TB) *recording.Reader {
	r, err := recording.Read(bytes.NewReader(c.Bytes()))
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func expectView(t *testing.T, stepName string, v *View, at time.Duration, paused, rewound bool) {
	t.Helper()
	if v.At != at || v.Model.Latest().At != at || v.Paused != paused || v.Rewound != rewound {
		t.Fatalf("%s: at %v (model %v), paused %v, rewound %v; expected %v, %v, %v",
			stepName, v.At, v.Model.Latest().At, v.Paused, v.Rewound, at, paused, rewound)
	}
}
