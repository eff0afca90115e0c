package pool

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"runtime"
	"slices"
	"sync/atomic"
	"time"

	"github.com/tpviz/tpviz/internal/sched"
	"github.com/tpviz/tpviz/internal/sys/cgroup"
	"github.com/tpviz/tpviz/internal/sys/osthread"
	"github.com/tpviz/tpviz/internal/sys/sparefd"
	"github.com/tpviz/tpviz/topology"
)

// hostLimits are the CPUs that the process may use.
type hostLimits struct {
	layout   *sched.Layout
	quota    float64 // in CPUs, or 0 without one
	readTime time.Time
}

// maxHostLimitsAge spares a program that makes many pools from reading its cgroup for each.
const maxHostLimitsAge = 50 * time.Millisecond

var (
	cachedHost       atomic.Pointer[topology.Topology]
	cachedHostLimits atomic.Pointer[hostLimits]
)

// readHostLimits can return an earlier result, except for threads, which are pinned by it.
func readHostLimits(workers Workers) (*hostLimits, error) {
	cached := cachedHostLimits.Load()
	if cached != nil && workers == GoroutineWorkers && time.Since(cached.readTime).Abs() < maxHostLimitsAge {
		return cached, nil
	}
	host, err := readHost()
	if err != nil {
		return nil, err
	}
	machine := *host
	if allowed := osthread.ReadProcessAffinity(); allowed != nil { // they may have changed since
		machine.CPUs = slices.Clone(host.CPUs)
		machine.Allow(allowed)
	}
	limits := &hostLimits{sched.NewLayout(&machine, rand.IntN(len(machine.CPUs))), cgroup.ReadOwnQuota(), time.Now()}
	cachedHostLimits.Store(limits)
	return limits, nil
}

// getMaxDefaultLimit returns the most workers that can run at once, apart from the number of CPUs, or 0 for no bound.
func (l *hostLimits) getMaxDefaultLimit(workers Workers) int {
	limit := int(roundQuota(l.quota))
	if workers == GoroutineWorkers && (limit == 0 || limit > runtime.GOMAXPROCS(0)) {
		return runtime.GOMAXPROCS(0)
	}
	return limit
}

// roundQuota rounds down, which avoids throttling, unless that would leave over 5% of the quota unused.
func roundQuota(quota float64) float64 {
	if roundedDown := math.Floor(quota); roundedDown >= 0.95*quota {
		return roundedDown
	}
	return math.Ceil(quota)
}

// readHost returns the machine's topology, which it reads once. Without a free descriptor, sysfs
// would look absent and every later pool would get a flat topology, so that is an error.
func readHost() (*topology.Topology, error) {
	if host := cachedHost.Load(); host != nil {
		return host, nil
	}
	probe, err := os.Open(os.DevNull)
	if sparefd.IsExhausted(err) {
		return nil, fmt.Errorf("read the CPU topology: %w", err)
	}
	_ = probe.Close()
	host, err := topology.Host()
	if err == nil {
		cachedHost.Store(host)
	}
	return host, err
}
