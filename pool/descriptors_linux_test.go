package pool

import (
	"errors"
	"os"
	"testing"

	"golang.org/x/sys/unix"
)

func countOpenDescriptors(t *testing.T) int {
	entries, err := os.ReadDir("/proc/self/fd")
	requireNoError(t, err)
	return len(entries)
}

func TestBlockedWorkersDoNotHoldADescriptorEach(t *testing.T) {
	p := startPoolOn(t, newMachine(2), Config{})
	countBefore := countOpenDescriptors(t)
	blockWorkers(t, p, 40)
	if added := countOpenDescriptors(t) - countBefore; added > 4 {
		t.Errorf("40 blocked workers hold %d descriptors, expected at most 4", added)
	}
}

func TestBlocksAreDetectedWithoutFreeDescriptors(t *testing.T) {
	p := startPoolOn(t, newMachine(2), Config{})
	forbidNewDescriptors(t)
	blockWorkers(t, p, 20)
	// Presuming a block takes at least presumeDelays, however lightly the machine is loaded.
	for _, event := range p.Events(0) {
		if event.Kind == FillerReleased && event.Took < presumeDelays[runtimeIdle] {
			return
		}
	}
	t.Errorf("every block was presumed after %v instead of confirmed", presumeDelays[runtimeIdle])
}

func TestNewFailsWithoutFreeDescriptorsAndCachesNoTopology(t *testing.T) {
	cachedHost.Store(nil)
	cachedHostLimits.Store(nil)
	forbidNewDescriptors(t)
	if _, err := New(Config{}); !errors.Is(err, unix.EMFILE) || cachedHost.Load() != nil {
		t.Errorf("New returned %v and cached %+v", err, cachedHost.Load())
	}
}

// forbidNewDescriptors lowers RLIMIT_NOFILE to 0 until the test ends.
func forbidNewDescriptors(t *testing.T) {
	var limit unix.Rlimit
	requireNoError(t, unix.Getrlimit(unix.RLIMIT_NOFILE, &limit))
	requireNoError(t, unix.Setrlimit(unix.RLIMIT_NOFILE, &unix.Rlimit{Cur: 0, Max: limit.Max}))
	t.Cleanup(func() { requireNoError(t, unix.Setrlimit(unix.RLIMIT_NOFILE, &limit)) })
}
