// Package sourcetest helps to test sources that run in real time.
package sourcetest

import (
	"testing"
	"time"

	"github.com/tpviz/tpviz/internal/sample"
)

// WaitForSample returns the first sample that satisfies condition, or fails the test after about 10 s.
func WaitForSample(t *testing.T, source sample.Source, description string, condition func(*sample.Sample) bool) *sample.Sample {
	t.Helper()
	for range 1000 {
		s, err := source.Next(t.Context(), 10*time.Millisecond)
		if err != nil {
			t.Fatalf("waiting for %s: %v", description, err)
		}
		if condition(s) {
			return s
		}
	}
	t.Fatalf("timed out waiting for %s", description)
	return nil
}
