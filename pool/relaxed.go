package pool

import (
	"math/bits"
	"sync/atomic"
	"unsafe"
)

// Go has no relaxed atomics, and each atomic write costs a third of an empty task. These two writes
// need no ordering, so they are plain ones. The memory model allows that for a single word: a
// racing read sees the old value or the new one.

// relaxedCounter is a counter that one goroutine writes and any may read. Loads are atomic because Stats
// depends on their order, which arm64 does not keep for plain loads.
type relaxedCounter struct{ atomic.Int64 }

//go:norace
func (c *relaxedCounter) increment() {
	if bits.UintSize < 64 { // the counter is two words
		c.Add(1)
		return
	}
	*(*int64)(unsafe.Pointer(&c.Int64))++
}

//go:norace
func clearRelaxed(slot *unsafe.Pointer) { *slot = nil }
