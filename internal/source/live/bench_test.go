package live

import (
	"fmt"
	"testing"
	"time"

	"github.com/tpviz/tpviz/internal/sample"
)

const frameInterval = 100 * time.Millisecond

func runAtFrameRate(b *testing.B, text string) *sample.Sample {
	source := startSource(b, text, Options{})
	source.interval = frameInterval
	return source.runToEnd()
}

// BenchmarkEmptyTasks measures the total cost of an arrival: generation, submission, execution and timing.
func BenchmarkEmptyTasks(b *testing.B) {
	const tasks = 1_000_000
	for b.Loop() {
		runAtFrameRate(b, fmt.Sprintf(`load = [{count=%d, steps=[{cpu="0"}]}]`, tasks))
	}
	b.ReportMetric(float64(b.N)*tasks/b.Elapsed().Seconds(), "tasks/s")
}

// BenchmarkGenerator reports the start delay of tasks on an underloaded pool.
func BenchmarkGenerator(b *testing.B) {
	for _, rate := range []int{1000, 100_000, 1_000_000} {
		b.Run(fmt.Sprint(rate), func(b *testing.B) {
			var wait sample.HistogramRecorder
			for b.Loop() {
				wait.Add(runAtFrameRate(b, fmt.Sprintf("duration = \"1s\"\nload = [{rate=%d, steps=[{cpu=\"0\"}]}]", rate)).Loads[0].Wait)
			}
			b.ReportMetric(float64(wait.Histogram().Quantile(0.5))/1e3, "p50-µs")
			b.ReportMetric(float64(wait.Histogram().Quantile(0.99))/1e3, "p99-µs")
		})
	}
}

// BenchmarkBlockingMix reports the fraction of CPU time spent in tasks when 5% of them block undeclared.
func BenchmarkBlockingMix(b *testing.B) {
	const tasksPerCPU, work, cpuFraction = 3000, 300 * time.Microsecond, 0.95
	var elapsed time.Duration
	for b.Loop() {
		elapsed += runAtFrameRate(b, fmt.Sprintf(`load = [{count="%d per cpu", steps=[{cpu=%q, chance=%v}, {block="20ms", chance=0.05}]}]`,
			tasksPerCPU, work, cpuFraction)).At
	}
	b.ReportMetric(100*float64(b.N)*tasksPerCPU*cpuFraction*float64(work)/float64(elapsed), "%-of-ideal")
}

func BenchmarkSample(b *testing.B) {
	for _, threads := range []int{2, 64, 1024} {
		b.Run(fmt.Sprint(threads, "-threads"), func(b *testing.B) {
			source := startSource(b, fmt.Sprintf(`
				duration = "1h"
				pool = {max-threads=%d}
				load = [{count=%[1]d, steps=[{wait="1h"}]}]`, threads), Options{Endless: true})
			source.waitUntil("all workers to block", func(s *sample.Sample) bool { return s.Pools[0].Blocked == sample.Count(threads) })
			b.ReportAllocs()
			for b.Loop() {
				source.takeSampleIfRunning()
			}
		})
	}
}
