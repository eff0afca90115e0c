package detmath

import (
	"math"
	"testing"

	"pgregory.net/rapid"
)

func TestAgreesWithPackageMath(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		x := rapid.Float64Range(-700, 700).Draw(t, "x")
		y := math.Exp(x)
		if got := Exp(x); math.Abs(got-y) > 1e-13*y {
			t.Fatalf("Exp(%v) = %v, want %v", x, got, y)
		}
		if got, want := Log(y), math.Log(y); math.Abs(got-want) > 1e-15*max(1, math.Abs(want)) {
			t.Fatalf("Log(%v) = %v, want %v", y, got, want)
		}
	})
}

func TestBitsAreTheSameEverywhere(t *testing.T) {
	var digest uint64
	for i := 1; i < 100_000; i++ {
		x := float64(i) / 4096
		digest = digest*31 + math.Float64bits(Log(x)) + math.Float64bits(Exp(x))
	}
	if digest != 0x9c2effe865e84531 {
		t.Errorf("digest %#x", digest)
	}
}
