package export

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tpviz/tpviz/internal/analysis/metrics"
	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/units"
)

// maxFlowsPerSample bounds the thief and victim pairs that get a flow arrow in each sample.
const maxFlowsPerSample = 16

// WritePerfetto writes a time range as a trace in Chrome's JSON format.
func WritePerfetto(ctx context.Context, out io.Writer, timeRange TimeRange) error {
	info := timeRange.Log.Info
	p := &perfettoWriter{
		out: bufio.NewWriterSize(out, 1<<16), counters: map[counter]float64{},
		machine: metrics.NewMachine(info.Topology), workers: map[workerKey]*workerTrack{}, queues: map[int]track{},
	}
	_, _ = p.out.WriteString(`{"displayTimeUnit":"ms","traceEvents":[` + "\n") // the next Write or Flush fails too
	p.overview = p.newGroup(units.SanitizeText(info.Name) + " (" + info.Kind.Traits().Label + ")")
	p.changes, p.cpus = p.newTrack(p.overview, "changes"), p.newGroup("CPUs")

	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	summary, err := timeRange.walk(ctx, func(current step) {
		p.add(current)
		if p.err != nil {
			cancel()
		}
	})
	if err := cmp.Or(p.err, err); err != nil {
		return err
	}
	p.closeWorkerTracks(summary.last.At, func(*workerTrack) bool { return true })
	p.addCoverage(summary)
	tracks := map[string]track{}
	for _, e := range summary.intervals {
		id := e.ID
		if _, ok := tracks[id]; !ok {
			tracks[id] = p.newTrack(p.overview, "finding: "+id)
		}
		p.writeSlice(tracks[id], "finding", e.Title, e.from, e.to, eventArgs{Pool: e.Pool, Evidence: e.Evidence, Advice: e.Advice})
	}
	if err := p.addSchedule(ctx, timeRange); err != nil {
		return err
	}
	_, _ = p.out.WriteString("\n]}\n") // the next Write or Flush fails too
	return cmp.Or(p.err, p.out.Flush())
}

type perfettoWriter struct {
	traceWriter
	machine        *metrics.Machine
	overview, cpus int
	pools          []int
	changes        track
	queues         map[int]track // by CPU ID
	workers        map[workerKey]*workerTrack
	sampleCount    int
}

type workerKey struct{ pool, id int }

// workerTrack is a worker's track and its open slice.
type workerTrack struct {
	track
	name, blockedAt string
	since           time.Duration
	lastSample      int // number of the last sample that had the worker
}

func (p *perfettoWriter) add(current step) {
	if current.point != nil {
		for _, series := range timeline {
			p.writeCounter(p.overview, series.name, current.point.At-current.point.Span, series.getValue(current.point))
		}
	}
	for i, cpu := range current.To.CPUs {
		p.writeCounter(p.cpus, fmt.Sprintf("cpu %d queued", p.machine.Topology.CPUs[i].ID), current.To.At, metrics.Value(cpu.Queued))
	}
	p.addQuota(current.To)
	p.addWorkers(current.To)
	p.addServiceCounters(current.Window)
	p.addSteals(current.Window)
	for _, e := range current.events {
		target, scope := p.changes, "t"
		if l := p.workers[workerKey{e.Pool, e.Worker}]; l != nil && !e.IsChange() {
			target = l.track
		}
		p.writeEvent(target, traceEvent{Phase: "i", Category: "event", Name: e.Describe(), At: toMicroseconds(max(e.At, 0)), Scope: scope})
	}
	p.closeWorkerTracks(current.To.At, func(l *workerTrack) bool { return l.lastSample != p.sampleCount })
}

func (p *perfettoWriter) addQuota(s *sample.Sample) {
	if s.Quota == nil {
		return
	}
	p.writeCounter(p.overview, "throttled_periods", s.At, metrics.Value(s.Quota.ThrottledPeriods))
	for _, period := range s.Quota.Ended {
		throttled := 0.0
		if period.WasThrottled {
			throttled = 1
		}
		p.writeCounter(p.overview, "throttled", max(period.End-s.Quota.Period, 0), throttled)
	}
}

