package metrics

import (
	"iter"
	"math"
	"slices"

	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/topology"
)

// Steals yields the steal matrix of the window: its cells above zero, by thief and victim ID.
func (w Window) Steals() iter.Seq[sample.Steal] {
	return func(yield func(sample.Steal) bool) {
		before := w.from().Steals
		for _, steal := range w.To.Steals {
			key := steal.Key()
			for len(before) > 0 && before[0].Key() < key {
				before = before[1:]
			}
			if len(before) > 0 && before[0].Key() == key {
				steal.Tasks -= before[0].Tasks
				before = before[1:]
			}
			if steal.Tasks > 0 && !yield(steal) {
				return
			}
		}
	}
}

// StealCount returns the number of tasks stolen in the window.
func (w Window) StealCount() float64 {
	if !observesSteals(w.To) {
		return math.NaN()
	}
	return Delta(countSteals(w.from()), countSteals(w.To))
}

func countSteals(s *sample.Sample) (total sample.Count) {
	for i := range s.Steals {
		total += s.Steals[i].Tasks
	}
	return total
}

// observesSteals distinguishes zero steals from unknown: a source that observes its own queues observes steals.
func observesSteals(s *sample.Sample) bool {
	return len(s.Steals) > 0 || slices.ContainsFunc(s.Pools, func(p sample.Pool) bool { return p.Queued >= 0 && p.Executor == nil })
}

// Steals counts the steals in a window.
type Steals struct {
	Total      float64
	ByDistance [topology.DistanceCount]float64
	Max        float64 // the largest cell of the matrix
	Failed     float64 // searches that found nothing
}

// Steals summarizes the window's steal matrix.
func (m *Machine) Steals(w Window) Steals {
	var sum Steals
	for steal := range w.Steals() {
		tasks := float64(steal.Tasks)
		sum.Total += tasks
		sum.ByDistance[m.distances.GetDistance(int(steal.Thief), int(steal.Victim))] += tasks
		sum.Max = max(sum.Max, tasks)
	}
	known := false
	for i := range w.To.CPUs {
		if failed := Delta(getOrZero(w.from().CPUs, i).FailedSteals, w.To.CPUs[i].FailedSteals); failed >= 0 {
			sum.Failed, known = sum.Failed+failed, true
		}
	}
	if !known {
		sum.Failed = math.NaN()
	}
	if !observesSteals(w.To) {
		sum.Total, sum.Max = math.NaN(), math.NaN()
		for distance := range sum.ByDistance {
			sum.ByDistance[distance] = math.NaN()
		}
	}
	return sum
}
