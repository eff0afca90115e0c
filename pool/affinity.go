package pool

import (
	"errors"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/tpviz/tpviz/internal/sched"
	"github.com/tpviz/tpviz/internal/setting"
	"github.com/tpviz/tpviz/internal/sys/osthread"
)

// Pinning reports whether Config.Affinity is in effect.
type Pinning uint8

// The outcomes of pinning. A pool works without it.
const (
	Pinned             Pinning = iota
	PinningOff                 // NoAffinity
	PinningFailed              // the system refused, or took a worker's CPU away
	PinningUnsupported         // the system has no affinity
)

type pinning struct {
	permitted   atomic.Pointer[[]int] // the process's CPUs when last checked
	unsupported atomic.Bool
}

// affinityState is the affinity that has been requested for one worker's thread. mu guards applied
// and the system calls, which are too slow for the scheduler lock.
type affinityState struct {
	started  chan struct{}                   // closed once the thread is registered and pinned
	thread   atomic.Pointer[osthread.Thread] // nil before it starts and after it exits
	isPinned atomic.Bool                     // its mask is its home CPU alone
	failed   atomic.Bool

	mu      sync.Mutex
	applied affinityMask
}

type affinityMask struct {
	cpu       int // ID, or -1 for all permitted CPUs
	permitted *[]int
}

func (m affinityMask) getCPUs() []int {
	if m.cpu < 0 {
		return *m.permitted
	}
	return []int{m.cpu}
}

// pin sets the thread's affinity from its home CPU and the settings. Any goroutine may call it.
func (w *worker) pin() {
	p, state := w.pool, w.affinity
	state.mu.Lock()
	defer state.mu.Unlock()
	thread, home := state.thread.Load(), p.layout.IDs()[w.Home()]
	affinity := p.core.Settings()[setting.Affinity]
	desired := affinityMask{cpu: -1, permitted: p.pinning.permitted.Load()}
	_, homeAllowed := slices.BinarySearch(*desired.permitted, home)
	if affinity == setting.AffinityHard && homeAllowed {
		desired.cpu = home
	}
	if thread == nil || desired == state.applied {
		return
	}
	err := thread.SetAffinity(desired.getCPUs()...)
	state.applied = desired
	state.isPinned.Store(err == nil && desired.cpu >= 0)
	state.failed.Store(err != nil || !homeAllowed)
	if errors.Is(err, osthread.ErrUnsupported) {
		p.pinning.unsupported.Store(true)
	}
}

// applySoftAffinity moves the worker's thread to its home CPU. The worker calls it each time it wakes.
func (w *worker) applySoftAffinity() {
	p, state := w.pool, w.affinity
	if p.core.Settings()[setting.Affinity] != setting.AffinitySoft {
		return
	}
	state.mu.Lock()
	defer state.mu.Unlock()
	home, permitted := p.layout.IDs()[w.Home()], *p.pinning.permitted.Load()
	_, homeAllowed := slices.BinarySearch(permitted, home)
	state.failed.Store(!homeAllowed || state.thread.Load().SetPreferredCPU(home, permitted) != nil)
	state.applied = affinityMask{cpu: -1, permitted: p.pinning.permitted.Load()}
}

// release prevents further pinning of the thread, whose ID is about to be reused.
func (state *affinityState) release() {
	state.mu.Lock()
	defer state.mu.Unlock()
	state.thread.Store(nil)
}

// verifyAffinity reverts external changes, such as those of taskset or a cpuset, as far as the process's
// own affinity allows.
func (p *Pool) verifyAffinity(workers []*worker) {
	if permitted := osthread.ReadProcessAffinity(); permitted != nil && !slices.Equal(permitted, *p.pinning.permitted.Load()) {
		p.pinning.permitted.Store(&permitted)
	}
	if p.core.Settings()[setting.Affinity] == setting.AffinityNone {
		return
	}
	for _, w := range workers {
		state := w.affinity
		state.mu.Lock()
		if thread := state.thread.Load(); thread != nil && state.applied.permitted != nil && thread.AffinityDiffers(state.applied.getCPUs()...) {
			state.applied = affinityMask{}
		}
		state.mu.Unlock()
		w.pin()
	}
}

func (p *Pool) getPinning() Pinning {
	switch {
	case p.core.Settings()[setting.Affinity] == setting.AffinityNone:
		return PinningOff
	case p.pinning.unsupported.Load():
		return PinningUnsupported
	case slices.ContainsFunc(p.core.Workers, func(w *sched.Worker[*worker]) bool { return w.Owner.affinity.failed.Load() }):
		return PinningFailed
	}
	return Pinned
}
