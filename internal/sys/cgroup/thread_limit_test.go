package cgroup

import (
	"math"
	"testing"
	"testing/fstest"
)

func TestAvailableThreadsUsesLowestAncestorLimit(t *testing.T) {
	for membership, mount := range map[string]string{"0::/a/b": "cgroup2 cgroup2 rw", "0::/\n8:pids:/a/b": "cgroup cgroup rw,pids"} {
		machine := fstest.MapFS{}
		for name, text := range map[string]string{
			"proc/self/cgroup": membership, "proc/self/mountinfo": "1 1 0:1 / /groups rw - " + mount,
			"groups/a/b/pids.max": "max", "groups/a/b/pids.current": "5",
			"groups/a/pids.max": "100", "groups/a/pids.current": "30",
			"groups/pids.max": "1000", "groups/pids.current": "200",
		} {
			machine[name] = &fstest.MapFile{Data: []byte(text + "\n")}
		}
		if actual := Open(machine).ReadAvailableThreads(); actual != 70 {
			t.Errorf("%q: actual %d, expected 70", membership, actual)
		}
	}
	if actual := Open(fstest.MapFS{}).ReadAvailableThreads(); actual != math.MaxInt {
		t.Errorf("actual %d without cgroups", actual)
	}
}
