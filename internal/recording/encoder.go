package recording

import (
	"errors"
	"time"

	"github.com/tpviz/tpviz/internal/sample"
)

const (
	// blockSpan limits the loss from truncation to under a second, even if samples are slightly late.
	blockSpan = 950 * time.Millisecond
	// keyDistance trades size, since key blocks repeat everything, against the cost of a seek.
	keyDistance = 300
	// A block ends early above targetBlockBytes, so that large samples stay within maxBlockBytes.
	targetBlockBytes = 1 << 18
)

var errTooLarge = errors.New("a sample is too large to record")

// encoder encodes samples into blocks.
type encoder struct {
	columns     []columnWriter
	texts       [][]byte
	textIndexes map[string]int64
	textBytes   int
	sampleBytes int64

	base             sample.Sample
	header           blockHeader   // of the current block
	samplesSinceKey  int           // samples
	previousBlockEnd time.Duration // the last sample of the block before
}

func newEncoder() *encoder {
	return &encoder{
		columns: make([]columnWriter, len(schema.columns)), textIndexes: map[string]int64{},
		samplesSinceKey: keyDistance, previousBlockEnd: -blockSpan,
	}
}

func (e *encoder) internString(s string) int64 {
	index, ok := e.textIndexes[s]
	if !ok {
		index = int64(len(e.texts))
		e.textIndexes[s], e.texts, e.textBytes = index, append(e.texts, []byte(s)), e.textBytes+len(s)
	}
	return index
}

// add appends s to the current block, and reports whether the block must now be finished.
func (e *encoder) add(s *sample.Sample) (full bool) {
	if e.header.SampleCount == 0 {
		e.header.Kind = deltaBlock
		if e.samplesSinceKey >= keyDistance {
			e.header.Kind, e.samplesSinceKey, e.base = keyBlock, 0, sample.Sample{}
		}
	}
	e.sampleBytes = 0
	pair := []sample.Sample{*s, e.base}
	schema.encode(e, pair[:1], pair[1:])
	e.base, e.header.Last = *s, s.At
	e.header.SampleCount++
	e.samplesSinceKey++

	size := e.textBytes
	for i := range e.columns {
		size += len(e.columns[i].gaps)
	}
	return s.At-e.previousBlockEnd >= blockSpan || e.header.SampleCount == maxBlockSamples || size > targetBlockBytes || e.sampleBytes > maxSampleBytes
}

func (e *encoder) hasSamples() bool { return e.header.SampleCount > 0 }

// finishBlock returns the current block's header and encoded bytes, and starts a new block.
func (e *encoder) finishBlock() (blockHeader, []byte, error) {
	var gaps, values [][]byte
	first, size := blockContents{Texts: e.texts}, e.textBytes
	for i := range e.columns {
		if c := &e.columns[i]; len(c.gaps) > 0 {
			p, unit, packed := c.encodeValues()
			first.Columns = append(first.Columns, storedColumn{Index: i, Predictor: p, Unit: unit})
			gaps, values, size = append(gaps, c.gaps), append(values, packed), size+len(c.gaps)+len(packed)
		}
	}
	payload, err := encodePayload(first, append(gaps, values...)...)
	if size > maxBlockBytes/2 || e.sampleBytes > maxSampleBytes {
		err = errTooLarge // a reader would reject this block
	}
	header := e.header
	for i := range e.columns {
		e.columns[i].reset()
	}
	clear(e.textIndexes)
	e.texts, e.textBytes, e.previousBlockEnd, e.header = nil, 0, header.Last, blockHeader{Number: header.Number + uint32(header.SampleCount)}
	return header, encodeBlock(header, payload), err
}
