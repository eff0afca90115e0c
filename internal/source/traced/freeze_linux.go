package traced

import (
	"cmp"
	"slices"
	"time"

	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/schedule"
)

// boundaryTolerance covers the error of a period's estimated end, and the time to resume after it.
const boundaryTolerance = 2500 * time.Microsecond

// freezeFinder tells quota freezes from preemptions, which have the same switch records. A freeze is
// a gap in the source's use of a CPU that lasts until the end of a period that the kernel counted as throttled.
type freezeFinder struct {
	period      time.Duration
	boundary    time.Duration                 // the latest period's end; 0 before the first
	lateCount   int                           // consecutive periods that were seen to end well after the estimate
	freezes     map[int32][]schedule.Interval // by CPU ID, those that are not yet in a batch
	pendingEnds []sample.Period
}

// update classifies the periods that have ended, and returns the time up to which that is complete.
// seesOthers is whether other processes are traced too.
func (f *freezeFinder) update(recorder *schedule.Recorder, s *sample.Sample, isOwnThread func(int32) bool, seesOthers bool) time.Duration {
	if s.Quota == nil {
		*f = freezeFinder{}
		return s.At
	}
	if f.period != s.Quota.Period {
		*f = freezeFinder{period: s.Quota.Period, freezes: map[int32][]schedule.Interval{}}
	}
	var spans *cpuSpans
	f.pendingEnds = append(f.pendingEnds, s.Quota.Ended...)
	for len(f.pendingEnds) > 0 && f.pendingEnds[0].End+boundaryTolerance <= s.At {
		period := f.pendingEnds[0]
		f.pendingEnds = f.pendingEnds[1:]
		f.estimateBoundary(period)
		if period.WasThrottled && spans == nil {
			spans = groupByCPU(recorder.ListSpans(s.At), isOwnThread)
		}
		if period.WasThrottled {
			f.alignBoundary(spans)
		}
		if f.boundary <= recorder.Start() {
			continue
		}
		recorder.AddPeriodEnd(f.boundary, period.WasThrottled)
		if period.WasThrottled {
			f.addFreezes(spans, max(recorder.Start(), f.boundary-f.period), period.Throttled, seesOthers)
		}
	}
	return max(f.boundary, s.At-f.period*3/2) // the kernel counts no periods while the group is idle
}

// estimateBoundary refines the time at which period was seen to end, which is always late. Periods
// end on a fixed grid, so the earliest observation gives its phase.
func (f *freezeFinder) estimateBoundary(period sample.Period) {
	const maxLateCount = 5
	elapsed := period.End - f.boundary
	isPrompt := period.Throttled != sample.Unknown
	predicted := f.boundary + elapsed.Round(f.period)
	if !isPrompt {
		predicted = f.boundary + (elapsed + boundaryTolerance).Truncate(f.period)
	}
	f.lateCount++
	if !isPrompt || period.End-predicted < 2*boundaryTolerance {
		f.lateCount = 0
	}
	if f.boundary == 0 || f.lateCount > maxLateCount {
		predicted = period.End
	}
	f.boundary = min(predicted, period.End)
}

// alignBoundary corrects a late estimate, such as that of a group that was idle and so polled only four
// times a period. The boundary is the latest time at which a long wait ended while no thread was running.
func (f *freezeFinder) alignBoundary(spans *cpuSpans) {
	var latestEnd time.Duration
	for _, runnable := range spans.runnableByCPU {
		for _, wait := range runnable {
			end := min(wait.End, f.boundary)
			if end > max(latestEnd, f.boundary-f.period/3) && end-wait.Start > boundaryTolerance && !spans.isAnyRunning(end-boundaryTolerance) {
				latestEnd = end
			}
		}
	}
	if latestEnd > 0 {
		f.boundary = latestEnd
	}
}

// cpuSpans holds spans by CPU ID, ordered by Start: those of the source's threads, and those of others.
type cpuSpans struct{ runningByCPU, runnableByCPU, othersByCPU map[int32][]schedule.Span }

func groupByCPU(spans []schedule.Span, isOwnThread func(int32) bool) *cpuSpans {
	grouped := &cpuSpans{map[int32][]schedule.Span{}, map[int32][]schedule.Span{}, map[int32][]schedule.Span{}}
	for _, span := range spans {
		var byCPU map[int32][]schedule.Span
		switch isOwn, isRunning := isOwnThread(span.TID), span.State == schedule.Running; {
		case isOwn && isRunning:
			byCPU = grouped.runningByCPU
		case isOwn:
			byCPU = grouped.runnableByCPU
		case isRunning:
			byCPU = grouped.othersByCPU
		default:
			continue
		}
		byCPU[span.CPU] = append(byCPU[span.CPU], span)
	}
	return grouped
}

