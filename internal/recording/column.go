package recording

import (
	"encoding/binary"
	"math"
	"math/bits"

	"github.com/tpviz/tpviz/internal/sample"
)

// A column holds one field of every row of every sample in a block. A cell's base is the same row's value in the
// previous sample. Only cells that differ from their base are stored: their positions as gaps, and their values as
// residuals from a prediction.

// predictor selects the prediction of a changed cell. Each block uses the cheapest for each column.
type predictor uint8

const (
	fromBase  predictor = iota // the cell's base: sparse counters and gauges
	fromLast                   // the column's last changed cell: times and IDs
	fromSlope                  // the base plus the last changed cell's increase: busy counters
	predictorCount
)

// predictorState holds the value and the increase of the column's last changed cell.
type predictorState struct{ value, step int64 }

func (t *predictorState) predict(p predictor, base int64) int64 {
	switch {
	case p == fromLast || base == sample.Unknown:
		return t.value
	case p == fromSlope:
		return base + t.step
	}
	return base
}

func (t *predictorState) update(value, base int64) {
	t.value = value
	if base != sample.Unknown {
		t.step = value - base
	}
}

type changedCell struct{ value, base int64 }

// columnWriter accumulates one column of one block.
type columnWriter struct {
	unchanged uint64 // cells since the last change
	gaps      []byte
	changes   []changedCell
}

func (c *columnWriter) put(value, base int64) {
	if value == base {
		c.unchanged++
		return
	}
	c.putChange(value, base)
}

func (c *columnWriter) putChange(value, base int64) {
	gap := c.unchanged << 1
	if value == sample.Unknown {
		gap |= 1 // stored as a flag, because -1 would reduce the values' common divisor to 1
	} else {
		c.changes = append(c.changes, changedCell{value, base})
	}
	c.gaps, c.unchanged = binary.AppendUvarint(c.gaps, gap), 0
}

func (c *columnWriter) reset() { *c = columnWriter{gaps: c.gaps[:0], changes: c.changes[:0]} }

// encodeValues encodes the changed cells with the cheapest predictor.
func (c *columnWriter) encodeValues() (best predictor, unit int64, packed []byte) {
	minCost := math.MaxInt
	for p := range predictorCount {
		// Predicting from another cell raises the entropy, so it must save more than one bit per cell.
		if cost, u := c.estimateCost(p); cost < minCost-len(c.changes) {
			best, unit, minCost = p, u, cost
		}
	}
	var t predictorState
	packed = make([]byte, 0, len(c.changes)+minCost/7)
	for _, cell := range c.changes {
		packed = binary.AppendVarint(packed, (cell.value-t.predict(best, cell.base))/unit)
		t.update(cell.value, cell.base)
	}
	return best, unit, packed
}

// estimateCost returns the approximate size in bits of p's residuals, and their greatest common divisor.
func (c *columnWriter) estimateCost(p predictor) (cost int, unit int64) {
	var t predictorState
	var divisor uint64
	residualCount := 0
	for _, cell := range c.changes {
		residual := cell.value - t.predict(p, cell.base)
		t.update(cell.value, cell.base)
		if residual == 0 {
			continue
		}
		size := uint64(max(residual, -residual))
		cost, residualCount = cost+bits.Len64(size), residualCount+1
		for divisor != 1 && size != 0 {
			divisor, size = size, divisor%size
		}
	}
	if divisor == 0 || divisor > math.MaxInt64 {
		divisor = 1
	}
	return cost - residualCount*(bits.Len64(divisor)-1), int64(divisor)
}

// columnReader reads one column of one block. Its zero value has no changes.
type columnReader struct {
	absent       bool // the recording is older than the column
	predictor    predictor
	unit         int64
	gaps, values []byte
	state        predictorState

	pending   bool   // a gap has been read, and its change has not
	unchanged uint64 // cells before that change
	toUnknown bool
	isCorrupt bool
}

// findChange skips unchanged cells from index i. It returns the index of the next changed cell, or n.
func (c *columnReader) findChange(i, n int) int {
	if !c.pending {
		if len(c.gaps) == 0 {
			return n
		}
		gap, size := binary.Uvarint(c.gaps)
		if size <= 0 {
			c.gaps, c.isCorrupt = nil, true
			return n
		}
		c.gaps, c.unchanged, c.toUnknown, c.pending = c.gaps[size:], gap>>1, gap&1 == 1, true
	}
	if remaining := uint64(n - i); c.unchanged >= remaining {
		c.unchanged -= remaining
		return n
	}
	return i + int(c.unchanged)
}

// readChange returns the value of the cell that findChange found.
func (c *columnReader) readChange(base int64) int64 {
	c.pending = false
	if c.toUnknown {
		return sample.Unknown
	}
	residual, size := binary.Varint(c.values)
	if size <= 0 {
		c.isCorrupt = true
		return base
	}
	c.values = c.values[size:]
	value := c.state.predict(c.predictor, base) + residual*c.unit
	c.state.update(value, base)
	return value
}

// readCell reads a single cell.
func (c *columnReader) readCell(base int64) int64 {
	if c.findChange(0, 1) == 1 {
		return base
	}
	return c.readChange(base)
}
