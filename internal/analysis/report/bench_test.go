package report

import (
	"fmt"
	"testing"
	"time"

	"github.com/tpviz/tpviz/internal/analysis/diagnose"
	"github.com/tpviz/tpviz/internal/analysis/metrics"
	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/testutil/sampletest"
)

// BenchmarkSample measures the cost of one sample to each consumer. The report's includes the diagnoser's.
func BenchmarkSample(b *testing.B) {
	for _, size := range [][2]int{{8, 32}, {64, 256}, {256, 2000}, {1024, 2000}} {
		info, samples := sampletest.Busy(size[0], size[1])
		measure := func(name string, add func(*sample.Sample)) {
			var n int // counters restart with each pass over samples, which does not affect the cost
			b.Run(fmt.Sprintf("%s/cpus=%d/threads=%d", name, size[0], size[1]), func(b *testing.B) {
				b.ReportAllocs()
				for b.Loop() {
					s := *samples[n%len(samples)]
					n++
					s.At = time.Duration(n) * 100 * time.Millisecond
					add(&s)
				}
			})
		}
		m := metrics.New(info)
		measure("model", func(s *sample.Sample) { m.Add(s); m.Snapshot() })
		measure("findings", diagnose.New(info).Add)
		measure("report", NewBuilder(info).Add)
	}
}
