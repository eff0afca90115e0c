package topology

import (
	"os"
	"runtime"
	"slices"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/tpviz/tpviz/internal/testutil/testenv"
)

func init() { runtime.LockOSThread() } // keeps the tests off the main thread

func TestHostFromAPinnedThread(t *testing.T) {
	expected := readProcessMask()
	runtime.LockOSThread() // for good: the thread dies with its mask
	var one unix.CPUSet
	one.Set(expected[0])
	testenv.SkipWithoutPrivilege(t, unix.SchedSetaffinity(0, &one))
	if machine, _ := Host(); !slices.Equal(machine.Allowed(), expected) {
		t.Errorf("allowed = %v, expected %v", machine.Allowed(), expected)
	}
}

func BenchmarkHost(b *testing.B) {
	for b.Loop() {
		_, _ = Host()
	}
}

// BenchmarkLargeHost reads real files as Host does.
func BenchmarkLargeHost(b *testing.B) {
	for _, name := range []string{"power7-256cpu", "arm-server-128cpu"} {
		b.Run(name, func(b *testing.B) {
			directory := b.TempDir()
			if err := os.CopyFS(directory, loadDump(b, name)); err != nil {
				b.Fatal(err)
			}
			for b.Loop() {
				if _, err := Read(rawFS(directory + "/")); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
