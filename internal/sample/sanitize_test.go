package sample

import (
	"slices"
	"testing"

	"github.com/tpviz/tpviz/topology"
)

func TestSanitizeDropsInvalidStealsAndSortsTheRest(t *testing.T) {
	sanitizer := NewSanitizer(topology.Uniform(1, 2, 1))
	expected := []Steal{{0, 1, 3}, {1, 0, 4}}
	for name, steals := range map[string][]Steal{
		"valid":           {{0, 1, 3}, {1, 0, 4}},
		"unsorted":        {{1, 0, 4}, {0, 1, 3}},
		"negative thief":  {{-1, 0, 9}, {0, 1, 3}, {1, 0, 4}},
		"missing victim":  {{0, 1, 3}, {0, 2, 9}, {1, 0, 4}},
		"unknown counter": {{0, 1, 3}, {1, 0, 4}, {1, 1, Unknown}},
	} {
		raw := &Sample{Steals: slices.Clone(steals)}
		if actual := sanitizer.Sanitize(raw).Steals; !slices.Equal(actual, expected) {
			t.Errorf("%s: Steals is %v, expected %v", name, actual, expected)
		}
		if !slices.Equal(raw.Steals, steals) {
			t.Errorf("%s: Sanitize changed its argument to %v", name, raw.Steals)
		}
	}
}
