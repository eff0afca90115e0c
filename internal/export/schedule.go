package export

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/tpviz/tpviz/internal/schedule"
	"github.com/tpviz/tpviz/internal/units"
)

// walkSchedule calls visit for each span in the range, cut to it. Parts that only the end of a batch
// separates are joined, so spans come in the order in which they are known to have ended.
func (c TimeRange) walkSchedule(ctx context.Context, visit func(schedule.Span, schedule.Thread)) error {
	type namedSpan struct {
		schedule.Span
		thread schedule.Thread
	}
	var unfinished []namedSpan
	for batch, err := range c.Log.ReadSchedule(c.From) {
		if err != nil || ctx.Err() != nil {
			return cmp.Or(err, ctx.Err())
		}
		if c.To > 0 && batch.Start >= c.To {
			break
		}
		threads, earlier := map[int32]schedule.Thread{}, map[int32]*namedSpan{}
		for _, thread := range batch.Threads {
			threads[thread.TID] = thread
		}
		previous := unfinished
		for i := range previous {
			earlier[previous[i].TID] = &previous[i]
		}
		unfinished = nil
		for _, span := range batch.Spans {
			span.Start = max(span.Start, c.From)
			if c.To > 0 {
				span.End = min(span.End, c.To)
			}
			if head := earlier[span.TID]; head != nil && head.End == span.Start && head.State == span.State && head.CPU == span.CPU && head.TaskID == span.TaskID {
				span.Start = head.Start
				delete(earlier, span.TID)
			}
			if span.End == batch.End {
				unfinished = append(unfinished, namedSpan{span, threads[span.TID]})
			} else if span.End > span.Start {
				visit(span, threads[span.TID])
			}
		}
		for _, head := range previous {
			if earlier[head.TID] != nil {
				visit(head.Span, head.thread)
			}
		}
	}
	for _, head := range unfinished {
		visit(head.Span, head.thread)
	}
	return nil
}

// writeScheduleRows omits other processes' threads, which the columns could not tell from the source's.
func writeScheduleRows(ctx context.Context, s *csvWriter, timeRange TimeRange) error {
	return timeRange.walkSchedule(ctx, func(span schedule.Span, thread schedule.Thread) {
		if thread.IsOther {
			return
		}
		s.row = append(s.row, formatExactSeconds(span.Start), formatExactSeconds(span.End-span.Start))
		s.addNumbers(float64(span.CPU), float64(span.TID)).addTexts(span.State.String(), thread.Name).endRow()
	})
}

func formatExactSeconds(d time.Duration) string {
	return fmt.Sprintf("%d.%09d", d/time.Second, d%time.Second)
}

// addSchedule writes a track of exact slices for each CPU, and one of waits for each thread.
func (p *perfettoWriter) addSchedule(ctx context.Context, timeRange TimeRange) error {
	if !timeRange.Log.HasSchedule() {
		return nil
	}
	cpuGroup, waitGroup := p.newGroup("schedule"), p.newGroup("waiting for a CPU")
	cpuTracks, waitTracks := map[int32]track{}, map[int32]track{}
	for _, cpu := range p.machine.Topology.CPUs {
		cpuTracks[int32(cpu.ID)] = p.newTrack(cpuGroup, fmt.Sprint("cpu ", cpu.ID))
	}
	return timeRange.walkSchedule(ctx, func(span schedule.Span, thread schedule.Thread) {
		name := fmt.Sprint(units.SanitizeText(thread.Name), " · tid ", span.TID)
		if span.State == schedule.Running {
			p.writeSlice(cpuTracks[span.CPU], "schedule", name, span.Start, span.End, eventArgs{})
			return
		}
		if _, exists := waitTracks[span.TID]; !exists {
			waitTracks[span.TID] = p.newTrack(waitGroup, name)
		}
		p.writeSlice(waitTracks[span.TID], "schedule", span.State.String(), span.Start, span.End, eventArgs{})
	})
}
