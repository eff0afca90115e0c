package export

import (
	"context"
	"encoding/csv"
	"io"
	"math"
	"strconv"
	"strings"

	"github.com/tpviz/tpviz/internal/analysis/metrics"
	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/units"
)

// Table is one CSV table of a recording.
type Table struct {
	Name      string
	columns   []string               // after "seconds"
	writeRows func(*csvWriter, step) // nil for the schedule, whose rows are not per sample
}

// Tables lists the tables. The first is the default.
var Tables = []Table{
	{"timeline", listTimelineColumns(), writeTimelineRow},
	{"loads", strings.Fields("load pool throughput submitted completed failed rejected cancelled queue_wait_p50_ms queue_wait_p99_ms run_p50_ms run_p99_ms latency_p50_ms latency_p99_ms goodput sent succeeded timed_out retried"), writeLoadRows},
	{"cpus", strings.Fields("cpu busy queued throughput stole_per_s lost_per_s"), writeCPURows},
	{"workers", strings.Fields("pool name state task worker tid cpu use run_queue throughput voluntary_per_s preempted_per_s migrations_per_s frozen wait_reason wait_target"), writeWorkerRows},
	{"events", []string{"event"}, writeEventRows},
	{"pools", strings.Fields("pool threads max_threads running blocked idle asleep queued throughput"), writePoolRows},
	{"waits", strings.Fields("pool reason target owner_tid thread_count"), writeWaitRows},
	{"listeners", strings.Fields("address queued backlog_limit unread"), writeListenerRows},
	{"resources", strings.Fields("resource permits in_use waiters"), writeResourceRows},
	{"schedule", strings.Fields("duration_seconds cpu tid state name"), nil},
}

// WriteCSV writes one table of a time range. An unknown value is an empty cell.
func WriteCSV(ctx context.Context, out io.Writer, timeRange TimeRange, table Table) error {
	s := &csvWriter{out: csv.NewWriter(out), machine: metrics.NewMachine(timeRange.Log.Info.Topology)}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	s.row = append([]string{"seconds"}, table.columns...)
	s.endRow()
	var err error
	if table.writeRows == nil {
		err = writeScheduleRows(ctx, s, timeRange)
	} else {
		_, err = timeRange.walk(ctx, func(current step) {
			table.writeRows(s, current)
			if s.out.Error() != nil {
				cancel(s.out.Error())
			}
		})
	}
	s.out.Flush()
	if s.out.Error() != nil {
		return s.out.Error()
	}
	return err
}

type csvWriter struct {
	out     *csv.Writer
	row     []string
	machine *metrics.Machine
	changes []string // buffered for the next timeline row
}

func (s *csvWriter) addNumbers(values ...float64) *csvWriter {
	for _, v := range values {
		cell := ""
		if isKnown(v) {
			cell = strconv.FormatFloat(math.Round(v*1e6)/1e6, 'f', -1, 64)
		}
		s.row = append(s.row, cell)
	}
	return s
}

// addTexts appends cells, escaped so that a spreadsheet does not evaluate them as formulas.
func (s *csvWriter) addTexts(values ...string) *csvWriter {
	for _, text := range values {
		s.row = append(s.row, units.EscapeCell(text))
	}
	return s
}

func (s *csvWriter) endRow() {
	_ = s.out.Write(s.row) // WriteCSV checks out.Error
	s.row = s.row[:0]
}

func listTimelineColumns() []string {
	var names []string
	for _, series := range timeline {
		names = append(names, series.name)
	}
	return append(names, "findings", "changes")
}

func writeTimelineRow(s *csvWriter, current step) {
	for _, e := range current.events {
		if e.IsChange() {
			s.changes = append(s.changes, e.Describe())
		}
	}
	if current.point == nil {
		return
	}
	s.addNumbers(current.To.At.Seconds())
	for _, series := range timeline {
		s.addNumbers(series.getValue(current.point))
	}
	var ids []string
	for _, f := range current.findings {
		ids = append(ids, f.ID)
	}
	s.addTexts(strings.Join(ids, " "), strings.Join(s.changes, " | ")).endRow()
	s.changes = nil
}

func writeLoadRows(s *csvWriter, current step) {
	for i, load := range current.To.Loads {
		f := current.LoadTaskStats(i)
		s.addNumbers(current.To.At.Seconds()).addTexts(load.Name, current.To.Pools[load.Pool].Name)
		s.addNumbers(f.Throughput, f.Tasks.Submitted, f.Tasks.Completed, f.Tasks.Failed, f.Tasks.Rejected, f.Tasks.Cancelled)
		for _, durations := range []metrics.DurationSummary{f.Wait, f.Run, f.Latency} {
			s.addNumbers(toMilliseconds(durations.P50), toMilliseconds(durations.P99))
		}
		s.addNumbers(f.Goodput, f.Requests.Sent, f.Requests.Succeeded, f.Requests.TimedOut, f.Requests.Retried)
		s.endRow()
	}
}

func writeCPURows(s *csvWriter, current step) {
	for i, cpu := range s.machine.CPUs(current.Window, nil) {
		s.addNumbers(current.To.At.Seconds(), float64(s.machine.Topology.CPUs[i].ID), cpu.Busy, cpu.Queued, cpu.Throughput, cpu.StealsIn, cpu.StealsOut).endRow()
	}
}

func writeWorkerRows(s *csvWriter, current step) {
	id := func(n int) float64 { return metrics.Value(sample.Count(n)) }
	for i := range current.To.Workers {
		w, f := &current.To.Workers[i], current.Worker(i)
		s.addNumbers(current.To.At.Seconds()).addTexts(current.To.Pools[w.Pool].Name, w.Name, w.State.String(), w.Task)
		s.addNumbers(id(w.ID), id(w.TID), id(metrics.DisplayCPU(w)), f.Utilization, f.RunQueue, f.Throughput, f.Voluntary, f.Preempted, f.Migrations, f.Frozen)
		s.addTexts(formatWaitReason(w), w.WaitTarget).endRow()
	}
}

func writeEventRows(s *csvWriter, current step) {
	for _, e := range current.events {
		s.addNumbers(e.At.Seconds()).addTexts(e.Describe()).endRow()
	}
}
