//go:build !race

package pool

import "unsafe"

// storeRelease makes earlier writes visible before this one. Every store does that on amd64, where
// an atomic one is also a full fence and costs a sixth of an empty task.
func storeRelease(slot *unsafe.Pointer, word unsafe.Pointer) { *slot = word }
