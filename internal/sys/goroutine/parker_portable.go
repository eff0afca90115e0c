//go:build go1.28 || race || asan || msan

package goroutine

import "sync"

// Parker holds at most one token, for one waiting goroutine. The zero value has no token.
// This version is for instrumented builds, and for releases whose wait reasons have not been checked.
type Parker struct {
	mu       sync.Mutex
	changed  sync.Cond
	hasToken bool
}

// Park waits for the token, and consumes it. Only one goroutine may call it at a time.
func (p *Parker) Park() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.changed.L = &p.mu
	for !p.hasToken {
		p.changed.Wait()
	}
	p.hasToken = false
}

// Unpark provides the token. It happens before the return of the Park that consumes it.
func (p *Parker) Unpark() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.hasToken = true
	p.changed.Signal()
}
