//go:build !amd64 && !arm64

package goroutine

import "unsafe"

func getDescriptor() unsafe.Pointer { return nil }
