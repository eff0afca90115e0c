package metrics

import (
	"fmt"
	"runtime"
	"testing"
	"time"

	"github.com/tpviz/tpviz/internal/testutil/sampletest"
)

// BenchmarkFrame measures reading every metric of a full model, and the model's heap size without samples.
func BenchmarkFrame(b *testing.B) {
	for _, size := range [][2]int{{8, 32}, {256, 2000}, {1024, 2000}} {
		b.Run(fmt.Sprintf("cpus=%d/threads=%d", size[0], size[1]), func(b *testing.B) {
			info, samples := sampletest.Busy(size[0], size[1])
			before, m := measureHeapBytes(), New(info)
			for n := range HistoryLength + 2*len(samples) - 1 {
				s := *samples[n%len(samples)]
				s.At = time.Duration(n) * sampleInterval
				m.Add(&s)
			}
			held := measureHeapBytes() - before
			var cpus []CPU
			for b.Loop() {
				w := m.Recent()
				_, _, _ = w.TaskStats(), w.Waits(), m.Machine.Steals(w)
				cpus = m.CPUs(cpus)
				for i := range m.Latest().Workers {
					m.Worker(i)
				}
			}
			b.ReportMetric(held/1e6, "MB")
			runtime.KeepAlive(samples)
		})
	}
}

func measureHeapBytes() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}
