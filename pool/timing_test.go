package pool

import "testing"

func TestTimedTicketsAreUniformOverPeriodicTasks(t *testing.T) {
	const blockCount = 20_000
	for _, oneIn := range []uint64{1, 2, 3, 7, 17} {
		selector, countByPhase, total := timing{samplingPeriod: oneIn}, make([]uint64, oneIn), 0
		for ticket := uint64(1); ticket <= blockCount*oneIn; ticket++ {
			if selector.includesTicket(ticket) {
				countByPhase[ticket%oneIn]++
				total++
			}
		}
		for phase, count := range countByPhase {
			if share := float64(count*oneIn) / blockCount; share < 0.85 || share > 1.15 || total != blockCount {
				t.Errorf("oneIn %d: phase %d has %d of %d timings", oneIn, phase, count, total)
			}
		}
	}
}

func TestQueueMarkCountsOnlyTasksQueuedBeforeIt(t *testing.T) {
	p := startPoolOn(t, newMachine(1), withOneWorker(Config{}))
	release := blockWorkers(t, p, 1)
	for range 10 {
		submitProbeTask(t, p)
	}
	mark := p.MarkQueued()
	submitProbeTask(t, p)
	if count := mark.CountQueued(); count != 10 {
		t.Errorf("%d marked tasks are queued, expected 10", count)
	}
	release()
	waitUntilIdle(t, p)
	if count := mark.CountQueued(); count != 0 {
		t.Errorf("%d marked tasks are queued in an idle pool", count)
	}
}
