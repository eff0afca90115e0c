package metrics

import (
	"math"
	"slices"

	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/topology"
)

// GC holds the garbage collector's metrics in a window. They are NaN where the runtime does not expose them.
type GC struct {
	PauseCount                 float64
	PauseShare, SafepointShare float64 // of the window; SafepointShare includes PauseShare
}

// GC returns the metrics of an uninstrumented process's garbage collector.
func (w Window) GC() GC {
	from, to := w.from().Service, w.To.Service
	if to == nil {
		return GC{math.NaN(), math.NaN(), math.NaN()}
	}
	if from == nil {
		from = &sample.Service{}
	}
	// The counters start at 0 with their first known reading. They advance when a pause ends, so a share can exceed 1.
	return GC{
		PauseCount:     Delta(max(from.GCPauseCount, 0), to.GCPauseCount),
		PauseShare:     min(w.getTimeShare(max(from.GCPauseTime, 0), to.GCPauseTime), 1),
		SafepointShare: min(w.getTimeShare(max(from.SafepointTime, 0), to.SafepointTime), 1),
	}
}

// FollowAffinity returns m, or a copy with the CPUs that are allowed in s if those have changed.
func (m *Machine) FollowAffinity(s *sample.Sample) *Machine {
	if s.Service == nil || s.Service.AllowedCPUs == m.affinity {
		return m
	}
	ids, err := topology.ParseList(s.Service.AllowedCPUs)
	if err != nil || !slices.ContainsFunc(ids, func(id int) bool { return m.Index(id) >= 0 }) {
		return m
	}
	changed := *m.Topology
	changed.CPUs = slices.Clone(changed.CPUs)
	changed.Allow(ids)
	machine := NewMachine(&changed)
	machine.affinity = s.Service.AllowedCPUs
	return machine
}
