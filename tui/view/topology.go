package view

import (
	"slices"
	"strings"

	"github.com/tpviz/tpviz/internal/analysis/metrics"
	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/setting"
	"github.com/tpviz/tpviz/internal/units"
	"github.com/tpviz/tpviz/tui/canvas"
	"github.com/tpviz/tpviz/tui/theme"
	"github.com/tpviz/tpviz/tui/topologyview"
	"github.com/tpviz/tpviz/tui/widget"
)

// Topology shows the machine as nested boxes, coloured by utilization.
type Topology struct {
	expanded []*topologyview.Group
	drawing  *topologyview.Drawing
	summary  string
}

// Name implements View.
func (*Topology) Name() string { return "Topology" }

func (v *Topology) getScope(r *RenderContext) *topologyview.Group {
	v.expanded = slices.DeleteFunc(v.expanded, func(g *topologyview.Group) bool { return !g.Contains(r.CPUIndex) })
	if len(v.expanded) == 0 {
		return r.Tree.Root
	}
	return v.expanded[len(v.expanded)-1]
}

// Draw implements View.
func (v *Topology) Draw(a canvas.Area, r *RenderContext) {
	if v.summary == "" {
		v.summary = strings.TrimSuffix(r.Tree.Summary()+" · "+r.Tree.Topology.Model, " · ")
	}
	if a.H >= 10 {
		a.CutTop(1).Inset(1, 0).DrawTruncated(0, 0, v.summary, theme.Muted)
		drawPinning(a.CutBottom(1).Inset(1, 0), r)
		drawCaches(&a, r)
	}
	scope := v.getScope(r)
	if d := v.drawing; d == nil || d.Scope != scope || d.Width != a.W || d.Height != a.H {
		v.drawing = r.Tree.Layout(scope, a.W, a.H)
	}
	v.drawing.Draw(a, r)
}

// drawCaches draws the cache descriptions, largest first, in rows that it removes from the bottom of a.
func drawCaches(a *canvas.Area, r *RenderContext) {
	details, width := r.Tree.CacheDescriptions, 0
	for _, detail := range details {
		width += canvas.Width(detail) + 3
	}
	rows := a.CutBottom(min((width+a.W-1)/max(a.W, 1), a.H/10)).Inset(1, 0)
	row := rows.CutTop(1)
	for _, detail := range slices.Backward(details) {
		if canvas.Width(detail) > row.W && rows.H > 0 {
			row = rows.CutTop(1)
		}
		widget.AppendSpans(&row, 3, widget.Label(detail))
	}
}

// drawPinning compares the affinity setting with the affinity masks that the kernel reports.
func drawPinning(row canvas.Area, r *RenderContext) {
	if len(r.Sample.Pools) == 0 || len(r.Tree.Order) == 0 {
		return
	}
	pinnedCount, knownMaskCount, selectedCPUWorkerCount := 0, 0, 0
	for i := range r.Sample.Workers {
		w := &r.Sample.Workers[i]
		if w.AllowedCPUs != "" {
			knownMaskCount++
			if !strings.ContainsAny(w.AllowedCPUs, ",-") && (w.HomeCPU < 0 || w.AllowedCPUs == formatID(w.HomeCPU)) {
				pinnedCount++
			}
		}
		if metrics.DisplayCPU(w) == r.SelectedCPUID() {
			selectedCPUWorkerCount++
		}
	}
	requested, style := units.Unknown, theme.Strong
	if settings := r.Sample.Pools[r.PoolIndex].Settings; settings != nil {
		requested = setting.Affinity.Format(settings[setting.Affinity])
	}
	actual := FormatInteger(float64(pinnedCount)) + " of " + FormatInteger(float64(knownMaskCount)) + " tied to one CPU"
	if knownMaskCount == 0 {
		actual = units.Unknown
	}
	if r.Sample.Pools[r.PoolIndex].Pinning == sample.PinningFailed {
		style = theme.Bad | canvas.Bold
	}
	widget.AppendSpans(&row, 3, widget.Label("affinity asked "), widget.Value(requested), widget.Label(", actual "), widget.Styled(actual, style))
	widget.AppendSpans(&row, 0, widget.Styled("▸ cpu "+r.Tree.ID(r.CPUIndex)+" ", theme.Accent|canvas.Bold),
		widget.Value(units.FormatPercent(r.Busy(r.CPUIndex))), widget.Label(" "+topologyview.FormatCount(selectedCPUWorkerCount, "worker")))
}

// MoveSelection implements Navigable.
func (v *Topology) MoveSelection(r *RenderContext, rows int) {
	scope := v.getScope(r)
	r.CPUIndex = max(min(r.CPUIndex+rows, scope.To-1), scope.From)
}

// OpenHint implements Navigable.
func (v *Topology) OpenHint(r *RenderContext) string {
	if v.getScope(r).FindChild(r.CPUIndex) == nil {
		return ""
	}
	return "zoom in"
}

// Open implements Navigable.
func (v *Topology) Open(r *RenderContext) {
	v.expanded = append(v.expanded, v.getScope(r).FindChild(r.CPUIndex))
}

// Back implements Navigable.
func (v *Topology) Back(*RenderContext) bool {
	previous := len(v.expanded)
	v.expanded = v.expanded[:max(previous-1, 0)]
	return previous > 0
}
