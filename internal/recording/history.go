package recording

import (
	"slices"
	"time"

	"github.com/tpviz/tpviz/internal/sample"
)

// History keeps recent samples compressed in memory, and always covers its retention period. If the samples exceed
// its budget it downsamples them, but keeps every event. It is not safe for concurrent use, but the logs that it
// returns are.
type History struct {
	retention   time.Duration
	budgetBytes float64 // bytes
	downsampler downsampler

	encoder *encoder
	log     SampleLog
	clock   time.Duration
	keys    []keyPosition

	schedule scheduleStore
}

// keyPosition locates a key block, where the history can start.
type keyPosition struct {
	number    int
	at, clock time.Duration
}

// NewHistory returns a history that covers retention in about budgetBytes.
func NewHistory(info sample.Info, retention time.Duration, budgetBytes int) *History {
	h := &History{retention: retention, budgetBytes: float64(budgetBytes), downsampler: newDownsampler(float64(budgetBytes) / 8), encoder: newEncoder()}
	h.log = SampleLog{Info: info, mapping: newColumnMapping(listColumnNames())}
	return h
}

// Add appends s. elapsed is the wall-clock time since the previous sample.
func (h *History) Add(s *sample.Sample, elapsed time.Duration) error {
	if s.Schedule != nil {
		if err := h.schedule.add(s.Schedule); err != nil {
			return err
		}
	}
	h.clock += elapsed
	return h.store(h.downsampler.offer(s, h.budgetBytes*float64(elapsed)/float64(h.retention)))
}

func (h *History) store(s *sample.Sample) error {
	if s == nil {
		return nil
	}
	log := &h.log
	full := h.encoder.add(s)
	if h.encoder.samplesSinceKey == 1 {
		h.keys = append(h.keys, keyPosition{log.End, s.At, h.clock})
	}
	log.tail, log.End, log.Newest, log.Oldest = append(log.tail, s), log.End+1, s.At, h.keys[0].at
	// The tail is not compressed, so it must be short where samples are large.
	if !full && int64(len(log.tail))*h.encoder.sampleBytes < int64(h.downsampler.burst) {
		return nil
	}
	header, data, err := h.encoder.finishBlock()
	log.blocks = append(log.blocks, block{blockHeader: header, start: log.End - len(log.tail), data: data})
	log.tail = nil
	h.downsampler.reconcileCost(header, len(data))
	if h.clock-h.keys[len(h.keys)-1].clock > h.retention/8 {
		h.encoder.samplesSinceKey = keyDistance // eviction needs regular key blocks, even with heavy downsampling
	}
	h.evictExpired()
	return err
}

func (h *History) evictExpired() {
	log := &h.log
	for len(h.keys) > 1 && h.clock-h.keys[1].clock >= h.retention {
		h.keys = h.keys[1:]
		log.Start, log.Oldest, log.Partial = h.keys[0].number, h.keys[0].at, true
		// Copy, so that only the logs that are still in use retain the evicted blocks.
		log.blocks = slices.Clone(log.blocks[slices.IndexFunc(log.blocks, func(b block) bool { return b.start == log.Start }):])
	}
}

// Oldest returns the time of the first sample kept.
func (h *History) Oldest() time.Duration { return h.log.Oldest }

// Log returns the retained samples. The last is the newest sample added.
func (h *History) Log() (*SampleLog, error) {
	err := h.store(h.downsampler.takeSkipped())
	log := h.log
	log.scheduleBlocks = h.schedule.blocks
	log.scheduleBlocks = log.scheduleBlocks[log.findScheduleBlock(log.Oldest):]
	return &log, err
}
