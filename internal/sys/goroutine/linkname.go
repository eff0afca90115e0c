package goroutine

import "unsafe"

// The runtime keeps these open to linkname: see go.dev/issue/67401.

//go:linkname procPin runtime.procPin
func procPin() int

//go:linkname procUnpin runtime.procUnpin
func procUnpin()

//go:linkname getProfilerLabels runtime/pprof.runtime_getProfLabel
func getProfilerLabels() unsafe.Pointer

// HasProfilerLabels reports whether the caller has pprof labels. It costs a third of setting them.
func HasProfilerLabels() bool { return getProfilerLabels() != nil }

// GetProcessorIndex returns the index of the caller's P, below GOMAXPROCS. It is only a hint for
// cache locality, since the caller can migrate at any time.
func GetProcessorIndex() int {
	index := procPin()
	procUnpin()
	return index
}
