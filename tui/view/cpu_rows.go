package view

import (
	"slices"

	"github.com/tpviz/tpviz/tui/topologyview"
)

// cpuRows implements Navigable for a view whose rows are CPUs, aggregated to fit its height.
type cpuRows struct {
	expanded    []topologyview.Span // stack of expanded rows, innermost last
	rows        []topologyview.Row
	granularity topologyview.Granularity

	scope       topologyview.Span // with maxRowCount, the cache key of rows
	maxRowCount int
}

// aggregate partitions the current scope into at most limit rows.
func (f *cpuRows) aggregate(r *RenderContext, limit int) {
	scope := f.getScope(r)
	if scope != f.scope || limit != f.maxRowCount {
		f.scope, f.maxRowCount = scope, limit
		f.rows, f.granularity = r.Tree.Aggregate(scope, limit)
	}
}

// getScope returns the innermost expanded span. It collapses spans that no longer contain the selected CPU.
func (f *cpuRows) getScope(r *RenderContext) topologyview.Span {
	f.expanded = slices.DeleteFunc(f.expanded, func(span topologyview.Span) bool { return !span.Contains(r.CPUIndex) })
	if len(f.expanded) == 0 {
		return r.Tree.Root.Span
	}
	return f.expanded[len(f.expanded)-1]
}

func (f *cpuRows) findRow(cpuIndex int) int {
	return slices.IndexFunc(f.rows, func(b topologyview.Row) bool { return b.Contains(cpuIndex) })
}

func (f *cpuRows) MoveSelection(r *RenderContext, rows int) {
	if rowIndex := f.findRow(r.CPUIndex); rowIndex >= 0 {
		r.CPUIndex = f.rows[min(max(rowIndex+rows, 0), len(f.rows)-1)].From
	}
}

func (f *cpuRows) OpenHint(r *RenderContext) string {
	if rowIndex := f.findRow(r.CPUIndex); rowIndex >= 0 && f.rows[rowIndex].Len() > 1 && len(f.rows) > 1 {
		return "expand"
	}
	return ""
}

func (f *cpuRows) Open(r *RenderContext) {
	f.expanded = append(f.expanded, f.rows[f.findRow(r.CPUIndex)].Span)
	f.aggregate(r, f.maxRowCount)
}

func (f *cpuRows) Back(r *RenderContext) bool {
	if len(f.expanded) == 0 {
		return false
	}
	f.expanded = f.expanded[:len(f.expanded)-1]
	f.aggregate(r, f.maxRowCount)
	return true
}

// formatNote returns the aggregation state and the key that changes it.
func (f *cpuRows) formatNote(r *RenderContext) string {
	switch {
	case len(f.expanded) > 0:
		return topologyview.FormatCount(f.scope.Len(), "CPU") + " of " + FormatInteger(float64(r.Tree.Root.Len())) + " · Esc collapses"
	case f.granularity != topologyview.ByCPU:
		return "collapsed · Enter expands"
	}
	return ""
}
