package scenarios

import (
	"math"
	"time"

	"github.com/tpviz/tpviz/scenarios/internal/detmath"
)

// Distribution is a fixed or random duration. The zero value is always 0.
type Distribution struct {
	kind distributionKind
	a, b float64 // parameters of kind; times are in nanoseconds
}

type distributionKind uint8

const (
	fixed       distributionKind = iota // a
	exponential                         // mean a
	uniform                             // from a to b
	normal                              // mean a and standard deviation b, cut off at 0
	lognormal                           // median a; b is the standard deviation of the logarithm
	pareto                              // at least a, with tail index b
)

func newFixedDistribution(d time.Duration) Distribution { return Distribution{a: float64(d)} }

// Draw returns a duration from 0 to MaxStepTime.
func (d *Distribution) Draw(r *Random) time.Duration {
	t := d.a
	switch d.kind {
	case fixed:
	case exponential:
		t *= r.drawExponential()
	case uniform:
		t += float64((d.b - d.a) * r.drawUniform()) // the conversion prevents FMA, whose rounding differs
	case normal:
		t += float64(d.b * r.drawNormal())
	case lognormal:
		t *= detmath.Exp(d.b * r.drawNormal())
	case pareto:
		t *= detmath.Exp(r.drawExponential() / d.b)
	}
	if t > float64(MaxStepTime) {
		return MaxStepTime
	}
	return max(time.Duration(t), 0)
}

// Mean returns the mean of the draws.
func (d *Distribution) Mean() time.Duration {
	mean := d.a
	switch d.kind {
	case fixed, exponential:
	case uniform:
		mean = (d.a + d.b) / 2
	case normal:
		z := d.a / d.b
		mean = d.a*math.Erfc(-z/math.Sqrt2)/2 + d.b*detmath.Exp(-z*z/2)/math.Sqrt(2*math.Pi)
	case lognormal:
		mean *= detmath.Exp(d.b * d.b / 2)
	case pareto:
		mean *= (d.b - math.Pow(d.a/float64(MaxStepTime), d.b-1)) / (d.b - 1)
	}
	return time.Duration(min(mean, float64(MaxStepTime)))
}
