package live

import (
	"testing"
	"time"
)

// measureAdvance returns how far a running clock moves over a gap between two readings.
func measureAdvance(gap time.Duration) time.Duration {
	c := newClock()
	defer c.close()
	c.resume()
	before := c.now()
	c.offset.Add(-int64(gap))
	c.lastReading.Add(-int64(gap))
	return c.now() - before
}

func TestClockSkipsASuspensionWithoutASignal(t *testing.T) {
	if advance := measureAdvance(time.Hour); advance < 0 || advance > time.Minute {
		t.Errorf("the clock advanced by %v over a suspension of 1h, expected about 0", advance)
	}
}

func TestClockCountsAGapThatAQuotaCanCause(t *testing.T) {
	const gap = 200 * time.Millisecond
	if advance := measureAdvance(gap); advance < gap {
		t.Errorf("the clock advanced by %v over a gap of %v", advance, gap)
	}
}
