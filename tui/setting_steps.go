package tui

import (
	"slices"
	"time"

	"github.com/tpviz/tpviz/internal/setting"
)

// The values that + and - step through. They grow geometrically, so that few presses cover the range.
var (
	threadSteps = []setting.Value{0, 1, 2, 3, 4, 5, 6, 7, 8, 10, 12, 16, 24, 32, 48, 64, 96, 128, 256, 512, 1024, 2048, 4096}
	decadeSteps = func() (steps []setting.Value) {
		for unit := setting.Value(1); unit < setting.Value(24*time.Hour); unit *= 10 {
			steps = append(steps, unit, 2*unit, 5*unit)
		}
		return steps
	}()
	quotaSteps = []float64{0.1, 0.25, 0.5, 0.75, 1, 1.25, 1.5, 1.75, 2, 2.5, 3, 4, 5, 6, 7, 8, 12, 16, 24, 32, 48, 64, 96, 128, 256, 512, 1024}
)

// stepSetting returns the next value of id in direction. Choices wrap around; numbers are clamped.
func stepSetting(id setting.ID, from setting.Value, direction int) setting.Value {
	spec, steps := &setting.Table[id], decadeSteps
	switch spec.Unit {
	case setting.Choice:
		n := setting.Value(len(spec.Choices))
		return (from + setting.Value(direction) + n) % n
	case setting.Threads:
		steps = threadSteps
	case setting.Tasks, setting.Duration:
	}
	return stepValue(steps, from, direction, spec.Min, spec.Max)
}

func stepQuota(from float64, direction int) float64 {
	return stepValue(quotaSteps, from, direction, min(from, quotaSteps[0]), max(from, quotaSteps[len(quotaSteps)-1]))
}

func stepValue[N setting.Value | float64](steps []N, from N, direction int, minValue, maxValue N) N {
	i, onStep := slices.BinarySearch(steps, from)
	if direction < 0 || onStep {
		i += direction
	}
	switch {
	case i < 0:
		return minValue
	case i >= len(steps):
		return maxValue
	}
	return min(max(steps[i], minValue), maxValue)
}
