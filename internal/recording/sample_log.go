package recording

import (
	"errors"
	"io"
	"iter"
	"sort"
	"time"

	"github.com/tpviz/tpviz/internal/sample"
)

// SampleLog is an immutable, seekable range of stored samples. It is safe for concurrent use. A sample keeps its
// number while a History appends and evicts.
type SampleLog struct {
	Info           sample.Info
	Start, End     int           // the samples' numbers; End is one past the last
	Oldest, Newest time.Duration // the times of the first and the last sample
	Partial        bool          // the start of the source is missing

	mapping        columnMapping
	sanitizer      sample.Sanitizer
	blocks         []block // the first is a key block
	scheduleBlocks []block
	file           io.ReaderAt      // holds the blocks that have no data
	tail           []*sample.Sample // the last samples, not yet in a block
}

type block struct {
	blockHeader
	start  int    // the number of its first sample
	offset int64  // of its header in the file
	data   []byte // header and payload, if in memory
}

func (b *block) end() int { return b.start + int(b.SampleCount) }

func (t *SampleLog) readPayload(b *block) ([]byte, error) {
	if b.data != nil {
		return b.data[blockHeaderSize:], nil
	}
	payload := make([]byte, b.Size)
	if n, err := t.file.ReadAt(payload, b.offset+blockHeaderSize); n < len(payload) && !errors.Is(err, io.EOF) {
		return nil, err
	}
	if checksum(payload) != b.Checksum {
		return nil, newCorruptError("the file changed while it was open")
	}
	return payload, nil
}

// All yields every sample, or stops with an error.
func (t *SampleLog) All() iter.Seq2[*sample.Sample, error] {
	return func(yield func(*sample.Sample, error) bool) {
		for c := t.NewCursor(t.Start); c.Number() < t.End; {
			if s, err := c.Next(); !yield(s, err) || err != nil {
				return
			}
		}
	}
}

// Find returns the number of the last sample at or before a time, or else of the first sample.
func (t *SampleLog) Find(at time.Duration) (int, error) {
	if at >= t.Newest {
		return t.End - 1, nil
	}
	for c := t.NewCursor(t.findBlockBoundary(at)); ; {
		s, err := c.Next()
		if err != nil || s.At > at {
			return max(c.Number()-2, t.Start), err
		}
	}
}

// findBlockBoundary uses only the block index to return the number of a sample shortly before at, or else of the
// first sample.
func (t *SampleLog) findBlockBoundary(at time.Duration) int {
	i := sort.Search(len(t.blocks), func(i int) bool { return t.blocks[i].Last > at })
	if i == 0 {
		return t.Start
	}
	return t.blocks[i-1].end() - 1
}

// EstimateSampleBytes estimates the stored bytes of a sample near a numbered one. It is at least 1.
func (t *SampleLog) EstimateSampleBytes(number int) int {
	end := sort.Search(len(t.blocks), func(i int) bool { return t.blocks[i].start > number })
	bytes, samples := 1, 1
	for _, b := range t.blocks[max(end-30, 0):end] {
		bytes, samples = bytes+int(b.Size)+blockHeaderSize, samples+int(b.SampleCount)
	}
	return max(bytes/samples, 1)
}

// Cursor reads the samples of a SampleLog in order.
type Cursor struct {
	log           *SampleLog
	number        int // the number of the sample that Next returns
	blockIndex    int // the next to load
	decoderNumber int // the number of the sample that the decoder gives
	blockEnd      int // one past the last sample in the decoder's block
	decoder       decoder
	previous      *sample.Sample
}

// NewCursor returns a cursor that starts at a numbered sample.
func (t *SampleLog) NewCursor(number int) *Cursor {
	c := &Cursor{log: t, number: max(number, t.Start), decoder: decoder{mapping: t.mapping}, previous: &sample.Sample{}}
	c.blockIndex = sort.Search(len(t.blocks), func(i int) bool { return t.blocks[i].end() > c.number })
	if c.blockIndex < len(t.blocks) {
		for t.blocks[c.blockIndex].Kind != keyBlock {
			c.blockIndex--
		}
		c.decoderNumber, c.blockEnd = t.blocks[c.blockIndex].start, t.blocks[c.blockIndex].start
	}
	return c
}

// Number returns the number of the sample that Next will return.
func (c *Cursor) Number() int { return c.number }

// Next returns the next sample, or io.EOF. A sample from a file is sanitized.
func (c *Cursor) Next() (*sample.Sample, error) {
	s, err := c.readRaw()
	if err != nil || c.log.file == nil {
		return s, err
	}
	return c.log.sanitizer.Sanitize(s), nil
}

func (c *Cursor) readRaw() (*sample.Sample, error) {
	t := c.log
	if c.number >= t.End {
		return nil, io.EOF
	}
	if i := c.number - (t.End - len(t.tail)); i >= 0 {
		c.number++
		return t.tail[i], nil
	}
	for {
		s, err := c.decode()
		if err != nil {
			c.decoder.fail(err)
			return nil, err
		}
		if c.decoderNumber > c.number {
			c.number++
			return s, nil
		}
	}
}

func (c *Cursor) decode() (*sample.Sample, error) {
	if c.decoder.err != nil {
		return nil, c.decoder.err
	}
	if c.decoderNumber == c.blockEnd {
		b := &c.log.blocks[c.blockIndex]
		payload, err := c.log.readPayload(b)
		if err == nil {
			err = c.decoder.loadBlock(b.Kind, payload)
		}
		if err != nil {
			return nil, err
		}
		c.blockIndex, c.blockEnd = c.blockIndex+1, b.end()
	}
	s, err := c.decoder.next()
	c.decoderNumber++
	if err != nil || c.log.file == nil {
		return s, err
	}
	previous, blockEnd := c.previous, c.log.blocks[c.blockIndex-1].Last
	c.previous = s
	switch {
	case s.At > blockEnd || c.decoderNumber == c.blockEnd && s.At != blockEnd:
		return nil, newCorruptError("a sample is at %v, but its block ends at %v", s.At, blockEnd)
	case s.At < previous.At:
		return nil, newCorruptError("the sample time decreases from %v to %v", previous.At, s.At)
	case len(s.Pools) < len(previous.Pools) || len(s.Loads) < len(previous.Loads) || len(s.Locks) < len(previous.Locks):
		return nil, newCorruptError("the sample at %v has fewer pools, loads or locks than the previous one", s.At)
	}
	return s, nil
}
