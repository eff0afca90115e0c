// Package topologyview arranges a CPU topology for display: as a tree, aggregated rows or nested boxes.
package topologyview

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/tpviz/tpviz/internal/units"
	"github.com/tpviz/tpviz/topology"
)

// Span is the half-open range [From, To) of display indexes.
type Span struct{ From, To int }

// Len returns the number of CPUs.
func (s Span) Len() int { return s.To - s.From }

// Contains reports whether cpuIndex is in s.
func (s Span) Contains(cpuIndex int) bool { return cpuIndex >= s.From && cpuIndex < s.To }

// Group is a set of CPUs with a common package, node, cache or core kind.
type Group struct {
	Span
	Name     string   // the first shared resource
	Label    string   // all shared resources
	Children []*Group // empty for a leaf, which contains cores

	cores Span // range in Tree.cores
}

type core struct {
	Span
	name   string
	caches []string // private caches
}

// Tree orders a topology's CPUs so that every group is contiguous. A position in that order is a display index,
// named cpuIndex in parameters.
type Tree struct {
	Topology          *topology.Topology
	Root              *Group
	Order             []int // display index to index in Topology.CPUs
	DisplayIndex      []int // the inverse of Order
	CacheDescriptions []string

	cores   []core
	ids     []string // by display index
	idWidth int
}

// groupingKey partitions CPUs by one attribute, such as package or L3 cache.
type groupingKey struct {
	key                 func(cpu int) int
	name                func(cpu int) (short, long string)
	maxSingleCoreGroups int // the key is ignored if it gives more single-core groups than this
}

// rootName is the name of a root whose CPUs share nothing.
const rootName = "machine"

// New builds the tree of t.
func New(t *topology.Topology) *Tree {
	tree := &Tree{Topology: t, DisplayIndex: make([]int, len(t.CPUs)), CacheDescriptions: describeCaches(t)}
	all := make([]int, len(t.CPUs))
	for i := range all {
		all[i] = i
	}
	tree.Root = tree.buildGroup(all, listGroupingKeys(t))
	tree.Root.Name = cmp.Or(tree.Root.Name, rootName)
	tree.Root.Label = cmp.Or(tree.Root.Label, rootName)
	for cpuIndex, i := range tree.Order {
		tree.DisplayIndex[i] = cpuIndex
		tree.ids = append(tree.ids, strconv.Itoa(t.CPUs[i].ID))
		tree.idWidth = max(tree.idWidth, len(tree.ids[cpuIndex]))
	}
	tree.assignPrivateCaches()
	return tree
}

// CPU returns the CPU at cpuIndex.
func (t *Tree) CPU(cpuIndex int) *topology.CPU { return &t.Topology.CPUs[t.Order[cpuIndex]] }

// ID returns the formatted ID of the CPU at cpuIndex.
func (t *Tree) ID(cpuIndex int) string { return t.ids[cpuIndex] }

// CoreCount returns the number of cores.
func (t *Tree) CoreCount() int { return len(t.cores) }

// Core returns the CPUs of the core that contains cpuIndex.
func (t *Tree) Core(cpuIndex int) Span { return t.cores[t.findCore(cpuIndex)].Span }

func (t *Tree) findCore(cpuIndex int) int {
	i, _ := slices.BinarySearchFunc(t.cores, cpuIndex, func(c core, cpuIndex int) int { return cmp.Compare(c.To-1, cpuIndex) })
	return i
}

// FindEnclosingGroup returns the smallest group that contains s.
func (t *Tree) FindEnclosingGroup(s Span) *Group {
	g := t.Root
	for child := g.FindChild(s.From); child != nil && child.To >= s.To; child = g.FindChild(s.From) {
		g = child
	}
	return g
}

// FindChild returns the child of g that contains cpuIndex, or nil.
func (g *Group) FindChild(cpuIndex int) *Group {
	for _, child := range g.Children {
		if child.Contains(cpuIndex) {
			return child
		}
	}
	return nil
}

