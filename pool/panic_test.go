package pool

import (
	"bytes"
	"errors"
	"log"
	"runtime"
	"strings"
	"testing"
)

func panicWithBoom() { panic("boom") }

func TestEachPanicIsReportedWithItsStack(t *testing.T) {
	reports := make(chan *PanicError, 5)
	p := startPool(t, withOneWorker(Config{OnPanic: func(err *PanicError) { reports <- err }}))
	for range 5 {
		requireNoError(t, p.Submit(panicWithBoom))
	}
	s := drain(t, p)
	if s.Failed != 5 || s.Created != 1 {
		t.Errorf("%+v", s)
	}
	for range 5 {
		err := receive(t, reports, "a report")
		if err.Value != "boom" || !bytes.Contains(err.Stack, []byte("panicWithBoom")) {
			t.Errorf("%v\n%s", err, err.Stack)
		}
	}
}

func TestAPanicIsLoggedByDefault(t *testing.T) {
	var logged strings.Builder
	defer log.SetOutput(log.Writer())
	log.SetOutput(&logged)
	p := startPool(t, Config{})
	requireNoError(t, p.SubmitTask(background, func(*Task) error { return nil }, OnDone(func(error) { panicWithBoom() })))
	drain(t, p)
	if !strings.Contains(logged.String(), "boom") {
		t.Errorf("logged %q", logged.String())
	}
}

func TestGoexitInAChildFailsTheParentAndLosesNoSibling(t *testing.T) {
	p := startPool(t, withOneWorker(Config{OnPanic: ignoreExpectedPanic}))
	_, err := p.Go(background, func(task *Task) (int, error) {
		for range 2 {
			task.Fork(func(*Task) error { return nil })
			task.Fork(func(*Task) error { runtime.Goexit(); return nil })
		}
		return 0, task.Join()
	}).Wait(background)
	if !errors.Is(err, ErrGoexit) {
		t.Errorf("Wait = %v", err)
	}
	receive(t, submitProbeTask(t, p), "the replacement")
	s := drain(t, p)
	if s.Failed != 3 || s.Completed != 3 || s.Died != 1 {
		t.Errorf("%+v", s)
	}
}

func TestAGroupsPanicEndsItsContext(t *testing.T) {
	g := startPool(t, Config{OnPanic: ignoreExpectedPanic}).Group(background)
	g.Go(func(task *Task) error { <-task.Context().Done(); return task.Context().Err() })
	g.Go(func(*Task) error { panicWithBoom(); return nil })
	if err, _ := errors.AsType[*PanicError](g.Wait()); err == nil || err.Value != "boom" {
		t.Errorf("Wait = %v", err)
	}
}
