package topologyview

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tpviz/tpviz/topology"
)

// FormatCount formats n with noun in the singular or plural: "1 core", "4 cores".
func FormatCount(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}

// Summary returns the package, node, core and CPU counts on one line.
func (t *Tree) Summary() string {
	top := t.Topology
	parts := []string{FormatCount(len(top.Packages()), "package")}
	if nodes := len(top.Nodes()); nodes > 0 {
		parts = append(parts, FormatCount(nodes, "node"))
	}
	parts = append(parts, FormatCount(t.CoreCount(), "core"), FormatCount(len(top.CPUs), "CPU"))
	if allowed := top.Allowed(); len(allowed) < len(top.CPUs) {
		parts = append(parts, "allowed "+topology.FormatList(allowed)+" (× is not)")
	}
	if len(top.Offline) > 0 {
		parts = append(parts, "offline "+topology.FormatList(top.Offline))
	}
	return strings.Join(parts, " · ")
}

// describeCaches describes each distinct kind of cache once.
func describeCaches(t *topology.Topology) []string {
	var kinds []string
	counts := map[string]int{}
	for _, cache := range t.Caches {
		kind := formatCacheWithSize(cache)
		if cache.Bytes == 0 {
			kind += " of unknown size"
		}
		if cache.Ways > 0 {
			kind += fmt.Sprintf(" %d-way", cache.Ways)
		}
		if cache.LineBytes > 0 {
			kind += fmt.Sprintf(" %d B lines", cache.LineBytes)
		}
		counts[kind]++
		if counts[kind] == 1 {
			kinds = append(kinds, kind)
		}
	}
	for i, kind := range kinds {
		kinds[i] = fmt.Sprintf("%d× %s", counts[kind], kind)
	}
	return kinds
}

// assignPrivateCaches adds to each core the names of its unshared caches.
func (t *Tree) assignPrivateCaches() {
	for _, cache := range slices.Backward(t.Topology.Caches) {
		for _, id := range cache.CPUs {
			if i, online := t.Topology.Index(id); online {
				if c := &t.cores[t.findCore(t.DisplayIndex[i])]; len(cache.CPUs) <= c.Len() {
					c.caches = append(c.caches, formatCacheWithSize(cache))
				}
				break
			}
		}
	}
}
