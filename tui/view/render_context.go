package view

import (
	"math"
	"slices"
	"time"

	"github.com/tpviz/tpviz/internal/analysis/diagnose"
	"github.com/tpviz/tpviz/internal/analysis/metrics"
	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/schedule"
	"github.com/tpviz/tpviz/topology"
	"github.com/tpviz/tpviz/tui/canvas"
	"github.com/tpviz/tpviz/tui/topologyview"
	"github.com/tpviz/tpviz/tui/widget"
)

// RenderContext holds the displayed sample, the metrics that panels share, and the selection.
type RenderContext struct {
	Model  *metrics.Model
	Tree   *topologyview.Tree
	Sample *sample.Sample
	Recent metrics.Window
	Pool   metrics.Pool      // the selected pool, or the whole process; see GetPoolName
	Tasks  metrics.TaskStats // the selected load, or all loads

	Findings []diagnose.Finding // rank the pools; set it before SetModel

	HasDrawnEvents bool              // in this frame
	Schedule       *schedule.History // nil without a trace

	Replay     bool
	Frozen     bool // paused or ended
	IsFinal    bool // the source has ended, and Sample is its last
	SlowMotion bool // individual tasks are shown
	Changeable bool // the source accepts setting changes; false in a replay

	CPUIndex     int // display index in Tree of the selected CPU
	PoolIndex    int
	OpenedWorker WorkerKey // the worker whose stack trace is requested
	Zoom         int       // log2 of the charts' time scale

	isPoolPinned bool // the user has selected PoolIndex
	loadName     string
	loadIndex    int // of loadName in Sample.Loads, or -1

	statuses                            []metrics.ThreadStatus // parallel to Sample.Workers
	poolSummaries                       []WorkerSummary        // parallel to Sample.Pools
	processSummary, housekeepingSummary WorkerSummary
	cpuStateCounts                      []StateCounts // by display index
	longTaskWorkers                     []int         // indexes in Sample.Workers
	rankedPools                         []int

	cpus                        []metrics.CPU
	hitRegions                  []hitRegion
	seriesBuffer                []float64 // backing array of this frame's series
	rawHistory, smoothedHistory []float64
	pointCount                  int           // history points seen so far; keeps points aligned to cells while scrolling
	lastPointAt                 time.Duration // time of the last counted point
}

// WorkerKey identifies a worker.
type WorkerKey struct{ Pool, ID int }

// NoWorker is the WorkerKey that matches no worker.
var NoWorker = WorkerKey{ID: sample.Unknown}

func getWorkerKey(w *sample.Worker) WorkerKey { return WorkerKey{w.Pool, w.ID} }

// NewRenderContext returns a context for m, with the first allowed CPU selected.
func NewRenderContext(m *metrics.Model) *RenderContext {
	r := &RenderContext{Tree: topologyview.New(m.Info.Topology), OpenedWorker: NoWorker}
	r.CPUIndex = max(slices.IndexFunc(r.Tree.Order, func(i int) bool { return m.Info.Topology.CPUs[i].Allowed }), 0)
	r.SetModel(m)
	return r
}

// SetModel updates r to the latest sample of m.
func (r *RenderContext) SetModel(m *metrics.Model) {
	r.Model, r.Sample, r.Recent = m, m.Latest(), m.Recent()
	r.cpus = m.CPUs(r.cpus)
	r.summarizeWorkers()
	r.updateScope()
	if m.History.Len() > 0 {
		r.pointCount += r.countPointsAfter(r.lastPointAt)
		r.lastPointAt = m.History.Ago(0).At
	}
}

// BeginFrame releases the hit regions and series of the previous frame.
func (r *RenderContext) BeginFrame() {
	r.hitRegions, r.seriesBuffer, r.HasDrawnEvents = r.hitRegions[:0], r.seriesBuffer[:0], false
}

// HasTaskData reports whether the source observes tasks as well as threads.
func (r *RenderContext) HasTaskData() bool { return r.Model.Info.Kind.Traits().ObservesTasks }

