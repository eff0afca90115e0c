//go:build !go1.28 && !race && !asan && !msan

package goroutine

import (
	"sync/atomic"
	"unsafe"
)

// The runtime keeps these open to linkname: see go.dev/issue/67401.

//go:linkname gopark runtime.gopark
func gopark(commit func(descriptor uintptr, argument unsafe.Pointer) bool, argument unsafe.Pointer, reason, traceReason uint8, skip int)

//go:linkname goready runtime.goready
func goready(descriptor uintptr, skip int)

// Go 1.27's numbers for a wait on a sync.Cond, which testing/synctest counts as durable.
const reasonCond, traceReasonCond = 21, 4

// Parker holds at most one token, for one waiting goroutine. A round trip between two goroutines
// takes half as long as with channels. The zero value has no token.
type Parker struct {
	state atomic.Uintptr // 0, hasToken, or the descriptor of the parked goroutine
}

const hasToken = 1

// Park waits for the token, and consumes it. Only one goroutine may call it at a time.
func (p *Parker) Park() {
	if p.state.Load() != hasToken {
		gopark(commitPark, unsafe.Pointer(p), reasonCond, traceReasonCond, 2)
	}
	p.state.Store(0)
}

// commitPark runs on the system stack, once the goroutine has stopped. If it fails, the goroutine continues.
func commitPark(descriptor uintptr, parker unsafe.Pointer) bool {
	return (*Parker)(parker).state.CompareAndSwap(0, descriptor)
}

// Unpark provides the token. It happens before the return of the Park that consumes it.
func (p *Parker) Unpark() {
	previous := p.state.Swap(hasToken)
	if previous > hasToken {
		goready(previous, 2)
	}
}
