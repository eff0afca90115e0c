//go:build amd64 || arm64

package goroutine

import "unsafe"

// getDescriptor returns the calling goroutine's runtime.g, which is never moved or freed.
func getDescriptor() unsafe.Pointer
