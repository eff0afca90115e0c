package sim

import (
	"fmt"
	"runtime"
	"testing"
	"time"

	"github.com/tpviz/tpviz/internal/sample"
)

// newEndlessSource keeps a machine busy at this utilization, with tasks of 1 ms on average.
func newEndlessSource(b *testing.B, machine string, utilization float64, ideal bool) *Source {
	topo, _ := LoadMachine(machine)
	c := newConfig(b, machine, fmt.Sprintf("[[load]]\nrate = %f\nsteps = [{ cpu = 'exp(1ms)' }]", utilization*Costs(ideal).Capacity(topo)*1000))
	c.Endless, c.Ideal = true, ideal
	return New(c)
}

// runTasks samples as a run does, until taskCount tasks have completed.
func runTasks(b *testing.B, s *Source, taskCount int) sample.Count {
	for {
		if done := nextSample(b, s, 100*time.Millisecond).Loads[0].Tasks.Completed; done >= sample.Count(taskCount) {
			return done
		}
	}
}

func BenchmarkTasks(b *testing.B) {
	for _, machine := range []string{"laptop", "1x8x1", "server", "huge", "2x128x1", "8x256x2"} {
		for _, utilization := range []float64{0.3, 0.7, 0.95} {
			b.Run(fmt.Sprintf("%s/load=%v", machine, utilization), func(b *testing.B) {
				s := newEndlessSource(b, machine, utilization, false)
				b.ResetTimer()
				b.ReportMetric(float64(runTasks(b, s, b.N))/b.Elapsed().Seconds(), "tasks/s")
			})
		}
	}
}

// BenchmarkMemory compares the live heap after one million tasks and after ten.
func BenchmarkMemory(b *testing.B) {
	for _, machine := range []string{"laptop", "huge"} {
		b.Run(machine, func(b *testing.B) {
			for b.Loop() {
				s := newEndlessSource(b, machine, 0.7, false)
				heapAfter := func(tasks int) float64 {
					runTasks(b, s, tasks)
					var stats runtime.MemStats
					runtime.GC()
					runtime.ReadMemStats(&stats)
					runtime.KeepAlive(s)
					return float64(stats.HeapAlloc)
				}
				short, long := heapAfter(1_000_000), heapAfter(10_000_000)
				b.ReportMetric(long/mib, "MiB")
				b.ReportMetric(long/short, "growth")
			}
		})
	}
}
