package traced

import (
	"slices"
	"testing"
	"time"

	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/schedule"
	"github.com/tpviz/tpviz/internal/sys/perf"
)

const (
	ms                  = time.Millisecond
	workerTID, otherTID = 11, 99
)

func newRecord(at time.Duration, tid int32, kind perf.Kind) perf.Record {
	return perf.Record{Time: at, PID: tid, TID: tid, Kind: kind}
}

// convertOnce traces one worker on CPU 0 from time 0, and returns its total in each state at 110 ms.
func convertOnce(t *testing.T, period *sample.Period, cpuTime time.Duration, records ...perf.Record) (totals [schedule.StateCount]time.Duration, batch *schedule.Batch) {
	first := &sample.Sample{Workers: []sample.Worker{{TID: workerTID}}}
	c := newConverter(sample.Info{Kind: sample.External}, first, 0, true, func(int32) string { return "other" })
	last := &sample.Sample{At: 110 * ms, Workers: []sample.Worker{{TID: workerTID, CPUTime: sample.Nanos(cpuTime)}}}
	if period != nil {
		last.Quota = &sample.Quota{Period: 100 * ms, Ended: []sample.Period{*period}}
	}
	batch = c.convert(records, 0, last, true)
	if err := batch.Validate(); err != nil {
		t.Fatal(err)
	}
	for _, span := range batch.Spans {
		if span.TID == workerTID {
			totals[span.State] += span.End - span.Start
		}
	}
	return totals, batch
}

func TestFreezesAreToldFromPreemptions(t *testing.T) {
	// The worker loses its CPU to a competitor from 10 to 20 ms, and again from 30 ms to the period's end.
	records := []perf.Record{
		newRecord(10*ms, workerTID, perf.Preempted), newRecord(10*ms, otherTID, perf.SwitchIn),
		newRecord(20*ms, otherTID, perf.Preempted), newRecord(20*ms, workerTID, perf.SwitchIn),
		newRecord(30*ms, workerTID, perf.Preempted), newRecord(30*ms, otherTID, perf.SwitchIn),
		newRecord(100*ms, otherTID, perf.Preempted), newRecord(100*ms, workerTID, perf.SwitchIn),
	}
	for name, testCase := range map[string]struct {
		period            *sample.Period
		expectedThrottled time.Duration
	}{
		"no quota":      {nil, 0},
		"not throttled": {&sample.Period{End: 101 * ms}, 0},
		"throttled":     {&sample.Period{End: 101 * ms, WasThrottled: true, Throttled: sample.Nanos(70 * ms)}, 70 * ms},
		"end seen late": {&sample.Period{End: 107 * ms, WasThrottled: true, Throttled: sample.Unknown}, 70 * ms},
		"preempted before the freeze": {
			&sample.Period{End: 101 * ms, WasThrottled: true, Throttled: sample.Nanos(20 * ms)}, 20*ms + boundaryTolerance,
		},
	} {
		totals, batch := convertOnce(t, testCase.period, 30*ms, slices.Clone(records)...)
		expected := [schedule.StateCount]time.Duration{30 * ms, 80*ms - testCase.expectedThrottled, testCase.expectedThrottled}
		if totals != expected {
			t.Errorf("%s: running, runnable and throttled are %v, expected %v", name, totals, expected)
		}
		if !slices.Contains(batch.Threads, schedule.Thread{TID: otherTID, Name: "other", IsOther: true}) {
			t.Errorf("%s: the competitor is not among %v", name, batch.Threads)
		}
	}
}

func TestCPUThatTheThreadLeftTakesNoShareOfAFreeze(t *testing.T) {
	records := []perf.Record{
		newRecord(10*ms, workerTID, perf.Preempted), newRecord(10*ms, workerTID, perf.SwitchIn),
		newRecord(30*ms, workerTID, perf.Preempted), newRecord(100*ms, workerTID, perf.SwitchIn),
	}
	for i := range records[1:] {
		records[1+i].CPU = 1
	}
	totals, _ := convertOnce(t, &sample.Period{End: 101 * ms, WasThrottled: true, Throttled: sample.Nanos(70 * ms)}, 40*ms, records...)
	if expected := [schedule.StateCount]time.Duration{40 * ms, 0, 70 * ms}; totals != expected {
		t.Errorf("running, runnable and throttled are %v, expected %v", totals, expected)
	}
}

func TestWaitForAnIdleCPUIsAFreezeDespiteALowThrottledTime(t *testing.T) {
	totals, _ := convertOnce(t, &sample.Period{End: 101 * ms, WasThrottled: true, Throttled: sample.Nanos(ms)}, 40*ms,
		newRecord(30*ms, workerTID, perf.Preempted), newRecord(30*ms, otherTID, perf.SwitchIn),
		newRecord(40*ms, otherTID, perf.Preempted), newRecord(100*ms, workerTID, perf.SwitchIn))
	if expected := [schedule.StateCount]time.Duration{40 * ms, 10 * ms, 60 * ms}; totals != expected {
		t.Errorf("running, runnable and throttled are %v, expected %v", totals, expected)
	}
}

func TestThreadWithoutSwitchesIsRunning(t *testing.T) {
	if totals, _ := convertOnce(t, nil, 108*ms); totals[schedule.Running] != 110*ms {
		t.Errorf("a spinning thread ran for %v, expected 110ms", totals[schedule.Running])
	}
	if totals, _ := convertOnce(t, nil, 0); totals[schedule.Running] != 0 {
		t.Errorf("a sleeping thread ran for %v", totals[schedule.Running])
	}
}

func TestLostRecordsLeaveAGap(t *testing.T) {
	totals, batch := convertOnce(t, nil, 0,
		newRecord(5*ms, workerTID, perf.SwitchIn), perf.Record{Time: 50 * ms, Kind: perf.Lost, LostCount: 7},
		newRecord(60*ms, workerTID, perf.SwitchIn), newRecord(65*ms, workerTID, perf.Slept))
	if totals[schedule.Running] != 5*ms || batch.LostCount != 7 || !slices.Equal(batch.Lost, []schedule.Interval{{Start: 5 * ms, End: 50 * ms}}) {
		t.Errorf("ran for %v with %d records lost in %v", totals[schedule.Running], batch.LostCount, batch.Lost)
	}
}

func TestSwitchRateAboveTheBudgetIsNotTraced(t *testing.T) {
	var tracer tracer
	tracer.update(sample.Info{}, &sample.Sample{}, false)
	busy := &sample.Sample{At: time.Second, Process: sample.Process{CPUTime: sample.Nanos(time.Second), Switches: 2 * maxSwitchRate}}
	if batch, unavailable := tracer.update(sample.Info{}, busy, true); batch != nil || unavailable == nil || tracer.collector != nil {
		t.Errorf("batch %v and refusal %v, expected only a refusal", batch, unavailable)
	}
}
