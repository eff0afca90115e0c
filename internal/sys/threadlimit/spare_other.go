//go:build !linux && !darwin

package threadlimit

import "math"

// ReadSpareCount returns math.MaxInt: no limit is known on this system.
func ReadSpareCount() int { return math.MaxInt }
