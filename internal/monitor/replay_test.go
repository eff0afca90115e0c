package monitor

import (
	"bytes"
	"context"
	"errors"
	"math"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"github.com/tpviz/tpviz/internal/analysis/report"
	"github.com/tpviz/tpviz/internal/recording"
	"github.com/tpviz/tpviz/internal/sample"
)

func recordFakeSource(t *testing.T, length time.Duration) (file *fakeFile, original *report.Report) {
	synctest.Test(t, func(t *testing.T) {
		source := &fakeSource{}
		file = &fakeFile{}
		var err error
		original, err = Run(t.Context(), source, RunOptions{Duration: length, Record: recording.NewWriter(file, source.Info())})
		if err != nil {
			t.Fatal(err)
		}
	})
	return file, original
}

func formatJSON(t *testing.T, r *report.Report) string {
	var out bytes.Buffer
	if err := r.WriteJSON(&out); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestReplayReportEqualsOriginal(t *testing.T) {
	file, original := recordFakeSource(t, 40*time.Second+sampleInterval/4)
	replayed, err := Summarize(t.Context(), &file.open(t).SampleLog)
	if err != nil {
		t.Fatal(err)
	}
	expected := formatJSON(t, original)
	if actual := formatJSON(t, replayed); actual != expected || !strings.Contains(expected, "quota-throttled") || !strings.Contains(expected, "40.025") {
		t.Errorf("replayed %s\noriginal %s", actual, expected)
	}
}

func TestRunReturnsPartialReportOnErrorOrCancel(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		source, file := &fakeSource{end: time.Second, endError: errors.New("gone")}, &fakeFile{}
		r, err := Run(t.Context(), source, RunOptions{Record: recording.NewWriter(file, source.Info())})
		if !errors.Is(err, source.endError) || r.Seconds != 1 || file.open(t).Failure != "gone" {
			t.Errorf("%v seconds, %v", r.Seconds, err)
		}
		ctx, cancel := context.WithTimeout(t.Context(), 2*time.Second+sampleInterval/2)
		defer cancel()
		r, err = Run(ctx, &fakeSource{}, RunOptions{})
		if err != nil || r.Seconds != 2.05 {
			t.Errorf("%v seconds, %v", r.Seconds, err)
		}
	})
}

func TestReplaySupportsPlaybackControls(t *testing.T) {
	file, _ := recordFakeSource(t, time.Minute)
	synctest.Test(t, func(t *testing.T) {
		m := Replay(file.open(t), Options{})
		defer m.Close()
		expectView(t, "playing", advanceTime(m, 2*time.Second), 2*time.Second, false, true)
		m.SeekBy(10 * time.Second)
		expectView(t, "skipped", advanceTime(m, time.Second), 13*time.Second, false, true)
		m.JumpToMark(+1)
		if v := advanceTime(m, 0); len(v.Findings) != 1 || !v.Paused || v.At != v.Marks[1].At || v.Info.Capabilities.Set {
			t.Errorf("jumped to %v, with findings %+v", v.At, v.Findings)
		}
		m.Send(sample.Command{Type: sample.Set})
		if notice := advanceTime(m, 0).Notice; !notice.Failed {
			t.Errorf("notice %+v", notice)
		}
		m.SetSpeed(math.Inf(1))
		m.TogglePause()
		v := advanceTime(m, time.Second)
		expectView(t, "at the end", v, time.Minute, true, false)
		if !v.Ended {
			t.Error("it has not ended")
		}
		m.SetSpeed(0.25)
		m.TogglePause()
		expectView(t, "from the start", advanceTime(m, 4*time.Second), time.Second, false, true)
	})
}

func TestRandomControlsKeepViewConsistent(t *testing.T) {
	file, _ := recordFakeSource(t, 8*time.Second)
	rapid.Check(t, func(rt *rapid.T) {
		rapid.SyncTest(rt, func(rt *rapid.T) {
			var m *Monitor
			if kind := rapid.IntRange(0, 3).Draw(rt, "kind"); kind == 0 {
				m = Replay(file.open(t), Options{})
			} else {
				m = Watch(&fakeSource{controlsClock: kind > 1, end: time.Duration(kind) * 2 * time.Second}, Options{})
			}
			defer m.Close()
			for range 30 {
				n := rapid.IntRange(-20, 20).Draw(rt, "amount")
				duration := time.Duration(n) * sampleInterval
				requests := []func(){
					m.TogglePause, m.SeekToLatest, m.IncreaseSpeed, m.DecreaseSpeed, func() { m.Step(n) }, func() { m.SeekBy(duration) }, func() { m.Seek(duration) },
					func() { m.JumpToMark(n) }, func() { m.Send(sample.Command{Type: sample.Set}) }, func() { advanceTime(m, duration) }, func() { advanceTime(m, duration) },
				}
				requests[rapid.IntRange(0, len(requests)-1).Draw(rt, "control")]()
				if v := m.View(); v.Err != nil || v.At < v.Oldest || v.At > v.Newest || v.Model != nil && v.Model.Latest().At != v.At {
					rt.Fatalf("view %+v", v)
				}
			}
			m.SeekToLatest()
			if v := advanceTime(m, sampleInterval); v.Rewound || v.At != v.Newest {
				rt.Fatalf("after Now: %+v", v)
			}
		})
	})
}

func TestQuantizedClocksAreMonotonic(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		before := sample.Nanos(rapid.Int64Range(-1, 1e6).Draw(rt, "before"))
		now := before + sample.Nanos(rapid.Int64Range(0, 1e6).Draw(rt, "more"))
		if actual := quantize(before, now, taskStartResolution); actual < before || actual > now || now-actual >= taskStartResolution {
			rt.Fatalf("after %d, %d became %d", before, now, actual)
		}
	})
}
