package scenarios

import (
	"time"

	"github.com/tpviz/tpviz/internal/sample"
)

// The limits of a scenario. A file that exceeds one is rejected.
const (
	MaxFileBytes = 256 << 10
	MaxPools     = 16
	MaxLoads     = 64
	MaxLocks     = 64
	MaxResources = 64
	MaxVariants  = 32
	MaxChanges   = 1000
	MaxSteps     = 256 // in one list

	MaxNameLength  = 40
	MaxUtilization = 10
	MaxQuota       = 4096 // CPUs
	MinQuota       = 0.01 // the kernel's minimum

	MaxThreads = 8192       // max-threads summed over the pools; also the threads of all rivals
	MaxRate    = 50_000_000 // tasks a second, summed over the loads
	MaxCount   = 50_000_000 // tasks in one count or burst

	MaxPermits       = sample.MaxPermits // of one resource
	MaxAcquireDepth  = 16                // acquire steps nested in one task
	MaxClients       = 100_000           // closed-loop clients, summed over the loads
	MaxRetries       = 100               // for one request
	MaxBackoffFactor = 10

	MaxForkWidth  = 1024
	MaxForkDepth  = 20
	MaxForkLeaves = 1 << 20 // width to the power of depth

	MaxDuration = 24 * time.Hour
	MaxStepTime = time.Hour // longer random durations are clamped to this

	MaxTouchedBytes = 512 << 20 // bytes in the working sets of all CPUs
	MaxPayloadBytes = 512 << 20 // bytes of payload held at once

	// MaxInFlight bounds memory whatever the settings. While this many tasks are pending (queued,
	// waiting asynchronously, or forked, in all pools), a source rejects new arrivals and runs
	// forked children in their parent.
	MaxInFlight = 1 << 21
)
