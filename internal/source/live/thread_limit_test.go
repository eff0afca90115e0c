package live

import (
	"fmt"
	"sync/atomic"
	"testing"

	"github.com/tpviz/tpviz/internal/analysis/metrics"
	"github.com/tpviz/tpviz/internal/sample"
)

func TestSimpleDesignsStopGrowingAtSystemThreadLimit(t *testing.T) {
	original := getAvailableThreadCount
	defer func() { getAvailableThreadCount = original }()
	var availableCount atomic.Int64
	getAvailableThreadCount = func() int { return int(availableCount.Load()) }
	for design, helperCount := range map[string]int{"thread-per-task": 0, "spin": 0, "wake-one": 0, "wake-all": 0, "dispatcher": 1} {
		availableCount.Store(0)
		source := startSource(t, fmt.Sprintf(`
			pool = {design=%q, min-threads=4, max-threads=4}
			load = [{count=10, steps=[{block="1h"}]}]`, design), Options{Endless: true})
		s := source.waitUntil(design+" to queue tasks", func(s *sample.Sample) bool { return s.Pools[0].Queued == 9 })
		if lowered := metrics.ListLoweredSettings(s); len(s.Workers) != 1+helperCount || len(lowered) != 1 || !lowered[0].BySystem {
			t.Errorf("%s: %d threads, lowered settings %+v", design, len(s.Workers), lowered)
		}
		availableCount.Store(100)
		source.waitUntil(design+" to grow", func(s *sample.Sample) bool { return s.Pools[0].Queued == 6 && len(metrics.ListLoweredSettings(s)) == 0 })
		source.Close()
	}
}
