package kernel

import (
	"slices"
	"testing"
	"time"

	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/sched"
	"github.com/tpviz/tpviz/internal/source/sim/clock"
	"github.com/tpviz/tpviz/internal/source/sim/cost"
	"github.com/tpviz/tpviz/topology"
)

const ms = time.Millisecond

// job is a thread that computes once and records its completion time.
type job struct {
	Thread
	clock      *clock.Clock
	finishTime time.Duration
}

func (j *job) String() string { return "job" }

func (j *job) Resume() {
	j.finishTime = j.clock.Now()
	j.Sleep()
}

func newTestKernel(t *topology.Topology, costs cost.Model, rules Rules) *Kernel {
	return New(clock.New(), t, sched.NewLayout(t, 0), &costs, rules)
}

func (k *Kernel) startJob(work time.Duration, prepare func(*Thread)) *job {
	j := &job{clock: k.clock}
	k.Create(&j.Thread, j)
	if prepare != nil {
		prepare(&j.Thread)
	}
	j.Compute(work)
	k.Wake(&j.Thread)
	return j
}

func (k *Kernel) runUntil(at time.Duration) {
	for k.clock.Fire(at) {
		continue
	}
	k.clock.Skip(at)
}

func isWithin(actual, expected, tolerance time.Duration) bool {
	return (actual - expected).Abs() <= tolerance
}

func TestThreadsShareCPUsFairly(t *testing.T) {
	k := newTestKernel(topology.Uniform(1, 2, 1), cost.Model{}, Rules{Quantum: ms})
	var jobs []*job
	for range 6 {
		jobs = append(jobs, k.startJob(time.Hour, func(t *Thread) { t.Ideal = 0 }))
	}
	k.runUntil(3 * time.Second)
	for i, j := range jobs {
		if u := k.Usage(&j.Thread); !isWithin(u.CPUTime, time.Second, 20*ms) || u.CPUTime+u.RunQueueWait != 3*time.Second || u.Preempted < 900 {
			t.Errorf("thread %d: %+v", i, u)
		}
	}
}

func TestOnlyAnUnpinnedThreadMovesToAnIdleCPU(t *testing.T) {
	for pin, expected := range map[int]time.Duration{0: 20 * ms, sched.AnyCPU: 11 * ms} {
		k := newTestKernel(topology.Uniform(1, 2, 1), cost.Model{}, Rules{Quantum: time.Second})
		k.startJob(10*ms, func(t *Thread) { k.Pin(t, 0) })
		k.startJob(ms, func(t *Thread) { k.Pin(t, 1) })
		waiter := k.startJob(10*ms, func(t *Thread) { k.Pin(t, pin) })
		k.runUntil(time.Second)
		if waiter.finishTime != expected {
			t.Errorf("pinned to %d: done at %v, expected %v", pin, waiter.finishTime, expected)
		}
	}
}

func TestSpeedDependsOnSMTSiblingAndCoreKind(t *testing.T) {
	costs := cost.Model{SiblingLoss: cost.FullSpeed / 2, EfficiencyLoss: cost.FullSpeed * 3 / 4}
	for name, c := range map[string]struct {
		sibling  func(*Thread)
		kind     topology.CoreKind
		expected time.Duration
	}{
		"alone":            {nil, "", 10 * ms},
		"beside work":      {func(t *Thread) { t.Compute(2 * ms) }, "", 12 * ms},
		"beside a spin":    {func(t *Thread) { t.Spin(false) }, "", 20 * ms},
		"beside the hint":  {func(t *Thread) { t.Spin(true) }, "", 10 * ms},
		"on a slower core": {nil, topology.Efficiency, 40 * ms},
	} {
		machine := topology.Uniform(1, 1, 2)
		machine.CPUs[0].Kind = c.kind
		k := newTestKernel(machine, costs, Rules{})
		j := k.startJob(10*ms, nil)
		k.startJob(0, c.sibling)
		k.runUntil(time.Second)
		if j.finishTime != c.expected {
			t.Errorf("%s: done at %v, expected %v", name, j.finishTime, c.expected)
		}
	}
}

func TestIdleCPUSelectionOrder(t *testing.T) {
	k := newTestKernel(topology.Uniform(2, 2, 2), cost.Model{}, Rules{Priorities: true}) // cores 0+4 and 1+5 are one node
	var order []int
	for range 9 {
		order = append(order, k.startJob(time.Hour, func(t *Thread) { t.Ideal, t.cpu = 1, 1 }).CPU())
	}
	if expected := []int{1, 4, 5, 0, 2, 3, 6, 7, 1}; !slices.Equal(order, expected) {
		t.Errorf("threads went to %v, expected %v", order, expected)
	}
}

