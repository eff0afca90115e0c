package live

import (
	"testing"

	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/topology"
)

func requireCores(t *testing.T, cores, threadsPerCore int) *topology.Topology {
	host, err := topology.Host()
	requireNoError(t, err)
	if len(host.Allowed()) < len(host.CPUs) || len(host.Cores()) < cores || len(host.CPUs) < threadsPerCore*len(host.Cores()) {
		t.Skipf("needs all of a machine with %d cores of %d threads", cores, threadsPerCore)
	}
	return host
}

func TestTwoRunningWorkersUseTwoCores(t *testing.T) {
	host := requireCores(t, 2, 1)
	source := startSource(t, `
		pool = {active-limit=2, fillers="none"}
		load = [{count=2, steps=[{cpu="1h"}]}]`, Options{Endless: true})
	snapshot := source.waitUntil("two running workers", func(s *sample.Sample) bool {
		return len(s.Workers) == 2 && s.Workers[0].Task != "" && s.Workers[1].Task != ""
	})
	if snapshot.Pools[0].Pinning != sample.Pinned {
		t.Skip("cannot pin")
	}
	var cores []int
	for _, worker := range source.nextSample().Workers {
		cpu, _ := host.Index(worker.HomeCPU)
		cores = append(cores, host.CPUs[cpu].Core)
		if worker.AllowedCPUs != "" && worker.AllowedCPUs != topology.FormatList([]int{worker.HomeCPU}) {
			t.Errorf("home CPU is %d, but the affinity mask is %s", worker.HomeCPU, worker.AllowedCPUs)
		}
	}
	if cores[0] == cores[1] {
		t.Errorf("both are on core %d", cores[0])
	}
}
