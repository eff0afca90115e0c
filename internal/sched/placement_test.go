package sched

import (
	"testing"
	"time"

	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/setting"
)

func TestPlace(t *testing.T) {
	const ticket, sharedQueue = 2, 4
	for name, c := range map[string]struct {
		given                      setting.Overrides
		requestedCPU, submitterCPU int
		expected                   Placement
	}{
		"a worker is woken on an idle CPU":  {nil, AnyCPU, AnyCPU, Placement{Queue: 3, wakeTarget: true}},
		"an unattended CPU was requested":   {nil, 2, AnyCPU, Placement{Queue: 2, wakeTarget: true}},
		"an attended CPU was requested":     {nil, 1, AnyCPU, Placement{Queue: 1}},
		"a worker submits":                  {nil, AnyCPU, 1, Placement{Queue: 1, deferWakeup: true}},
		"no permit is available":            {setting.Overrides{setting.ActiveLimit: 1}, AnyCPU, AnyCPU, Placement{Queue: 1}},
		"no stealing is round-robin":        {setting.Overrides{setting.Steal: setting.StealOff}, AnyCPU, 1, Placement{Queue: ticket}},
		"a shared queue":                    {setting.Overrides{setting.Queues: setting.QueuesShared}, AnyCPU, AnyCPU, Placement{Queue: sharedQueue}},
		"a worker submits to shared queues": {setting.Overrides{setting.Queues: setting.QueuesShared}, AnyCPU, 1, Placement{Queue: sharedQueue, deferWakeup: true}},
	} {
		p := newFakePool(t, 4, c.given)
		p.startTask(1)
		expectEqual(t, name, p.Place(ticket, c.requestedCPU, c.submitterCPU), c.expected)
	}
}

func TestDeferredWakeupWaitsForTheTimer(t *testing.T) {
	p := newFakePool(t, 2, nil)
	placement := p.Place(0, AnyCPU, p.startTask(0).Home())
	p.depths[placement.Queue][Normal]++
	p.WakeFor(placement)
	expectEqual(t, "states", p.getStates(), []State{Running, Parked})
	expectEqual(t, "the delay", p.timerDelays[RescheduleTimer], DeferredWakeupDelay)
	p.OnRescheduleTimer()
	expectEqual(t, "states", p.getStates(), []State{Running, Waking})
}

func TestRebalanceExemptionEndsWithTheTask(t *testing.T) {
	p := newFakePool(t, 2, nil)
	first, second := p.startTask(0), p.startTask(1)
	p.MigrateToTask(second, 0)
	expectEqual(t, "homes", []int{first.Home(), second.Home()}, []int{1, 0})
	p.Block(second, DeclaredBlock)
	p.Resume(second)
	expectEqual(t, "SafePointRequested", second.SafePointRequested.IsSet(), true)
	expectEqual(t, "parked", p.SafePoint(second), false)
	expectEqual(t, "rebalanceExempt", p.scheduler.rebalanceExempt, nil)
	expectEqual(t, "SafePointRequested", second.SafePointRequested.IsSet(), false)
}

func TestWaitCause(t *testing.T) {
	for expected, c := range map[sample.Cause]struct {
		given  setting.Overrides
		blocks bool
	}{
		sample.CauseWakeup:         {},
		sample.CauseActiveLimit:    {given: setting.Overrides{setting.ActiveLimit: 1}},
		sample.CauseBlockedWorkers: {given: setting.Overrides{setting.ActiveLimit: 1, setting.Fillers: setting.FillNone}, blocks: true},
		sample.CauseMaxThreads:     {given: setting.Overrides{setting.MaxThreads: 1}, blocks: true},
		sample.CauseNotGrowing:     {given: setting.Overrides{setting.MinThreads: 1, setting.Growth: setting.GrowQueueFull}, blocks: true},
		sample.CauseBusyHome:       {given: setting.Overrides{setting.Steal: setting.StealOff}},
	} {
		p := newFakePool(t, 2, c.given)
		w := p.startTask(0)
		if c.blocks {
			p.Block(w, DeclaredBlock)
		}
		p.submit(0)
		expectEqual(t, "WaitCause", p.WaitCause(), expected)
		p.SampleWaits(time.Second)
		var expectedWaits [sample.CauseCount]sample.Nanos
		expectedWaits[expected] = sample.Nanos(time.Second)
		expectEqual(t, "Waits", p.Waits.ByCause, expectedWaits)
	}
}
