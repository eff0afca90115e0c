package pool

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"

	"github.com/prometheus/procfs"

	"github.com/tpviz/tpviz/internal/testutil/testenv"
)

// findOwnCgroup returns the path of this process's group in the hierarchy of the cpu controller.
func findOwnCgroup(t *testing.T, isV2 bool) string {
	self, err := procfs.Self()
	requireNoError(t, err)
	groups, err := self.Cgroups()
	requireNoError(t, err)
	for _, group := range groups {
		if isV2 && group.HierarchyID == 0 || slices.Contains(group.Controllers, "cpu") {
			return group.Path
		}
	}
	t.Fatalf("no hierarchy has the cpu controller: %+v", groups)
	return ""
}

// The process moves itself to a group whose parent has a quota of one CPU, and back.
// It starts no subprocess, which could not be executed under qemu-user.
func TestTheDefaultLimitRespectsAQuotaOnAParent(t *testing.T) {
	write := func(dir, name, text string) error { return os.WriteFile(filepath.Join(dir, name), []byte(text), 0) }
	root, file := "/sys/fs/cgroup/cpu", "cpu.cfs_quota_us"
	_, err := os.Stat("/sys/fs/cgroup/cgroup.controllers")
	isV2 := err == nil
	if isV2 {
		root, file = "/sys/fs/cgroup", "cpu.max"
	}
	parent := filepath.Join(root, fmt.Sprint("pool-test-", os.Getpid()))
	child := filepath.Join(parent, "child")
	defer os.Remove(parent)
	defer os.Remove(child)
	testenv.SkipWithoutPrivilege(t, os.MkdirAll(child, 0o755))
	testenv.SkipWithoutPrivilege(t, write(parent, file, "100000"))

	original, pid := filepath.Join(root, findOwnCgroup(t, isV2)), strconv.Itoa(os.Getpid())
	if _, err := os.Stat(original); err != nil { // a container whose mount starts at its own group
		original = root
	}
	requireNoError(t, write(child, "cgroup.procs", pid))
	defer func() { requireNoError(t, write(original, "cgroup.procs", pid)) }()
	cachedHostLimits.Store(nil)
	defer cachedHostLimits.Store(nil)
	if limit := startPool(t, Config{}).Config().ActiveLimit; limit != 1 {
		t.Errorf("the active limit is %d, expected 1", limit)
	}
}
