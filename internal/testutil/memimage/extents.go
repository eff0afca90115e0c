package memimage

import (
	"cmp"
	"slices"
)

// extent is a recorded range of memory or of a file.
type extent struct {
	Start uint64
	Data  []byte
}

func (e extent) getEnd() uint64 { return e.Start + uint64(len(e.Data)) }

// extents is sorted by Start, and no two of its elements overlap or touch.
type extents []extent

// findFirst returns the index of the first extent that ends at or after position.
func (e extents) findFirst(position uint64) int {
	index, _ := slices.BinarySearchFunc(e, position, func(current extent, position uint64) int {
		return cmp.Compare(current.getEnd(), position)
	})
	return index
}

// write returns e with a copy of data at start, which replaces what was recorded there.
func (e extents) write(start uint64, data []byte) extents {
	first, end := e.findFirst(start), start+uint64(len(data))
	last, mergedStart := first, start
	for ; last < len(e) && e[last].Start <= start+uint64(len(data)); last++ {
		mergedStart, end = min(mergedStart, e[last].Start), max(end, e[last].getEnd())
	}
	merged := extent{Start: mergedStart, Data: make([]byte, end-mergedStart)}
	for _, old := range e[first:last] {
		copy(merged.Data[old.Start-mergedStart:], old.Data)
	}
	copy(merged.Data[start-mergedStart:], data)
	return slices.Replace(e, first, last, merged)
}

// read returns how many bytes from start were recorded and copied to buffer.
func (e extents) read(start uint64, buffer []byte) int {
	index := e.findFirst(start)
	if index == len(e) || e[index].Start > start {
		return 0
	}
	return copy(buffer, e[index].Data[start-e[index].Start:])
}

func (e extents) clone() extents {
	cloned := make(extents, len(e))
	for index, current := range e {
		cloned[index] = extent{Start: current.Start, Data: slices.Clone(current.Data)}
	}
	return cloned
}
