package procmem

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// ReadMonotonicTime implements probe.Target.
func (p *Process) ReadMonotonicTime() (time.Duration, error) {
	ownOffset, ownErr := readMonotonicOffset("/proc/self/timens_offsets")
	offset, err := readMonotonicOffset(p.getPath("timens_offsets"))
	var now unix.Timespec
	err = errors.Join(ownErr, err, unix.ClockGettime(unix.CLOCK_MONOTONIC, &now))
	return time.Duration(now.Nano()) - ownOffset + offset, err
}

// readMonotonicOffset returns 0 on a kernel without time namespaces.
func readMonotonicOffset(path string) (time.Duration, error) {
	content, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) || err == nil && len(content) == 0 {
		return 0, nil
	}
	if err != nil {
		return 0, err
	}
	var seconds, nanoseconds time.Duration
	if _, err := fmt.Sscanf(string(content), "monotonic %d %d", &seconds, &nanoseconds); err != nil {
		return 0, fmt.Errorf("parse %s: %w", path, err)
	}
	return seconds*time.Second + nanoseconds, nil
}