// buildGroup splits cpus recursively by the key that gives the fewest groups. That key varies by machine: an L3
// cache can span nodes, and a node can span packages.
func (t *Tree) buildGroup(cpus []int, keys []groupingKey) *Group {
	g := &Group{From: len(t.Order)}
	cores := groupByKey(cpus, func(cpu int) int { return t.Topology.CPUs[cpu].Core })
	var labels []string
	var coarsest [][]int
	var remainingKeys []groupingKey
	for _, grouping := range keys {
		switch parts := groupByKey(cpus, grouping.key); {
		case len(parts) == 0:
		case len(parts) == 1:
			if grouping.key(cpus[0]) != topology.None {
				short, long := grouping.name(cpus[0])
				g.Name, labels = cmp.Or(g.Name, short), append(labels, long)
			}
		case len(parts) < len(cores) || len(parts) == len(cores) && len(parts) <= grouping.maxSingleCoreGroups:
			remainingKeys = append(remainingKeys, grouping)
			if coarsest == nil || len(parts) < len(coarsest) {
				coarsest = parts
			}
		}
	}
	g.Label = strings.Join(labels, " · ")
	firstCore := len(t.cores)
	for _, part := range coarsest {
		g.Children = append(g.Children, t.buildGroup(part, remainingKeys))
	}
	if coarsest == nil {
		for _, threads := range cores {
			span := Span{len(t.Order), len(t.Order) + len(threads)}
			t.cores = append(t.cores, core{Span: span, name: "core " + strconv.Itoa(t.Topology.CPUs[threads[0]].Core)})
			t.Order = append(t.Order, threads...)
		}
	}
	g.To, g.cores = len(t.Order), Span{firstCore, len(t.cores)}
	return g
}

// groupByKey groups CPUs by a key, in the order of each group's first CPU.
func groupByKey(cpus []int, key func(int) int) [][]int {
	var parts [][]int
	partOf := map[int]int{}
	for _, cpu := range cpus {
		part, seen := partOf[key(cpu)]
		if !seen {
			part, partOf[key(cpu)], parts = len(parts), len(parts), append(parts, nil)
		}
		parts[part] = append(parts[part], cpu)
	}
	return parts
}

func listGroupingKeys(t *topology.Topology) []groupingKey {
	newNumberedKey := func(noun string, number func(cpu int) int) groupingKey {
		return groupingKey{key: number, maxSingleCoreGroups: 4, name: func(cpu int) (string, string) {
			name := noun + " " + strconv.Itoa(number(cpu))
			return name, name
		}}
	}
	kinds := []topology.CoreKind{topology.Performance, topology.Balanced, topology.Efficiency}
	return []groupingKey{
		{ // first, so that the core kind is the Name shown in narrow boxes
			key:                 func(cpu int) int { return slices.Index(kinds, t.CPUs[cpu].Kind) },
			name:                func(cpu int) (string, string) { return string(t.CPUs[cpu].Kind), string(t.CPUs[cpu].Kind) + " cores" },
			maxSingleCoreGroups: len(kinds),
		},
		newNumberedKey("package", func(cpu int) int { return t.CPUs[cpu].Package }),
		newNumberedKey("node", func(cpu int) int { return t.CPUs[cpu].Node }),
		newCacheKey(t, 4),
		newCacheKey(t, 3),
		newCacheKey(t, 2),
	}
}

func newCacheKey(t *topology.Topology, level int) groupingKey {
	var caches []topology.Cache
	cacheOf := slices.Repeat([]int{topology.None}, len(t.CPUs))
	for _, cache := range t.Caches {
		if cache.Level == level && cache.Type != topology.Instruction {
			for _, id := range cache.CPUs {
				if i, online := t.Index(id); online {
					cacheOf[i] = len(caches)
				}
			}
			caches = append(caches, cache)
		}
	}
	return groupingKey{
		key: func(cpu int) int { return cacheOf[cpu] },
		name: func(cpu int) (string, string) {
			cache := caches[cacheOf[cpu]]
			return formatCacheName(cache) + " #" + strconv.Itoa(cacheOf[cpu]), formatCacheWithSize(cache)
		},
	}
}

func formatCacheName(c topology.Cache) string {
	return "L" + strconv.Itoa(c.Level) + map[topology.CacheType]string{topology.Data: "d", topology.Instruction: "i"}[c.Type]
}

func formatCacheWithSize(c topology.Cache) string {
	if c.Bytes == 0 {
		return formatCacheName(c)
	}
	return formatCacheName(c) + " " + units.FormatBytes(c.Bytes)
}
