package pool

import (
	"context"
	"sync/atomic"
	"testing"
)

func TestOnWorkerStartPrecedesEachWorkersFirstTask(t *testing.T) {
	var startCount, startCountAtTask atomic.Int32
	p, err := New(Config{Workers: testWorkers, MinThreads: NoThreads, MaxThreads: 1, OnWorkerStart: func() { startCount.Add(1) }})
	if err != nil {
		t.Fatal(err)
	}
	for range 3 {
		if err := p.Submit(func() { startCountAtTask.Add(startCount.Load()) }); err != nil {
			t.Fatal(err)
		}
	}
	if err := p.Shutdown(context.Background()); err != nil {
		t.Fatal(err)
	}
	if startCountAtTask.Load() != 3 {
		t.Errorf("three tasks saw %d calls of OnWorkerStart in total, expected one each", startCountAtTask.Load())
	}
}
