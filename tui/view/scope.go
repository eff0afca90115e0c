package view

import (
	"slices"
	"strings"

	"github.com/tpviz/tpviz/internal/analysis/metrics"
	"github.com/tpviz/tpviz/internal/sample"
)

// PointReader reads one metric of a history point.
type PointReader = func(*metrics.Point) float64

// updateScope computes Pool and Tasks for the selected pool and load.
func (r *RenderContext) updateScope() {
	r.PoolIndex = max(min(r.PoolIndex, len(r.Sample.Pools)-1), 0)
	if !r.isPoolPinned && !r.HasTaskData() && len(r.rankedPools) > 0 {
		r.PoolIndex = r.rankedPools[0]
	}
	r.Pool = r.Recent.Pools()
	if r.GetPoolName() != "" {
		r.Pool = r.Recent.Pool(r.PoolIndex)
	}
	loads := r.Recent.ListLoads()
	r.loadIndex = slices.IndexFunc(r.Sample.Loads, func(l sample.Load) bool { return strings.EqualFold(l.Name, r.loadName) })
	if r.loadName == "" || !r.HasSeveralLoads() {
		r.loadIndex = -1
	}
	if r.loadIndex >= 0 {
		loads = []int{r.loadIndex}
	}
	r.Tasks = r.Recent.RaiseToUnfinished(loads)
}

// isDeclared reports whether a pool is a real one, as opposed to threads grouped by name.
func (r *RenderContext) isDeclared(poolIndex int) bool {
	return poolIndex < len(r.Sample.Pools) && (r.HasTaskData() || r.Sample.Pools[poolIndex].Executor != nil)
}

// GetPoolName returns the name of the pool that Pool covers, or "" if it covers the whole process.
func (r *RenderContext) GetPoolName() string {
	if len(r.Sample.Pools) > 1 && r.isDeclared(r.PoolIndex) {
		return r.Sample.Pools[r.PoolIndex].Name
	}
	return ""
}

// GetLoadName returns the name of the load that Tasks covers, or "" if it covers all loads.
func (r *RenderContext) GetLoadName() string {
	if r.loadIndex < 0 {
		return ""
	}
	return r.Sample.Loads[r.loadIndex].Name
}

// FindNextPool returns the index of the next declared pool, or -1 if no other exists.
func (r *RenderContext) FindNextPool() int {
	for step := 1; step < len(r.Sample.Pools); step++ {
		if index := (r.PoolIndex + step) % len(r.Sample.Pools); r.isDeclared(index) {
			return index
		}
	}
	return -1
}

// SelectPool selects a pool. Until the first call, an attached process's highest-ranked pool is selected.
func (r *RenderContext) SelectPool(index int) {
	r.PoolIndex, r.isPoolPinned = index, true
	r.updateScope()
}

func (r *RenderContext) listLoadNames() []string {
	var names []string
	for i := range r.Sample.Loads {
		if !r.Sample.Loads[i].Injected {
			names = append(names, r.Sample.Loads[i].Name)
		}
	}
	return names
}

// HasSeveralLoads reports whether there is more than one load, not counting injected ones.
func (r *RenderContext) HasSeveralLoads() bool { return len(r.listLoadNames()) > 1 }

// SelectLoad restricts the task metrics to the load called name. Any other name selects all loads.
func (r *RenderContext) SelectLoad(name string) {
	r.loadName = name
	r.updateScope()
}

// SelectNextLoad cycles through each load, and then all of them.
func (r *RenderContext) SelectNextLoad() {
	names := append(r.listLoadNames(), "")
	r.SelectLoad(names[(slices.Index(names, r.GetLoadName())+1)%len(names)])
}

// restrictToPool restricts getValue to the pool that Pool covers.
func (r *RenderContext) restrictToPool(getValue PointReader) PointReader {
	if r.GetPoolName() == "" {
		return getValue
	}
	return func(p *metrics.Point) float64 { return metrics.ReadScopedPoint(p.Scopes.Pools, r.PoolIndex, getValue) }
}

// RestrictToLoad restricts getValue to the load that Tasks covers.
func (r *RenderContext) RestrictToLoad(getValue PointReader) PointReader {
	if r.loadIndex < 0 {
		return getValue
	}
	return func(p *metrics.Point) float64 { return metrics.ReadScopedPoint(p.Scopes.Loads, r.loadIndex, getValue) }
}

// qualifyTitle appends the name of a pool or a load to title, unless name is empty.
func qualifyTitle(title, name string) string {
	if name == "" {
		return title
	}
	return title + ": " + name
}
