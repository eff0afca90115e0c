package metrics

import (
	"testing"
	"time"

	"github.com/tpviz/tpviz/internal/sample"
)

func TestUnfinishedTasksOnlyRaiseRecentPercentiles(t *testing.T) {
	repeat := func(d time.Duration, count int64) sample.Histogram {
		var recorder sample.HistogramRecorder
		recorder.RecordCount(d, count)
		return recorder.Histogram()
	}
	for age, expected := range map[time.Duration]string{8 * time.Second: ">8s", 20 * time.Millisecond: "1s"} {
		load := sample.Load{Latency: repeat(time.Second, 10), Unfinished: &sample.Unfinished{Latency: repeat(age, 5000)}}
		w := Window{To: &sample.Sample{Loads: []sample.Load{load}}}
		if actual := w.RaiseToUnfinished(w.ListLoads()).Latency.Format(Max); actual != expected {
			t.Errorf("with tasks aged %v the maximum is %s, expected %s", age, actual, expected)
		}
	}
}
