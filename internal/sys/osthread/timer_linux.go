package osthread

import (
	"fmt"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// PreciseTimer is a one-shot timerfd in the netpoller. Go's timers round up to a millisecond in an
// idle process, and nanosleep would hold a P that the workers need.
type PreciseTimer struct {
	fd   int
	file *os.File
}

// NewPreciseTimer returns a disarmed timer.
func NewPreciseTimer() (*PreciseTimer, error) {
	fd, err := unix.TimerfdCreate(unix.CLOCK_MONOTONIC, unix.TFD_NONBLOCK|unix.TFD_CLOEXEC)
	if err != nil {
		return nil, fmt.Errorf("create a timer: %w", err)
	}
	return &PreciseTimer{fd, os.NewFile(uintptr(fd), "timerfd")}, nil
}

// Set arms the timer to expire once after d, which must be positive. It must not be called after Close.
func (t *PreciseTimer) Set(d time.Duration) {
	_ = unix.TimerfdSettime(t.fd, 0, &unix.ItimerSpec{Value: unix.NsecToTimespec(int64(d))}, nil)
}

// Wait blocks until the timer expires or is closed, and reports whether it expired.
func (t *PreciseTimer) Wait() bool {
	var expirationCount [8]byte
	_, err := t.file.Read(expirationCount[:])
	return err == nil
}

// Close unblocks every call of Wait.
func (t *PreciseTimer) Close() { t.file.Close() }
