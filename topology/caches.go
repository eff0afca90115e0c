package topology

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
)

// maxCachesPerCPU bounds the cache indexes that are read for one CPU.
const maxCachesPerCPU = 16

// readCaches reads each physical cache once, and the geometry once for caches of the same size and sharing.
func (s *sysfs) readCaches(t *Topology) {
	type cacheKey struct {
		index, sharers int
		size           string
	}
	geometries := map[cacheKey]Cache{}
	covered := make([][maxCachesPerCPU]bool, len(t.CPUs))
	cachesOfCore := map[int]int{}
	for i, cpu := range t.CPUs {
		count, counted := cachesOfCore[cpu.Core]
		if !counted {
			count = maxCachesPerCPU
		}
		for index := range count {
			if covered[i][index] {
				continue
			}
			directory := getCPUPath(cpu.ID, "cache/index"+strconv.Itoa(index)+"/")
			sharers := t.filterOnline(s.readSet(directory+"shared_cpu_map", directory+"shared_cpu_list"))
			if sharers == nil {
				cachesOfCore[cpu.Core] = index
				break
			}
			for _, id := range sharers {
				sharer, _ := t.Index(id)
				covered[sharer][index] = true
			}
			key := cacheKey{index, len(sharers), s.readText(directory + "size")}
			cache, seen := geometries[key]
			if !seen || key.size == "" {
				cache = s.readCacheGeometry(directory, key.size)
				geometries[key] = cache
			}
			cache.CPUs = sharers
			if cache.Level > 0 {
				t.Caches = append(t.Caches, cache)
			}
		}
	}
	t.sortCaches()
}

func (s *sysfs) readCacheGeometry(directory, size string) Cache {
	kibibytes, _ := strconv.ParseUint(strings.TrimSuffix(size, "K"), 10, 32)
	return Cache{
		Level:     s.readNumber(directory + "level"),
		Type:      cmp.Or(CacheType(strings.ToLower(s.readText(directory+"type"))), Unified),
		Bytes:     int64(kibibytes) << 10,
		LineBytes: s.readNumber(directory + "coherency_line_size"),
		Ways:      s.readNumber(directory + "ways_of_associativity"),
	}
}

// sortCaches also drops repeats, which arise where sharers list one cache under different indexes.
func (t *Topology) sortCaches() {
	order := func(a, b Cache) int {
		return cmp.Or(a.Level-b.Level, a.CPUs[0]-b.CPUs[0], cmp.Compare(a.Type, b.Type))
	}
	slices.SortStableFunc(t.Caches, order)
	t.Caches = slices.CompactFunc(t.Caches, func(a, b Cache) bool { return order(a, b) == 0 })
}
