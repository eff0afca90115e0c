//go:build !windows

package workload

import "time"

var origin = time.Now()

// Now reads a monotonic clock with sub-microsecond resolution.
func Now() time.Duration { return time.Since(origin) }