// findIdleStart returns the first time from start on at which no other thread runs on a CPU.
func (c *cpuSpans) findIdleStart(cpuID int32, start time.Duration) time.Duration {
	const maxSwitchDuration = 500 * time.Microsecond
	others := c.othersByCPU[cpuID]
	for _, span := range others[findFirstEndingAfter(others, start):] {
		if span.Start > start+maxSwitchDuration {
			break
		}
		start = span.End
	}
	return start
}

func (c *cpuSpans) isAnyRunning(at time.Duration) bool {
	for _, running := range c.runningByCPU {
		if i := findFirstEndingAfter(running, at); i < len(running) && running[i].Start <= at {
			return true
		}
	}
	return false
}

func findFirstEndingAfter(running []schedule.Span, at time.Duration) int {
	index, _ := slices.BinarySearchFunc(running, at, func(span schedule.Span, at time.Duration) int { return cmp.Compare(span.End, at) })
	return index
}

// addFreezes adds each CPU's freeze in the period from start to f.boundary. A competitor may have had
// a CPU before it froze, so together they are cut to the kernel's throttledTime, if that is known.
func (f *freezeFinder) addFreezes(spans *cpuSpans, start time.Duration, throttledTime sample.Nanos, seesOthers bool) {
	gaps := map[int32]schedule.Interval{}
	var lengths []time.Duration
	isResumed := false
	for cpuID, runnable := range spans.runnableByCPU {
		gap := findGap(spans.runningByCPU[cpuID], start, f.boundary)
		// A CPU for which no thread waits must not take a share of throttledTime.
		if slices.ContainsFunc(runnable, func(wait schedule.Span) bool { return min(wait.End, gap.End) > max(wait.Start, gap.Start) }) {
			isResumed = isResumed || gap.End < f.boundary+boundaryTolerance
			if gap.End >= f.boundary+boundaryTolerance {
				gap.End = f.boundary
			}
			gaps[cpuID], lengths = gap, append(lengths, gap.End-gap.Start)
		}
	}
	maxLength := f.period
	if throttledTime > 0 && isResumed { // the kernel adds the time when the freeze ends
		maxLength = computeMaxLength(lengths, time.Duration(throttledTime)+boundaryTolerance)
	}
	for cpuID, gap := range gaps {
		freeze := schedule.Interval{Start: max(gap.Start, gap.End-maxLength), End: gap.End}
		if seesOthers { // only a quota keeps a thread waiting for an idle CPU; throttledTime can be read too early
			freeze.Start = min(freeze.Start, spans.findIdleStart(cpuID, gap.Start))
		}
		f.freezes[cpuID] = append(f.freezes[cpuID], freeze)
	}
}

// findGap returns the longest interval from start on that is without running spans and reaches to
// within boundaryTolerance of boundary.
func findGap(running []schedule.Span, start, boundary time.Duration) (longest schedule.Interval) {
	for i := findFirstEndingAfter(running, start); i <= len(running) && start < boundary; i++ {
		gap := schedule.Interval{Start: start, End: boundary + boundaryTolerance}
		if i < len(running) {
			gap.End, start = min(gap.End, running[i].Start), running[i].End
		}
		if gap.End >= boundary-boundaryTolerance && min(gap.End, boundary)-gap.Start > min(longest.End, boundary)-longest.Start {
			longest = gap
		}
	}
	return longest
}

// computeMaxLength returns the largest cap on lengths under which their sum is at most total.
func computeMaxLength(lengths []time.Duration, total time.Duration) time.Duration {
	slices.Sort(lengths)
	for i, length := range lengths {
		if share := total / time.Duration(len(lengths)-i); length > share {
			return share
		}
		total -= length
	}
	return slices.Max(lengths)
}

// markThrottled splits the Runnable spans of batch where they overlap a freeze.
func (f *freezeFinder) markThrottled(batch *schedule.Batch) {
	if len(f.freezes) == 0 {
		return
	}
	spans := make([]schedule.Span, 0, len(batch.Spans))
	for _, span := range batch.Spans {
		for _, freeze := range f.freezes[span.CPU] {
			if span.State != schedule.Runnable || freeze.Start >= span.End || freeze.End <= span.Start {
				continue
			}
			before, frozen := span, span
			frozen.Start, frozen.End, frozen.State = max(span.Start, freeze.Start), min(span.End, freeze.End), schedule.Throttled
			before.End, span.Start = frozen.Start, frozen.End
			spans = append(spans, before, frozen)
		}
		spans = append(spans, span)
	}
	batch.Spans = slices.DeleteFunc(spans, func(span schedule.Span) bool { return span.End <= span.Start })
	slices.SortStableFunc(batch.Spans, func(a, b schedule.Span) int { return cmp.Compare(a.Start, b.Start) })
	for cpuID, freezes := range f.freezes {
		f.freezes[cpuID] = slices.DeleteFunc(freezes, func(freeze schedule.Interval) bool { return freeze.End <= batch.End })
	}
}
