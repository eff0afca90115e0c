package monitor

import (
	"testing"
	"time"

	"github.com/tpviz/tpviz/internal/source/sim"
	"github.com/tpviz/tpviz/scenarios"
	"github.com/tpviz/tpviz/topology"
)

func TestLongRefreshIntervalHidesNoFinding(t *testing.T) {
	file, err := scenarios.Parse("test.toml", []byte(`pool = {max-threads=2}`+"\n"+`load = [{count=200, steps=[{block="20ms"}]}]`))
	if err != nil {
		t.Fatal(err)
	}
	machine := topology.Uniform(1, 2, 1)
	scenario, err := file.Resolve(scenarios.Machine{Topology: machine}, scenarios.Overrides{})
	if err != nil {
		t.Fatal(err)
	}
	source := sim.New(sim.Config{Scenario: scenario, Topology: machine})
	defer source.Close()
	r, err := Run(t.Context(), source, RunOptions{Refresh: time.Minute})
	if err != nil || len(r.Findings) != 1 || r.Findings[0].ID != "starved" || r.Inconclusive != "" {
		t.Errorf("actual %+v, %v", r, err)
	}
}
