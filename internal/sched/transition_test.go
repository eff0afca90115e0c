package sched

import (
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/setting"
)

func TestBlockedWorkerGetsAFillerAndResumesAboveTheLimit(t *testing.T) {
	p := newFakePool(t, 1, nil)
	w := p.startTask(AnyCPU)
	p.submit(AnyCPU)
	p.Block(w, DeclaredBlock)
	filler := p.finishLastWakeup()
	expectEqual(t, "states", p.getStates(), []State{Blocked, Running})
	expectEqual(t, "IsFiller", filler.IsFiller, true)

	p.Resume(w)
	expectEqual(t, "PermitCount", p.PermitCount(), 2)
	expectEqual(t, "YieldRequested", p.scheduler.YieldRequested.IsSet(), true)
	expectEqual(t, "paused", p.Checkpoint(filler), true)
	expectEqual(t, "parked", p.SafePoint(w), true)
	expectEqual(t, "states", p.getStates(), []State{Parked, Running})
	expectEqual(t, "YieldRequested", p.scheduler.YieldRequested.IsSet(), false)
	expectEqual(t, "events", p.events, []sample.EventKind{sample.EventFiller, sample.EventResumed, sample.EventHeld})
}

func TestFillerWaitsForAnExpectedResumeOnlyUntilTheTimer(t *testing.T) {
	p := newFakePool(t, 1, nil)
	w := p.startTask(AnyCPU)
	p.submit(AnyCPU)
	p.expectsResume = true
	p.Block(w, DeclaredBlock)
	expectEqual(t, "states", p.getStates(), []State{Blocked})
	expectEqual(t, "the delay", p.timerDelays[RescheduleTimer], DeferredWakeupDelay)
	p.OnRescheduleTimer()
	expectEqual(t, "states", p.getStates(), []State{Blocked, Waking})
}

func TestParkedWorkersRetireAfterTheIdleTimeout(t *testing.T) {
	p := newFakePool(t, 2, setting.Overrides{setting.MinThreads: 1, setting.IdleTimeout: setting.Value(time.Second)})
	first, second := p.startTask(0), p.startTask(1)
	p.ParkIdle(second)
	p.ParkIdle(first)
	expectEqual(t, "the delay", p.timerDelays[RetireTimer], time.Second)
	expectEqual(t, "states", p.getStates(), []State{Parked, Parked})
	p.now = time.Second
	p.OnRetireTimer()
	expectEqual(t, "states", p.getStates(), []State{Parked, Terminated})
}

func TestPoolYieldsItsLastPermitAfterATimeSlice(t *testing.T) {
	first := newFakePool(t, 1, nil)
	second := addFakePool(t, first.scheduler, nil)
	w := first.startTask(AnyCPU)
	first.submit(AnyCPU)
	second.submit(AnyCPU)
	expectEqual(t, "parked within the time slice", first.SafePoint(w), false)
	first.now = PoolTimeSlice
	expectEqual(t, "parked after it", first.SafePoint(w), true)
	expectEqual(t, "the second pool's states", second.getStates(), []State{Waking})
}

func TestPollIntervalFollowsTheLoad(t *testing.T) {
	p := newFakePool(t, 1, setting.Overrides{setting.MaxThreads: 2})
	expectInterval := func(expected time.Duration, now time.Duration, observations ...Observation[int]) {
		t.Helper()
		p.timerDelays[PollTimer] = 0
		p.ApplyPoll(now, observations)
		expectEqual(t, "the poll interval", p.timerDelays[PollTimer], expected)
	}
	expectInterval(0, 0)
	w := p.startTask(AnyCPU)
	expectInterval(IdlePollInterval, time.Second)
	p.submit(AnyCPU)
	p.submit(AnyCPU)
	expectEqual(t, "the delay once a task starves", p.timerDelays[PollTimer], FastPollInterval)
	expectInterval(BacklogPollInterval, time.Second)
	expectInterval(ConfirmDelay, time.Second, Observation[int]{Worker: w, Result: Suspect})
	expectInterval(FastPollInterval, time.Second, Observation[int]{Worker: w, Result: Sleeping})
	expectInterval(BacklogPollInterval, time.Second, Observation[int]{Worker: p.finishLastWakeup(), Result: Sleeping})
	expectInterval(IdlePollInterval, time.Second+fastPollDuration) // every thread is blocked
	expectInterval(BacklogPollInterval, 2*time.Second, Observation[int]{Worker: w, Result: Awake})
}

