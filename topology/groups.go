package topology

import "slices"

// Online returns the IDs of the online CPUs.
func (t *Topology) Online() []int {
	ids := make([]int, len(t.CPUs))
	for i, cpu := range t.CPUs {
		ids[i] = cpu.ID
	}
	return ids
}

// Index returns the index in t.CPUs of the CPU with this ID, if it is online.
func (t *Topology) Index(id int) (int, bool) {
	return slices.BinarySearchFunc(t.CPUs, id, func(cpu CPU, id int) int { return cpu.ID - id })
}

// Allow makes ids the allowed set. A set without an online CPU is stale, and allows them all.
func (t *Topology) Allow(ids []int) {
	ids = t.filterOnline(ids)
	for i := range t.CPUs {
		t.CPUs[i].Allowed = len(ids) == 0
	}
	t.updateCPUs(ids, func(cpu *CPU) { cpu.Allowed = true })
}

// Cores returns the CPU IDs of each core. Like all groups, they are ordered by their first CPU.
func (t *Topology) Cores() [][]int { return t.groupBy(func(cpu CPU) int { return cpu.Core }) }

// Packages returns the CPU IDs of each package.
func (t *Topology) Packages() [][]int { return t.groupBy(func(cpu CPU) int { return cpu.Package }) }

// Nodes returns the CPU IDs of each NUMA node that has CPUs. A CPU may be in none.
func (t *Topology) Nodes() [][]int { return t.groupBy(func(cpu CPU) int { return cpu.Node }) }

// L3 returns the CPU IDs that share each level 3 cache.
func (t *Topology) L3() [][]int {
	groups := [][]int{}
	for _, cache := range t.Caches {
		if cache.Level == 3 && cache.Type != Instruction {
			groups = append(groups, cache.CPUs)
		}
	}
	return groups
}

func (t *Topology) groupBy(number func(CPU) int) [][]int {
	groups := [][]int{}
	groupIndexes := map[int]int{}
	for _, cpu := range t.CPUs {
		n := number(cpu)
		if n == None {
			continue
		}
		if _, seen := groupIndexes[n]; !seen {
			groupIndexes[n] = len(groups)
			groups = append(groups, nil)
		}
		groups[groupIndexes[n]] = append(groups[groupIndexes[n]], cpu.ID)
	}
	return groups
}

func (t *Topology) filterOnline(ids []int) []int {
	var online []int
	t.updateCPUs(ids, func(cpu *CPU) { online = append(online, cpu.ID) })
	return online
}

// updateCPUs applies change to those of ids that are online.
func (t *Topology) updateCPUs(ids []int, change func(*CPU)) {
	for _, id := range ids {
		if i, online := t.Index(id); online {
			change(&t.CPUs[i])
		}
	}
}
