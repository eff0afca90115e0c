package metrics

import (
	"github.com/tpviz/tpviz/topology"
)

// Machine is a topology with an index of its CPUs by ID.
type Machine struct {
	Topology        *topology.Topology
	AllowedCPUCount int // how many CPUs the process may use

	affinity  string  // the Service.AllowedCPUs that Topology reflects
	index     []int32 // by CPU ID
	distances topology.DistanceTable
}

// NewMachine indexes t. A nil or invalid topology gives a machine without CPUs.
func NewMachine(t *topology.Topology) *Machine {
	if t.Validate() != nil {
		t = &topology.Topology{}
	}
	m := &Machine{Topology: t, AllowedCPUCount: len(t.Allowed()), distances: t.DistanceTable()}
	for i, cpu := range t.CPUs {
		for len(m.index) < cpu.ID {
			m.index = append(m.index, -1)
		}
		m.index = append(m.index, int32(i))
	}
	return m
}

// Index returns the index in Topology.CPUs and Sample.CPUs of the CPU with this ID, or -1.
func (m *Machine) Index(id int) int {
	if id < 0 || id >= len(m.index) {
		return -1
	}
	return int(m.index[id])
}
