//go:build !linux

package osthread

import "time"

// PreciseTimer is a one-shot timer.
type PreciseTimer struct {
	timer  *time.Timer
	closed chan struct{}
}

// NewPreciseTimer returns a disarmed timer.
func NewPreciseTimer() (*PreciseTimer, error) {
	t := &PreciseTimer{time.NewTimer(time.Hour), make(chan struct{})}
	t.timer.Stop()
	return t, nil
}

// Set arms the timer to expire once after d, which must be positive. It must not be called after Close.
func (t *PreciseTimer) Set(d time.Duration) { t.timer.Reset(d) }

// Wait blocks until the timer expires or is closed, and reports whether it expired.
func (t *PreciseTimer) Wait() bool {
	select {
	case <-t.timer.C:
		return true
	case <-t.closed:
		return false
	}
}

// Close unblocks every call of Wait.
func (t *PreciseTimer) Close() {
	t.timer.Stop()
	close(t.closed)
}