// CountAllowedCPUs returns the number of CPUs that the process may use. An attached service's can change.
func (r *RenderContext) CountAllowedCPUs() int {
	if service := r.Sample.Service; service != nil {
		if ids, err := topology.ParseList(service.AllowedCPUs); err == nil && len(ids) > 0 {
			return len(ids)
		}
	}
	return r.Model.Machine.AllowedCPUCount
}

// SelectedCPUID returns the ID of the selected CPU, or sample.Unknown.
func (r *RenderContext) SelectedCPUID() int {
	if r.CPUIndex >= len(r.Tree.Order) {
		return sample.Unknown
	}
	return r.Tree.CPU(r.CPUIndex).ID
}

func (r *RenderContext) getCPUMetrics(cpuIndex int) *metrics.CPU {
	return &r.cpus[r.Tree.Order[cpuIndex]]
}

// findDisplayIndex returns the display index of the CPU with the given id, or -1.
func (r *RenderContext) findDisplayIndex(id int) int {
	if i := r.Model.Machine.Index(id); i >= 0 {
		return r.Tree.DisplayIndex[i]
	}
	return -1
}

// Busy implements topologyview.Load.
func (r *RenderContext) Busy(cpuIndex int) float64 { return r.getCPUMetrics(cpuIndex).Busy }

// Selected implements topologyview.Load.
func (r *RenderContext) Selected() int { return r.CPUIndex }

// RecordCPURect implements topologyview.Load.
func (r *RenderContext) RecordCPURect(cpuIndex int, at canvas.Rect) {
	r.AddHitRegion(at, Target{CPUTarget, cpuIndex})
}

// History implements topologyview.Load.
func (r *RenderContext) History(cpuIndex, n int) []float64 {
	return r.smoothHistory(n, func(historyIndex int) float64 { return r.Model.BusyShareAgo(r.Tree.Order[cpuIndex], historyIndex) })
}

// smoothHistory returns up to n moving averages of getValue, newest last. The next call overwrites them.
func (r *RenderContext) smoothHistory(n int, getValue func(historyIndex int) float64) []float64 {
	x := r.newAxis(n/widget.DotsPerCellX, 1)
	n = min(n, (metrics.WorkerHistoryLength-minPointsPerValue)*x.stretch)
	r.rawHistory, r.smoothedHistory = r.rawHistory[:0], r.smoothedHistory[:0]
	for historyIndex := range x.getHistoryIndex(n) + minPointsPerValue {
		r.rawHistory = append(r.rawHistory, getValue(historyIndex))
	}
	for offset := n - 1; offset >= 0; offset-- {
		window, sum := r.rawHistory[x.getHistoryIndex(offset):][:minPointsPerValue], 0.0
		for _, v := range window {
			sum += v
		}
		if !isKnown(sum) {
			sum = window[0] * minPointsPerValue
		}
		r.smoothedHistory = append(r.smoothedHistory, sum/minPointsPerValue)
	}
	return r.smoothedHistory
}

// Target identifies a clickable element.
type Target struct {
	Kind  TargetKind
	Index int
}

// TargetKind determines the meaning of Target.Index.
type TargetKind uint8

// The kinds of clickable element.
const (
	CPUTarget TargetKind = iota
	RowTarget
	ColumnTarget
	TabTarget
	ControlTarget
	KeyTarget
	ScrubTarget
	TimeTarget // a row of the Schedule view
)

type hitRegion struct {
	canvas.Rect
	Target
}

// AddHitRegion maps clicks in rect to target for the current frame.
func (r *RenderContext) AddHitRegion(rect canvas.Rect, target Target) {
	r.hitRegions = append(r.hitRegions, hitRegion{rect, target})
}

// HitTest returns the topmost target at (x, y), and the relative position of x in it, from 0 to 1.
func (r *RenderContext) HitTest(x, y int) (target Target, xFraction float64, ok bool) {
	for _, region := range slices.Backward(r.hitRegions) {
		if region.Contains(x, y) {
			return region.Target, float64(x-region.X) / math.Max(float64(region.W-1), 1), true
		}
	}
	return Target{}, 0, false
}
