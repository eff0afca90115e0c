package poolsampler

import (
	"context"
	"os"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/sys/cgroup"
	"github.com/tpviz/tpviz/pool"
	"github.com/tpviz/tpviz/topology"
)

// exhaustDescriptors opens files until none is free, and closes them when the test ends.
func exhaustDescriptors(t *testing.T) {
	var limit unix.Rlimit
	_ = unix.Getrlimit(unix.RLIMIT_NOFILE, &limit)
	if err := unix.Setrlimit(unix.RLIMIT_NOFILE, &unix.Rlimit{Cur: min(128, limit.Cur), Max: limit.Max}); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = unix.Setrlimit(unix.RLIMIT_NOFILE, &limit) })
	for {
		file, err := os.Open(os.DevNull)
		if err != nil {
			return
		}
		t.Cleanup(func() { _ = file.Close() })
	}
}

func TestKernelStatsAreReadWithoutFreeDescriptors(t *testing.T) {
	machine, err := topology.Host()
	if err != nil {
		t.Fatal(err)
	}
	p, err := pool.New(pool.Config{Workers: pool.ThreadWorkers, MinThreads: 8})
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = p.Shutdown(context.Background()) }()
	sampler := New(machine, nil, NamedPool{Pool: PoolAdapter{Pool: p}})
	defer sampler.Close()
	expectedMount, _ := cgroup.Host().FindMount()

	exhaustDescriptors(t)
	s := sampler.Sample()
	for _, w := range s.Workers {
		if w.CPUTime == sample.Unknown {
			t.Errorf("the CPU time of worker %d is unknown", w.ID)
		}
	}
	if s.Process.Memory == sample.Unknown {
		t.Error("the process's memory is unknown")
	}
	if mount, _ := cgroup.Host().FindMount(); mount != expectedMount {
		t.Errorf("cgroup mount = %q, expected %q", mount, expectedMount)
	}
}
