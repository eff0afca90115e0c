package topologyview

import (
	"fmt"
	"slices"

	"github.com/tpviz/tpviz/topology"
)

// Granularity is the unit of CPUs that one Row represents.
type Granularity uint8

// The granularities, finest first.
const (
	ByCPU Granularity = iota
	ByCore
	ByGroup
	ByCoreRange // consecutive cores, regardless of topology
)

// Row is a named range of CPUs that is displayed as one row.
type Row struct {
	Span
	Name string
}

// Aggregate partitions scope into at most maxRowCount rows, at the finest granularity that fits.
func (t *Tree) Aggregate(scope Span, maxRowCount int) ([]Row, Granularity) {
	maxRowCount = max(maxRowCount, 1)
	var rows []Row
	if scope.Len() <= maxRowCount {
		for cpuIndex := scope.From; cpuIndex < scope.To; cpuIndex++ {
			rows = append(rows, Row{Span{cpuIndex, cpuIndex + 1}, t.ids[cpuIndex]})
		}
		return rows, ByCPU
	}
	cores := t.cores[t.findCore(scope.From) : t.findCore(scope.To-1)+1]
	if len(cores) <= maxRowCount {
		for _, c := range cores {
			rows = append(rows, Row{c.Span, c.name})
		}
		return rows, ByCore
	}
	numbers := make([]int, len(cores))
	for i, c := range cores {
		numbers[i] = t.CPU(c.From).Core
	}
	// Prefer core ranges to very few groups, unless the core numbers are not in ascending order.
	rows = aggregateByGroup(t.FindEnclosingGroup(scope), scope, maxRowCount)
	if len(rows) > 1 && (len(rows) >= min(4, maxRowCount/2) || !slices.IsSorted(numbers)) {
		return rows, ByGroup
	}
	coresPerRow := 2
	for coresPerRow*maxRowCount < len(cores) {
		coresPerRow *= 2
	}
	rows = nil
	for first := 0; first < len(cores); first += coresPerRow {
		end := min(first+coresPerRow, len(cores))
		rows = append(rows, Row{Span{cores[first].From, cores[end-1].To}, formatCoreRange(numbers[first:end])})
	}
	return rows, ByCoreRange
}

func formatCoreRange(cores []int) string {
	const maxNameBytes = 9
	list := topology.FormatList(slices.Sorted(slices.Values(cores)))
	if len(cores) == 1 {
		return "core " + list
	}
	if len(list) > maxNameBytes {
		list = fmt.Sprintf("%d,%d…", cores[0], cores[1])
	}
	return "cores " + list
}

// aggregateByGroup returns a row per group of the deepest tree level with at most maxRowCount groups.
func aggregateByGroup(root *Group, scope Span, maxRowCount int) []Row {
	level := []*Group{root}
	for {
		var next []*Group
		hasChildren := false
		for _, g := range level {
			if len(g.Children) == 0 {
				next = append(next, g)
			}
			for _, child := range g.Children {
				if child.To > scope.From && child.From < scope.To {
					next, hasChildren = append(next, child), true
				}
			}
		}
		if !hasChildren || len(next) > maxRowCount {
			break
		}
		level = next
	}
	rows := make([]Row, len(level))
	for i, g := range level {
		rows[i] = Row{Span{max(g.From, scope.From), min(g.To, scope.To)}, g.Name}
	}
	return rows
}
