package recording

import (
	"slices"

	"github.com/tpviz/tpviz/internal/sample"
)

// downsampler is a token bucket that limits stored bytes by skipping samples evenly. Counters are cumulative and
// events move to the next stored sample, so only resolution is lost.
type downsampler struct {
	burst    float64 // the bucket's capacity
	credit   float64 // in bytes
	estimate float64 // of a kept sample's cost, which is known only once its block is packed
	skipped  *sample.Sample
}

func newDownsampler(burst float64) downsampler { return downsampler{burst: burst, credit: burst} }

// offer adds allowance to the credit, and returns the sample to store, or nil if s is skipped.
func (d *downsampler) offer(s *sample.Sample, allowance float64) *sample.Sample {
	d.credit = min(d.credit+allowance, d.burst)
	isMandatory := slices.ContainsFunc(s.Events, isMandatoryEvent)
	if d.skipped != nil {
		s = mergeSkipped(d.skipped, s)
	}
	d.skipped = s
	if d.credit < 0 && !isMandatory {
		return nil
	}
	return d.takeSkipped()
}

// takeSkipped returns the newest sample if it was skipped, and charges for it.
func (d *downsampler) takeSkipped() *sample.Sample {
	s := d.skipped
	if s != nil {
		d.skipped, d.credit = nil, d.credit-d.estimate
	}
	return s
}

// reconcileCost replaces the estimated cost of a block's samples by its actual size.
func (d *downsampler) reconcileCost(header blockHeader, size int) {
	d.credit += d.estimate*float64(header.SampleCount) - float64(size)
	d.credit = max(d.credit, -d.burst) // bounds the debt from mandatory samples
	if header.Kind == deltaBlock {
		d.estimate = float64(size) / float64(header.SampleCount)
	}
}

// isMandatoryEvent reports whether e prevents its sample from being skipped.
func isMandatoryEvent(e sample.Event) bool {
	return e.Kind == sample.EventNote || e.Kind == sample.EventChanged || e.Kind == sample.EventInjected
}

// maxCarriedCount bounds the events and periods carried over from skipped samples.
const maxCarriedCount = 1024

// mergeSkipped returns a copy of next with the events and quota periods of skipped prepended.
func mergeSkipped(skipped, next *sample.Sample) *sample.Sample {
	s := *next
	s.Events = slices.Concat(skipped.Events[max(len(skipped.Events)-maxCarriedCount, 0):], next.Events)
	if skipped.Quota != nil && next.Quota != nil {
		quota, ended := *next.Quota, skipped.Quota.Ended
		quota.Ended = slices.Concat(ended[max(len(ended)-maxCarriedCount, 0):], quota.Ended)
		s.Quota = &quota
	}
	return &s
}