func (p *perfettoWriter) addWorkers(s *sample.Sample) {
	p.sampleCount++
	for _, pool := range s.Pools[min(len(p.pools), len(s.Pools)):] {
		p.pools = append(p.pools, p.newGroup("pool "+units.SanitizeText(pool.Name)))
	}
	for i := range s.Workers {
		w := &s.Workers[i]
		name := w.State.String()
		if w.Task != "" {
			name += ": " + units.SanitizeText(w.Task)
		} else if reason := formatWaitReason(w); reason != "" {
			name += ": " + units.SanitizeText(strings.TrimSpace(reason+" "+w.WaitTarget))
		}
		l := p.workers[workerKey{w.Pool, w.ID}]
		if l == nil {
			l = &workerTrack{track: p.newTrack(p.pools[w.Pool], formatWorkerName(w)), name: name, since: s.At}
			p.workers[workerKey{w.Pool, w.ID}] = l
		}
		if l.name != name {
			p.endSlice(l, s.At)
		}
		l.name, l.blockedAt, l.lastSample = name, cmp.Or(w.BlockedAt, l.blockedAt), p.sampleCount
	}
}

func formatWorkerName(w *sample.Worker) string {
	name := cmp.Or(units.SanitizeText(w.Name), fmt.Sprint("worker ", w.ID))
	if w.TID > 0 {
		name += fmt.Sprint(" · tid ", w.TID)
	}
	if w.HomeCPU != sample.Unknown {
		name += fmt.Sprint(" · cpu ", w.HomeCPU)
	}
	return name
}

func (p *perfettoWriter) endSlice(l *workerTrack, at time.Duration) {
	if at > l.since {
		p.writeSlice(l.track, "state", l.name, l.since, at, eventArgs{BlockedAt: l.blockedAt})
	}
	l.since, l.blockedAt = at, ""
}

// closeWorkerTracks closes the tracks for which hasEnded is true, in a deterministic order.
func (p *perfettoWriter) closeWorkerTracks(at time.Duration, hasEnded func(*workerTrack) bool) {
	var ended []*workerTrack
	maps.DeleteFunc(p.workers, func(_ workerKey, l *workerTrack) bool {
		if hasEnded(l) {
			ended = append(ended, l)
		}
		return hasEnded(l)
	})
	slices.SortFunc(ended, func(a, b *workerTrack) int { return a.tid - b.tid })
	for _, l := range ended {
		p.endSlice(l, at)
	}
}

// addSteals draws an arrow from victim to thief. A sample says how many tasks went, but not when,
// so each pair gets a share of the window: a flow needs a slice at each end, and these must not overlap.
func (p *perfettoWriter) addSteals(w metrics.Window) {
	steals := slices.Collect(w.Steals())
	slices.SortStableFunc(steals, func(a, b sample.Steal) int { return cmp.Compare(b.Tasks, a.Tasks) })
	steals = steals[:min(len(steals), maxFlowsPerSample)]
	for i, steal := range steals {
		width := (w.To.At - w.From.At) / time.Duration(len(steals))
		from, flow, tasks := w.From.At+time.Duration(i)*width, p.newID(), eventArgs{Tasks: int64(steal.Tasks)}
		victim, thief := p.getStealTrack(int(steal.Victim)), p.getStealTrack(int(steal.Thief))
		p.writeSlice(victim, "steal", fmt.Sprint("lost to cpu ", steal.Thief), from, from+width/3, tasks)
		p.writeEvent(victim, traceEvent{Phase: "s", Category: "steal", Name: "steal", At: toMicroseconds(from), Flow: flow})
		p.writeSlice(thief, "steal", fmt.Sprint("stole from cpu ", steal.Victim), from+width/2, from+width*5/6, tasks)
		p.writeEvent(thief, traceEvent{Phase: "f", Category: "steal", Name: "steal", At: toMicroseconds(from + width/2), Flow: flow, Binding: "e"})
	}
}

func (p *perfettoWriter) getStealTrack(cpu int) track {
	if len(p.queues) == 0 {
		for _, c := range p.machine.Topology.CPUs {
			p.queues[c.ID] = p.newTrack(p.cpus, fmt.Sprintf("cpu %d steals", c.ID))
		}
	}
	return p.queues[cpu]
}
