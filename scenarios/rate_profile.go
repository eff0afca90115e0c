package scenarios

import (
	"math"
	"sort"
	"time"
)

// rateChange moves a load's rate linearly from its value at the time at to rate, over rampDuration.
// A later change interrupts the ramp.
type rateChange struct {
	at, rampDuration time.Duration
	rate             float64
}

// rateProfile varies a load's rate by varying the speed of the clock on which its arrivals are drawn
// at the initial rate. That keeps Poisson arrivals Poisson, and steady ones evenly spaced. The float64
// conversions prevent FMA, whose rounding differs between architectures.
type rateProfile []rateSegment

// rateSegment is an interval in which the speed of the load's clock is linear. Times are in nanoseconds.
type rateSegment struct {
	start, end   float64
	speed, slope float64 // the speed at start, as a multiple of the initial rate, and its derivative
	clockStart   float64 // the load's clock at start
}

// newRateProfile returns the profile of load from its Start to its Stop, and its clock at Stop.
func newRateProfile(load *Load) (profile rateProfile, clockEnd float64) {
	profile = rateProfile{}
	appendSegment := func(from, to time.Duration, speed, slope float64) {
		start, end := float64(max(from, load.Start)), float64(min(to, load.Stop))
		speed = max(speed+float64(slope*(start-float64(from))), 0)
		if length := end - start; length > 0 && (speed > 0 || slope > 0) {
			profile = append(profile, rateSegment{start: start, end: end, speed: speed, slope: slope, clockStart: clockEnd})
			clockEnd += float64(length * (speed + float64(slope*length/2)))
		}
	}
	speed := 1.0
	appendSegment(0, load.rateChanges[0].at, speed, 0)
	for i, change := range load.rateChanges {
		end, target := load.Stop, change.rate/load.Rate
		if i+1 < len(load.rateChanges) {
			end = load.rateChanges[i+1].at
		}
		rampEnd, slope := change.at+change.rampDuration, (target-speed)/float64(max(change.rampDuration, 1))
		appendSegment(change.at, min(rampEnd, end), speed, slope)
		appendSegment(rampEnd, end, target, 0)
		if end < rampEnd {
			target = speed + float64(slope*float64(end-change.at))
		}
		speed = target
	}
	return profile, clockEnd
}

// convertClock returns the time at which the load's clock reads clock, or Never. The profile repeats
// every cycleDuration, unless that is 0.
func (p rateProfile) convertClock(clock, clockEnd float64, cycleDuration time.Duration) time.Duration {
	if len(p) == 0 || clock >= clockEnd && cycleDuration == 0 {
		return Never
	}
	cycle := math.Floor(clock / clockEnd)
	clock = max(clock-float64(cycle*clockEnd), 0)
	segment := &p[sort.Search(len(p), func(i int) bool { return p[i].clockStart > clock })-1]
	// Solve speed*t + slope*t*t/2 = elapsed, in the form that is stable for a small slope.
	offset, elapsed := 0.0, clock-segment.clockStart
	if elapsed > 0 {
		discriminant := float64(segment.speed*segment.speed) + float64(2*segment.slope*elapsed)
		offset = 2 * elapsed / (segment.speed + math.Sqrt(max(discriminant, 0)))
	}
	at := min(segment.start+offset, segment.end-1) + float64(cycle*float64(cycleDuration))
	if at >= maxNanos {
		return Never
	}
	return time.Duration(at)
}
