package scenarios

import (
	"testing"

	"github.com/tpviz/tpviz/topology"
)

func newMachine(cores, threads int) Machine {
	return Machine{Topology: topology.Uniform(1, cores, threads)}
}

func TestBuiltInScenariosResolveForAnyCPUCount(t *testing.T) {
	for i, file := range LoadCatalogue() {
		if file.Name != ListNames()[i] || file.Summary == "" {
			t.Errorf("%s is named %q, with summary %q", builtInPaths[i], file.Name, file.Summary)
		}
		for _, m := range []Machine{newMachine(1, 1), newMachine(2, 1), newMachine(32, 2), newMachine(2048, 2)} {
			for _, variant := range append(file.VariantNames(), "") {
				s, err := file.Resolve(m, Overrides{Variant: variant})
				if err != nil {
					t.Fatalf("%s %s on %d CPUs: %v", file.Name, variant, len(m.Topology.CPUs), err)
				}
				_, hasTasks := s.Stream(false).Next()
				_, hasRequests := s.RequestStream(0, false).Next()
				if !hasTasks && !hasRequests {
					t.Errorf("%s %s has no arrivals", file.Name, variant)
				}
			}
		}
	}
}
