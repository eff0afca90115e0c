package sim

import (
	"context"
	"errors"
	"io"
	"math"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tpviz/tpviz/internal/sample"
)

func newPacedSource(t *testing.T, text string) *Source {
	c := newConfig(t, "1x2x1", text)
	c.Paced, c.Endless = true, true
	s := New(c)
	nextSample(t, s, 0)
	return s
}

const skewedBurst = "[[load]]\nname = 'job'\ncount = 6\ncpus = [0]\nsteps = [{ cpu = '1ms' }]"

func TestSpeedScalesSimulatedTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newPacedSource(t, skewedBurst)
		for speed, expected := range map[float64]time.Duration{0.001: 100 * time.Microsecond, 1: 100 * time.Millisecond, 30: 3 * time.Second, math.Inf(1): maxAdvance} {
			sendCommand(t, s, sample.Command{Type: sample.SetSpeed, Argument: speed})
			startTime := time.Now()
			before := nextSample(t, s, 100*time.Millisecond)
			if time.Since(startTime) != 0 {
				t.Errorf("Next took %v after a command", time.Since(startTime))
			}
			if actual := nextSample(t, s, 100*time.Millisecond).At - before.At; actual != expected || time.Since(startTime) != 100*time.Millisecond {
				t.Errorf("at speed %v, %v of wall time simulated %v, expected %v", speed, time.Since(startTime), actual, expected)
			}
		}
	})
}

func TestPauseStopsTimeAndResumeDoesNotCatchUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newPacedSource(t, skewedBurst)
		before := nextSample(t, s, time.Second).At
		sendCommand(t, s, sample.Command{Type: sample.Pause})
		nextSample(t, s, time.Second)
		time.AfterFunc(time.Hour, func() { sendCommand(t, s, sample.Command{Type: sample.Resume}) })
		if now := nextSample(t, s, time.Second).At; now != before {
			t.Errorf("time went from %v to %v in a pause", before, now)
		}
		if now := nextSample(t, s, time.Second).At; now != before+time.Second {
			t.Errorf("time went from %v to %v in the second after a pause", before, now)
		}
	})
}

func TestEachStepTracesOneDecision(t *testing.T) {
	s := newPacedSource(t, skewedBurst)
	var trace []string
	var longestFront []sample.QueuedTask
	stolen := 0
	for range 14 {
		sendCommand(t, s, sample.Command{Type: sample.Step})
		now := nextSample(t, s, time.Hour)
		decisionCount := len(trace)
		for _, e := range now.Events {
			if e.Kind == sample.EventDecision {
				trace = append(trace, e.Text)
			} else if e.Kind == sample.EventStole && e.CPU == 1 && e.OtherID == 0 {
				stolen++
			}
		}
		if len(trace) != decisionCount+1 {
			t.Fatalf("one step traced %q", trace[decisionCount:])
		}
		if listTasks := now.CPUs[0].Front; len(listTasks) > len(longestFront) {
			longestFront = listTasks
		}
	}
	t.Log("\n" + strings.Join(trace, "\n"))
	for _, expected := range []string{"task 1 (job) joins cpu 0; worker 0 is woken on cpu 0", "from its own queue", "on cpu 1 steals task", "finds every queue empty"} {
		if !slices.ContainsFunc(trace, func(sentence string) bool { return strings.Contains(sentence, expected) }) {
			t.Errorf("no step traced %q", expected)
		}
	}
	if len(longestFront) < 4 || longestFront[len(longestFront)-1].ID != 6 || stolen != 3 {
		t.Errorf("the queue showed %v, and %d tasks were seen stolen", longestFront, stolen)
	}
}

func TestStepOnIdlePoolTracesNoDecision(t *testing.T) {
	s := newPacedSource(t, "duration = '1h'\n[[load]]\ncount = 1\nstart = '50m'\nsteps = [{ cpu = '1ms' }]")
	sendCommand(t, s, sample.Command{Type: sample.Step})
	if events := nextSample(t, s, time.Hour).Events; len(events) != 1 || !strings.Contains(events[0].Text, "nothing") {
		t.Errorf("events: %+v", events)
	}
}

func TestALongNextCanBeInterrupted(t *testing.T) {
	c := newConfig(t, "1x2x1", "[[load]]\nrate = 1000\nsteps = [{ cpu = '1ms' }]")
	c.Endless = true
	s := New(c)
	nextSample(t, s, 0)
	ctx, cancel := context.WithTimeout(context.Background(), time.Millisecond)
	defer cancel()
	if _, err := s.Next(ctx, 1000*time.Hour); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("with a deadline: %v", err)
	}
	time.AfterFunc(time.Millisecond, func() { _ = s.Close() })
	if _, err := s.Next(context.Background(), 1000*time.Hour); !errors.Is(err, io.EOF) || s.Close() != nil {
		t.Errorf("after Close: %v", err)
	}
}

func TestBadCommandsAreRefused(t *testing.T) {
	s := newPacedSource(t, "[pool]\ndesign = 'spin'\n"+skewedBurst)
	for cause, command := range map[string]sample.Command{
		"speed must":        {Type: sample.SetSpeed, Argument: math.NaN()},
		"at least 0.001":    {Type: sample.SetSpeed, Argument: 0.0001},
		"quota must":        {Type: sample.SetQuota, Argument: -1},
		"no pool 1":         {Type: sample.Set, Pool: 1},
		"min-threads must":  {Type: sample.Set, Value: -1},
		"no setting":        {Type: sample.Set, Setting: 99},
		"has no steal":      {Type: sample.Set, Setting: 4},
		"CPU 7":             {Type: sample.Inject, CPU: 7},
		"no such injection": {Type: sample.Inject, Injection: 99},
		"unknown command":   {Type: 99},
	} {
		if err := s.Send(command); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%+v: got %v, expected %q", command, err, cause)
		}
	}
}
