package topology

// Distance is the nearest level of the hierarchy that two CPUs share.
type Distance uint8

// Distances, nearest first.
const (
	SameCPU Distance = iota
	Sibling
	SharedCache
	SameNode
	Remote
	DistanceCount = iota
)

func (d Distance) String() string {
	return [DistanceCount]string{"same CPU", "sibling", "shared cache", "same node", "remote"}[d]
}

// DistanceTable measures distances between CPUs in constant time.
type DistanceTable struct {
	locations []cpuLocation // by CPU ID
}

type cpuLocation struct{ core, cache, node int }

// DistanceTable returns the table for t.
func (t *Topology) DistanceTable() DistanceTable {
	if len(t.CPUs) == 0 {
		return DistanceTable{}
	}
	locations := make([]cpuLocation, t.CPUs[len(t.CPUs)-1].ID+1)
	for _, cpu := range t.CPUs {
		node := cpu.Node
		if node == None {
			node = None - cpu.Package // the package replaces a missing node
		}
		locations[cpu.ID] = cpuLocation{core: cpu.Core, cache: None, node: node}
	}
	for i, cache := range t.Caches { // caches are sorted by level, so the last level is assigned last
		for _, id := range cache.CPUs {
			if id < len(locations) {
				locations[id].cache = i
			}
		}
	}
	return DistanceTable{locations}
}

// GetDistance returns the distance between two online CPUs, given by ID.
func (r DistanceTable) GetDistance(a, b int) Distance {
	from, to := r.locations[a], r.locations[b]
	switch {
	case a == b:
		return SameCPU
	case from.core == to.core:
		return Sibling
	case from.cache != None && from.cache == to.cache:
		return SharedCache
	case from.node == to.node:
		return SameNode
	}
	return Remote
}
