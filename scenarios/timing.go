package scenarios

import (
	"fmt"
	"time"
)

// Timing constants that the simulated and live sources share.
const (
	// MinArrivalInterval is the least time between a load generator's wake-ups. At high rates each submits a batch.
	MinArrivalInterval = 100 * time.Microsecond

	// A drain has stalled after StallTimeout in which no task moved, computed, or had a timer pending.
	StallTimeout = 2 * time.Second
)

// StalledNote says why the rest of a drain is cancelled.
var StalledNote = fmt.Sprintf("nothing moved for %s and no timer is pending, so the rest is cancelled", StallTimeout)
