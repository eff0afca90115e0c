package monitor

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tpviz/tpviz/internal/analysis/metrics"
	"github.com/tpviz/tpviz/internal/recording"
	"github.com/tpviz/tpviz/internal/sample"
)

func TestPauseFreezesViewWithoutCommandsOrUpdates(t *testing.T) {
	source := &fakeSource{}
	runWithMonitor(t, source, func(t *testing.T, m *Monitor) {
		expectView(t, "running", advanceTime(m, 3*time.Second), 3*time.Second, false, false)
		m.TogglePause()
		frozen := advanceTime(m, 0)
		<-m.Updates()
		if v := advanceTime(m, 10*time.Second); v != frozen || len(m.Updates()) > 0 {
			t.Error("the view changed while paused")
		}
		expectView(t, "paused", frozen, 3*time.Second, true, true)
		m.TogglePause()
		expectView(t, "resumed", advanceTime(m, 0), 13*time.Second, false, false)
		if len(source.listCommands()) > 0 {
			t.Errorf("a live source was sent %v", source.listCommands())
		}
	})
}

// dumpModel serializes the parts of m that the dashboard renders.
func dumpModel(m *metrics.Model) string {
	var out strings.Builder
	for i := range min(m.History.Len(), metrics.HistoryLength-1) {
		fmt.Fprintln(&out, *m.History.Ago(i), m.BusyShareAgo(0, i))
		fmt.Fprintln(&out, fmt.Sprint(m.WorkerHistory(0).At(i)))
	}
	fmt.Fprint(&out, m.Latest().Workers, m.Whole().TaskStats())
	return out.String()
}

func TestRewindReproducesEarlierModel(t *testing.T) {
	runWithMonitor(t, &fakeSource{}, func(t *testing.T, m *Monitor) {
		earlier := advanceTime(m, 5*time.Minute)
		expected := dumpModel(earlier.Model)
		now := advanceTime(m, 10*time.Minute)
		if dumpModel(earlier.Model) != expected {
			t.Fatal("a view changed after it was returned")
		}
		if now.Oldest < 2*time.Minute || len(now.Marks) > 0 {
			t.Errorf("the history still starts at %v, with %d marks", now.Oldest, len(now.Marks))
		}
		for range 60 {
			m.SeekBy(-10 * time.Second)
		}
		rewound := advanceTime(m, 0)
		expectView(t, "scrubbed", rewound, 5*time.Minute, true, true)
		if dumpModel(rewound.Model) != expected {
			t.Error("the moment looks different from how it did live")
		}
		m.SeekBy(-time.Hour)
		expectView(t, "at the far end", advanceTime(m, 0), now.Oldest, true, true)

		advanceTime(m, time.Minute)
		m.TogglePause()
		if v := advanceTime(m, time.Second); v.At < now.Oldest+time.Minute || v.Paused || v.Err != nil {
			t.Errorf("playing from a moment since forgotten: at %v, paused %v, %v", v.At, v.Paused, v.Err)
		}
	})
}

func TestStepJumpPlayAndReturn(t *testing.T) {
	runWithMonitor(t, &fakeSource{}, func(t *testing.T, m *Monitor) {
		now := advanceTime(m, time.Minute)
		if len(now.Marks) != 2 || now.Marks[0].At != changeAt || now.Marks[1].Kind != MarkFinding || len(now.Findings) > 0 {
			t.Fatalf("marks %+v, findings %+v", now.Marks, now.Findings)
		}
		m.Step(-1)
		m.Step(-1)
		m.Step(+1)
		expectView(t, "stepped", advanceTime(m, 0), time.Minute-sampleInterval, true, true)

		m.JumpToMark(-1)
		v := advanceTime(m, 0)
		expectView(t, "at the finding", v, now.Marks[1].At, true, true)
		if len(v.Findings) != 1 || v.Findings[0].ID != "quota-throttled" {
			t.Errorf("findings at the mark: %+v", v.Findings)
		}
		m.Step(-1)
		if v := advanceTime(m, 0); len(v.Findings) > 0 {
			t.Errorf("findings before the mark: %+v", v.Findings)
		}
		m.JumpToMark(-1)
		m.JumpToMark(-1)
		v = advanceTime(m, 0)
		expectView(t, "at the change", v, changeAt, true, true)
		if !strings.Contains(v.Notice.Text, "no earlier") {
			t.Errorf("notice %+v", v.Notice)
		}

		m.TogglePause()
		m.IncreaseSpeed()
		expectView(t, "playing", advanceTime(m, 2*time.Second), changeAt+4*time.Second, false, true)
		m.SetSpeed(64)
		if v := advanceTime(m, 2*time.Second); v.Rewound || v.Speed != 1 || v.At != 64*time.Second {
			t.Errorf("playback did not catch up: %v at speed %v", v.At, v.Speed)
		}
		m.Seek(time.Second)
		m.SeekToLatest()
		expectView(t, "back", advanceTime(m, sampleInterval), 64*time.Second+sampleInterval, false, false)
	})
}

