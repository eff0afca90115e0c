//go:build !linux

package workload

import (
	"time"

	"github.com/tpviz/tpviz/internal/sample"
)

func (r *Runner) sleepOnce(d time.Duration) {
	select {
	case <-time.After(d):
	case <-r.done:
	}
}

func (r *Runner) burnCPUInSyscall(d time.Duration) { r.burnCPU(d) }

func (r *Runner) wakeSleepers() {}

// MinimizeTimerSlack is a no-op except on Linux.
func MinimizeTimerSlack() {}

// RequestShortTimeSlice is a no-op except on Linux.
func RequestShortTimeSlice() {}

// IncreaseNice is a no-op except on Linux.
func IncreaseNice(int) {}

// CurrentCPU returns sample.Unknown except on Linux.
func CurrentCPU() int { return sample.Unknown }
