package recording

import (
	"encoding/binary"
	"iter"
	"sort"
	"time"

	"github.com/tpviz/tpviz/internal/schedule"
)

// encodeScheduleBlock returns the block of batch. Its header has the span count as Number, and the
// batch's end as Last.
func encodeScheduleBlock(batch *schedule.Batch) (block, error) {
	if max(len(batch.Threads), len(batch.Marks), len(batch.Lost)) > maxArrayLength {
		batch = &schedule.Batch{Interval: batch.Interval, Lost: []schedule.Interval{batch.Interval}, LostCount: batch.LostCount + int64(len(batch.Spans))}
	}
	var spans []byte
	previous := schedule.Span{Start: batch.Start}
	for _, span := range batch.Spans {
		for _, value := range [...]int64{
			int64(span.Start - previous.Start), int64(span.End - span.Start), int64(span.TID - previous.TID),
			int64(span.CPU), int64(span.TaskID - previous.TaskID), int64(span.State),
		} {
			spans = binary.AppendVarint(spans, value)
		}
		previous = span
	}
	payload, err := encodePayload(*batch, spans)
	b := block{Kind: scheduleBlock, Number: uint32(len(batch.Spans)), Last: batch.End}
	b.data = encodeBlock(b.blockHeader, payload)
	return b, err
}

func decodeSchedule(payload []byte, spanCount uint32) (*schedule.Batch, error) {
	batch, rest, err := decodePayload[schedule.Batch](payload)
	if err != nil {
		return nil, err
	}
	var spans []byte
	if err := cborDecoding.Unmarshal(rest, &spans); err != nil {
		return nil, newCorruptError("%v", err)
	}
	previous := schedule.Span{Start: batch.Start}
	for range spanCount {
		var values [6]int64
		for i := range values {
			value, byteCount := binary.Varint(spans)
			if byteCount <= 0 {
				return nil, newCorruptError("a schedule block has fewer than its %d spans", spanCount)
			}
			values[i], spans = value, spans[byteCount:]
		}
		start := previous.Start + time.Duration(values[0])
		previous = schedule.Span{
			Start: start, End: start + time.Duration(values[1]), TID: previous.TID + int32(values[2]),
			CPU: int32(values[3]), TaskID: previous.TaskID + int32(values[4]), State: schedule.State(values[5]),
		}
		batch.Spans = append(batch.Spans, previous)
	}
	if err := batch.Validate(); err != nil {
		return nil, newCorruptError("%v", err)
	}
	return &batch, nil
}

// HasSchedule reports whether any of the log was traced.
func (t *SampleLog) HasSchedule() bool { return len(t.scheduleBlocks) > 0 }

func (t *SampleLog) findScheduleBlock(at time.Duration) int {
	return sort.Search(len(t.scheduleBlocks), func(i int) bool { return t.scheduleBlocks[i].Last > at })
}

// ReadSchedule yields the batches that end after from, in order, or stops with an error.
func (t *SampleLog) ReadSchedule(from time.Duration) iter.Seq2[*schedule.Batch, error] {
	return t.readScheduleBlocks(t.scheduleBlocks[t.findScheduleBlock(from):])
}

func (t *SampleLog) readScheduleBlocks(blocks []block) iter.Seq2[*schedule.Batch, error] {
	return func(yield func(*schedule.Batch, error) bool) {
		for i := range blocks {
			payload, err := t.readPayload(&blocks[i])
			var batch *schedule.Batch
			if err == nil {
				batch, err = decodeSchedule(payload, blocks[i].Number)
			}
			if !yield(batch, err) || err != nil {
				return
			}
		}
	}
}

// LoadSchedule returns as much of the schedule around at as a History holds, and the range of
// times for which there is no need to load it again.
func (t *SampleLog) LoadSchedule(at time.Duration) (history *schedule.History, valid schedule.Interval, err error) {
	const maxSpansEachWay = schedule.MaxSpans * 3 / 8
	blocks := t.scheduleBlocks
	middle := min(t.findScheduleBlock(at), max(len(blocks)-1, 0))
	first, end := middle, middle
	for spanCount := 0; first > 0 && spanCount < maxSpansEachWay; first-- {
		spanCount += int(blocks[first-1].Number) + 1
	}
	for spanCount := 0; end < len(blocks) && spanCount < maxSpansEachWay; end++ {
		spanCount += int(blocks[end].Number) + 1
	}
	valid = schedule.Interval{End: maxTime}
	if first > 0 { // leave some of the past to show
		valid.Start = min(blocks[(first+middle)/2].Last, at)
	}
	if end < len(blocks) {
		valid.End = blocks[end-1].Last
	}
	for batch, err := range t.readScheduleBlocks(blocks[first:end]) {
		if err != nil {
			return nil, valid, err
		}
		history = history.Add(batch)
	}
	return history, valid, nil
}

// scheduleStore keeps the latest blocks in memory, up to schedule.MaxSpans.
type scheduleStore struct {
	blocks    []block
	spanCount int
}

func (s *scheduleStore) add(batch *schedule.Batch) error {
	b, err := encodeScheduleBlock(batch)
	if err != nil {
		return err
	}
	const spansPerEmptyBlock = 16 // so that an idle trace is bounded too
	s.blocks, s.spanCount = append(s.blocks, b), s.spanCount+int(b.Number)+spansPerEmptyBlock
	for len(s.blocks) > 1 && s.spanCount > schedule.MaxSpans {
		s.blocks, s.spanCount = s.blocks[1:], s.spanCount-int(s.blocks[0].Number)-spansPerEmptyBlock
	}
	return nil
}
