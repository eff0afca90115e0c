package schedule

import (
	"math/rand/v2"
	"testing"
	"time"

	"pgregory.net/rapid"
)

func describeThread(tid int32) Thread { return Thread{TID: tid} }

// A thread's states are drawn for each nanosecond, so that every query has a brute-force answer.
func TestHistoryMeasuresWhatWasRecorded(t *testing.T) {
	const threadCount, duration = 3, 120
	rapid.Check(t, func(t *rapid.T) {
		var states [threadCount][duration]State
		var history, firstSnapshot *History
		recorder := NewRecorder(0)
		for at := range time.Duration(duration) {
			for tid := range int32(threadCount) {
				states[tid][at] = states[tid][max(at-1, 0)]
				if rapid.IntRange(0, 4).Draw(t, "changes") == 0 {
					states[tid][at] = State(rapid.IntRange(0, StateCount).Draw(t, "state"))
				}
				recorder.SetState(at, tid, tid, states[tid][at], NoTask)
			}
			if at%25 == 24 { // a flush that lags, as under a quota
				history = history.Add(recorder.Flush(at-time.Duration(rapid.IntRange(0, 20).Draw(t, "lag")), describeThread))
			}
			if firstSnapshot == nil {
				firstSnapshot = history
			}
		}
		history = history.Add(recorder.Flush(duration, describeThread))
		start, width := rapid.IntRange(-5, duration).Draw(t, "start"), rapid.IntRange(1, 40).Draw(t, "width")
		for _, snapshot := range []*History{history, firstSnapshot} {
			check := func(track *Track, state State, tids ...int) {
				var columns [4]Column
				track.Measure(time.Duration(start), time.Duration(width), columns[:])
				for i, column := range columns {
					var expected time.Duration
					for at := max(start+i*width, 0); at < min(start+(i+1)*width, int(snapshot.End)); at++ {
						for _, tid := range tids {
							if states[tid][at] == state {
								expected++
							}
						}
					}
					if column.Total != expected {
						t.Fatalf("column %d of threads %v has %d %v, expected %d", i, tids, column.Total, state, expected)
					}
				}
			}
			for state := range State(StateCount) {
				check(&snapshot.Levels[state], state, 0, 1, 2)
				for _, thread := range snapshot.Threads {
					check(&thread.ByState[state], state, int(thread.TID))
				}
			}
			for _, cpu := range snapshot.CPUs {
				check(&cpu.Running, Running, int(cpu.ID))
				check(&cpu.Throttled, Throttled, int(cpu.ID))
			}
		}
	})
}

// buildHistory returns spanCount spans of about 100 µs, in which two threads alternate on each CPU.
func buildHistory(cpuCount int32, spanCount int) *History {
	const meanSpan, spansPerBatch = 100 * time.Microsecond, 20_000
	var history *History
	random, recorder := rand.New(rand.NewPCG(1, 2)), NewRecorder(0)
	for step := range int32(spanCount) / cpuCount {
		at := time.Duration(step) * meanSpan
		for cpu := range cpuCount {
			switchTime := at + time.Duration(random.Int64N(int64(meanSpan)))
			recorder.SetState(switchTime, 2*cpu+step%2, cpu, Sleeping, NoTask)
			recorder.SetState(switchTime, 2*cpu+1-step%2, cpu, Running, NoTask)
		}
		if step%(spansPerBatch/cpuCount) == 0 {
			history = history.Add(recorder.Flush(at, describeThread))
		}
	}
	return history
}

func TestHistoryIsBounded(t *testing.T) {
	history := buildHistory(2, MaxSpans*5/4)
	keptCount := history.CPUs[0].Running.Len() + history.CPUs[1].Running.Len()
	if keptCount > MaxSpans || keptCount < MaxSpans/2 || history.Start == 0 || history.CPUs[0].Running.At(0).End <= history.Start {
		t.Errorf("%d spans are kept, from %v", keptCount, history.Start)
	}
}

// BenchmarkMeasure measures 50 rows of 200 columns, as in one frame.
func BenchmarkMeasure(b *testing.B) {
	history := buildHistory(50, 1_000_000)
	for _, window := range []time.Duration{200 * time.Microsecond, 20 * time.Millisecond, history.End} {
		b.Run(window.String(), func(b *testing.B) {
			columns := make([]Column, 200)
			for b.Loop() {
				for _, cpu := range history.CPUs {
					cpu.Running.Measure(history.End-window, window/200, columns)
				}
			}
		})
	}
}
