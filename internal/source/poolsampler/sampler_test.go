package poolsampler

import (
	"context"
	"reflect"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/setting"
	"github.com/tpviz/tpviz/pool"
	"github.com/tpviz/tpviz/topology"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func newPoolSampler(t *testing.T, config pool.Config) *Sampler {
	t.Helper()
	host, err := topology.Host()
	if err != nil {
		t.Fatal(err)
	}
	config.OnPanic = func(*pool.PanicError) {}
	p, err := pool.New(config)
	if err != nil {
		t.Fatal(err)
	}
	s := New(host, nil, NamedPool{Pool: PoolAdapter{p}, Name: "api"})
	t.Cleanup(func() {
		s.Close()
		_, _ = p.Cancel(context.Background())
	})
	return s
}

func waitUntil(t *testing.T, s *Sampler, description string, condition func(*sample.Sample) bool) *sample.Sample {
	t.Helper()
	for startTime := time.Now(); time.Since(startTime) < 30*time.Second; time.Sleep(time.Millisecond) {
		if now := s.Sample(); condition(now) {
			return now
		}
	}
	t.Fatalf("timed out waiting for %s", description)
	return nil
}

func TestWorkersIncludeKernelStats(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("needs /proc")
	}
	now := newPoolSampler(t, pool.Config{Workers: pool.ThreadWorkers, MinThreads: 3}).Sample()
	if len(now.Workers) != 3 || now.Pools[0].Idle != 3 || now.Process.Memory <= 0 {
		t.Fatalf("actual %+v", now)
	}
	for _, w := range now.Workers {
		if w.TID <= 0 || w.CPUTime == sample.Unknown || now.Pools[0].Pinning == sample.Pinned && w.AllowedCPUs != strconv.Itoa(w.HomeCPU) {
			t.Errorf("actual %+v", w)
		}
	}
}

func TestSetAdjustsDependentThreadBound(t *testing.T) {
	s := newPoolSampler(t, pool.Config{MinThreads: 4, MaxThreads: 8})
	for _, command := range []sample.Command{
		{Setting: setting.MaxThreads, Value: 2}, {Setting: setting.MaxThreads, Value: 2}, {Setting: setting.MinThreads, Value: 0},
	} {
		if err := s.Set(command); err != nil {
			t.Fatal(err)
		}
	}
	now := s.Sample()
	var changes []string
	for _, e := range now.Events {
		if e.Kind == sample.EventChanged {
			changes = append(changes, e.Text)
		}
	}
	if expected := []string{"max-threads 8 → 2, min-threads 4 → 2", "min-threads 2 → 0"}; !slices.Equal(changes, expected) {
		t.Errorf("actual %q, expected %q", changes, expected)
	}
	if actual := now.Pools[0].Settings; actual[setting.MinThreads] != 0 || actual[setting.MaxThreads] != 2 {
		t.Errorf("actual %v", actual)
	}
}

// fakePool returns fixed statistics and events.
type fakePool struct {
	Pool
	stats  pool.Stats
	events []pool.Event
}

func (p *fakePool) Stats() pool.Stats        { return p.stats }
func (p *fakePool) Settings() setting.Values { return setting.Values{} }

func (p *fakePool) Events(after int64) []pool.Event {
	return slices.DeleteFunc(slices.Clone(p.events), func(e pool.Event) bool { return e.Number <= after })
}

func newFakeSampler(t *testing.T, pools ...*fakePool) *Sampler {
	var members []NamedPool
	for _, p := range pools {
		members = append(members, NamedPool{Pool: p})
	}
	s := New(&topology.Topology{CPUs: []topology.CPU{{ID: 2, Allowed: true}, {ID: 4}, {ID: 6, Allowed: true}}}, nil, members...)
	t.Cleanup(s.Close)
	return s
}

func TestPoolsAreSummedByCPU(t *testing.T) {
	now := newFakeSampler(t,
		&fakePool{stats: pool.Stats{CPUs: []pool.CPUStats{{ID: 2, Queued: 1}, {ID: 6, Queued: 2, StolenFrom: []int64{5, 0}}}}},
		&fakePool{stats: pool.Stats{CPUs: []pool.CPUStats{{ID: 2, StolenFrom: []int64{0, 1}}, {ID: 6, Queued: 4, StolenFrom: []int64{2, 0}}}}},
	).Sample()
	if expected := []sample.Steal{{Thief: 2, Victim: 6, Tasks: 1}, {Thief: 6, Victim: 2, Tasks: 7}}; !reflect.DeepEqual(now.Steals, expected) {
		t.Errorf("actual %v, expected %v", now.Steals, expected)
	}
	if c := now.CPUs; c[0].Queued != 1 || c[1].Queued != 0 || c[2].Queued != 6 {
		t.Errorf("actual %+v", c)
	}
}

func TestEventsAreRateLimitedAndDropsCounted(t *testing.T) {
	const overwritten, routine, exempt, dead = 500, 1000, 7, 8
	p := new(fakePool)
	s := newFakeSampler(t, p)
	add := func(kind pool.EventKind, worker int) {
		at := time.Now().Add(time.Minute) // later than ExemptWorker
		p.events = append(p.events, pool.Event{Number: int64(overwritten + len(p.events) + 1), At: at, Kind: kind, Worker: worker})
	}
	s.AddEvent(sample.EventInjected, 0, 2, "a block")
	s.ExemptWorker(0, exempt)
	add(pool.FillerReleased, exempt)
	add(pool.WorkerDied, dead)
	for range routine {
		add(pool.FillerReleased, 1)
	}
	now := s.Sample()
	var workers []int
	for _, e := range now.Events {
		workers = append(workers, e.Worker)
		if e.At > now.At {
			t.Errorf("an event at %v in a sample at %v", e.At, now.At)
		}
	}
	if expected := []int{sample.Unknown, exempt, dead, 1, 1, 1}; !slices.Equal(workers, expected) || now.EventsDropped != overwritten+routine-3 {
		t.Errorf("actual the events of %v with %d dropped", workers, now.EventsDropped)
	}
	if next := s.Sample(); len(next.Events) != 0 || next.EventsDropped != now.EventsDropped {
		t.Errorf("then actual %v with %d dropped", next.Events, next.EventsDropped)
	}
}

func blockUntilClosed(release chan struct{}) { <-release }

func TestFocusCapturesBlockedWorkerStack(t *testing.T) {
	s, release := newPoolSampler(t, pool.Config{MaxThreads: 1}), make(chan struct{})
	defer close(release)
	if err := s.members[0].Pool.(PoolAdapter).Submit(func() { blockUntilClosed(release) }); err != nil {
		t.Fatal(err)
	}
	worker := waitUntil(t, s, "a blocked worker", func(now *sample.Sample) bool { return now.Pools[0].Blocked == 1 }).Workers[0]
	if worker.BlockedAt != "" {
		t.Errorf("BlockedAt is %q without a Focus command", worker.BlockedAt)
	}
	s.Focus(sample.Command{Worker: worker.ID})
	waitUntil(t, s, "its stack", func(now *sample.Sample) bool {
		return strings.Contains(now.Workers[0].BlockedAt, "poolsampler.blockUntilClosed  sampler_test.go:")
	})
}
