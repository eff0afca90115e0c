package tui

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/source/sim"
)

const (
	idlePoolIndex = iota
	gcPoolIndex
	stuckPoolIndex

	lockOwnerTID = 300
)

// scriptService returns 3 s of a JVM in which 15 workers wait for a lock whose owner reads from a socket.
// edit changes each sample.
func scriptService(t *testing.T, edit func(*sample.Sample)) fakeSource {
	t.Helper()
	machine, err := sim.LoadMachine("1x2x1")
	if err != nil {
		t.Fatal(err)
	}
	source := fakeSource{info: sample.Info{Kind: sample.External, Name: "orders.jar", PID: 4121, Topology: machine}}
	for step := range 31 {
		s := &sample.Sample{At: time.Duration(step) * 100 * time.Millisecond, CPUs: make([]sample.CPU, 2), Service: &sample.Service{
			RuntimeName: "jvm", RuntimeVersion: "21.0.4", GCPauseTime: sample.Nanos(step) * 4e6,
			Listeners: []sample.Listener{{Address: "127.0.0.1:8080", Queued: 97, BacklogLimit: 100}},
		}}
		appendPool(s, "scheduler", 4, sample.Idle)
		appendPool(s, "GC Thread", 2, sample.Asleep)
		appendPool(s, "http-exec", 16, sample.Blocked)
		s.Pools[gcPoolIndex].Role, s.Pools[gcPoolIndex].Executor = sample.RoleGC, nil
		s.Pools[stuckPoolIndex].Queued, s.Pools[stuckPoolIndex].Tasks.Completed = 1358, sample.Count(step*4)
		for i := range s.Workers {
			switch w := &s.Workers[i]; {
			case w.TID == lockOwnerTID:
				w.WaitReason, w.WaitTarget, w.WaitStart = sample.WaitSocket, "10.0.0.7:5432", 2e9*sample.Nanos(step)/30
			case w.State == sample.Blocked:
				w.WaitReason, w.WaitTarget, w.WaitStart, w.WaitOwnerTID = sample.WaitLock, "Account#1", 0, lockOwnerTID
			}
		}
		edit(s)
		source.samples = append(source.samples, s)
	}
	return source
}

func appendPool(s *sample.Sample, name string, threadCount int, state sample.State) {
	pool, executor := sample.NewUnknown[sample.Pool](), sample.NewUnknown[sample.Executor]()
	executor.Kind, executor.MaxThreads = "tomcat", sample.RuntimeSetting{Name: "maxThreads", Value: sample.Count(threadCount)}
	pool.Name, pool.Executor, pool.Queued = name, &executor, 0
	for id := range threadCount {
		w := sample.NewUnknown[sample.Worker]()
		w.ID, w.Pool, w.TID, w.Name, w.State = id, len(s.Pools), 100*(len(s.Pools)+1)+id, fmt.Sprint(name, "-", id), state
		w.HomeCPU, w.TaskID = sample.Unknown, sample.Unknown
		s.Workers = append(s.Workers, w)
	}
	s.Pools = append(s.Pools, pool)
}

// makeHealthy makes every worker idle and every queue empty.
func makeHealthy(s *sample.Sample) {
	s.Pools[stuckPoolIndex].Queued, s.Service.Listeners = 0, nil
	for i := range s.Workers {
		if w := &s.Workers[i]; w.State == sample.Blocked {
			w.State, w.WaitReason, w.WaitOwnerTID = sample.Idle, sample.WaitUnknown, sample.Unknown
		}
	}
}

func TestPoolsViewOpensFirstWithTheTroubledPoolOnTop(t *testing.T) {
	ui := replaySamples(t, scriptService(t, func(*sample.Sample) {}))
	ui.waitForScreen(`(?s)jvm 21\.0\.4.*▸http-exec +16/16 ■+ +1358 +40 .*15 lock Account#1.*scheduler +4/4 ····.*accept :8080 +97.*runtime +2 ··.*GC pauses 4%`)
	ui.waitForScreen(`15 ■ blocked +lock Account#1 +>3s +http-exec-0 ■ socket`)
	ui.assertNotOnScreen("GC Thread")
}

func TestEnterOpensAPoolAndThenAWorker(t *testing.T) {
	ui := replaySamples(t, scriptService(t, func(*sample.Sample) {}))
	ui.pressKeys("enter", "down", "down")
	ui.waitForScreen(`(?s)maxThreads 16.*▸ +http-exec-2 +>3s`)
	ui.pressKeys("enter")
	ui.waitForScreen(`blocked on lock Account#1 for >3s, held by http-exec-0`)
	ui.pressKeys("esc", "esc", "pgdown", "enter")
	ui.waitForScreen(`GC Thread-1`)
}

func TestTimelineFollowsTheSelectedExecutor(t *testing.T) {
	ui := replaySamples(t, scriptService(t, func(*sample.Sample) {}))
	ui.pressKeys("2")
	ui.waitForScreen(`(?s)queued: http-exec ─+ 1358.*done/s: http-exec ─+ 40`)
	ui.pressKeys("p")
	ui.waitForScreen(`queued: scheduler ─+ 0`)
}

func TestLocalRunQueuesAreDrawn(t *testing.T) {
	ui := replaySamples(t, scriptService(t, func(s *sample.Sample) {
		s.Pools[stuckPoolIndex].Executor.LocalQueued = []sample.Count{256, 102}
	}))
	for _, key := range []string{"7", "1"} {
		ui.pressKeys(key)
		ui.waitForScreen(`(?s)global .* 1000 .*P0 .* 256 .*P1 .* 102 `)
	}
}

func TestCheckMarkRequiresThatNothingIsHidden(t *testing.T) {
	for name, test := range map[string]struct {
		edit     func(*sample.Sample)
		expected string
	}{
		"all visible": {func(*sample.Sample) {}, `✓ No findings\. Checked: `},
		"unreadable signal": {func(s *sample.Sample) {
			s.Unavailable = []sample.Unavailable{{Signal: "wait-reasons", Reason: "another user owns it", Remedy: "sudo tpviz attach 4121"}}
		}, `(?s)blocked \?.*\? No findings.*wait-reasons.*another.*→ sudo tpviz attach 4121`},
		"ambiguous thread": {func(s *sample.Sample) { s.Workers[idlePoolIndex].State = sample.Asleep }, `(?s)\? No findings.*whether 1 sleeping thread`},
	} {
		t.Run(name, func(t *testing.T) {
			ui := replaySamples(t, scriptService(t, func(s *sample.Sample) {
				makeHealthy(s)
				test.edit(s)
			}))
			ui.waitForScreen(test.expected)
			if !strings.HasPrefix(test.expected, "✓") {
				ui.assertNotOnScreen("✓")
			}
		})
	}
}
