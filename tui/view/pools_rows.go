package view

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/tpviz/tpviz/internal/analysis/metrics"
	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/units"
	"github.com/tpviz/tpviz/tui/canvas"
	"github.com/tpviz/tpviz/tui/theme"
	"github.com/tpviz/tpviz/tui/widget"
)

type poolRowKind uint8

const (
	threadPoolRow poolRowKind = iota
	listenerRow
	resourceRow
	lockRow
	housekeepingRow
)

// poolRowKey identifies a row across samples.
type poolRowKey struct {
	kind    poolRowKind
	index   int    // in Sample.Pools, Resources or Locks
	address string // of a listener
}

// poolRow is one row of the Pools view. An empty text is not applicable; "?" is unknown.
type poolRow struct {
	key                   poolRowKey
	name                  string
	threads, queued, rate string
	isBacklogged          bool
	summary               *WorkerSummary // nil if the row has no threads of its own
	readQueued            PointReader    // nil without a history
	remark                string         // replaces the list of waits
	description           []string       // settings and limits, in order of importance
	includes              func(*sample.Worker) bool
}

// appendPoolRows appends the declared pools, the queues around them, the other threads and the housekeeping threads.
func (r *RenderContext) appendPoolRows(rows []poolRow) []poolRow {
	leadingCount := 0
	for position, index := range r.rankedPools {
		rows = append(rows, r.newThreadPoolRow(index))
		if r.isDeclared(index) || position == 0 {
			leadingCount = position + 1
		}
	}
	var queues []poolRow
	for i := range r.Sample.Resources {
		queues = append(queues, r.newResourceRow(i))
	}
	for i := range r.Sample.Locks {
		queues = append(queues, r.newLockRow(i))
	}
	if r.Sample.Service != nil {
		for _, listener := range r.Sample.Service.Listeners {
			queues = append(queues, newListenerRow(listener))
		}
	}
	rows = slices.Insert(rows, leadingCount, queues...)
	if r.housekeepingSummary.Counts.Total() > 0 {
		rows = append(rows, r.newHousekeepingRow())
	}
	return rows
}

func (r *RenderContext) newThreadPoolRow(index int) poolRow {
	pool, poolMetrics := &r.Sample.Pools[index], r.Recent.Pool(index)
	row := poolRow{
		key: poolRowKey{kind: threadPoolRow, index: index}, name: pool.Name, summary: &r.poolSummaries[index],
		threads: FormatWithLimit(poolMetrics.Threads, poolMetrics.MaxThreads), isBacklogged: pool.Queued > 0,
		queued: FormatInteger(poolMetrics.Queued), rate: units.FormatNumber(r.Recent.PoolTaskStats(index).Throughput),
		includes: func(w *sample.Worker) bool { return w.Pool == index },
	}
	if r.isDeclared(index) {
		row.readQueued = func(p *metrics.Point) float64 {
			if len(r.Sample.Pools) == 1 {
				return p.Queued
			}
			return metrics.ReadScopedPoint(p.Scopes.Pools, index, func(part *metrics.Point) float64 { return part.Queued })
		}
	}
	switch executor := pool.Executor; {
	case executor != nil:
		row.description = describeExecutor(executor)
		if executor.ReplacesBlockedThreads { // MaxThreads does not limit the thread count
			row.threads = FormatInteger(poolMetrics.Threads)
		}
		if executor.IterationTime >= sample.Nanos(sample.LongTaskThreshold) {
			row.remark = "one callback for " + formatNanos(executor.IterationTime)
		}
	case r.HasTaskData():
		row.description = []string{"max threads " + FormatInteger(poolMetrics.MaxThreads), "queue limit " + FormatInteger(poolMetrics.QueueLimit)}
	default:
		row.description = []string{"threads grouped by name"}
	}
	return row
}

func describeExecutor(executor *sample.Executor) []string {
	var parts []string
	for _, setting := range []sample.RuntimeSetting{executor.MaxThreads, executor.MinThreads} {
		if setting.Name != "" {
			parts = append(parts, setting.Name+" "+formatCount(setting.Value))
		}
	}
	if executor.QueueLimit >= sample.UnboundedQueue {
		parts = append(parts, "unbounded queue")
	} else if executor.QueueLimit >= 0 {
		parts = append(parts, "queue limit "+formatCount(executor.QueueLimit))
	}
	return append(slices.Compact(parts), executor.Kind)
}

func newListenerRow(listener sample.Listener) poolRow {
	row := poolRow{
		key: poolRowKey{kind: listenerRow, address: listener.Address}, name: "accept " + shortenAddress(listener.Address),
		queued: formatCount(listener.Queued), isBacklogged: listener.Queued > 0, readQueued: newListenerReader(listener.Address),
		remark:      "backlog limit " + formatCount(listener.BacklogLimit),
		description: []string{listener.Address},
		includes:    func(*sample.Worker) bool { return false },
	}
	if listener.Unread > 0 {
		row.remark = formatCount(listener.Unread) + " accepted, unread; " + row.remark
	}
	return row
}

