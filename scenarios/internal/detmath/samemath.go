// Package detmath has functions that give the same bits on every architecture, which those of
// package math do not: some are assembly, and the rest may be compiled to fused multiply-adds.
//
// Each product here is converted to float64, which forbids fusing it.
package detmath

import "math"

const (
	mantissaBits = 52
	stepBits     = 7
	one          = 1023 << mantissaBits
)

// steps divides [1, 2) evenly, and holds the inverse and the logarithm of each middle.
var steps = func() (steps [1 << stepBits]struct{ inverse, log float64 }) {
	for i := range steps {
		middle := 1 + float64((float64(i)+0.5)/(1<<stepBits))
		z, sum := (middle-1)/(middle+1), 0.0
		for n := 41.0; n > 0; n -= 2 { // the series of atanh
			sum = float64(float64(sum*z)*z) + 1/n
		}
		steps[i].inverse, steps[i].log = 1/middle, 2*z*sum
	}
	return steps
}()

// Log returns the natural logarithm of a positive, normal x. The absolute error is about 1e-15
// times the larger of 1 and the result. It takes no branch, and is several times as fast as math.Log.
func Log(x float64) float64 {
	bits := math.Float64bits(x)
	step := &steps[bits>>(mantissaBits-stepBits)%(1<<stepBits)]
	mantissa := math.Float64frombits(bits%(1<<mantissaBits) | one)
	exponent := float64(int64(bits>>mantissaBits) - 1023)
	r := float64(mantissa*step.inverse) - 1
	square := float64(r * r)
	rest := float64(r*(1.0/3)) - 0.5 + float64(square*(float64(r*0.2)-0.25))
	return float64(exponent*math.Ln2) + step.log + r + float64(square*rest)
}

// Exp returns e to the power of a finite x, with a relative error below 1e-13.
func Exp(x float64) float64 {
	x = min(max(x, -800), 800)
	doublings := math.Round(x / math.Ln2)
	r, sum := x-float64(doublings*math.Ln2), 1.0
	for n := 14.0; n > 0; n-- {
		sum = 1 + float64(sum*(r/n))
	}
	return math.Ldexp(sum, int(doublings))
}