func TestPriorityAndBoost(t *testing.T) {
	for name, c := range map[string]struct {
		priority, boost int
		work, expected  time.Duration
	}{
		"an equal waits for the quantum": {0, 0, ms, 111 * ms},
		"a higher one preempts":          {1, 0, 50 * ms, 155 * ms},
		"a lower one starves":            {-1, 0, ms, 0},
		"a boost preempts":               {0, 2, 20 * ms, 125 * ms},
		"until it has decayed":           {0, 2, 21 * ms, 131 * ms}, // the other thread first finishes its preempted quantum
	} {
		k := newTestKernel(topology.Uniform(1, 1, 1), cost.Model{}, Rules{Priorities: true, Boost: c.boost, Quantum: 10 * ms})
		k.startJob(time.Hour, nil)
		k.runUntil(105 * ms)
		j := k.startJob(c.work, func(t *Thread) { t.Priority = c.priority })
		k.runUntil(time.Second)
		if j.finishTime != c.expected {
			t.Errorf("%s: done at %v, expected %v", name, j.finishTime, c.expected)
		}
	}
}

func TestMigrationCostsByDistance(t *testing.T) {
	k := newTestKernel(topology.Uniform(2, 1, 1), cost.Model{ColdCache: cost.ByDistance{topology.Remote: 3 * ms}}, Rules{})
	j := k.startJob(10*ms, nil)
	k.runUntil(5 * ms)
	k.Pin(&j.Thread, 1)
	k.runUntil(time.Second)
	if j.finishTime != 13*ms || j.usage.Migrations != 1 || k.Busy(1) != 8*ms {
		t.Errorf("done at %v, with %+v", j.finishTime, j.usage)
	}
}

func TestQuotaThrottlesNonExemptThreads(t *testing.T) {
	k := newTestKernel(topology.Uniform(1, 3, 1), cost.Model{}, Rules{})
	k.SetQuota(0.5, 100*ms, 0)
	j := k.startJob(60*ms, nil)
	k.startJob(60*ms, nil)
	other := k.startJob(60*ms, func(t *Thread) { t.Exempt = true })
	k.runUntil(time.Second)
	q := k.SampleQuota()
	if j.finishTime != 210*ms || other.finishTime != 60*ms || j.usage.RunQueueWait != 150*ms {
		t.Errorf("done at %v, the exempt thread at %v; %+v", j.finishTime, other.finishTime, j.usage)
	}
	first := sample.Period{End: 100 * ms, Used: sample.Nanos(50 * ms), Throttled: sample.Nanos(150 * ms), WasThrottled: true}
	if q.Periods != 3 || q.ThrottledPeriods != 2 || q.Used != sample.Nanos(120*ms) || q.Ended[0] != first {
		t.Errorf("%+v", q)
	}
}

func TestBurstUsesAccumulatedRuntime(t *testing.T) {
	for burst, expected := range map[time.Duration]time.Duration{0: 330 * ms, 20 * ms: 310 * ms, 50 * ms: 280 * ms} {
		k := newTestKernel(topology.Uniform(1, 1, 1), cost.Model{}, Rules{})
		k.SetQuota(0.5, 100*ms, burst)
		k.runUntil(200 * ms)
		j := k.startJob(80*ms, nil)
		k.runUntil(time.Second)
		if j.finishTime != expected {
			t.Errorf("with a burst of %v: done at %v, expected %v", burst, j.finishTime, expected)
		}
	}
}

func TestQuotaChangeRefillsAndKeepsThePeriodTimer(t *testing.T) {
	k := newTestKernel(topology.Uniform(1, 1, 1), cost.Model{}, Rules{})
	k.SetQuota(0.2, 100*ms, 0)
	j := k.startJob(60*ms, nil)
	k.runUntil(50 * ms)
	k.SetQuota(0.3, 100*ms, 0)
	k.runUntil(time.Second)
	// The job runs from 0 to 20 ms, from 50 to 80 ms, and from 100 to 110 ms.
	expected := sample.Period{End: 100 * ms, Used: sample.Nanos(50 * ms), Throttled: sample.Nanos(50 * ms), WasThrottled: true}
	if q := k.SampleQuota(); j.finishTime != 110*ms || q.Periods != 2 || q.Ended[0] != expected {
		t.Errorf("done at %v, with %+v", j.finishTime, q)
	}
}
