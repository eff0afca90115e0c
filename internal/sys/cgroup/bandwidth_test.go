package cgroup

import (
	"errors"
	"testing"
	"time"
)

func TestQuotaBelowOneMillisecondIsRefused(t *testing.T) {
	for cpus, expected := range map[float64]error{0: nil, 0.05: ErrBelowMinimum, 0.1: nil} {
		if err := (Bandwidth{CPUs: cpus, Period: 10 * time.Millisecond}).Check(); !errors.Is(err, expected) {
			t.Errorf("%v CPUs: actual %v, expected %v", cpus, err, expected)
		}
	}
}
