package topology

import "slices"

const fullCapacity = 1024

// minKindSpeedRatio is the speed ratio that separates two kinds of core. Favoured cores of one kind are a
// few per cent apart.
const minKindSpeedRatio = 1.12

// readKinds uses the most reliable attribute available. Maximum frequency varies within a kind.
func (s *sysfs) readKinds(t *Topology) {
	speeds := s.readPerCore(t, "cpu_capacity")
	ranks := speeds
	if len(findKindThresholds(ranks)) == 0 && t.hasMixedCacheSizes() {
		// Each of these reads calls the firmware, so they are skipped if all cores are identical.
		speeds, ranks = s.readPerCore(t, "acpi_cppc/highest_perf"), s.readPerCore(t, "acpi_cppc/nominal_perf")
		if len(findKindThresholds(ranks)) == 0 {
			ranks = s.readPerCore(t, "cpufreq/base_frequency")
		}
	}
	t.assignKinds(ranks, findKindThresholds(ranks))
	s.applyIntelKinds(t)
	if speeds != nil {
		fastest := slices.Max(speeds)
		for i, cpu := range t.CPUs {
			t.CPUs[i].Capacity = speeds[cpu.Core] * fullCapacity / fastest
		}
	}
}

// applyIntelKinds overrides the kinds with those that a hybrid Intel CPU's performance-monitoring
// units declare. Its low-power cores have their own unit, no L3 cache, or the lowest of three speeds.
func (s *sysfs) applyIntelKinds(t *Topology) {
	performanceIDs := t.filterOnline(s.readList("sys/devices/cpu_core/cpus"))
	if len(performanceIDs) == 0 || len(performanceIDs) == len(t.CPUs) {
		return
	}
	lowPowerIDs, l3IDs := s.readList("sys/devices/cpu_lowpower/cpus"), slices.Concat(t.L3()...)
	hasThreeSpeeds := slices.ContainsFunc(t.CPUs, func(cpu CPU) bool { return cpu.Kind == Balanced && !slices.Contains(performanceIDs, cpu.ID) })
	var otherIDs []int
	for _, cpu := range t.CPUs {
		if len(l3IDs) > 0 && !slices.Contains(l3IDs, cpu.ID) || hasThreeSpeeds && cpu.Kind == Efficiency {
			lowPowerIDs = append(lowPowerIDs, cpu.ID)
		} else if !slices.Contains(performanceIDs, cpu.ID) && !slices.Contains(lowPowerIDs, cpu.ID) {
			otherIDs = append(otherIDs, cpu.ID)
		}
	}
	t.updateCPUs(t.Online(), func(cpu *CPU) { cpu.Kind = Efficiency })
	if len(lowPowerIDs) > 0 {
		t.updateCPUs(otherIDs, func(cpu *CPU) { cpu.Kind = Balanced })
	}
	t.updateCPUs(performanceIDs, func(cpu *CPU) { cpu.Kind = Performance })
}

// readPerCore reads the attribute name of each core. It returns nil unless every core has it.
func (s *sysfs) readPerCore(t *Topology, name string) []int {
	var values []int
	for _, cpu := range t.CPUs {
		if cpu.Core < len(values) {
			continue
		}
		value := s.readNumber(getCPUPath(cpu.ID, name))
		if value == 0 {
			return nil
		}
		values = append(values, value)
	}
	return values
}

// hasMixedCacheSizes reports whether some cores have other level 1 or 2 caches than the rest.
func (t *Topology) hasMixedCacheSizes() bool {
	type role struct {
		level     int
		cacheType CacheType
	}
	sizes := map[role]int64{}
	for _, cache := range t.Caches {
		key := role{cache.Level, cache.Type}
		if size, seen := sizes[key]; seen && size != cache.Bytes && cache.Level <= 2 {
			return true
		}
		sizes[key] = cache.Bytes
	}
	return false
}

// findKindThresholds returns the lowest speed of each kind but the slowest.
func findKindThresholds(speeds []int) []int {
	sorted := slices.Sorted(slices.Values(speeds))
	var thresholds []int
	for i := 1; i < len(sorted); i++ {
		if float64(sorted[i]) > float64(sorted[i-1])*minKindSpeedRatio {
			thresholds = append(thresholds, sorted[i])
		}
	}
	return thresholds
}

// assignKinds sets each core's kind from ranks, given the lowest rank of each faster kind.
func (t *Topology) assignKinds(ranks, thresholds []int) {
	if len(thresholds) == 0 {
		return
	}
	for i, cpu := range t.CPUs {
		switch rank := ranks[cpu.Core]; {
		case rank < thresholds[0]:
			t.CPUs[i].Kind = Efficiency
		case rank < thresholds[len(thresholds)-1]:
			t.CPUs[i].Kind = Balanced
		default:
			t.CPUs[i].Kind = Performance
		}
	}
}
