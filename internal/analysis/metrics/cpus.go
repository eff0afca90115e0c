package metrics

import (
	"math"
	"slices"

	"github.com/tpviz/tpviz/internal/sample"
)

// CPU is one logical CPU in a window.
type CPU struct {
	Busy   float64 // share of the time, by any process
	Queued float64

	Throughput, StealsIn, StealsOut, FailedSteals float64 // per second
}

// BusyShare returns the share of the window in which To.CPUs[i] was in use.
func (w Window) BusyShare(i int) float64 {
	var before sample.Nanos
	if from := w.from(); i < len(from.CPUs) {
		before = from.CPUs[i].Busy
	}
	return min(Ratio(Delta(before, w.To.CPUs[i].Busy), float64(w.To.At-w.from().At)), 1)
}

// DisplayCPU returns the ID of w's home CPU or, if that is unknown, of its last CPU.
func DisplayCPU(w *sample.Worker) int {
	if w.HomeCPU != sample.Unknown {
		return w.HomeCPU
	}
	return w.LastCPU
}

// CPUs returns the metrics of each CPU, parallel to Topology.CPUs. It reuses the capacity of buffer.
func (m *Machine) CPUs(w Window, buffer []CPU) []CPU {
	cpus := slices.Grow(buffer[:0], len(w.To.CPUs))
	initialRate := 0.0
	if !observesSteals(w.To) {
		initialRate = math.NaN()
	}
	for i, to := range w.To.CPUs {
		from := getOrZero(w.from().CPUs, i)
		cpus = append(cpus, CPU{
			Busy: w.BusyShare(i), Queued: Value(to.Queued), StealsIn: initialRate, StealsOut: initialRate,
			Throughput:   w.Rate(Delta(from.Completed, to.Completed)),
			FailedSteals: w.Rate(Delta(from.FailedSteals, to.FailedSteals)),
		})
	}
	for steal := range w.Steals() {
		cpus[m.Index(int(steal.Thief))].StealsIn += float64(steal.Tasks)
		cpus[m.Index(int(steal.Victim))].StealsOut += float64(steal.Tasks)
	}
	for i := range cpus {
		cpus[i].StealsIn, cpus[i].StealsOut = w.Rate(cpus[i].StealsIn), w.Rate(cpus[i].StealsOut)
	}
	return cpus
}
