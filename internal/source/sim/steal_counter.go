package sim

import (
	"slices"

	"github.com/tpviz/tpviz/internal/sample"
)

// maxPendingSteals bounds the log of a run that is rarely sampled.
const maxPendingSteals = 1 << 18

// stealCounter counts steals by thief and victim. On a large machine the table does not fit in a
// cache, so steals are logged, and merged into it in one sequential pass.
type stealCounter struct {
	table   []sample.Steal // shared with samples, so never modified
	pending []uint32       // keys
	scratch []uint32       // for sorting
}

// getStealKey orders pairs as sample.Sample.Steals does. CPU IDs have at most 16 bits.
func getStealKey(thiefID, victimID int32) uint32 { return uint32(thiefID)<<16 | uint32(victimID) }

func (c *stealCounter) add(thiefID, victimID int) {
	c.pending = append(c.pending, getStealKey(int32(thiefID), int32(victimID)))
	if len(c.pending) == maxPendingSteals {
		c.merge()
	}
}

// merge adds the pending steals to the table, and returns it.
func (c *stealCounter) merge() []sample.Steal {
	if len(c.pending) == 0 {
		return c.table
	}
	c.sortPending()
	old, merged := c.table, make([]sample.Steal, 0, len(c.table)+countDistinct(c.pending))
	for _, key := range c.pending {
		precedingCount := 0
		for precedingCount < len(old) && getStealKey(old[precedingCount].Thief, old[precedingCount].Victim) <= key {
			precedingCount++
		}
		merged, old = append(merged, old[:precedingCount]...), old[precedingCount:]
		if last := len(merged) - 1; last < 0 || getStealKey(merged[last].Thief, merged[last].Victim) != key {
			merged = append(merged, sample.Steal{Thief: int32(key >> 16), Victim: int32(key & 0xffff)})
		}
		merged[len(merged)-1].Tasks++
	}
	merged = append(merged, old...)
	c.table, c.pending = merged, c.pending[:0]
	return c.table
}

// sortPending is a radix sort, whose cost per steal does not grow with the number of steals in a sample.
func (c *stealCounter) sortPending() {
	c.scratch = slices.Grow(c.scratch[:0], len(c.pending))[:len(c.pending)]
	for shift := 0; shift < 32; shift += 8 {
		var offsets [256]int
		for _, key := range c.pending {
			offsets[byte(key>>shift)]++
		}
		total := 0
		for digit, count := range &offsets {
			offsets[digit], total = total, total+count
		}
		for _, key := range c.pending {
			digit := byte(key >> shift)
			c.scratch[offsets[digit]] = key
			offsets[digit]++
		}
		c.pending, c.scratch = c.scratch, c.pending
	}
}

func countDistinct(sorted []uint32) (count int) {
	for i, key := range sorted {
		if i == 0 || key != sorted[i-1] {
			count++
		}
	}
	return count
}
