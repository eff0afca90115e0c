package cgroup

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// quotaGroupName is the name of the child cgroup that has the quota.
const quotaGroupName = "workers"

// Group is a cgroup for one process. Its quota applies to the threads that join its child, quotaGroupName.
type Group struct {
	directory        string
	cpuacctDirectory string // in the cpuacct hierarchy, or ""
	version          int
	lock             *os.File // nil if the group's creator, such as systemd, removes it
	threadFiles      []string
}

func (g *Group) getQuotaDirectory() string { return path.Join(g.directory, quotaGroupName) }

// ListThreadFiles returns the files to which a thread writes "0" to join the cgroup with the quota.
func (g *Group) ListThreadFiles() []string { return g.threadFiles }

// AddProcess moves a process into the group, and its main thread under the quota.
func (g *Group) AddProcess(pid int) error {
	id := strconv.Itoa(pid)
	if err := os.Mkdir(g.getQuotaDirectory(), 0o755); err != nil {
		return err
	}
	g.threadFiles = []string{path.Join(g.getQuotaDirectory(), "tasks")}
	if g.version == 2 {
		g.threadFiles = []string{path.Join(g.getQuotaDirectory(), "cgroup.threads")}
		if err := writeControlFile(g.getQuotaDirectory(), "cgroup.type", "threaded"); err != nil {
			return err
		}
		if err := enableCPUController(g.getQuotaDirectory()); err != nil {
			return err
		}
	}
	if g.cpuacctDirectory != "" && os.MkdirAll(path.Join(g.cpuacctDirectory, quotaGroupName), 0o755) == nil {
		g.threadFiles = append(g.threadFiles, path.Join(g.cpuacctDirectory, quotaGroupName, "tasks"))
	}
	err := writeControlFile(g.directory, "cgroup.procs", id)
	for _, file := range g.threadFiles {
		if err == nil {
			err = writeControlFile("", file, id)
		}
	}
	return err
}

// enableCPUController enables the cpu controller for the v2 group in directory.
func enableCPUController(directory string) error {
	if _, err := os.Stat(path.Join(directory, "cpu.max")); err != nil {
		if err := writeControlFile(path.Dir(directory), "cgroup.subtree_control", "+cpu"); err != nil {
			return err
		}
	}
	// Below a group that has processes of its own, only a threaded group can have the controller.
	if readGroupType(directory) == "domain invalid" {
		return writeControlFile(directory, "cgroup.type", "threaded")
	}
	return nil
}

func readGroupType(directory string) string {
	kind, _ := os.ReadFile(path.Join(directory, "cgroup.type"))
	return strings.TrimSpace(string(kind))
}

func writeControlFile(directory, name, text string) error {
	file, err := os.OpenFile(path.Join(directory, name), os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = file.WriteString(text)
	return err
}

// SetBandwidth sets the group's quota.
func (g *Group) SetBandwidth(b Bandwidth) error {
	if err := b.Check(); err != nil {
		return err
	}
	formatMicroseconds := func(d time.Duration) string { return strconv.FormatInt(d.Microseconds(), 10) }
	quota, burstFile := formatMicroseconds(b.Quota()), "cpu.max.burst"
	writes := [][2]string{{"cpu.max", quota + " " + formatMicroseconds(b.Period)}}
	switch {
	case g.version == 1 && b.CPUs == 0:
		return writeControlFile(g.getQuotaDirectory(), "cpu.cfs_quota_us", "-1")
	case g.version == 1:
		writes, burstFile = [][2]string{{"cpu.cfs_period_us", formatMicroseconds(b.Period)}, {"cpu.cfs_quota_us", quota}}, "cpu.cfs_burst_us"
	case b.CPUs == 0:
		return writeControlFile(g.getQuotaDirectory(), "cpu.max", "max")
	}
	if b.Burst > 0 { // the kernel rejects a burst above the quota, even between two writes
		writes = slices.Concat([][2]string{{burstFile, "0"}}, writes, [][2]string{{burstFile, formatMicroseconds(min(b.Burst, b.Quota()))}})
	}
	for _, w := range writes {
		err := writeControlFile(g.getQuotaDirectory(), w[0], w[1])
		if limit := ReadOwnQuota(); errors.Is(err, unix.EINVAL) && limit > 0 && b.CPUs > limit {
			return fmt.Errorf("%w: tpviz itself runs under a quota of %g CPUs, and cgroup v1 allows no more inside it", ErrAboveParent, limit)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Remove deletes the group. Its processes must have exited. A nil Group is valid.
func (g *Group) Remove() error {
	if g == nil || g.lock == nil {
		return nil
	}
	defer g.lock.Close()
	threaded := readGroupType(g.directory) == "threaded"
	directories := []string{g.getQuotaDirectory(), g.directory}
	if g.cpuacctDirectory != "" {
		directories = slices.Insert(directories, 0, path.Join(g.cpuacctDirectory, quotaGroupName), g.cpuacctDirectory)
	}
	for _, directory := range directories {
		err := unix.Rmdir(directory)
		// A process's last threads can remain in the cgroup briefly after wait returns.
		for attempt := 0; errors.Is(err, unix.EBUSY) && attempt < 50; attempt++ {
			time.Sleep(10 * time.Millisecond)
			err = unix.Rmdir(directory)
		}
		if _, statErr := os.Stat(directory); !errors.Is(statErr, fs.ErrNotExist) {
			return fmt.Errorf("removing %s: %w", directory, err)
		}
	}
	parent := path.Dir(g.directory)
	if siblings, _ := filepath.Glob(parent + "/*/cgroup.type"); threaded && len(siblings) == 0 {
		_ = writeControlFile(parent, "cgroup.subtree_control", "-cpu") // reverts the parent's type to "domain"
	}
	return nil
}
