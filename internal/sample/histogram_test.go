package sample

import (
	"math"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"
)

func TestQuantilesAreWithinHalfABucket(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		values := rapid.SliceOfN(rapid.Int64Range(0, int64(24*time.Hour)), 1, 200).Draw(t, "durations")
		var halves [2]HistogramRecorder
		for i, v := range values {
			halves[i%2].Record(time.Duration(v))
		}
		halves[0].Add(halves[1].Histogram())
		h := halves[0].Histogram()
		slices.Sort(values)
		for _, q := range []float64{0.5, 0.99, 1} {
			expected := float64(values[int(math.Ceil(q*float64(len(values))))-1])
			if actual := float64(h.Quantile(q)); math.Abs(actual-expected) > expected/32 {
				t.Fatalf("quantile %v is %v, not %v", q, actual, expected)
			}
		}
	})
}

func TestEmptyHistogramHasUnknownQuantiles(t *testing.T) {
	if actual := new(HistogramRecorder).Histogram().Quantile(0.5); actual != Unknown {
		t.Errorf("got %d", actual)
	}
}
