package process

import (
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

func TestDutyCycleBacksOffOnlyAfterTwoSlowRuns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var cycle dutyCycle
		var runIndexes []int
		for index := range 13 {
			cycle.run(0, func() {
				runIndexes = append(runIndexes, index)
				time.Sleep(10 * time.Millisecond)
			})
			time.Sleep(100 * time.Millisecond)
		}
		if expected := []int{0, 1, 11}; !slices.Equal(runIndexes, expected) {
			t.Errorf("ran at the samples %v, expected %v", runIndexes, expected)
		}
	})
}
