package tui

import (
	"math/rand/v2"
	"strconv"
	"testing"
	"time"

	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/schedule"
	"github.com/tpviz/tpviz/scenarios"
)

const quotaPeriod = 100 * time.Millisecond

// showThrottledSchedule opens the Schedule view on 3 s in which each of two workers runs for 25 ms of every period,
// and is throttled for the rest. edit adds to the trace.
func showThrottledSchedule(t *testing.T, edit func(*schedule.Recorder)) *driver {
	t.Helper()
	const length = 3 * time.Second
	recorder := schedule.NewRecorder(0)
	for start := time.Duration(0); start < length; start += quotaPeriod {
		for cpu := range int32(2) {
			recorder.SetState(start, cpu+1, cpu, schedule.Running, 4597+cpu)
			recorder.SetState(start+quotaPeriod/4, cpu+1, cpu, schedule.Throttled, 4597+cpu)
		}
		recorder.AddMark(schedule.Mark{At: start + quotaPeriod, Kind: schedule.ThrottledPeriodEnd})
	}
	edit(recorder)
	source := recordSamples(t, newSimulation(t, saturatedScenario, "1x2x1", scenarios.Overrides{Quota: 0.5}, false), 31)
	source.samples[30].Schedule = recorder.Flush(length, nameWorkerThread)
	ui := replaySamples(t, source)
	ui.pressKeys("8")
	return ui
}

func nameWorkerThread(tid int32) schedule.Thread {
	return schedule.Thread{TID: tid, Name: "worker " + strconv.Itoa(int(tid))}
}

func TestScheduleShowsTheBurstAndTheFreeze(t *testing.T) {
	ui := showThrottledSchedule(t, func(*schedule.Recorder) {})
	ui.waitForScreen(`cpu 0 +╳+(1▇{4}╳╳ throttled ╳╳){3}`) // 5 ms columns
	ui.waitForScreen(`▼-300ms +▼-200ms +▼-100ms`)
	ui.waitForScreen(`running 0\.5 .*runnable 0 .*throttled 1\.5`)
}

func TestScheduleCursorDescribesAndZoomsToASpan(t *testing.T) {
	ui := showThrottledSchedule(t, func(*schedule.Recorder) {})
	ui.pressKeys("down", "left")
	ui.waitForScreen(`0:02\.825000 every thread throttled for 75ms on cpu 1`)
	ui.pressKeys("left", "left", "left", "left", "left", "left")
	ui.waitForScreen(`0:02\.800000 worker 2 running for 25ms on cpu 1, task 4598`)
	ui.pressKeys("enter")
	ui.waitForScreen(`(?s)worker 1 task 4597.*column 1ms`)
	for range 20 {
		ui.pressKeys("i")
	}
	ui.waitForScreen(`(?s)worker 2 running for 25ms.*column 100ns`)
	for range 30 {
		ui.pressKeys("o", "H")
	}
	ui.waitForScreen(`(?s)not traced.*column 500ms`)
	ui.pressKeys("esc")
	ui.waitForScreen(`ends at 0:03\.000000`)
}

func TestScheduleMarksLostRecords(t *testing.T) {
	ui := showThrottledSchedule(t, func(recorder *schedule.Recorder) {
		recorder.AddLoss(schedule.Interval{Start: 2800 * time.Millisecond, End: 2900 * time.Millisecond}, 12)
	})
	ui.waitForScreen(`(?s)\?+ records lost \?+.*12 records lost`)
}

func TestScheduleFallsBackToSampledStates(t *testing.T) {
	ui := replaySamples(t, scriptService(t, func(s *sample.Sample) {
		s.Unavailable = []sample.Unavailable{{Signal: "schedule", Reason: "perf_event_paranoid is 3", Remedy: "sudo tpviz attach 4121"}}
	}))
	ui.pressKeys("8")
	ui.waitForScreen(`(?s)No exact schedule: perf_event_paranoid is 3\. → sudo tpviz attach 4121.*sampled states.*■ blocked`)
}

func TestSimulationIsTracedWhileTheViewIsOpen(t *testing.T) {
	ui := startLiveDashboard(t, saturatedScenario, Options{View: "schedule"})
	ui.waitForScreen(`cpu 0 +worker \d+ task \d+▇+`)
}

// generateSchedule returns 10 s with spanCount running and runnable spans, in about equal numbers.
func generateSchedule(cpuCount, spanCount int) *schedule.History {
	const length, threadsPerCPU = 10 * time.Second, 4
	random, recorder := rand.New(rand.NewPCG(1, 2)), schedule.NewRecorder(0)
	step := length / time.Duration(spanCount/2/cpuCount)
	var history *schedule.History
	for at := time.Duration(0); at < length; at += step {
		for cpu := range int32(cpuCount) {
			first := random.Int32N(threadsPerCPU)
			for i, state := range [threadsPerCPU]schedule.State{schedule.Running, schedule.Runnable, schedule.Sleeping, schedule.Sleeping} {
				recorder.SetState(at, cpu*threadsPerCPU+(first+int32(i))%threadsPerCPU, cpu, state, int32(at/step))
			}
		}
		if at-recorder.Start() >= quotaPeriod {
			history = history.Add(recorder.Flush(at, nameWorkerThread))
		}
	}
	return history.Add(recorder.Flush(length, nameWorkerThread))
}

func TestScheduleOfAnEndedRunShowsItsLastWork(t *testing.T) {
	recorder := schedule.NewRecorder(0)
	for start := time.Duration(0); start < 2*time.Second; start += time.Second {
		recorder.SetState(start, 1, 0, schedule.Running, 4597)
		recorder.SetState(start+100*time.Millisecond, 1, 0, schedule.Runnable, 4597)
	}
	source := recordSamples(t, newSimulation(t, saturatedScenario, "1x2x1", scenarios.Overrides{}, false), 31)
	source.samples[30].Schedule, source.endsWithEOF = recorder.Flush(3*time.Second, nameWorkerThread), true
	ui := replaySamples(t, source)
	ui.pressKeys("8")
	ui.waitForScreen(`(?s)cpu 0 +worker 1 task 4597▇{40}.*ends at 0:01\.100000`)
}
