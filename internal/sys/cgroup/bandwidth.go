package cgroup

import (
	"errors"
	"fmt"
	"time"
)

// Bandwidth holds the parameters of the CFS bandwidth controller.
type Bandwidth struct {
	CPUs          float64 // 0 means unlimited
	Period, Burst time.Duration
}

// Quota returns the CPU time in each period.
func (b Bandwidth) Quota() time.Duration {
	return time.Duration(b.CPUs * float64(b.Period)).Round(time.Microsecond)
}

// Check returns ErrBelowMinimum if the quota is below the kernel's minimum of 1 ms per period.
func (b Bandwidth) Check() error {
	if b.CPUs > 0 && b.Quota() < time.Millisecond {
		return fmt.Errorf("%w: quota %g with quota-period %v is %v in each period, and the kernel's minimum is 1ms", ErrBelowMinimum, b.CPUs, b.Period, b.Quota())
	}
	return nil
}

// ErrBelowMinimum is returned by Check.
var ErrBelowMinimum = errors.New("the quota is too low")

// ErrAboveParent is returned for a quota above an ancestor's, which cgroup v1 rejects.
var ErrAboveParent = errors.New("the quota is too high")
