// Package cgroup reads, samples and sets CPU quotas under cgroup v1, v2 or both.
package cgroup

import (
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/tpviz/tpviz/internal/sys/sparefd"
)

// Tree is the cgroup hierarchies mounted for this process. With no mounts, it reports no limits.
type Tree struct {
	root   fs.FS
	mounts []mount
}

// mount is one mounted hierarchy, or a part of it.
type mount struct {
	rootGroup   string // the group at the mount point
	directory   string
	controllers []string

	namespaceRoot string // the root of this process's cgroup namespace, if that is below the mount point
}

// unified is the controller name of the v2 hierarchy, as in /proc/PID/cgroup.
const unified = ""

// Host returns this machine's cgroups.
func Host() *Tree { return Open(NewHostFS()) }

// Open returns the cgroups of the machine whose proc/ and sys/ are in root.
func Open(root fs.FS) *Tree { return openMounts(root, "proc/self/mountinfo", "/") }

// openMounts returns the cgroups in the file mountinfo, whose mount points are relative to rootDirectory.
func openMounts(root fs.FS, mountinfo, rootDirectory string) *Tree {
	t := &Tree{root: root}
	unescape := strings.NewReplacer(`\040`, " ", `\011`, "\t", `\012`, "\n", `\134`, `\`).Replace
	for line := range strings.Lines(t.readFile(mountinfo)) {
		before, after, _ := strings.Cut(line, " - ")
		if !strings.HasPrefix(after, "cgroup") {
			continue
		}
		mountFields, filesystemFields := strings.Fields(before), strings.Fields(after)
		if len(mountFields) < 5 {
			continue
		}
		m := mount{rootGroup: unescape(mountFields[3]), directory: path.Join(rootDirectory, unescape(mountFields[4])), controllers: []string{unified}}
		if filesystemFields[0] == "cgroup" {
			m.controllers = strings.Split(filesystemFields[len(filesystemFields)-1], ",")
		}
		// A later mount hides an earlier one at the same directory.
		t.mounts = slices.DeleteFunc(t.mounts, func(hidden mount) bool { return hidden.directory == m.directory })
		t.mounts = append(t.mounts, m)
	}
	t.resolveNamespace()
	return t
}

// readFile returns a file's content, or "" if it cannot be read.
func (t *Tree) readFile(elements ...string) string {
	name := strings.TrimPrefix(path.Join(elements...), "/")
	data, _ := sparefd.Retry(func() ([]byte, error) { return fs.ReadFile(t.root, name) })
	return strings.TrimSpace(string(data))
}

// membership maps each v1 controller, and unified, to a task's cgroup path.
type membership map[string]string

func (t *Tree) readMembership(pid int) membership {
	return t.parseMembership(t.readMembershipText(pid))
}

func (t *Tree) readMembershipText(pid int) string {
	process := "self"
	if pid != Self {
		process = strconv.Itoa(pid)
	}
	return t.readFile("proc", process, "cgroup")
}

func (t *Tree) parseMembership(text string) membership {
	groups := membership{}
	for line := range strings.SplitSeq(text, "\n") {
		if parts := strings.SplitN(line, ":", 3); len(parts) == 3 {
			for controller := range strings.SplitSeq(parts[1], ",") {
				groups[controller] = t.translatePath(controller, parts[2])
			}
		}
	}
	return groups
}

// Self is the PID argument that denotes this process.
const Self = 0

// getCPUHierarchy returns the key and version of the hierarchy that has the cpu controller.
func (m membership) getCPUHierarchy() (controller string, version int) {
	if _, ok := m["cpu"]; ok {
		return "cpu", 1
	}
	return unified, 2
}

// findDirectory returns the directory of group, or "" if no mount of controller contains it.
func (t *Tree) findDirectory(controller, group string) string {
	for _, m := range slices.Backward(t.mounts) {
		rest, inside := strings.CutPrefix(group+"/", strings.TrimSuffix(m.rootGroup, "/")+"/")
		if inside && group != "" && !strings.HasPrefix(rest, "../") && slices.Contains(m.controllers, controller) {
			return path.Join(m.directory, rest)
		}
	}
	return ""
}

// listAncestors returns group and its ancestors, innermost first.
func listAncestors(group string) []string {
	groups := []string{group}
	for strings.HasPrefix(group, "/") && group != "/" && !strings.HasSuffix(group, "/..") {
		group = group[:max(strings.LastIndexByte(group, '/'), 1)] // path.Dir would remove a leading "/.."
		groups = append(groups, group)
	}
	return groups
}

// FindMount returns where the cpu controller's hierarchy is mounted, or "", and its version.
func (t *Tree) FindMount() (directory string, version int) {
	controller, version := t.readMembership(Self).getCPUHierarchy()
	for _, m := range t.mounts {
		if slices.Contains(m.controllers, controller) {
			directory = m.directory
		}
	}
	return directory, version
}