// shortenAddress returns the port of an IP address, or else address itself.
func shortenAddress(address string) string {
	if _, port, found := strings.CutLast(address, ":"); found {
		return ":" + port
	}
	return address
}

func newListenerReader(address string) PointReader {
	return func(p *metrics.Point) float64 {
		for _, listener := range p.Scopes.Listeners {
			if listener.Address == address {
				return metrics.Value(listener.Queued)
			}
		}
		return math.NaN()
	}
}

func (r *RenderContext) newResourceRow(index int) poolRow {
	var before sample.Resource
	if from := r.Recent.From; from != nil && index < len(from.Resources) {
		before = from.Resources[index]
	}
	resource := &r.Sample.Resources[index]
	return poolRow{
		key: poolRowKey{kind: resourceRow, index: index}, name: resource.Name,
		queued: formatCount(resource.Waiters), isBacklogged: resource.Waiters > 0,
		rate:        units.FormatNumber(r.Recent.Rate(metrics.Delta(before.Acquired, resource.Acquired))),
		remark:      formatCount(resource.InUse) + " of " + formatCount(resource.Permits) + " permits in use",
		description: []string{cmp.Or(resource.LimitName, "permits") + " " + formatCount(resource.Permits)},
		includes: func(w *sample.Worker) bool {
			return w.WaitReason == sample.WaitSemaphore && w.WaitTarget == resource.Name
		},
	}
}

func (r *RenderContext) newLockRow(index int) poolRow {
	lock := r.Recent.Lock(index)
	return poolRow{
		key: poolRowKey{kind: lockRow, index: index}, name: "lock " + lock.Name,
		queued: FormatInteger(lock.Waiters), isBacklogged: lock.Waiters > 0, rate: units.FormatNumber(r.Recent.Rate(lock.Acquired)),
		remark:   "held " + units.FormatPercent(min(r.Recent.Rate(float64(lock.Held)), 1)) + " of the time",
		includes: func(w *sample.Worker) bool { return w.WaitReason == sample.WaitLock && w.WaitTarget == lock.Name },
	}
}

func (r *RenderContext) newHousekeepingRow() poolRow {
	row := poolRow{
		key: poolRowKey{kind: housekeepingRow}, name: "runtime", summary: &r.housekeepingSummary,
		threads:  FormatInteger(float64(r.housekeepingSummary.Counts.Total())),
		includes: func(w *sample.Worker) bool { return r.isHousekeeping(w.Pool) },
	}
	if share := r.GetGCPauseShare(); isKnown(share) {
		row.remark = "GC pauses " + units.FormatPercent(share)
	}
	if r.Sample.Service != nil {
		for _, setting := range r.Sample.Service.Settings {
			row.description = append(row.description, setting.Name+" "+formatCount(setting.Value))
		}
	}
	return row
}

// GetGCPauseShare returns the share of the recent window spent in garbage collection pauses, or NaN.
func (r *RenderContext) GetGCPauseShare() float64 {
	if r.Recent.From == nil || r.Recent.From.Service == nil || r.Sample.Service == nil {
		return math.NaN()
	}
	return min(r.Recent.Rate(metrics.Delta(r.Recent.From.Service.GCPauseTime, r.Sample.Service.GCPauseTime)/1e9), 1)
}

func (row *poolRow) draw(table widget.Table, line canvas.Area, r *RenderContext) {
	nameStyle, queuedStyle := theme.Bright, theme.Quiet
	switch {
	case row.key.kind == threadPoolRow && r.hasFinding(row.key.index):
		nameStyle = theme.Bad | canvas.Bold
	case row.key.kind == housekeepingRow:
		nameStyle = theme.Muted
	case row.key.kind != threadPoolRow:
		nameStyle = theme.Cool
	}
	if row.isBacklogged {
		queuedStyle = theme.Warn | canvas.Bold
	}
	table.DrawCell(line, poolNameColumn, row.name, nameStyle)
	table.DrawCell(line, poolThreadsColumn, row.threads, theme.Text)
	table.DrawCell(line, poolQueuedColumn, row.queued, queuedStyle)
	table.DrawCell(line, poolRateColumn, row.rate, theme.Cool)
	if row.readQueued != nil {
		r.DrawSparkline(table.Cell(line, poolTrendColumn), theme.WaitGradient, row.readQueued)
	}
	if row.summary != nil {
		drawStateBar(table.Cell(line, poolWorkersColumn), &row.summary.Counts)
		usedCPUs := row.summary.getUsedCPUs()
		table.DrawCell(line, poolCPUsColumn, units.FormatNumber(usedCPUs), widget.DimIfZero(usedCPUs-minVisibleMean, theme.Text))
	}
	if waits := table.Cell(line, poolWaitsColumn).From(1); row.remark != "" {
		waits.DrawTruncated(0, 0, row.remark, theme.Text)
	} else if row.key.kind == threadPoolRow {
		drawWaitSummary(waits, r.groupWorkers(row))
	}
}
