//go:build !amd64 || race

package pool

import (
	"sync/atomic"
	"unsafe"
)

func storeRelease(slot *unsafe.Pointer, word unsafe.Pointer) { atomic.StorePointer(slot, word) }
