package topology

import (
	"slices"
	"strconv"
)

// decodeSysctls describes a Mac from its hw.* values. readSysctl returns 0 for a name that does not
// exist. Performance level 0 is the fastest, and macOS numbers the CPUs from the slowest level up.
func decodeSysctls(readSysctl func(name string) int, cpuCount int) *Topology {
	t := &Topology{}
	levelCount := readSysctl("hw.nperflevels")
	var ranks []int // by core; higher is faster
	for rank := range levelCount {
		readLevel := func(name string) int {
			return readSysctl("hw.perflevel" + strconv.Itoa(levelCount-1-rank) + "." + name)
		}
		threadsPerCore := max(readLevel("logicalcpu")/max(readLevel("physicalcpu"), 1), 1)
		var ids []int
		for i := range readLevel("logicalcpu") {
			if i%threadsPerCore == 0 {
				ranks = append(ranks, rank)
			}
			ids = append(ids, len(t.CPUs))
			t.CPUs = append(t.CPUs, CPU{ID: len(t.CPUs), Core: len(ranks) - 1, Node: None, Allowed: true})
		}
		addCaches := func(level int, cacheType CacheType, bytes, cpusPerCache int) {
			if bytes == 0 || cpusPerCache == 0 {
				return
			}
			for cpus := range slices.Chunk(ids, cpusPerCache) {
				t.Caches = append(t.Caches, Cache{Level: level, Type: cacheType, Bytes: int64(bytes), LineBytes: readSysctl("hw.cachelinesize"), CPUs: cpus})
			}
		}
		addCaches(1, Data, readLevel("l1dcachesize"), threadsPerCore)
		addCaches(1, Instruction, readLevel("l1icachesize"), threadsPerCore)
		addCaches(2, Unified, readLevel("l2cachesize"), readLevel("cpusperl2"))
		addCaches(3, Unified, readLevel("l3cachesize"), readLevel("cpusperl3"))
	}
	if len(t.CPUs) != cpuCount {
		return newFlatTopology(cpuCount, readSysctl("hw.physicalcpu"))
	}
	t.assignKinds(ranks, slices.Compact(slices.Clone(ranks))[1:])
	t.sortCaches()
	return t
}
