package topology

import (
	"errors"
	"fmt"
	"slices"
)

const maxCacheLevel = 15

// Validate checks the invariants of t's fields, which a topology from a file or a socket can violate.
func (t *Topology) Validate() error {
	if t == nil || len(t.CPUs) == 0 {
		return errors.New("the topology has no CPUs")
	}
	previousID := None
	for _, cpu := range t.CPUs {
		isValid := cpu.ID > previousID && max(cpu.ID, cpu.Node) <= MaxID && cpu.Node >= None &&
			min(cpu.Core, cpu.Package, cpu.Capacity) >= 0 && max(cpu.Core, cpu.Package) < len(t.CPUs)
		if !isValid {
			return fmt.Errorf("the topology has an invalid CPU with ID %d", cpu.ID)
		}
		previousID = cpu.ID
	}
	for i, cache := range t.Caches {
		isValid := cache.Level >= 0 && cache.Level <= maxCacheLevel && cache.Bytes >= 0 &&
			len(cache.CPUs) > 0 && len(t.filterOnline(cache.CPUs)) == len(cache.CPUs)
		if !isValid {
			return fmt.Errorf("the topology has an invalid cache at index %d", i)
		}
	}
	if slices.ContainsFunc(t.Offline, func(id int) bool { return id < 0 || id > MaxID }) {
		return fmt.Errorf("the topology has an offline CPU outside 0 to %d", MaxID)
	}
	return nil
}