func TestCommandReturnsToLiveAndReportsRejection(t *testing.T) {
	source := &fakeSource{}
	runWithMonitor(t, source, func(t *testing.T, m *Monitor) {
		advanceTime(m, 3*time.Second)
		m.Step(-5)
		m.Send(sample.Command{Type: sample.Focus})
		expectView(t, "focused", advanceTime(m, 0), 3*time.Second-5*sampleInterval, true, true)
		m.Send(sample.Command{Type: sample.Inject})
		v := advanceTime(m, 0)
		expectView(t, "injected", v, 3*time.Second, false, false)
		if v.Notice != (Notice{Seq: 1, Text: "no injections here", Failed: true}) {
			t.Errorf("notice %+v", v.Notice)
		}
		m.Send(sample.Command{Type: sample.Pause})
		if !slices.Contains(source.listCommands(), sample.Pause) {
			t.Error("Pause had not reached the source when Send returned")
		}
	})
}

func TestSimulationPausesWhileRewound(t *testing.T) {
	source := &fakeSource{controlsClock: true}
	runWithMonitor(t, source, func(t *testing.T, m *Monitor) {
		advanceTime(m, 3*time.Second)
		m.Step(+1)
		present := 3*time.Second + time.Microsecond
		stepped := advanceTime(m, sampleInterval)
		expectView(t, "one decision on", stepped, present, true, false)
		if advanceTime(m, time.Second) != stepped {
			t.Error("a paused simulation's samples redraw the screen")
		}
		m.Step(-2)
		expectView(t, "back", advanceTime(m, time.Second), 3*time.Second-sampleInterval, true, true)
		m.Step(+2)
		expectView(t, "forward again", advanceTime(m, 0), present, true, false)
		m.DecreaseSpeed()
		m.TogglePause()
		if v := advanceTime(m, time.Second); v.At <= present || v.Speed != 0.5 {
			t.Errorf("resumed: at %v, speed %v", v.At, v.Speed)
		}
		if actual, expected := source.listCommands(), []sample.CommandType{sample.Pause, sample.Step, sample.SetSpeed, sample.Resume}; !slices.Equal(actual, expected) {
			t.Errorf("the source was sent %v, expected %v", actual, expected)
		}
	})
}

func TestHistoryIsSeekableAfterSourceEnds(t *testing.T) {
	for _, endError := range []error{nil, errors.New("the process exited")} {
		source := &fakeSource{end: 3 * time.Second, endError: endError}
		runWithMonitor(t, source, func(t *testing.T, m *Monitor) {
			v := advanceTime(m, time.Minute)
			expectView(t, "ended", v, 3*time.Second, false, false)
			if !v.Ended || !errors.Is(v.Err, endError) {
				t.Errorf("ended %v with %v", v.Ended, v.Err)
			}
			m.SeekBy(-time.Second)
			expectView(t, "rewound", advanceTime(m, 0), 2*time.Second, true, true)
			if err := m.Close(); !errors.Is(err, endError) || !source.closed {
				t.Errorf("Close returned %v, and closed the source: %v", err, source.closed)
			}
		})
	}
}

func TestRecordingErrorIsReportedOnceAndViewContinues(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		source, file := &fakeSource{}, &fakeFile{capacity: 3000}
		m := Watch(source, Options{Record: recording.NewWriter(file, source.Info())})
		v := advanceTime(m, time.Minute)
		expectView(t, "carrying on", v, time.Minute, false, false)
		if v.RecordErr == nil || v.Notice.Seq != 1 || !v.Notice.Failed || !strings.Contains(v.Notice.Text, "no space left") {
			t.Errorf("error %v, notice %+v", v.RecordErr, v.Notice)
		}
		if err := m.Close(); !errors.Is(err, v.RecordErr) || file.open(t).End == 0 {
			t.Errorf("Close returned %v", err)
		}
	})
}

func TestSaveWritesTheHistoryAndNeverOverwrites(t *testing.T) {
	path := filepath.Join(t.TempDir(), "seen.tpviz")
	runWithMonitor(t, &fakeSource{}, func(t *testing.T, m *Monitor) {
		advanceTime(m, 42*time.Second+3*sampleInterval)
		m.Save(path)
		if notice := advanceTime(m, time.Second).Notice; notice.Failed || notice.Text != "saved 42.3s to "+path {
			t.Errorf("notice %+v", notice)
		}
		m.Save(path)
		if notice := advanceTime(m, 0).Notice; !notice.Failed || !strings.Contains(notice.Text, "exists") {
			t.Errorf("notice %+v", notice)
		}
		m.Save(path + ".last")
	})
	r, err := recording.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	if r.Truncated || r.End != 424 {
		t.Errorf("%d samples were saved, cut %v", r.End, r.Truncated)
	}
	if _, err := os.Stat(path + ".last"); err != nil {
		t.Errorf("a save just before Close: %v", err)
	}
}
