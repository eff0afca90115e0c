package cgroup

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// A group created here is named groupPrefix plus a number. It is stale if no process holds its flock.
const groupPrefix = "tpviz-quota-"

// CreateGroup creates an empty group with the cpu controller, under the nearest writable ancestor of this
// process's group. Every limit on this process also applies to it.
func CreateGroup() (*Group, error) {
	t := Host()
	parents, version := t.listParentDirectories()
	if len(parents) == 0 {
		return nil, errors.New("the cgroup cpu controller is not mounted")
	}
	if version == 1 {
		return t.createGroupIn(parents[0], 1)
	}
	// Prefer a parent that already enables the controller for its children, since it needs no change.
	var firstErr error
	for _, file := range []string{"cgroup.subtree_control", "cgroup.controllers"} {
		for _, parent := range parents {
			if slices.Contains(strings.Fields(t.readFile(parent, file)), "cpu") {
				group, err := t.createGroupIn(parent, 2)
				if err == nil {
					return group, nil
				}
				firstErr = cmp.Or(firstErr, err)
			}
		}
	}
	return nil, cmp.Or(firstErr, fmt.Errorf("the cpu controller is not enabled for %s", parents[0]))
}

// OpenDelegated returns the group of pid. Its base name must be name, and it must be delegated to this
// user, as a systemd scope can be.
func OpenDelegated(pid int, name string) (*Group, error) {
	t := Host()
	groups := t.readMembership(pid)
	controller, version := groups.getCPUHierarchy()
	directory := t.findDirectory(controller, groups[controller])
	if path.Base(directory) != name || version == 2 && !slices.Contains(strings.Fields(t.readFile(directory, "cgroup.controllers")), "cpu") {
		return nil, errors.New("the controller is not delegated to this user")
	}
	return &Group{directory: directory, version: version}, nil
}

// listParentDirectories returns the candidate parents of a new group, innermost first.
func (t *Tree) listParentDirectories() (directories []string, version int) {
	groups := t.readMembership(Self)
	controller, version := groups.getCPUHierarchy()
	for _, group := range listAncestors(groups[controller]) {
		directory := t.findDirectory(controller, group)
		if directory == "" {
			break
		}
		directories = append(directories, directory)
		if version == 1 || t.hasResourceLimit(directory) {
			break
		}
	}
	return directories, version
}

// hasResourceLimit reports whether the v2 group in directory has a CPU, memory or pids limit.
func (t *Tree) hasResourceLimit(directory string) bool {
	return slices.ContainsFunc([]string{"cpu.max", "cpuset.cpus", "memory.max", "memory.high", "pids.max"}, func(file string) bool {
		limit := t.readFile(directory, file)
		return limit != "" && !strings.HasPrefix(limit, "max")
	})
}

func (t *Tree) createGroupIn(parent string, version int) (*Group, error) {
	directory, err := os.MkdirTemp(parent, groupPrefix)
	if err != nil {
		return nil, fmt.Errorf("cannot create a cgroup in %s: %w", parent, errors.Unwrap(err))
	}
	g := &Group{directory: directory, version: version, cpuacctDirectory: t.findCPUAcctDirectory(path.Base(directory))}
	_ = os.Chmod(directory, 0o755) // so that other tools can read it
	g.lock, err = lockDirectory(directory)
	if err == nil && version == 2 {
		err = enableCPUController(directory)
	}
	if err != nil {
		_ = g.Remove()
		_ = os.Remove(directory)
		return nil, err
	}
	// By default a group has the weight of one thread. One thread's weight per CPU gives the pool the
	// share that it would have outside the group. If the write fails, the default remains.
	if cpus := min(runtime.NumCPU(), 100); version == 1 {
		_ = writeControlFile(directory, "cpu.shares", strconv.Itoa(1024*cpus))
	} else {
		_ = writeControlFile(directory, "cpu.weight", strconv.Itoa(100*cpus))
	}
	return g, nil
}

// findCPUAcctDirectory returns the directory for the new group name in the v1 cpuacct hierarchy, or ""
// unless that hierarchy is separate from cpu's. Only cpuacct counts CPU usage in v1.
func (t *Tree) findCPUAcctDirectory(name string) string {
	groups := t.readMembership(Self)
	own := groups["cpu"]
	if directory := t.findDirectory("cpuacct", own); groups["cpuacct"] == own && directory != "" && directory != t.findDirectory("cpu", own) {
		return path.Join(directory, name)
	}
	return ""
}

func lockDirectory(directory string) (*os.File, error) {
	file, err := os.Open(directory)
	if err != nil {
		return nil, err
	}
	if err := unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB); err != nil {
		_ = file.Close()
		return nil, fmt.Errorf("locking %s: %w", directory, err)
	}
	return file, nil
}

// RemoveStale removes the groups that a killed tpviz left in the candidate parent directories.
func RemoveStale() {
	t := Host()
	parents, _ := t.listParentDirectories()
	for _, parent := range parents {
		entries, _ := os.ReadDir(parent)
		for _, entry := range entries {
			number, hasPrefix := strings.CutPrefix(entry.Name(), groupPrefix)
			if _, err := strconv.Atoi(number); !hasPrefix || err != nil {
				continue
			}
			directory := path.Join(parent, entry.Name())
			lockFile, err := lockDirectory(directory)
			if err == nil {
				_ = (&Group{directory: directory, cpuacctDirectory: t.findCPUAcctDirectory(entry.Name()), lock: lockFile}).Remove() // fails for another user's group
			}
		}
	}
}
