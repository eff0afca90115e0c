package recording

import (
	"strconv"

	"github.com/tpviz/tpviz/internal/sample"
)

// placement encodes a worker's CPUs. For a pinned worker the home CPU, last CPU and mask are equal, so the last
// two are stored relative to the first.
type placement struct {
	home          int
	lastCPUOffset int  // LastCPU minus HomeCPU
	pinned        bool // the mask is the home alone
	mask          string
}

func newPlacement(w *sample.Worker) placement {
	p := placement{home: w.HomeCPU, lastCPUOffset: w.LastCPU - w.HomeCPU, mask: w.AllowedCPUs}
	if w.AllowedCPUs == strconv.Itoa(w.HomeCPU) {
		p.pinned, p.mask = true, ""
	}
	return p
}

func (p placement) applyTo(w *sample.Worker) {
	w.HomeCPU, w.LastCPU, w.AllowedCPUs = p.home, p.home+p.lastCPUOffset, p.mask
	if p.pinned {
		w.AllowedCPUs = strconv.Itoa(p.home)
	}
}

func placementField() field[sample.Worker] {
	return derivedField(groupFields("",
		integerField("home", func(p *placement) *int { return &p.home }),
		integerField("last_cpu_less_home", func(p *placement) *int { return &p.lastCPUOffset }),
		boolField("mask_is_home", func(p *placement) *bool { return &p.pinned }),
		stringField("mask", func(p *placement) *string { return &p.mask }),
	), newPlacement, func(w *sample.Worker, p placement) { p.applyTo(w) })
}
