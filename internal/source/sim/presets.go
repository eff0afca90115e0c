package sim

import "github.com/tpviz/tpviz/topology"

// Preset is a synthetic machine with a common topology.
type Preset struct {
	Name, Summary string

	packageCount, coresPerPackage, threadsPerCore int // cores in each package, and threads in each of those
	efficiencyCoreCount                           int // efficiency cores, in clusters of four that share an L2
	coresPerL3                                    int
	l2Bytes, l3Bytes                              int64
}

const kib, mib = 1 << 10, 1 << 20

// Presets lists the machines that have a name.
var Presets = []Preset{
	{Name: "laptop", Summary: "4 cores with hyperthreads",
		packageCount: 1, coresPerPackage: 4, threadsPerCore: 2, coresPerL3: 4, l2Bytes: 1280 * kib, l3Bytes: 12 * mib},
	{Name: "hybrid", Summary: "6 performance cores with hyperthreads, and 8 efficiency cores",
		packageCount: 1, coresPerPackage: 6, threadsPerCore: 2, efficiencyCoreCount: 8, coresPerL3: 14, l2Bytes: 2 * mib, l3Bytes: 24 * mib},
	{Name: "server", Summary: "2 sockets of 16 cores with hyperthreads",
		packageCount: 2, coresPerPackage: 16, threadsPerCore: 2, coresPerL3: 16, l2Bytes: 2 * mib, l3Bytes: 36 * mib},
	{Name: "huge", Summary: "2 sockets of 64 cores with hyperthreads, 8 cores to a cache",
		packageCount: 2, coresPerPackage: 64, threadsPerCore: 2, coresPerL3: 8, l2Bytes: 1 * mib, l3Bytes: 32 * mib},
}

func (p Preset) build() *topology.Topology {
	t := topology.Uniform(p.packageCount, p.coresPerPackage, p.threadsPerCore)
	t.Model, t.Caches = p.Summary, nil
	if p.efficiencyCoreCount > 0 {
		for i := range t.CPUs {
			t.CPUs[i].Kind = topology.Performance
		}
		for i := range p.efficiencyCoreCount {
			t.CPUs = append(t.CPUs, topology.CPU{ID: len(t.CPUs), Core: p.coresPerPackage + i, Kind: topology.Efficiency, Allowed: true})
		}
	}
	performanceCoreCount := p.packageCount * p.coresPerPackage
	addCaches(t, topology.Cache{Level: 1, Type: topology.Data, Bytes: 32 * kib, Ways: 8}, func(core int) int { return core })
	addCaches(t, topology.Cache{Level: 2, Type: topology.Unified, Bytes: p.l2Bytes, Ways: 16}, func(core int) int {
		return min(core, performanceCoreCount) + max(core-performanceCoreCount, 0)/4
	})
	addCaches(t, topology.Cache{Level: 3, Type: topology.Unified, Bytes: p.l3Bytes, Ways: 16}, func(core int) int { return core / p.coresPerL3 })
	return t
}

// addCaches adds one level. Cores for which group returns the same number, counted from 0, share a cache.
func addCaches(t *topology.Topology, cache topology.Cache, group func(core int) int) {
	cache.LineBytes = 64
	first := len(t.Caches)
	for _, cpu := range t.CPUs {
		i := first + group(cpu.Core)
		if i == len(t.Caches) {
			t.Caches = append(t.Caches, cache)
		}
		t.Caches[i].CPUs = append(t.Caches[i].CPUs, cpu.ID)
	}
}
