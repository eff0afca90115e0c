package topology

// Uniform returns a synthetic machine of identical packages, each one NUMA node with one L3 cache of
// unknown size. CPUs are numbered as Linux does on x86: every core once, then their siblings.
func Uniform(packages, coresPerPackage, threadsPerCore int) *Topology {
	cores := packages * coresPerPackage
	t := &Topology{Caches: make([]Cache, packages)}
	for id := range cores * threadsPerCore {
		core := id % cores
		pkg := core / coresPerPackage
		t.CPUs = append(t.CPUs, CPU{ID: id, Core: core, Package: pkg, Node: pkg, Allowed: true})
		t.Caches[pkg] = Cache{Level: 3, Type: Unified, CPUs: append(t.Caches[pkg].CPUs, id)}
	}
	return t
}
