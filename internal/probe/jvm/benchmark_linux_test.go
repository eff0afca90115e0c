package jvm

import (
	"fmt"
	"testing"

	"github.com/tpviz/tpviz/internal/sys/procmem"
	"github.com/tpviz/tpviz/internal/testutil/probetest"
)

// BenchmarkReadSnapshot reads a JVM with 2,000 workers, of which a given percentage has run.
func BenchmarkReadSnapshot(b *testing.B) {
	for _, j := range findJDKs(b) {
		b.Run(fmt.Sprint("jdk", j.majorVersion), func(b *testing.B) {
			running := j.startJVM(b, "ManyThreads", "-XX:+UseG1GC")
			threads := running.listThreads(b)
			b.Run("first", func(b *testing.B) {
				for b.Loop() {
					probetest.Detect(b, Detect, procmem.New(running.PID)).ReadSnapshot(threads, 0)
				}
			})
			for _, percentage := range []int{0, 10, 100} {
				b.Run(fmt.Sprintf("ran=%d%%", percentage), func(b *testing.B) {
					for index := range threads {
						threads[index].Unchanged = index*37%100 >= percentage
					}
					if snapshot := running.probe.ReadSnapshot(threads, 0); len(snapshot.Pools) != 10 {
						b.Fatalf("%d pools, expected 10: %v", len(snapshot.Pools), snapshot.Err)
					}
					b.ReportAllocs()
					for b.Loop() {
						running.probe.ReadSnapshot(threads, 0)
					}
				})
			}
		})
	}
}
