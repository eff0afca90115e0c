package node

import (
	"slices"

	"github.com/tpviz/tpviz/internal/probe/decode"
	"github.com/tpviz/tpviz/internal/sample"
)

// Offsets in struct uv__queue, a node of a circular doubly linked list.
const (
	listNext     = 0
	listPrevious = 8
	listBytes    = 16
)

// maxQueueReadCount bounds a count to about a second.
const maxQueueReadCount = 1 << 20

// countQueuedWork returns the number of requests in the lists that start at heads, or
// sample.Unknown. One head can be a node in the list of another.
func countQueuedWork(reader *decode.Reader, heads []uint64) sample.Count {
	const maxAttemptCount = 4
	for range maxAttemptCount {
		if count, isConsistent := traverseLists(reader, heads); isConsistent {
			return count
		}
	}
	return sample.Unknown
}

// traverseLists goes from each tail to the head. Workers remove requests at the head, so they can
// disturb only the last few steps, however long the list is.
func traverseLists(reader *decode.Reader, heads []uint64) (count sample.Count, isConsistent bool) {
	var visitedHeads []uint64
	for _, head := range heads {
		if slices.Contains(visitedHeads, head) {
			continue
		}
		successor, address := head, reader.ReadWord(head+listPrevious)
		for address != head {
			node := reader.ReadRecords([]uint64{address}, 0, listBytes)[0]
			if node.GetWord(listNext) != successor || reader.ReadCount > maxQueueReadCount {
				return 0, false
			}
			if slices.Contains(heads, address) {
				visitedHeads = append(visitedHeads, address)
			} else {
				count++
			}
			successor, address = address, node.GetWord(listPrevious)
		}
	}
	return count, reader.Err == nil
}
