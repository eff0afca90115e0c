package topology

// Host describes this machine. The allowed set is the process's, whichever thread asks.
func Host() (*Topology, error) { return readHost() }

// newFlatTopology describes a machine of which only the counts are known: one package, siblings side by side.
func newFlatTopology(cpus, cores int) *Topology {
	threads := 1
	if cores > 0 && cpus%cores == 0 {
		threads = cpus / cores
	}
	t := &Topology{}
	for id := range cpus {
		t.CPUs = append(t.CPUs, CPU{ID: id, Core: id / threads, Node: None, Allowed: true})
	}
	return t
}