func TestOnePresumedBlockIsBelievedPerPoll(t *testing.T) {
	p := newFakePool(t, 2, nil)
	p.ApplyPoll(0, []Observation[int]{{Worker: p.startTask(0), Result: Presumed}, {Worker: p.startTask(1), Result: Presumed}})
	expectEqual(t, "states", p.getStates(), []State{Blocked, Running})
}

// applyRandomTransition makes w do something that its state allows.
func applyRandomTransition(t *rapid.T, p *fakePool, w *Worker[int]) {
	choice := rapid.IntRange(0, 5).Draw(t, "transition")
	switch {
	case w.State == Waking:
		p.FinishWakeup(w, p.search(w))
	case w.State == Blocked && !w.IsDetectedBlocked():
		p.Resume(w)
	case w.State != Running && w.State != Blocked:
	case choice == 0:
		p.Block(w, rapid.SampledFrom([]BlockKind{DeclaredBlock, JoinBlock}).Draw(t, "kind"))
	case choice == 1:
		p.ApplyPoll(p.now, []Observation[int]{{Worker: w, Result: rapid.SampledFrom([]ProbeResult{Awake, Sleeping}).Draw(t, "result")}})
	case choice == 2:
		p.Checkpoint(w)
	case choice == 3:
		p.Replace(w)
	case choice == 4:
		p.MigrateToTask(w, rapid.IntRange(0, p.layout.Len()-1).Draw(t, "cpu"))
	case p.SafePoint(w):
	case !p.search(w):
		p.ParkIdle(w)
	}
}

func checkInvariants(t *rapid.T, p *fakePool) {
	var countByState [Terminated + 1]int
	permitCount := 0
	for _, w := range p.Workers {
		countByState[w.State]++
		if w.HasPermit {
			permitCount++
		}
	}
	actual := [...]int{p.permitCount, p.parked.count, p.wakingCount, p.BlockedCount, p.blockedWithPermitCount, 0}
	expected := [...]int{
		permitCount, countByState[Parked], countByState[Waking], countByState[Blocked],
		permitCount - countByState[Waking] - countByState[Running], countByState[Terminated],
	}
	if actual != expected {
		t.Fatalf("the counts are %v, but the workers' states give %v", actual, expected)
	}
	anyWaking := false
	for _, peer := range p.scheduler.Pools {
		anyWaking = anyWaking || peer.wakingCount > 0
	}
	if p.canWake() && p.needsWorker() && !anyWaking {
		t.Fatalf("lost wake-up: queues %v, states %v", p.depths, p.getStates())
	}
	if len(p.scheduler.paused) > 0 && p.permits.Available() {
		t.Fatalf("a worker is paused although a permit is available: states %v", p.getStates())
	}
}

func TestRandomTransitionsKeepTheInvariants(t *testing.T) {
	maxValues := map[setting.ID]int{setting.ActiveLimit: 5, setting.MaxThreads: 6, setting.GrowthBatch: 3, setting.Steal: 1, setting.Fillers: 2, setting.Growth: 1}
	ids := []setting.ID{setting.ActiveLimit, setting.MaxThreads, setting.GrowthBatch, setting.Steal, setting.Fillers, setting.Growth}
	rapid.Check(t, func(rt *rapid.T) {
		s := newFakeScheduler(drawLayout(rt))
		var pools []*fakePool
		for range rapid.IntRange(1, 2).Draw(rt, "pools") {
			pools = append(pools, addFakePool(t, s, setting.Overrides{setting.MinThreads: 1}))
		}
		for range 200 {
			p := pools[rapid.IntRange(0, len(pools)-1).Draw(rt, "pool")]
			switch rapid.IntRange(0, 9).Draw(rt, "action") {
			case 0:
				id := rapid.SampledFrom(ids).Draw(rt, "setting")
				p.changeSetting(id, setting.Value(rapid.IntRange(int(setting.Table[id].Min), maxValues[id]).Draw(rt, "value")))
			case 1, 2, 3:
				p.submit(rapid.IntRange(AnyCPU, p.layout.Len()-1).Draw(rt, "cpu"))
			default:
				applyRandomTransition(rt, p, p.Workers[rapid.IntRange(0, len(p.Workers)-1).Draw(rt, "worker")])
			}
			for _, p := range pools {
				checkInvariants(rt, p)
			}
		}
	})
}
