package workload

import (
	"runtime"
	"sync"
	"testing"
	"time"

	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/sys/cpuclock"
)

// With more threads than CPUs, work measured by the wall clock would use too little CPU time.
func TestComputeCountsOnlyTimeOnACPU(t *testing.T) {
	if cpuclock.ReadThread(0) == sample.Unknown {
		t.Skip("no thread CPU clock")
	}
	const total, threadsPerCPU = 20 * time.Millisecond, 4
	threads := threadsPerCPU * runtime.NumCPU()
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(threads + 1))
	for _, step := range []time.Duration{10 * time.Microsecond, total} {
		var group sync.WaitGroup
		for range threads {
			group.Go(func() {
				runtime.LockOSThread()
				runner, startTime := NewRunner(), cpuclock.ReadThread(0)
				for range total / step {
					runner.Compute(step)
				}
				if used := time.Duration(cpuclock.ReadThread(0) - startTime); used < total*9/10 {
					t.Errorf("steps of %v used %v, expected %v", step, used, total)
				}
			})
		}
		group.Wait()
	}
}

// The clock never ticks, so a step that waited for a tick would not return.
func TestComputeIgnoresACoarseThreadClock(t *testing.T) {
	runner := newRunnerWithClock(func() sample.Nanos { return sample.Nanos(10 * time.Millisecond) })
	timeout := time.AfterFunc(30*time.Second, runner.Cancel)
	defer timeout.Stop()
	start := Now()
	runner.Compute(time.Millisecond)
	if elapsed := Now() - start; runner.IsCancelled() || elapsed < time.Millisecond {
		t.Errorf("a step of 1ms took %v", elapsed)
	}
}

func TestSleepNeverReturnsEarly(t *testing.T) {
	for _, d := range []time.Duration{0, time.Microsecond, 100 * time.Microsecond, 5 * time.Millisecond} {
		startTime := Now()
		NewRunner().Sleep(d)
		if Now()-startTime < d {
			t.Errorf("slept less than %v", d)
		}
	}
}

func TestCancelInterruptsSleepAndCompute(t *testing.T) {
	runner, done := NewRunner(), make(chan struct{})
	for _, operation := range []func(time.Duration){runner.Sleep, runner.Sleep, runner.Compute} {
		go func() {
			runtime.LockOSThread()
			operation(time.Hour)
			operation(time.Hour)
			done <- struct{}{}
		}()
	}
	time.Sleep(10 * time.Millisecond)
	runner.Cancel()
	runner.Cancel()
	for range 3 {
		select {
		case <-done:
		case <-time.After(30 * time.Second):
			t.Fatal("Sleep or Compute did not return within 30s of Cancel")
		}
	}
}

// The benchmarks report the ratio of the elapsed time to the requested time.
func BenchmarkCompute(b *testing.B) { benchmarkAccuracy(b, NewRunner().Compute) }
func BenchmarkSleep(b *testing.B)   { benchmarkAccuracy(b, NewRunner().Sleep) }

func benchmarkAccuracy(b *testing.B, operation func(time.Duration)) {
	for d := time.Microsecond; d <= 10*time.Millisecond; d *= 10 {
		b.Run(d.String(), func(b *testing.B) {
			runtime.LockOSThread()
			MinimizeTimerSlack()
			for b.Loop() {
				operation(d)
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N)/float64(d), "x-requested")
		})
	}
}
