package live

import (
	"runtime"
	"testing"

	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/setting"
)

func TestNiceIncreasesWithOversubscription(t *testing.T) {
	for workers, expected := range map[int]int32{2: 0, 32: 0, 64: 9, 256: 15} {
		if actual := computeNiceness(workers, 2); actual != expected {
			t.Errorf("%d workers on 2 CPUs: actual %d, expected %d", workers, actual, expected)
		}
	}
}

func TestGOMAXPROCSTracksThreadsInUse(t *testing.T) {
	before := runtime.GOMAXPROCS(0)
	source := startSource(t, `
		pool = {active-limit=2, max-threads=4000}
		`+singleTaskLoad, Options{Endless: true})
	if actual := runtime.GOMAXPROCS(0); actual <= 2 || actual > max(before, 32) {
		t.Errorf("GOMAXPROCS is %d for 2 threads", actual)
	}
	requireNoError(t, source.Send(sample.Command{Type: sample.Set, Setting: setting.ActiveLimit, Value: 100}))
	source.waitUntil("GOMAXPROCS above the active limit", func(*sample.Sample) bool { return runtime.GOMAXPROCS(0) > 100 })

	source = startSource(t, `load = [{count=200, steps=[{wait="1h"}]}]`, Options{Endless: true})
	source.waitUntil("GOMAXPROCS to cover both sources", func(*sample.Sample) bool { return runtime.GOMAXPROCS(0) > 300 })
}
