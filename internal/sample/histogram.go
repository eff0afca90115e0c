package sample

import (
	"math/bits"
	"time"
)

// Each doubling of time is split into 16 buckets, so a bucket's middle is within 3.2% of its values.
const (
	subBucketBits  = 4
	subBucketCount = 1 << subBucketBits

	// BucketCount is the number of buckets. The last one starts above 38 hours.
	BucketCount = 44 * subBucketCount
)

// Histogram counts durations. Unlike a library histogram it holds only the range in use, so that
// one can travel in every sample and be subtracted from the next.
type Histogram struct {
	First  int     `cbor:"First"`  // the bucket of Counts[0]
	Counts []int64 `cbor:"Counts"` // shared between samples while unchanged: never write to it
	Sum    Nanos   `cbor:"Sum"`
	Max    Nanos   `cbor:"Max"`
}

// FindBucket returns the bucket that counts d.
func FindBucket(d time.Duration) int {
	if d < subBucketCount {
		return int(max(d, 0))
	}
	shift := bits.Len64(uint64(d)) - subBucketBits - 1
	return min(shift*subBucketCount+int(d>>shift), BucketCount-1)
}

// BucketStart returns the shortest duration in a bucket.
func BucketStart(bucket int) time.Duration {
	if bucket < subBucketCount {
		return time.Duration(bucket)
	}
	return time.Duration(subBucketCount+bucket%subBucketCount) << (bucket/subBucketCount - 1)
}

// HistogramRecorder accumulates durations for a Histogram. It is not safe for concurrent use.
type HistogramRecorder struct {
	counts   [BucketCount]int64
	sum, max Nanos
}

// Record counts one duration.
func (t *HistogramRecorder) Record(d time.Duration) {
	t.counts[FindBucket(d)]++
	t.sum += Nanos(d)
	t.max = max(t.max, Nanos(d))
}

// RecordCount counts one duration count times.
func (t *HistogramRecorder) RecordCount(d time.Duration, count int64) {
	t.counts[FindBucket(d)] += count
	t.sum += Nanos(d) * Nanos(count)
	t.max = max(t.max, Nanos(d))
}

// Add counts everything in h.
func (t *HistogramRecorder) Add(h Histogram) {
	for i, n := range h.Counts {
		t.counts[h.First+i] += n
	}
	t.sum += h.Sum
	t.max = max(t.max, h.Max)
}

// Histogram returns a copy of what has been counted.
func (t *HistogramRecorder) Histogram() Histogram {
	first, end := 0, BucketCount
	for end > 0 && t.counts[end-1] == 0 {
		end--
	}
	for first < end && t.counts[first] == 0 {
		first++
	}
	return Histogram{First: first, Counts: append([]int64(nil), t.counts[first:end]...), Sum: t.sum, Max: t.max}
}

// Total returns the number of durations counted.
func (h Histogram) Total() int64 {
	var total int64
	for _, n := range h.Counts {
		total += n
	}
	return total
}

// Quantile estimates the duration that a share q of the counted stay below; Unknown if h is empty.
func (h Histogram) Quantile(q float64) Nanos {
	rank := q * float64(h.Total())
	for i, n := range h.Counts {
		if n > 0 && rank <= float64(n) {
			low, high := BucketStart(h.First+i), BucketStart(h.First+i+1)
			return min(Nanos((low+high)/2), h.Max)
		}
		rank -= float64(n)
	}
	return Unknown
}
