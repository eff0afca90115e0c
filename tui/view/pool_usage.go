package view

import (
	"cmp"
	"math"
	"slices"

	"github.com/tpviz/tpviz/internal/analysis/metrics"
	"github.com/tpviz/tpviz/internal/units"
	"github.com/tpviz/tpviz/tui/canvas"
	"github.com/tpviz/tpviz/tui/theme"
	"github.com/tpviz/tpviz/tui/widget"
)

type poolUsage struct {
	pool                                 int
	cpus, runQueue, switches, migrations float64
}

// sumPoolUsage sums the kernel's thread statistics by pool, in descending order of CPU demand.
func (r *RenderContext) sumPoolUsage() []poolUsage {
	unknown := math.NaN()
	usages := make([]poolUsage, len(r.Sample.Pools))
	for i := range usages {
		usages[i] = poolUsage{i, unknown, unknown, unknown, unknown}
	}
	add := func(sum *float64, v float64) {
		if !isKnown(*sum) {
			*sum = v
		} else if isKnown(v) {
			*sum += v
		}
	}
	i := -1
	for before, now := range r.Recent.Workers() {
		i++
		usage := &usages[now.Pool]
		if now.CPUTime == before.CPUTime && isKnown(usage.cpus) { // skip idle threads, the majority in a large process
			continue
		}
		w := r.Recent.Worker(i)
		add(&usage.cpus, w.Utilization)
		add(&usage.runQueue, w.RunQueue)
		add(&usage.switches, w.Voluntary+w.Preempted)
		add(&usage.migrations, w.Migrations)
	}
	// Round to 0.1 CPU, so that the order of nearly idle pools is stable.
	slices.SortStableFunc(usages, func(a, b poolUsage) int {
		return cmp.Compare(math.Round((b.cpus+b.runQueue)*10), math.Round((a.cpus+a.runQueue)*10))
	})
	return usages
}

// drawPoolUsage lists the CPU usage of each pool of an external process.
func drawPoolUsage(box canvas.Area, r *RenderContext) {
	inside := widget.DrawBox(box, "CPU usage by pool", widget.Label("7 shows their waits")).Inset(1, 0)
	table := widget.Table{
		{Title: "name", Width: max(min(inside.W/4, 28), 15)},
		{Title: "threads", Width: 7, AlignRight: true},
		{Title: "active", Width: 7, AlignRight: true, HidePriority: 2},
		{Width: 4, Grow: 1, HidePriority: 5},
		{Title: "CPUs", Width: 4, AlignRight: true},
		{Title: "runnable", Width: 9, AlignRight: true, HidePriority: 1},
		{Title: "switch/s", Width: 8, AlignRight: true, HidePriority: 3},
		{Title: "migr/s", Width: 7, AlignRight: true, HidePriority: 4},
	}
	table.Fit(inside.W)
	table.DrawHeader(inside.CutTop(1))
	usages := r.sumPoolUsage()
	for y, usage := range usages[:min(len(usages), inside.H)] {
		row, pool := inside.Row(y), r.Recent.Pool(usage.pool)
		table.DrawCell(row, 0, r.Sample.Pools[usage.pool].Name, theme.Bright)
		table.DrawCell(row, 1, FormatInteger(pool.Threads), theme.Text)
		table.DrawCell(row, 2, FormatInteger(pool.Running), widget.DimIfZero(pool.Running, theme.Good))
		widget.DrawBar(table.Cell(row, 3), usage.cpus/float64(r.Model.Machine.AllowedCPUCount), theme.LoadGradient)
		table.DrawCell(row, 4, units.FormatNumber(usage.cpus), widget.DimIfZero(usage.cpus-minVisibleMean, theme.Strong))
		table.DrawCell(row, 5, units.FormatNumber(usage.runQueue), widget.DimIfZero(usage.runQueue-minVisibleMean, theme.Warn))
		table.DrawCell(row, 6, FormatInteger(usage.switches), widget.DimIfZero(usage.switches, theme.Text))
		table.DrawCell(row, 7, FormatInteger(usage.migrations), widget.DimIfZero(usage.migrations, theme.Text))
	}
}

// DrawLoads lists the throughput and p99 durations of each load, except injected ones.
func DrawLoads(box canvas.Area, r *RenderContext) {
	inside := widget.DrawBox(box, "loads", widget.Label("p99")).Inset(1, 0)
	table := widget.Table{
		{Width: 8, Grow: 1},
		{Title: "tasks/s", Width: 7, AlignRight: true},
		{Title: "wait", Width: 6, AlignRight: true},
		{Title: "run", Width: 6, AlignRight: true, HidePriority: 1},
		{Title: "latency", Width: 7, AlignRight: true},
	}
	table.Fit(inside.W)
	table.DrawHeader(inside.CutTop(1))
	for i, load := range r.Sample.Loads {
		if load.Injected || inside.H == 0 {
			continue
		}
		row, tasks := inside.CutTop(1), r.Recent.RaiseToUnfinished([]int{i})
		nameStyle := theme.Bright
		if i == r.loadIndex {
			nameStyle = theme.Accent | canvas.Underline
		}
		table.DrawCell(row, 0, load.Name, nameStyle)
		table.DrawCell(row, 1, units.FormatNumber(tasks.Throughput), theme.Cool)
		table.DrawCell(row, 2, tasks.Wait.Format(metrics.P99), theme.Text)
		table.DrawCell(row, 3, tasks.Run.Format(metrics.P99), theme.Text)
		table.DrawCell(row, 4, tasks.Latency.Format(metrics.P99), theme.Strong)
	}
}

// LoadsHeight returns the height that DrawLoads needs, or 0 if there are no loads.
func (r *RenderContext) LoadsHeight() int {
	const maxRowCount = 6
	rows := 0
	for i := range r.Sample.Loads {
		if !r.Sample.Loads[i].Injected {
			rows++
		}
	}
	return min(rows, maxRowCount) + min(rows, 1)*tableFrameHeight
}
