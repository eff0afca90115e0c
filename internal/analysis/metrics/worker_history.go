package metrics

import (
	"cmp"
	"math"
	"sort"

	"github.com/tpviz/tpviz/internal/sample"
)

// WorkerHistoryLength is the number of points of history that each worker and each CPU keeps.
const WorkerHistoryLength = 256

// WorkerHistory holds one worker's state and utilization at each point of Model.History.
type WorkerHistory struct {
	pool, id int
	cells    Ring[uint8] // the state in the low stateBits, and the utilization above it
}

const (
	stateBits         = 3
	utilizationLevels = 1<<(8-stateBits) - 2 // the next value encodes unknown
)

// At returns the worker's state and CPU utilization at History.Ago(ago). ok is false if the worker did not exist
// then, or if the receiver is nil.
func (l *WorkerHistory) At(ago int) (state ThreadState, utilization float64, ok bool) {
	if l == nil || ago < 0 || ago >= l.cells.Len() {
		return 0, math.NaN(), false
	}
	cell := *l.cells.Ago(ago)
	return ThreadState(cell & (1<<stateBits - 1)), dequantize(cell>>stateBits, utilizationLevels), true
}

func quantize(share float64, levels uint8) uint8 {
	if math.IsNaN(share) {
		return levels + 1
	}
	return uint8(min(share, 1)*float64(levels) + 0.5)
}

func dequantize(level, levels uint8) float64 {
	if level > levels {
		return math.NaN()
	}
	return float64(level) / float64(levels)
}

type workerHistories struct{ current, buffer []WorkerHistory }

func (l *workerHistories) add(w Window) {
	before, next := l.current, l.buffer[:0]
	throttledShare := w.getThrottledShare()
	for from, to := range w.Workers() {
		for len(before) > 0 && before[0].compare(to) < 0 {
			before = before[1:]
		}
		history := WorkerHistory{pool: to.Pool, id: to.ID, cells: Ring[uint8]{limit: WorkerHistoryLength}}
		if len(before) > 0 && before[0].compare(to) == 0 {
			history, before = before[0], before[1:]
		}
		status := w.getThreadStatus(from, to, throttledShare)
		history.cells.push(uint8(status.State) | quantize(status.Demand.Running, utilizationLevels)<<stateBits)
		next = append(next, history)
	}
	clear(l.current)
	l.current, l.buffer = next, l.current
}

func (l *WorkerHistory) compare(w *sample.Worker) int {
	if l.pool != w.Pool {
		return cmp.Compare(l.pool, w.Pool)
	}
	return cmp.Compare(l.id, w.ID)
}

// WorkerHistory returns the history of Latest().Workers[i], or nil if it has none.
func (m *Model) WorkerHistory(i int) *WorkerHistory {
	histories, worker := m.workers.current, &m.Latest().Workers[i]
	if j, found := sort.Find(len(histories), func(j int) int { return -histories[j].compare(worker) }); found {
		return &histories[j]
	}
	return nil
}

const busyLevels = 250

// quantizeBusyShares returns the quantized utilization of every CPU in w.
func quantizeBusyShares(w Window) []uint8 {
	row := make([]uint8, len(w.To.CPUs))
	for i := range row {
		row[i] = quantize(w.BusyShare(i), busyLevels)
	}
	return row
}

// BusyShareAgo returns the utilization of Latest().CPUs[cpu] at History.Ago(ago).
func (m *Model) BusyShareAgo(cpu, ago int) float64 {
	if ago < 0 || ago >= m.busyShares.Len() {
		return math.NaN()
	}
	return dequantize((*m.busyShares.Ago(ago))[cpu], busyLevels)
}
